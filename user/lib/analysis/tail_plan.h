/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chooses the parts of a long recording that hold each thread's last trace, from the times of its
 * PSBs and the context switches, without decoding it.
 */
#ifndef RTIT_ANALYSIS_TAIL_PLAN_H
#define RTIT_ANALYSIS_TAIL_PLAN_H

#include "source/open.h"
#include "util/id_list.h"
#include "util/map.h"

struct tail_request {
	u64 bytes; /* about this much trace of each thread */
	u64 from;
	u64 to;
	s32 pid; /* or -1 for all */
	const struct id_list *tids;
	size_t most_threads; /* those that ran last */
};

struct planned_thread {
	s32 pid;
	s32 tid;
	u64 since; /* all its trace after this time is chosen; 0 if all of it is */
	u64 last; /* when it last began to run */
	double bytes;
};

/* A zeroed one is empty. */
struct tail_plan {
	struct span_filter filter; /* for another source of the same recording */
	VEC(struct planned_stream *) streams;
	struct map threads; /* by ID */
	bool usable; /* the recording has the times and switches that are needed */
};

/* Take all rounds of @source, which is a file. It must then last as long as @plan. */
int tail_plan__survey(struct tail_plan *plan, struct source *source, struct rtit_error *error);
/* It may be called again, for more bytes. Returns 0 or -ENOMEM. */
int tail_plan__choose(struct tail_plan *plan, const struct machine *machine,
		      const struct tail_request *request);
/* Of the chosen threads' processes, the last to run if there are several; otherwise -1. */
s32 tail_plan__last_process(const struct tail_plan *plan);
void tail_plan__free(struct tail_plan *plan);

/* As in struct planned_thread; TIME_NEVER for a thread that is not chosen. @plan may be NULL. */
u64 tail_plan__since(const struct tail_plan *plan, s32 tid);

#endif
