// SPDX-License-Identifier: GPL-2.0
/* What each step does to a stack: calls, returns that pair up with them, and jumps. */
#include "callstack/fast_path.h"

/* A lazy binding passes through the PLT's first entry and the dynamic linker's resolver. */
#define BINDING_JUMPS 2

const char *frame__name(const struct frame *frame)
{
	if (frame->symbol)
		return object__function_name(frame->object, frame->symbol);
	if (frame->kind == FRAME_HELD)
		return "[held]";
	return frame->kind == FRAME_UNTRACED ? "[untraced]" : "[unknown]";
}

static struct code_point target_of(const struct flow_context *context, const struct step *step)
{
	struct code_point point = { .ip = step->to };
	const struct block *block = step->target;
	struct code code;

	if (step->ends || !step->to)
		return point;
	block = block ?: context__block_at(context, step->to);
	if (block)
		return point_of(block);
	view__executed_code(context__view(context, step->to), step->to, &code);
	point.object = code.object;
	point.address = code.address;
	point.symbol = code.object ? object__symbol(code.object, code.address, NULL) : NULL;
	return point;
}

/* Make room for one more frame. If the stack cannot grow, drop all its frames. */
static void grow(struct stacks *stacks, struct stack *stack)
{
	struct frame *frames = NULL;

	if (stack->room < STACK_MAX_DEPTH) {
		frames = reallocarray(stack->frames, 2UL * stack->room, sizeof(*frames));
		stacks->out_of_memory |= !frames;
	} else {
		stacks->too_deep++;
	}
	if (!frames) {
		stack__cut(stacks, stack, 0, LEAVE_LOST);
		return;
	}
	stack->frames = frames;
	stack->room *= 2;
}

static void push(const struct transfer *transfer, const struct origin *origin,
		 enum enter_reason reason)
{
	struct stack_hooks *hooks = transfer->stacks->hooks;

	hooks->enter(hooks, transfer->stack, stack__push(transfer->stack, &transfer->to, origin),
		     reason);
}

void transfer__push(const struct transfer *transfer, const struct origin *origin,
		    enum enter_reason reason)
{
	struct stack *stack = transfer->stack;

	if (stack->depth == stack->room)
		grow(transfer->stacks, stack);
	/* No return may match the outermost frame, which has nothing below it to return to. */
	if (stack->depth)
		push(transfer, origin, reason);
	else if (origin->kind != FRAME_UNTRACED)
		push(transfer,
		     &(struct origin){
			     .kind = FRAME_BASE, .called = origin->called, .flags = origin->flags },
		     reason);
}

void transfer__begin_stack(const struct transfer *transfer, enum enter_reason reason, u8 flags)
{
	bool called = reason == ENTER_NEW && code_point__is_start(&transfer->to) &&
		      transfer->step->kind != STEP_SYNC && transfer->to.ip == transfer->step->to;

	transfer__push(transfer,
		       &(struct origin){ .kind = FRAME_BASE, .called = called, .flags = flags },
		       reason);
}

void transfer__resume_frame(const struct transfer *transfer, const struct frame *frame)
{
	struct stack *stack = transfer->stack;

	if (stack->depth == stack->room)
		grow(transfer->stacks, stack);
	if (!stack->depth && frame->kind != FRAME_BASE)
		return;
	stack->frames[stack->depth++] = *frame;
	transfer->stacks->hooks->enter(transfer->stacks->hooks, stack, stack__top(stack),
				       ENTER_RESUMED);
}

/* Push the frame that the step's branch or interrupt leads to. */
static void branch_to(const struct transfer *transfer, enum frame_kind kind, u64 ret, bool called)
{
	const struct step *step = transfer->step;
	const struct block *block = step->block ?: context__block_at(transfer->context, step->from);
	const struct origin origin = {
		.call_site = step->from,
		.site = block ? block->address + (step->from - block->ip) : 0,
		.ret = ret,
		.kind = kind,
		.called = called,
	};

	transfer__push(transfer, &origin, ENTER_NEW);
}

/* Tracing stops. It should resume at @ret or, if that is 0, in some caller. */
static void push_untraced(const struct transfer *transfer, u64 ret)
{
	if (transfer->stack->depth)
		branch_to(transfer, FRAME_UNTRACED, ret, true);
}

