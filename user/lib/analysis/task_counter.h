/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the instructions of each process, under each name that it had. It needs no stacks. */
#ifndef RTIT_ANALYSIS_TASK_COUNTER_H
#define RTIT_ANALYSIS_TASK_COUNTER_H

#include "flow/context.h"
#include "profile/profile.h"

struct task_stream;

/* A zeroed one is empty. */
struct task_counter {
	struct map tasks;
	struct map streams; /* by flow context */
	struct task_stream *stream; /* the last one used */
	bool out_of_memory;
};

/*
 * Call this for each call event or each step, in order. The instructions since the stream's last
 * call are those of its thread, and are counted only if @counted.
 */
void task_counter__add(struct task_counter *counter, const struct flow_context *context,
		       bool counted);
/* Add the counts so far to @profile. The flow contexts must still exist. Returns 0 or -ENOMEM. */
int task_counter__list(struct task_counter *counter, struct profile *profile);
void task_counter__free(struct task_counter *counter);

#endif
