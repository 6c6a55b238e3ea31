// SPDX-License-Identifier: GPL-2.0
/* Applies a summary to a stack. */
#include <string.h>
#include "callstack/fast_path.h"
#include "callstack/summary.h"

/* Whether a step that looks the thread up again would find it unchanged. */
static bool is_current(const struct stack *stack, const struct task *task)
{
	return stack->pid == task->pid &&
	       !strncmp(stack->comm, task->comm, sizeof(stack->comm) - 1);
}

static bool was_held(const struct stacks *stacks, const struct stack *stack, u64 until)
{
	struct hold hold;

	return machine__next_hold(stacks->machine, stack->tid, stack->time, &hold) &&
	       hold.start < until;
}

static bool are_tail_calls(struct stacks *stacks, struct stack *stack, const struct call_log *log,
			   const struct call_summary *calls)
{
	struct transfer transfer = { .stacks = stacks, .stack = stack };

	for (u32 i = 0; calls->has_jumps && i < calls->nr_nodes; i++) {
		if (!calls->nodes[i].jumped_to)
			continue;
		transfer.to = point_of(call_log__block(log, calls->nodes[i].jumped_to));
		if (transfer__may_unwind(&transfer))
			return false;
	}
	return true;
}

struct stack *stacks__stack_for_summary(struct stacks *stacks, const struct flow_context *context,
					const struct call_log *log,
					const struct log_summary *summary)
{
	const struct call_summary *calls = summary->data;
	const struct stack_stream *stream = stacks->stream;
	struct stack *stack = stream->stack;

	if (stream->context != context || !stack || stack->tid != context->task.tid ||
	    stream->corrections != context->clock.corrections || !stack->depth ||
	    stack->depth + SUMMARY_MAX_OPEN >= STACK_MAX_DEPTH ||
	    stack->time != clock__time(&context->clock) ||
	    stack__top(stack)->object != calls->nodes->object ||
	    stack__top(stack)->symbol != calls->nodes->symbol)
		return NULL;
	if ((calls->has_events || calls->has_traps) && !is_current(stack, &context->task))
		return NULL;
	if (calls->has_traps &&
	    (stack__top(stack)->kind == FRAME_KERNEL ||
	     was_held(stacks, stack, tsc_to_time(&context->config->time, summary->tsc))))
		return NULL;
	return are_tail_calls(stacks, stack, log, calls) ? stack : NULL;
}

void stacks__pass_summary(struct stacks *stacks, struct flow_context *context,
			  const struct log_summary *summary)
{
	const struct call_summary *calls = summary->data;
	struct stack *stack = stacks->stream->stack;

	context->insns += summary->insns;
	context->clock.tsc = summary->tsc;
	stack_stream__catch_up(stacks->stream, context);
	stack__top(stack)->returns |= calls->returns;
	if (calls->has_traps) {
		stack->view = context->user.id;
		stack->gaps = stacks->gaps;
	}
}

void stacks__open_frames(struct stacks *stacks, const struct flow_context *context,
			 const struct call_log *log, const struct call_summary *summary)
{
	const struct stack *stack = stacks->stream->stack;

	for (u32 i = 0; i < summary->nr_open && !stacks->out_of_memory; i++) {
		const struct step step = call_log__branch(log, &summary->open[i].record);

		stacks__call_event(stacks, context, &step);
		stack__top(stack)->returns |= summary->open[i].returns;
	}
}
