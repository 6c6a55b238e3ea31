/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the instructions and time of every thread's call stack in a call tree. */
#ifndef RTIT_ANALYSIS_STACK_COUNTER_H
#define RTIT_ANALYSIS_STACK_COUNTER_H

#include "analysis/call_tree.h"
#include "analysis/selector.h"
#include "source/source.h"

struct stack_counter {
	struct stack_hooks hooks;
	struct call_tree tree;
	struct stacks *stacks;
	struct selector *selector; /* or NULL */
	unsigned int flags; /* of the profile */
	bool monotonic; /* as in struct profiler_options */
	const struct trigger_mark
		*slow_call; /* if it triggered the snapshot, until it is counted */
	u64 began;
	u64 ended;
};

/* Give it steps through @counter->stacks. Returns 0 or -ENOMEM; free @counter in either case. */
int stack_counter__init(struct stack_counter *counter, unsigned int flags, bool monotonic,
			struct catalog *catalog, struct source *source);
/* Count only what @selector has selected of each step. Then every step must be given. */
void stack_counter__narrow(struct stack_counter *counter, struct selector *selector);
void stack_counter__free(struct stack_counter *counter);

/* The same as stacks__call_event() on @counter->stacks, but faster. */
void stack_counter__call_event(struct stack_counter *counter, const struct flow_context *context,
			       const struct step *step);

/* Whether it needs no more than a struct call_summary has, and a sink's take_summary() for that. */
bool stack_counter__takes_summaries(const struct stack_counter *counter);
bool stack_counter__take_summary(struct stack_counter *counter, struct flow_context *context,
				 const struct call_log *log, const struct log_summary *summary);

/*
 * The trace of a slow call is frozen just before it returns, and may not show its start. Count its
 * duration as the trigger measured it. Returns 0 or -ENOMEM.
 */
int stack_counter__add_slow_call(struct stack_counter *counter);

/* Add the tree so far to @profile, which has the catalog's functions. Returns 0 or -ENOMEM. */
int stack_counter__flatten(struct stack_counter *counter, struct profile *profile);

#endif
