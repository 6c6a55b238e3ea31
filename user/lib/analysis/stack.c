// SPDX-License-Identifier: GPL-2.0
/* What each step does to a stack: calls, returns that pair up with them, and jumps. */
#include "analysis/plain.h"

/* A threaded interpreter makes tail calls without end. Past this many, each replaces the last. */
#define MAX_TAIL_CALLS 6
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

static struct place target_of(const struct flow *flow, const struct step *step)
{
	struct place place = { .ip = step->to };
	const struct block *block = step->target;
	struct code code;

	if (step->ends || !step->to)
		return place;
	block = block ?: flow__block_at(flow, step->to);
	if (block)
		return place_of(block);
	view__code(flow__view(flow, step->to), step->to, &code);
	place.object = code.object;
	place.address = code.address;
	place.symbol = code.object ? object__symbol(code.object, code.address, NULL) : NULL;
	return place;
}

/* Make room for one more frame, if need be by giving up the stack. */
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

static void push(const struct move *move, const struct origin *origin, enum enter_reason reason)
{
	struct stack_hooks *hooks = move->stacks->hooks;

	hooks->enter(hooks, move->stack, stack__push(move->stack, &move->to, origin), reason);
}

void move__push(const struct move *move, const struct origin *origin, enum enter_reason reason)
{
	struct stack *stack = move->stack;

	if (stack->depth == stack->room)
		grow(move->stacks, stack);
	/* No return may match the outermost frame, which has nothing below it to return to. */
	if (stack->depth)
		push(move, origin, reason);
	else if (origin->kind != FRAME_UNTRACED)
		push(move, &(struct origin){ .kind = FRAME_BASE, .called = origin->called },
		     reason);
}

void move__resume(const struct move *move, const struct frame *frame)
{
	struct stack *stack = move->stack;

	if (stack->depth == stack->room)
		grow(move->stacks, stack);
	if (!stack->depth && frame->kind != FRAME_BASE)
		return;
	stack->frames[stack->depth++] = *frame;
	move->stacks->hooks->enter(move->stacks->hooks, stack, stack__top(stack), ENTER_RESUMED);
}

/* Push the frame that the step's branch or interrupt leads to. */
static void branch_to(const struct move *move, enum frame_kind kind, u64 ret, bool called)
{
	const struct step *step = move->step;
	const struct block *block = step->block ?: flow__block_at(move->flow, step->from);
	const struct origin origin = {
		.call_site = step->from,
		.site = block ? block->address + (step->from - block->ip) : 0,
		.ret = ret,
		.kind = kind,
		.called = called,
	};

	move__push(move, &origin, ENTER_NEW);
}

/* Tracing stops. It should resume at @ret, or where that is 0, in some caller. */
static void go_away(const struct move *move, u64 ret)
{
	if (move->stack->depth)
		branch_to(move, FRAME_UNTRACED, ret, true);
}

/* The target takes the place of frame @index and all above it. */
static void replace(const struct move *move, u32 index, bool called, u8 passing)
{
	const struct frame *old = &move->stack->frames[index];
	struct origin origin = origin_like(old, old->kind, called);

	origin.passing = passing;
	stack__cut(move->stacks, move->stack, index, LEAVE_RETURN);
	move__push(move, &origin, ENTER_NEW);
}

void move__jump(const struct move *move)
{
	const struct block *block = move->step->block;
	struct stack *stack = move->stack;
	u32 top = stack->depth - 1, first = stack__chain(stack, top);
	bool called = move->step->kind == STEP_BRANCH && place__is_start(&move->to);

	if (stack->frames[top].passing) {
		replace(move, top, called || !move->to.symbol, stack->frames[top].passing - 1);
		return;
	}
	if (block->stub) {
		bool binds = !move->to.symbol && move->to.object == block->object;

		replace(move, top, called || !move->to.symbol, binds ? BINDING_JUMPS : 0);
		return;
	}
	if (!called && insn_needs_trace(block->kind) && block->kind != INSN_JCC &&
	    move__escape(move))
		return;
	/* Back from the cold part of a function, or one more lap of mutual tail calls. */
	for (u32 i = first; i <= top; i++) {
		if (!frame__holds(&stack->frames[i], &move->to))
			continue;
		if (called)
			replace(move, i, true, 0);
		else
			stack__cut(move->stacks, stack, i + 1, LEAVE_RETURN);
		return;
	}
	if (top - first == MAX_TAIL_CALLS)
		replace(move, top, called, 0);
	else
		branch_to(move, FRAME_TAIL, stack->frames[top].ret, called);
}

static inline void pop_return(struct stacks *stacks, struct stack *stack)
{
	stack__cut(stacks, stack, stack__chain(stack, stack->depth - 1), LEAVE_RETURN);
}

static void on_return(const struct move *move)
{
	struct stack *stack = move->stack;
	const struct frame *frame = &stack->frames[stack__chain(stack, stack->depth - 1)];
	bool unseen_caller = frame->kind == FRAME_SIGNAL;
	u64 ret = frame->ret;

	if (move->step->ends) {
		pop_return(move->stacks, stack);
		/* The caller is outside the filters. Whoever called that has yet to resume. */
		go_away(move, unseen_caller ? ret : 0);
	} else if (ret && ret == move->to.ip) {
		pop_return(move->stacks, stack);
		stack__top(stack)->returns |= return_bit(ret);
	} else {
		move__stray_return(move);
	}
}

