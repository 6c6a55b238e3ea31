/* SPDX-License-Identifier: GPL-2.0 */
/* The files in which a trigger's function or USDT probe may be. */
#ifndef RTIT_TRIGGER_FILES_H
#define RTIT_TRIGGER_FILES_H

#include "trigger/watch.h"
#include "util/vec.h"

struct code_file {
	char *path; /* a path that is valid in this process */
	bool library;
};

struct code_files {
	struct code_file *items;
	size_t len;
	size_t cap;
};

/*
 * At least one, in the order in which to try them. @pid is 0 unless the target is a process. A path
 * is looked up in the root of @root_pid first, unless that is 0.
 */
int code_files__find(struct code_files *files, const struct trigger *trigger, s32 pid, s32 root_pid,
		     const struct watch_options *options, struct rtit_error *error);
void code_files__free(struct code_files *files);

#endif
