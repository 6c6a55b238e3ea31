/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last instructions that each thread of one process ran in user mode. A thread's window has no
 * gap, and all of its code is that of one address space.
 */
#ifndef RTIT_ANALYSIS_WINDOW_H
#define RTIT_ANALYSIS_WINDOW_H

#include "analysis/tail_plan.h"
#include "analysis/trigger_point.h"
#include "util/id_list.h"
#include "util/time_range.h"

#define WINDOW_MAX_THREADS 1024

/* Instructions that ran in a row. */
struct window_block {
	u64 ip;
	u64 starts; /* as in struct block */
	u64 time;
	struct object *object;
	u64 address;
};

/* Why a window reaches back no further. */
enum window_start {
	START_OF_TRACE,
	START_AT_LIMIT,
	START_AFTER_GAP,
	START_AFTER_FILTER, /* the thread had left the address filters */
	START_AFTER_CHANGE, /* it had run code that was replaced since */
};

struct thread_window {
	s32 pid;
	s32 tid;
	char comm[16];
	VEC(struct window_block) blocks;
	u64 instructions;
	u64 next_ip; /* of the first instruction that did not run; 0 if it is unknown */
	u64 time; /* of its last step */
	enum window_start start;
	enum window_start interruption; /* after the last block; START_OF_TRACE for none */
	/*
	 * Before a crash: the instructions since a return that did not go to its caller, plus one.
	 */
	u64 since_stray;
};

struct window_options {
	u64 instructions; /* for each thread */
	struct time_range time;
	struct id_list tids;
	const struct tail_plan *plan; /* if the source is filtered by one; or NULL */
};

struct window {
	/* The trigger's thread, or else the last to run, comes first. */
	VEC(struct thread_window *) threads;
	struct view view; /* of their process at the end */
	enum exec_mode mode;
	bool other_processes; /* have trace, and are left out */
	size_t left_out; /* threads of the process */
	bool at_trigger;
};

struct window_collector;

/* @options must outlive it. *@collector and its window live as long as *@analysis. */
int window_collector__new(struct window_collector **collector, struct analysis **analysis,
			  struct source *source, const struct window_options *options,
			  const struct cutoff *cutoff, struct rtit_error *error);

/* The time of the first instruction; TIME_NEVER until there is one. */
u64 window_collector__began(const struct window_collector *collector);

/* Whether the rest of the trace is not needed. */
bool window_collector__is_done(const struct window_collector *collector);

/* Returns NULL on ENOMEM. */
const struct window *window_collector__finish(struct window_collector *collector);

/* Whether a thread lacks instructions that the trace outside the plan may have. */
bool window_collector__needs_more(const struct window_collector *collector);

#endif