/* Replace frame @index and all frames above it with the target. */
static void replace(const struct transfer *transfer, u32 index, bool called, u8 passing)
{
	const struct frame *old = &transfer->stack->frames[index];
	struct origin origin = origin_like(old, old->kind, called);

	origin.passing = passing;
	origin.flags = old->flags & (FRAME_IS_GUESSED | FRAME_IS_COROUTINE | FRAME_IS_TRANSIENT);
	stack__cut(transfer->stacks, transfer->stack, index, LEAVE_RETURN);
	transfer__push(transfer, &origin, ENTER_NEW);
}

/* A jump within the chain of tail calls at the top of the stack, or to a cold part of the last. */
static bool jump_in_chain(const struct transfer *transfer, bool called)
{
	struct stack *stack = transfer->stack;

	for (u32 i = stack__chain(stack, stack->depth - 1); i < stack->depth; i++) {
		if (!frame__holds(&stack->frames[i], &transfer->to))
			continue;
		if (called)
			replace(transfer, i, true, 0);
		else
			stack__cut(transfer->stacks, stack, i + 1, LEAVE_RETURN);
		return true;
	}
	return false;
}

/* The top frame only forwards a call, so its target takes its place. */
static bool jump_from_stub(const struct transfer *transfer, bool called)
{
	const struct block *block = transfer->step->block;
	struct stack *stack = transfer->stack;
	const struct frame *top = stack__top(stack);
	bool binds = block->stub && !transfer->to.symbol && transfer->to.object == block->object;

	/* A thunk also stands for the jumps of a switch statement, and of longjmp. */
	if (top->kind == FRAME_TAIL && !top->passing && transfer->to.symbol &&
	    (!called || frame__holds(top - 1, &transfer->to))) {
		stack__pop(transfer->stacks, stack, LEAVE_RETURN);
		return false;
	}
	replace(transfer, stack->depth - 1, called || !transfer->to.symbol,
		top->passing ? top->passing - 1 :
		binds	     ? BINDING_JUMPS :
			       0);
	return true;
}

void transfer__jump(const struct transfer *transfer)
{
	const struct block *block = transfer->step->block;
	bool called = transfer->step->kind == STEP_BRANCH && code_point__is_start(&transfer->to);
	bool indirect = insn_needs_trace(block->kind) && block->kind != INSN_JCC;
	struct stack *stack = transfer->stack;
	u32 top;

	if ((block->stub || stack__top(stack)->passing ||
	     (stack__top(stack)->flags & (FRAME_IS_STUB | FRAME_IN_THUNK)) == FRAME_IS_STUB) &&
	    jump_from_stub(transfer, called))
		return;
	if (!block->switches_stack && jump_in_chain(transfer, called))
		return;
	if (indirect &&
	    (block->switches_stack || !code_point__is_part_of(&transfer->to, stack__top(stack))) &&
	    transfer__nonlocal_jump(transfer))
		return;
	top = stack->depth - 1;
	if (top - stack__chain(stack, top) == MAX_TAIL_CALLS)
		replace(transfer, top, called, 0);
	else
		branch_to(transfer, FRAME_TAIL, stack->frames[top].ret, called);
}

static inline void pop_return(struct stacks *stacks, struct stack *stack)
{
	stack__cut(stacks, stack, stack__chain(stack, stack->depth - 1), LEAVE_RETURN);
}

static void on_return(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	const struct frame *frame = &stack->frames[stack__chain(stack, stack->depth - 1)];
	bool unseen_caller = frame->kind == FRAME_SIGNAL;
	u64 ret = frame->ret;

	if (transfer->step->ends) {
		pop_return(transfer->stacks, stack);
		/*
		 * The caller is outside the filters. Tracing should resume in one of its callers.
		 */
		push_untraced(transfer, unseen_caller ? ret : 0);
	} else if (ret && ret == transfer->to.ip) {
		pop_return(transfer->stacks, stack);
		stack__top(stack)->returns |= return_bit(ret);
	} else if (stack__top(stack)->passing == 1) {
		/* The 32-bit resolver enters the function that it has found by a return. */
		replace(transfer, stack->depth - 1, true, 0);
	} else {
		transfer__stray_return(transfer);
	}
}

