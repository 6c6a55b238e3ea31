/* SPDX-License-Identifier: GPL-2.0 */
/* A copy of a call stack, to which the outer frames of the real stack can be added. */
#ifndef RTIT_ANALYSIS_CALL_CHAIN_H
#define RTIT_ANALYSIS_CALL_CHAIN_H

#include "callstack/stack.h"
#include "perfdata/stack_note.h"

struct code_location {
	struct object *object; /* NULL where nothing is mapped */
	const struct symbol *symbol; /* or NULL */
	u64 address; /* in @object */
	u64 ip;
};

struct chain_frame {
	struct code_location at; /* for an outer frame, the branch to its callee */
	u64 resumes; /* the return address of that branch if it is a call, or else 0 */
	bool returned_to; /* @at is a return address, and the call is just before it */
};

/* The innermost frame comes first. */
struct call_chain {
	struct chain_frame *items;
	size_t len;
	size_t cap;
	size_t traced; /* the frames after these come from @real */
	const struct stack_note *real; /* or NULL */
	bool has_signal; /* some frame was not called by the one below it */
	bool same_place; /* @real is at the same calls as the trace, or the trace has none */
	bool is_certain; /* the real frames are known to be those of the trigger's time */
};

/* For code that is known to have run. */
struct code_location view__location(const struct view *view, u64 ip);

/* Copy @stack, whose top frame is at @top unless it is [untraced]. These return 0 or -ENOMEM. */
int call_chain__copy(struct call_chain *chain, const struct stack *stack, struct code_location top);
/* Add the frames of @real that are outside those of the trace, if it is clear which they are. */
int call_chain__extend(struct call_chain *chain, const struct stack_note *real,
		       const struct view *view);

/* Whether @step, which @stack has not yet taken, is a return that does not go to the caller. */
bool step__is_stray_return(const struct step *step, const struct flow_context *context,
			   const struct stack *stack);
/* An older stray return is more likely to be a switch between coroutines than a crash's cause. */
#define STRAY_REACH 100000

#endif
