/* SPDX-License-Identifier: GPL-2.0 */
/* Applies a narrowing to each step of a trace. Not thread-safe. */
#ifndef RTIT_ANALYSIS_SELECTOR_H
#define RTIT_ANALYSIS_SELECTOR_H

#include "analysis/narrowing.h"
#include "callstack/stack.h"

/* What is counted of one step. */
struct selection {
	bool ran; /* its instructions */
	bool place; /* the time since the step before, as far as selector__overlap() has it */
	bool entry; /* the call of the function that it leads to */
	u32 outermost; /* before the step, the frames from this index on were chosen */
};

struct selector {
	const struct narrowing *narrowing;
	struct selection selection; /* of the last step */
	u64 partial_calls; /* of chosen callers, that began where the trace does not show */

	struct function_filter under;
	struct function_filter functions;
	struct map objects; /* whether each is chosen */
	struct stack_hooks hooks;
	struct stacks
		*stacks; /* or NULL. Each one's data is the depth of its first chosen caller */
	const struct flow_context *context; /* of the last step; the rest is about that */
	struct stack *stack;
	s32 tid;
	bool in_thread;
	u64 timings;
	u64 time;
	u64 began; /* the time of the first instruction */
};

/* Returns 0 or -ENOMEM. Free @selector in either case. */
int selector__init(struct selector *selector, const struct narrowing *narrowing,
		   const struct machine *machine);
void selector__free(struct selector *selector);

/* Set @selector->selection. If narrowing__needs_order(), call this for every step, in order. */
void selector__step(struct selector *selector, const struct flow_context *context,
		    const struct step *step);

bool selector__has_code(struct selector *selector, const struct object *object,
			const struct symbol *symbol);
bool selector__has_time(const struct selector *selector, u64 time);
/* How much of the time from @from to @to is chosen. */
u64 selector__overlap(const struct selector *selector, u64 from, u64 to);

#endif