/* Control goes elsewhere, and should come back to @ret. */
static void on_call(const struct move *move, enum frame_kind kind, u64 ret)
{
	if (move->step->ends)
		go_away(move, ret);
	else
		branch_to(move, kind, ret, true);
}

static void on_trap(const struct move *move, u64 ret)
{
	if (!is_kernel_ip(move->step->from))
		move->stack->view = move->flow->context.user.id;
	on_call(move, FRAME_KERNEL, ret);
}

static void on_branch(const struct move *move)
{
	const struct block *block = move->step->block;

	switch (block->kind) {
	case INSN_RET:
		on_return(move);
		return;
	case INSN_FAR_CALL:
	case INSN_INT:
	case INSN_SYSCALL:
	case INSN_VMENTRY:
		on_trap(move, block__end(block));
		return;
	case INSN_FAR_RET:
	case INSN_IRET:
	case INSN_SYSRET:
		move__come_back(move);
		return;
	}
	if (block__pushes(block))
		on_call(move, FRAME_CALL, block__end(block));
	else if (move->step->ends)
		go_away(move, 0);
	else if (!frame__holds(stack__top(move->stack), &move->to))
		move__jump(move);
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
		if (event->detail != FLOW_LOST_SIDEBAND)
			stack__cut(stacks, stack, 0, LEAVE_LOST);
	}
}

/* At @time, a frame of @kind takes the place of the top one, which is no function either. */
static void change_absence(struct stacks *stacks, struct stack *stack, u64 time,
			   enum frame_kind kind)
{
	const struct origin origin = origin_like(stack__top(stack), kind, kind == FRAME_HELD);
	const struct move move = { .stacks = stacks, .stack = stack };

	stack->time = time;
	stack__pop(stacks, stack, LEAVE_RETURN);
	push(&move, &origin, ENTER_NEW);
}

/* The thread has been untraced from @since until now. Set apart the time for which rtit held it. */
static void show_holds(struct stacks *stacks, struct stack *stack, u64 since)
{
	u64 now = stack->time;
	struct hold hold;

	while (since < now && machine__next_hold(stacks->machine, stack->tid, since, &hold) &&
	       hold.start < now) {
		change_absence(stacks, stack, MAX(hold.start, since), FRAME_HELD);
		since = MIN(hold.end, now);
		change_absence(stacks, stack, MAX(since, stack->time), FRAME_UNTRACED);
	}
	stack->time = now;
}

static noinline void cross_slowly(struct stacks *stacks, const struct flow *flow,
				  const struct step *step, bool every_step)
{
	struct stack_lane *lane = stacks->lane;
	struct move move = { stacks, lane->stack, flow, step, {} };
	const struct block *ran = step->block;
	u64 before;

	/* A thread gets a new name only in the kernel. */
	if (lane->flow != flow || !move.stack || move.stack->tid != flow->context.task.tid ||
	    !step->block || insn_is_far(step->block->kind)) {
		lane = stacks__lane(stacks, flow);
		if (!lane)
			return;
		move.stack = lane->stack;
	}
	/* What ran is what the top frame is, whatever the trace has led us to believe. */
	if (!ran && flow->insns != lane->insns && step->from)
		ran = flow__block_at(flow, step->from);
	if (ran) {
		move.to = place_of(ran);
		if (!move.stack->depth || !frame__holds(stack__top(move.stack), &move.to))
			move__settle(&move);
	}
	before = move.stack->time;
	stack_lane__catch_up(lane, flow);
	if (move.stack->depth && stack__top(move.stack)->kind == FRAME_UNTRACED)
		show_holds(stacks, move.stack, before);
	if (every_step && step->block && stacks->hooks->ran)
		stacks->hooks->ran(stacks->hooks, move.stack, step);
	on_events(stacks, move.stack, step);
	move.to = target_of(flow, step);

	if (step->kind >= STEP_BEGIN)
		move__come_back(&move);
	else if (step->kind == STEP_INTERRUPT || (step->kind == STEP_ABORT && step->ends))
		on_trap(&move, step->from);
	else if (step->kind == STEP_ABORT)
		move__settle(&move);
	else if (!step->block || !move.stack->depth)
		return;
	else if (step->kind == STEP_BRANCH)
		on_branch(&move);
	else if (step->ends)
		go_away(&move, step->to);
	else if (step->target && !frame__holds(stack__top(move.stack), &move.to))
		move__jump(&move);
	if (move.stack->depth && stack__top(move.stack)->kind == FRAME_UNTRACED)
		move.stack->gaps = stacks->gaps;
}

void stacks__cross(struct stacks *stacks, const struct flow *flow, const struct step *step)
{
	if (unlikely(!stacks__cross_plainly(stacks, flow, step, stacks->hooks)))
		cross_slowly(stacks, flow, step, false);
}

void stacks__step(struct stacks *stacks, const struct flow *flow, const struct step *step)
{
	cross_slowly(stacks, flow, step, true);
}

void stacks__catch_up(struct stacks *stacks)
{
	struct stack_lane *lane;

	for (size_t cursor = 0; (lane = map__next(&stacks->lanes, &cursor));)
		if (lane->insns != lane->flow->insns && lane->stack && lane->stack->depth &&
		    lane->stack->tid == lane->flow->context.task.tid)
			stack_lane__catch_up(lane, lane->flow);
}
