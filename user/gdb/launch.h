/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the user's gdb on a target, and serves it over two pipes. */
#ifndef RTIT_GDB_LAUNCH_H
#define RTIT_GDB_LAUNCH_H

#include "gdb/files.h"

/*
 * @arguments end with NULL, and follow rtit's own. Returns gdb's exit status once it has ended, or
 * a negative errno. SIGINT is left to gdb; any other signal that has a handler ends gdb if
 * @stopped.
 */
int gdb__run(const struct gdb_target *target, const struct gdb_files *files, char *const *arguments,
	     bool (*stopped)(void), struct rtit_error *error);

#endif
