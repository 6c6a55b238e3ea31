/* SPDX-License-Identifier: GPL-2.0 */
/* Writes an archive: a perf.data, and the files that it needs. */
#ifndef RTIT_EXPORT_ARCHIVE_H
#define RTIT_EXPORT_ARCHIVE_H

#include <stdio.h>
#include "source/source.h"

struct archive_options {
	bool debug_files;
	/* Called for each file that the trace names and that cannot be found. */
	void (*missing)(const char *path, const char *problem);
};

struct archive_summary {
	size_t files;
	size_t debug_files;
	size_t missing;
};

/*
 * @source is a stored trace, of which no round has been taken. Errors in writing are left in @out.
 */
int archive__write(FILE *out, struct source *source, const struct archive_options *options,
		   struct archive_summary *summary, struct rtit_error *error);

#endif