/* Control goes elsewhere, and should come back to @ret. */
static void on_call(const struct transfer *transfer, enum frame_kind kind, u64 ret)
{
	if (transfer->step->ends)
		push_untraced(transfer, ret);
	else
		branch_to(transfer, kind, ret, true);
}

/* The call that a retpoline or a return thunk makes gets no frame, since it never returns. */
static void on_thunk_call(const struct transfer *transfer)
{
	const struct block *block = transfer->step->block;
	struct frame *top = stack__top(transfer->stack);

	/* There may be an ENDBR before it. */
	top->flags |= FRAME_IN_THUNK |
		      (top->entry == block->ip && block->insns <= 2 ? FRAME_IS_STUB : 0);
}

/* The caller goes on with another stack, for good: a runtime enters its scheduler like this. */
static void move_caller(const struct transfer *transfer)
{
	struct transfer moved = *transfer;

	moved.to = point_of(transfer->step->block);
	stack__suspend(transfer->stacks, transfer->stack);
	transfer__push(&moved, &(struct origin){ .kind = FRAME_BASE, .flags = FRAME_IS_TRANSIENT },
		       ENTER_RESUMED);
}

static void on_near_call(const struct transfer *transfer)
{
	const struct block *block = transfer->step->block;

	if (block->thunk && !transfer->step->ends) {
		on_thunk_call(transfer);
		return;
	}
	if (block->switches_stack)
		move_caller(transfer);
	on_call(transfer, FRAME_CALL, block__end(block));
}

static void on_trap(const struct transfer *transfer, u64 ret)
{
	if (!is_kernel_ip(transfer->step->from))
		transfer->stack->view = transfer->context->user.id;
	on_call(transfer, FRAME_KERNEL, ret);
}

static void on_branch(const struct transfer *transfer)
{
	const struct block *block = transfer->step->block;

	switch (block->kind) {
	case INSN_RET:
		on_return(transfer);
		return;
	case INSN_FAR_CALL:
	case INSN_INT:
	case INSN_SYSCALL:
	case INSN_VMENTRY:
		on_trap(transfer, block__end(block));
		return;
	case INSN_FAR_RET:
	case INSN_IRET:
	case INSN_SYSRET:
		transfer__resume_tracing(transfer);
		return;
	}
	if (block__pushes(block))
		on_near_call(transfer);
	else if (transfer->step->ends)
		push_untraced(transfer, 0);
	else if (block->switches_stack || !frame__holds(stack__top(transfer->stack), &transfer->to))
		transfer__jump(transfer);
}

/* The clock was set back. No stack may stay at a time that has not come yet. */
static void set_time_back(struct stacks *stacks, u64 now)
{
	for (struct stack *stack = stacks->all; stack; stack = stack->next) {
		if (stack->time <= now)
			continue;
		stack__cut(stacks, stack, 0, LEAVE_LOST);
		stack->time = now;
	}
}

static bool is_gap(const struct step *step)
{
	return step->nr_events && step->events->kind == EVENT_ERROR &&
	       step->events->detail == FLOW_LOST_TRACE;
}

static void on_events(struct stacks *stacks, struct stack *stack, const struct step *step)
{
	for (unsigned int i = 0; i < step->nr_events; i++) {
		const struct flow_event *event = &step->events[i];

		if (stacks->hooks->event)
			stacks->hooks->event(stacks->hooks, stack, event);
		if (event->kind != EVENT_ERROR)
			continue;
		stacks->gaps += event->detail != FLOW_NO_CODE;
		if (!flow_error__is_notice(event->detail) &&
		    !(event->in_kernel && stack__lose_kernel_frames(stacks, stack)))
			stack__cut(stacks, stack, 0, LEAVE_LOST);
	}
}

/* At @time, replace the top frame, [untraced] or [held], with a frame of @kind. */
static void replace_untraced(struct stacks *stacks, struct stack *stack, u64 time,
			     enum frame_kind kind)
{
	const struct origin origin = origin_like(stack__top(stack), kind, kind == FRAME_HELD);
	const struct transfer transfer = { .stacks = stacks, .stack = stack };

