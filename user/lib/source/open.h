/* SPDX-License-Identifier: GPL-2.0 */
/* Sources of stored trace; source/live.h has the other kind. @symfs is as in machine_options. */
#ifndef RTIT_SOURCE_OPEN_H
#define RTIT_SOURCE_OPEN_H

#include "source/source.h"

/* A perf.data in file, pipe or directory form, or an archive; "-" is standard input. */
int source__open_file(struct source **source, const char *path, const char *symfs,
		      struct rtit_error *error);

/*
 * The descriptor of the perf.data that @source reads, which it still owns; -1 if that is no file.
 */
int source__data_fd(const struct source *source);

/* A file of bare packets. Supply the code with machine__add_raw() and machine__add_elf(). */
int source__open_raw(struct source **source, const char *path, const struct cpu_model *cpu,
		     const char *symfs, struct rtit_error *error);

#endif
