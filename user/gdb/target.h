/* SPDX-License-Identifier: GPL-2.0 */
/* The stopped process that gdb is shown. */
#ifndef RTIT_GDB_TARGET_H
#define RTIT_GDB_TARGET_H

#include "analysis/window.h"
#include "image/core_dump.h"

struct gdb_thread {
	s32 tid;
	char comm[16];
	const struct thread_window *window; /* or NULL */
	const struct core_thread *core; /* or NULL */
	bool from_signal_frame; /* @core is what a signal handler was given */
	u64 pc;
	bool pc_is_traced; /* it is the last instruction of @window, and not the one after */
	/* Which instruction of @window is a stray return that others follow, from 1; or 0. */
	u64 stray;
};

struct gdb_library {
	char *path; /* printable ASCII */
	u64 bias;
	u64 dynamic; /* the run-time address of its .dynamic */
};

struct gdb_target {
	s32 pid;
	int signal; /* that stopped the first thread, or 0 */
	bool is_64bit;
	u64 entry_point; /* of the program, at run time */
	u64 interpreter; /* the bias of the dynamic linker, or 0 */
	VEC(struct gdb_thread) threads; /* at least one */
	VEC(struct gdb_library) libraries;
	struct view view;
	const struct core_dump *core; /* or NULL */
	struct core_thread interrupted; /* the first thread, before its signal handler */
};

/*
 * gdb's commands can read the number of the current thread's last instruction here, where no
 * process has memory. A thread with registers from the core dump has none.
 */
static inline u64 gdb_target__count_address(const struct gdb_target *target)
{
	return (target->is_64bit ? UINT64_MAX : UINT32_MAX) - 15;
}

/* Add the threads of @window, which has some. @mark may be NULL. Returns 0 or -ENOMEM. */
int gdb_target__init(struct gdb_target *target, const struct window *window,
		     const struct trigger_mark *mark);

/*
 * After the entry point is set. A thread gets its registers only if they are where its trace ends.
 */
int gdb_target__add_core(struct gdb_target *target, const struct core_dump *core,
			 struct rtit_error *error);

/* As gdb counts them. */
u64 gdb_thread__instructions(const struct gdb_thread *thread);

void gdb_target__free(struct gdb_target *target);

#endif
