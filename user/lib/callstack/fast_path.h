/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Nearly every call event is an ordinary call, return or PLT jump. This fast path handles those as
 * stack.c would. It is inline, so that a user of the engine can get its hooks inlined too.
 */
#ifndef RTIT_CALLSTACK_FAST_PATH_H
#define RTIT_CALLSTACK_FAST_PATH_H

#include "callstack/internal.h"

static inline struct code_point point_of(const struct block *block)
{
	return (struct code_point){ block->object, block->symbol, block->ip, block->address };
}

static __always_inline void stack_stream__catch_up(struct stack_stream *stream,
						   const struct flow_context *context)
{
	const struct clock *clock = &context->clock;
	u64 stamp = clock->tsc + clock->ticks + clock->cycles;
	struct stack *stack = stream->stack;

	if (stamp != stream->stamp) {
		stream->stamp = stamp;
		stream->time = clock__time(clock);
	}
	stack->time = MAX(stack->time, stream->time);
	stack->insns += context->insns - stream->insns;
	stream->insns = context->insns;
}

/* Set each member separately: zeroing the frame first would double the cost of a call. */
static __always_inline struct frame *stack__push(struct stack *stack,
						 const struct code_point *point,
						 const struct origin *origin)
{
	struct frame *frame = &stack->frames[stack->depth++];

	frame->object = point->object;
	frame->symbol = point->symbol;
	frame->entry = point->ip;
	frame->call_site = origin->call_site;
	frame->site = origin->site;
	frame->ret = origin->ret;
	frame->time = stack->time;
	frame->insns = stack->insns;
	frame->data = NULL;
	frame->kind = origin->kind;
	frame->called = origin->called;
	frame->passing = origin->passing;
	frame->flags = origin->flags;
	frame->returns = 0;
	return frame;
}

/* These bytes were just stored one by one, and a load of two at once would stall. */
static inline bool step__is_simple_branch(const struct step *step)
{
	return !((step->kind ^ STEP_BRANCH) + step->ends + step->nr_events);
}

/*
 * Returns false, with no effect, for any other step. @hooks must be equivalent to those of @stacks.
 */
static __always_inline bool stacks__call_event_fast(struct stacks *stacks,
						    const struct flow_context *context,
						    const struct step *step,
						    const struct stack_hooks *hooks)
{
	const struct block *block = step->block;
	struct stack *stack = stacks->stream->stack;
	struct origin origin;
	struct code_point point;
	struct frame *top;

	if (unlikely(stacks->stream->context != context || !stack ||
		     stack->tid != context->task.tid || !stack->depth ||
		     !step__is_simple_branch(step)))
		return false;
	top = stack__top(stack);
	if (unlikely(top->symbol != block->symbol || top->object != block->object ||
		     block->switches_stack || block->thunk))
		return false;
	if (block->kind == INSN_RET) {
		if (unlikely(top->ret != step->to || !step->to))
			return false;
		stack_stream__catch_up(stacks->stream, context);
		for (bool tail = true; tail; top--, stack->depth--) {
			tail = top->kind == FRAME_TAIL;
			hooks->leave(stacks->hooks, stack, top, LEAVE_RETURN);
		}
		top->returns |= return_bit(step->to);
		return true;
	}
	if (unlikely(!step->target || stack->depth == stack->room))
		return false;
	point = point_of(step->target);
	if (block__pushes(block)) {
		origin = (struct origin){ block->ip + block->last, block->address + block->last,
					  block__end(block), FRAME_CALL, .called = true };
		stack_stream__catch_up(stacks->stream, context);
	} else if (block->stub && !insn_is_far(block->kind) && !top->passing && !top->flags &&
		   stack->depth > 1 && code_point__is_start(&point) && !frame__holds(top, &point) &&
		   (top->kind != FRAME_TAIL || !frame__holds(top - 1, &point))) {
		origin = origin_like(top, top->kind, true);
		stack_stream__catch_up(stacks->stream, context);
		hooks->leave(stacks->hooks, stack, top, LEAVE_RETURN);
		stack->depth--;
	} else {
		return false;
	}
	hooks->enter(stacks->hooks, stack, stack__push(stack, &point, &origin), ENTER_NEW);
	return true;
}

#endif
