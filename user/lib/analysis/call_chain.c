// SPDX-License-Identifier: GPL-2.0
#include "analysis/call_chain.h"

struct code_location view__location(const struct view *view, u64 ip)
{
	struct code code;

	view__executed_code(view, ip, &code);
	return (struct code_location){
		code.object, code.object ? object__symbol(code.object, code.address, NULL) : NULL,
		code.address, ip
	};
}

int call_chain__copy(struct call_chain *chain, const struct stack *stack, struct code_location top)
{
	struct chain_frame next = { .at = top };

	chain->len = 0;
	chain->has_signal = false;
	for (u32 i = MAX(stack->depth, 1); i--;) {
		const struct frame *frame = &stack->frames[i];
		bool is_function = !stack->depth ||
				   (frame->kind != FRAME_UNTRACED && frame->kind != FRAME_HELD);

		chain->has_signal |= stack->depth && frame->kind == FRAME_SIGNAL;
		if (is_function && vec_add(chain, next))
			return -ENOMEM;
		if (i)
			next = (struct chain_frame){
				{ frame[-1].object, frame[-1].symbol, frame->site,
				  frame->call_site },
				.resumes = frame->kind == FRAME_CALL &&
							   !is_kernel_ip(frame->call_site) ?
						   frame->ret :
						   0,
			};
	}
	chain->traced = chain->len;
	return 0;
}

static struct chain_frame real_frame(const struct stack_note *real, size_t index,
				     const struct view *view)
{
	u64 frame = real->frames[index];
	struct chain_frame result = { view__location(view, stack_note__ip(frame)), 0,
				      !(frame & FRAME_IS_INTERRUPTED) };

	result.at.ip += result.returned_to;
	result.at.address += result.returned_to;
	return result;
}

static bool same_function(const struct code_location *a, const struct code_location *b)
{
	return a->object && a->object == b->object && a->symbol == b->symbol;
}

/*
 * The two functions below give the index of the real frame that is the outermost one of the trace,
 * or -1. This one is for a thread that had not moved between calls when it was unwound.
 */
static ssize_t match_all(const struct call_chain *chain, const struct stack_note *real,
			 const struct view *view)
{
	const struct chain_frame *top = chain->items;
	struct code_location real_top = real_frame(real, 0, view).at;
	ssize_t index = 0;

	while (top + 1 < chain->items + chain->len && is_kernel_ip(top->at.ip))
		top++;
	if (top->at.ip != real_top.ip && !same_function(&top->at, &real_top))
		return -1;
	vec_for_each(frame, chain)
		if (frame->resumes &&
		    (++index == real->nr_frames || real->frames[index] != frame->resumes))
			return -1;
	return index;
}

/* Otherwise, exactly one real frame must be at the same call, or else in the same function. */
static ssize_t match_outermost(const struct call_chain *chain, const struct stack_note *real,
			       const struct view *view)
{
	const struct chain_frame *outermost = &chain->items[chain->len - 1];
	ssize_t found = -1;

	for (size_t i = 0; i < real->nr_frames; i++) {
		struct code_location at = real_frame(real, i, view).at;

		if (outermost->at.symbol ? !same_function(&outermost->at, &at) :
					   real->frames[i] != outermost->resumes)
			continue;
		if (found >= 0)
			return -1;
		found = (ssize_t)i;
	}
	return found;
}

int call_chain__extend(struct call_chain *chain, const struct stack_note *real,
		       const struct view *view)
{
	ssize_t last = -1;

	chain->real = real;
	if (!real || !real->nr_frames)
		return 0;
	chain->same_place = true;
	if (chain->len) {
		last = chain->has_signal ? -1 : match_all(chain, real, view);
		chain->same_place = last >= 0;
		if (last < 0)
			last = match_outermost(chain, real, view);
		if (last < 0)
			return 0;
	}
	for (size_t i = last + 1; i < real->nr_frames; i++)
		if (vec_add(chain, real_frame(real, i, view)))
			return -ENOMEM;
	return 0;
}

bool step__is_stray_return(const struct step *step, const struct flow_context *context,
			   const struct stack *stack)
{
	const struct frame *top = stack->depth ? &stack->frames[stack->depth - 1] : NULL;
	const struct frame *base = top;

	if (!top || step->kind != STEP_BRANCH || step->block->kind != INSN_RET || step->ends ||
	    top->ret == step->to || is_kernel_ip(step->from) || frame__is_binding(top))
		return false;
	while (base->kind == FRAME_TAIL)
		base--;
	return (top->ret && !(top->flags & FRAME_IN_THUNK) && base->kind != FRAME_SIGNAL) ||
	       !view__location(context__view(context, step->to), step->to).object;
}
