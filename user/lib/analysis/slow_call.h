/* SPDX-License-Identifier: GPL-2.0 */
/* The profile of the one call that a trigger found to be slow. Times are nanoseconds. */
#ifndef RTIT_ANALYSIS_SLOW_CALL_H
#define RTIT_ANALYSIS_SLOW_CALL_H

#include "analysis/call_tree.h"
#include "perfdata/mark.h"

/* Identifies the call's frame in a second pass over the same trace. */
struct call_id {
	u64 start; /* the time at which the trigger saw it begin */
	u64 entry; /* these three are as in struct frame */
	u64 insns;
	u64 time;
	u64 function; /* the start of its symbol */
	bool whole; /* the trace has the call from its beginning */
};

struct slow_call {
	struct profile profile; /* its node 1 is the call; no nodes if the trace has none of it */
	bool whole;
	/* The function with the most time of its own, including its time in the kernel; or NULL. */
	const struct function *culprit;
	u64 culprit_time;
	u64 culprit_untraced;
};

/* The function whose own time, counted in that way, most exceeds what it has in a typical call. */
struct call_difference {
	const struct function *function; /* NULL if none does */
	u64 time;
	u64 typical_time;
};

/* Counts what runs within that call. */
struct call_counter {
	struct call_id id;
	struct catalog catalog;
	struct call_tree tree;
	struct function_entry *function; /* of the call, once its frame has been seen */
	/* Each becomes a node of the call. All but the first hold frames with unknown callers. */
	VEC(struct tree_node *) tops;
	u32 callers_found;
	struct tree_node *current; /* NULL outside the call */
	const struct stack *stack; /* that has the call now; a goroutine moves between threads */
	struct tree_node *waiting; /* the innermost function, while the call's stack is suspended */
	s32 tid; /* of the trigger */
	struct cost counted; /* the thread's instructions and time up to the last event */
	bool ended; /* the call has; the next event only gives the time of that */
};

/* In the first pass: @stack is as it was when the trigger of @mark fired. */
struct call_id call_id__of(const struct stack *stack, const struct trigger_mark *mark);

/* These return 0 or -ENOMEM. Free @counter and @call->profile in either case. */
int call_counter__init(struct call_counter *counter, struct call_id id, s32 tid);
int call_counter__finish(struct call_counter *counter, struct slow_call *call);
int slow_call__compare(const struct slow_call *call, const struct slow_call *typical,
		       struct call_difference *largest);
void call_counter__free(struct call_counter *counter);

/* In the second pass, call these from the stack hooks. A frame's data must start as NULL. */
void call_counter__enter(struct call_counter *counter, const struct stack *stack,
			 struct frame *frame, enum enter_reason reason);
void call_counter__leave(struct call_counter *counter, const struct stack *stack,
			 const struct frame *frame, enum leave_reason reason);

/* The frame of the slow call, on the stack as it is when the trigger fires; or NULL. */
const struct frame *stack__slow_call(const struct stack *stack, const struct trigger_mark *mark);
/* Whether @frame, which is returning, is the slow call. It cannot be if the trace was frozen. */
bool frame__is_slow_call(const struct frame *frame, const struct stack *stack,
			 const struct trigger_mark *mark);

#endif
