/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The output of a recording. A file or directory has a temporary name until tracing has started, so
 * a failed start destroys nothing. An existing NAME is then renamed to NAME.old, as perf does.
 */
#ifndef RTIT_PERFDATA_DESTINATION_H
#define RTIT_PERFDATA_DESTINATION_H

#include "util/error.h"

struct destination {
	const char *name; /* as the user knows it */
	int fd;
	bool pipe; /* written sequentially, with no temporary name */
	char *path;
	char *old_path;
	char *temporary; /* NULL once it is published */
	char *kcore_dir; /* where to save the kernel's text until then; NULL unless a directory */
};

/* Call destination__close() even on failure. */
int destination__open(struct destination *destination, const char *path, bool directory,
		      struct rtit_error *error);
int destination__publish(struct destination *destination, struct rtit_error *error);

/* Removes the output unless it was published. Returns any deferred write error from close(). */
int destination__close(struct destination *destination);

#endif
