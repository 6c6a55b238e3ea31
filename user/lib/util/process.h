/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_UTIL_PROCESS_H
#define RTIT_UTIL_PROCESS_H

#include <limits.h>
#include "util/vec.h"

struct pids {
	s32 *items;
	size_t len;
	size_t cap;
};

struct process_status {
	s32 parent;
	bool zombie;
	u64 start_time; /* in clock ticks since boot; with the PID, it identifies a process */
};

/* From /proc/@pid/stat. False if there is no such process. */
bool process__status(s32 pid, struct process_status *status);

/* If @path is /proc/PID/root/FILE, set *@pid and return /FILE. Otherwise return @path. */
const char *process__split_path(const char *path, s32 *pid);

/*
 * Like realpath(), for a file of a process that may be in a chroot or container. An absolute @path
 * is looked up in the root of @pid first, unless that is 0. The result is valid in this process.
 * Returns 0 or a negative errno.
 */
int process__find_file(s32 pid, const char *path, char found[PATH_MAX]);

/* These return 0 or -ENOMEM. */
int pids__add(struct pids *pids, s32 pid);
/* Add the living descendants of @roots, but none of @roots, and none of or under @pruned. */
int process__descendants(const struct pids *roots, const struct pids *pruned, struct pids *found);

bool pids__has(const struct pids *pids, s32 pid);

#endif