	stack->time = time;
	stack__pop(stacks, stack, LEAVE_RETURN);
	push(&transfer, &origin, ENTER_NEW);
}

/* The thread was untraced from @since until now. Add [held] frames for when rtit held it. */
static void show_holds(struct stacks *stacks, struct stack *stack, u64 since)
{
	u64 now = stack->time;
	struct hold hold;

	while (since < now && machine__next_hold(stacks->machine, stack->tid, since, &hold) &&
	       hold.start < now) {
		replace_untraced(stacks, stack, MAX(hold.start, since), FRAME_HELD);
		since = MIN(hold.end, now);
		replace_untraced(stacks, stack, MAX(since, stack->time), FRAME_UNTRACED);
	}
	stack->time = now;
}

static noinline void call_event_slow(struct stacks *stacks, const struct flow_context *context,
				     const struct step *step, bool every_step)
{
	struct stack_stream *stream = stacks->stream;
	struct transfer transfer = { stacks, stream->stack, context, step, {} };
	const struct block *ran = step->block;
	u64 before;

	/* A thread gets a new name only in the kernel. */
	if (stream->context != context || !transfer.stack ||
	    transfer.stack->tid != context->task.tid || !step->block ||
	    insn_is_far(step->block->kind)) {
		stream = stacks__stream(stacks, context);
		if (!stream)
			return;
		transfer.stack = stream->stack;
	}
	/* The top frame must be the function that just ran. If it is not, resynchronize. */
	if (!ran && context->insns != stream->insns && step->from)
		ran = context__block_at(context, step->from);
	if (ran) {
		transfer.to = point_of(ran);
		if (!transfer.stack->depth ||
		    !frame__holds(stack__top(transfer.stack), &transfer.to))
			transfer__resync(&transfer);
	}
	if (stream->corrections != context->clock.corrections) {
		stream->corrections = context->clock.corrections;
		set_time_back(stacks, clock__time(&context->clock));
	}
	/* The time that a gap lasts belongs to no frame. */
	if (!ran && is_gap(step))
		stack__cut(stacks, transfer.stack, 0, LEAVE_LOST);
	before = transfer.stack->time;
	stack_stream__catch_up(stream, context);
	if (transfer.stack->depth && stack__top(transfer.stack)->kind == FRAME_UNTRACED)
		show_holds(stacks, transfer.stack, before);
	if (every_step && step->block && stacks->hooks->ran)
		stacks->hooks->ran(stacks->hooks, transfer.stack, step);
	on_events(stacks, transfer.stack, step);
	transfer.to = target_of(context, step);

	if (step->kind >= STEP_BEGIN)
		transfer__resume_tracing(&transfer);
	else if (step->kind == STEP_INTERRUPT || (step->kind == STEP_ABORT && step->ends))
		on_trap(&transfer, step->from);
	else if (step->kind == STEP_ABORT)
		transfer__resync(&transfer);
	else if (!step->block || !transfer.stack->depth)
		return;
	else if (step->kind == STEP_BRANCH)
		on_branch(&transfer);
	else if (step->ends)
		push_untraced(&transfer, step->to);
	else if (step->target && !frame__holds(stack__top(transfer.stack), &transfer.to))
		transfer__jump(&transfer);
	if (transfer.stack->depth && stack__top(transfer.stack)->kind == FRAME_UNTRACED)
		transfer.stack->gaps = stacks->gaps;
}

void stacks__call_event(struct stacks *stacks, const struct flow_context *context,
			const struct step *step)
{
	if (unlikely(!stacks__call_event_fast(stacks, context, step, stacks->hooks)))
		call_event_slow(stacks, context, step, false);
}

void stacks__step(struct stacks *stacks, const struct flow_context *context,
		  const struct step *step)
{
	call_event_slow(stacks, context, step, true);
}

void stacks__catch_up(struct stacks *stacks)
{
	struct stack_stream *stream;

	for (size_t cursor = 0; (stream = map__next(&stacks->streams, &cursor));)
		if (stream->insns != stream->context->insns && stream->stack &&
		    stream->stack->depth && stream->stack->tid == stream->context->task.tid)
			stack_stream__catch_up(stream, stream->context);
}
