/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives gdb a path for each file of the target. One that is not at its own path, as when it came
 * out of an archive, stays open, and gets a link to its descriptor in a temporary directory.
 */
#ifndef RTIT_GDB_FILES_H
#define RTIT_GDB_FILES_H

#include <limits.h>
#include "gdb/target.h"

struct gdb_files {
	char dir[PATH_MAX / 2]; /* empty until it exists */
	char *program; /* or NULL */
	bool has_debug_files; /* @dir has a .build-id tree */
	VEC(int) fds; /* that gdb must inherit */
};

/*
 * Also fills in the libraries and entry point of @target. Call gdb_files__free() even on failure.
 */
int gdb_files__init(struct gdb_files *files, struct gdb_target *target, struct rtit_error *error);
void gdb_files__free(struct gdb_files *files);

#endif
