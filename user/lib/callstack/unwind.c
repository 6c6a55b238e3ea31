// SPDX-License-Identifier: GPL-2.0
/*
 * Transfers with no matching call: longjmp, exceptions, signals, coroutines, returns from the
 * kernel, and returns from the outermost known frame.
 */
#include <string.h>
#include "callstack/internal.h"
#include "image/landing_pads.h"

#define NOWHERE UINT32_MAX

/* Past these limits the oldest suspended stacks are dropped; they resume with unknown callers. */
#define MAX_SUSPENDED	     1024
#define MAX_SUSPENDED_FRAMES (2UL * STACK_MAX_DEPTH)
/* A stack switch is detected within this many frames, which all coroutines may have in common. */
#define SWITCH_DEPTH 16
/* An unwinder jumps from within this many frames of its entry point. */
#define UNWINDER_DEPTH 3
/* An interrupted system call is restarted at its instruction. */
#define SYSCALL_SIZE 2

static bool is_named(const struct frame *frame, const char *prefix)
{
	return frame->symbol && !strncmp(frame->symbol->name, prefix, strlen(prefix));
}

static void begin_stack(const struct transfer *transfer, enum enter_reason reason)
{
	bool called = reason == ENTER_NEW && code_point__is_start(&transfer->to) &&
		      transfer->step->kind != STEP_SYNC && transfer->to.ip == transfer->step->to;

	transfer__push(transfer, &(struct origin){ .kind = FRAME_BASE, .called = called }, reason);
}

/* The innermost of the top @most frames that returns to @ip, with its tail calls; or NOWHERE. */
static u32 find_return(const struct frame *frames, u32 depth, u32 most, u64 ip)
{
	for (u32 i = depth; ip && i-- > depth - MIN(depth, most);)
		if (frames[i].ret == ip && frames[i].kind != FRAME_TAIL)
			return i;
	return NOWHERE;
}

/* The innermost frame below @depth that runs the target's function and has all of @returns. */
static u32 find_function(const struct transfer *transfer, u32 depth, u64 returns)
{
	for (u32 i = depth; i--;) {
		const struct frame *frame = &transfer->stack->frames[i];

		if (frame__holds(frame, &transfer->to) && (frame->returns & returns) == returns)
			return i;
	}
	return NOWHERE;
}

/* Pop all frames above @index, unless it is NOWHERE. */
static bool unwind_to(const struct transfer *transfer, u32 index)
{
	if (index != NOWHERE)
		stack__cut(transfer->stacks, transfer->stack, index + 1, LEAVE_UNWOUND);
	return index != NOWHERE;
}

static bool return_to_caller(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 index = find_return(stack->frames, stack->depth, stack->depth, transfer->to.ip);

	return index != NOWHERE && unwind_to(transfer, index - 1);
}

static struct suspended_stack take_suspended(struct stacks *stacks,
					     struct suspended_stack *suspended)
{
	struct suspended_stack taken = *suspended;

	stacks->suspended.len--;
	stacks->suspended_frames -= taken.depth;
	memmove(suspended, suspended + 1,
		(stacks->suspended.items + stacks->suspended.len - suspended) * sizeof(*suspended));
	return taken;
}

static void suspend(struct stacks *stacks, struct stack *stack)
{
	size_t size = stack->depth * sizeof(struct frame);
	struct suspended_stack suspended = { NULL, stack->depth, stack->pid, stack->tid }, *slot;

	/* setcontext() never returns to its caller. */
	if (!stack->depth || is_named(stack__top(stack), "setcontext")) {
		stack__cut(stacks, stack, 0, LEAVE_UNWOUND);
		return;
	}
	while (stacks->suspended.len == MAX_SUSPENDED ||
	       stacks->suspended_frames + stack->depth > MAX_SUSPENDED_FRAMES)
		free(take_suspended(stacks, stacks->suspended.items).frames);
	suspended.frames = malloc(size);
	slot = suspended.frames ? vec_push(&stacks->suspended) : NULL;
	if (slot) {
		memcpy(suspended.frames, stack->frames, size);
		stacks->suspended_frames += suspended.depth;
		*slot = suspended;
	} else {
		free(suspended.frames);
		stacks->out_of_memory = true;
	}
	stack__cut(stacks, stack, 0, LEAVE_SUSPENDED);
}

/*
 * If the step resumes @suspended, return how many of its frames remain, otherwise 0. Coroutines
 * that switch in the same function appear to return from it normally, so the switch is visible only
 * where their callers differ. A stack may thus be suspended after its top frames were popped.
 */
static u32 resumes(const struct transfer *transfer, const struct suspended_stack *suspended,
		   bool loosely)
{
	const struct frame *top = &suspended->frames[suspended->depth - 1];
	u32 index;

	if (suspended->pid != transfer->stack->pid ||
	    (is_kernel_ip(transfer->to.ip) && suspended->tid != transfer->stack->tid))
		return 0;
	if (loosely)
		return frame__holds(top, &transfer->to) &&
				       (top->returns & return_bit(transfer->to.ip)) ?
			       suspended->depth :
			       0;
	index = find_return(suspended->frames, suspended->depth, SWITCH_DEPTH, transfer->to.ip);
	return index == NOWHERE ? 0 : index;
}

static bool resume_suspended(const struct transfer *transfer, bool loosely)
{
	struct stacks *stacks = transfer->stacks;

	vec_for_each(candidate, &stacks->suspended) {
		u32 depth = resumes(transfer, candidate, loosely);
		struct suspended_stack suspended;

		if (!depth)
			continue;
		suspended = take_suspended(stacks, candidate);
		suspend(stacks, transfer->stack);
		for (u32 i = 0; i < suspended.depth; i++)
			transfer__resume_frame(transfer, &suspended.frames[i]);
		stack__cut(stacks, transfer->stack, depth, LEAVE_RETURN);
		if (transfer->stack->depth)
			stack__top(transfer->stack)->returns |= return_bit(transfer->to.ip);
		free(suspended.frames);
		return true;
	}
	return false;
}

static bool resume(const struct transfer *transfer)
{
	return resume_suspended(transfer, false) || resume_suspended(transfer, true);
}

static void switch_to_new_stack(const struct transfer *transfer)
{
	suspend(transfer->stacks, transfer->stack);
	begin_stack(transfer, ENTER_NEW);
}

/*
 * A per-thread trace stops in one part of the scheduler and resumes in another. The kernel frames
 * are then unknown, but the user frames and the frame that entered the kernel remain valid.
 */
static bool lose_kernel_frames(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 entry = stack->depth;

	while (entry && is_kernel_ip(stack->frames[entry - 1].entry))
		entry--;
	if (!is_kernel_ip(transfer->to.ip) || !entry || entry == stack->depth)
		return false;
	stack__cut(transfer->stacks, stack, entry + 1, LEAVE_LOST);
	if (!frame__holds(stack__top(stack), &transfer->to))
		transfer__push(transfer, &(struct origin){ .kind = FRAME_CALL }, ENTER_NEW);
	return true;
}

static bool follows_call(const struct transfer *transfer)
{
	u64 ip = transfer->to.ip;
	u8 code[6];

	return insn__fetch(context__view(transfer->context, ip), ip - sizeof(code), code,
			   sizeof(code)) == sizeof(code) &&
	       (code[1] == 0xe8 || (code[0] == 0xff && code[1] == 0x15) ||
		(code[4] == 0xff && (code[5] & 0xf8) == 0xd0));
}

/* The outermost of the unwinder's frames on top of the stack, or NOWHERE. */
static u32 find_unwinder(const struct stack *stack)
{
	u32 found = NOWHERE;

	for (u32 i = stack->depth; i-- > stack->depth - MIN(stack->depth, UNWINDER_DEPTH);)
		if (is_named(&stack->frames[i], "_Unwind_RaiseException") ||
		    is_named(&stack->frames[i], "_Unwind_Resume") ||
		    is_named(&stack->frames[i], "_Unwind_ForcedUnwind"))
			found = i;
	return found;
}

/* The innermost frame below @depth whose call has the target as its landing pad, or NOWHERE. */
static u32 find_catcher(const struct transfer *transfer, u32 depth)
{
	struct map *known = &transfer->stacks->landing_pads;
	struct object *object = transfer->to.object;
	struct landing_pads *landing_pads = map__get(known, (uintptr_t)object);

	if (!landing_pads && object) {
		landing_pads = landing_pads__new(object);
		if (!landing_pads || map__put(known, (uintptr_t)object, landing_pads)) {
			landing_pads__free(landing_pads);
			transfer->stacks->out_of_memory = true;
			return NOWHERE;
		}
	}
	for (u32 i = depth; landing_pads && i--;) {
		const struct frame *frame = &transfer->stack->frames[i];

		if (frame->object == object && frame[1].kind != FRAME_TAIL &&
		    landing_pads__find(landing_pads, frame[1].site) == transfer->to.address)
			return i;
	}
	return NOWHERE;
}

/* Unwind to a landing pad. Without an LSDA, use the innermost frame of the pad's function. */
static bool land(const struct transfer *transfer, u32 unwinder)
{
	const struct stack *stack = transfer->stack;
	const struct frame *entry = &stack->frames[unwinder];
	u32 depth = unwinder;

	if (unwind_to(transfer, find_catcher(transfer, unwinder)))
		return true;
	/* A frame that calls _Unwind_Resume() has run its cleanup, so skip it. */
	if (unwinder && !strcmp(entry->symbol->name, "_Unwind_Resume"))
		depth = stack__chain(stack, unwinder - 1);
	return transfer->to.symbol && unwind_to(transfer, find_function(transfer, depth, 0));
}

/* An indirect jump or a return has led into the middle of a function. */
bool transfer__nonlocal_jump(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 unwinder, depth;

	if (!transfer->to.symbol && transfer->to.object == stack__top(stack)->object)
		return false;
	unwinder = find_unwinder(stack);
	if (unwinder != NOWHERE && land(transfer, unwinder))
		return true;
	if (unwinder != NOWHERE && transfer->to.symbol) {
		/* The exception is caught below the outermost known frame. */
		stack__cut(transfer->stacks, stack, 0, LEAVE_UNWOUND);
		begin_stack(transfer, ENTER_NEW);
		return true;
	}
	if (return_to_caller(transfer) || resume_suspended(transfer, false))
		return true;
	if (!follows_call(transfer))
		return false;
	/* longjmp: setjmp has returned there before, which tells recursive frames apart. */
	depth = stack->depth;
	if (!unwind_to(transfer, find_function(transfer, depth, return_bit(transfer->to.ip))) &&
	    !resume_suspended(transfer, true) &&
	    !unwind_to(transfer, find_function(transfer, depth, 0)))
		switch_to_new_stack(transfer);
	return true;
}

void transfer__stray_return(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 first = stack__chain(stack, stack->depth - 1);
	const struct frame *frame = &stack->frames[first];
	struct origin restorer = origin_like(frame, FRAME_SIGNAL, false);

	restorer.restorer = true;
	if (return_to_caller(transfer))
		return;
	if (frame__is_inner(frame)) {
		/* A retpoline has overwritten its own return address, to jump. */
		stack__cut(transfer->stacks, stack, first, LEAVE_RETURN);
		if (!frame__holds(stack__top(stack), &transfer->to))
			transfer__jump(transfer);
	} else if (frame->kind == FRAME_SIGNAL) {
		stack__cut(transfer->stacks, stack, first, LEAVE_RETURN);
		transfer__push(transfer, &restorer, ENTER_NEW);
	} else if (!first) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_RETURN);
		if (!resume_suspended(transfer, false))
			begin_stack(transfer,
				    code_point__is_start(&transfer->to) ? ENTER_NEW : ENTER_CALLER);
	} else if (find_unwinder(stack) != NOWHERE && transfer__nonlocal_jump(transfer)) {
		return;
	} else if (!lose_kernel_frames(transfer) && !resume(transfer)) {
		switch_to_new_stack(transfer);
	}
}

/* Make the target's function the top frame, when it is unknown how control got there. */
void transfer__resync(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;

	if (stack->depth && !stack__top(stack)->object)
		stack__pop(transfer->stacks, stack, LEAVE_LOST);
	if (!unwind_to(transfer, find_function(transfer, stack->depth, 0)) &&
	    !lose_kernel_frames(transfer)) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_LOST);
		begin_stack(transfer, ENTER_NEW);
	}
}

/* The kernel or untraced frame that the step returns from, or NOWHERE. */
static u32 find_exit_frame(const struct transfer *transfer)
{
	const struct stack *stack = transfer->stack;
	bool to_user = !is_kernel_ip(transfer->to.ip), begins = transfer->step->kind >= STEP_BEGIN;
	u32 found = NOWHERE;

	for (u32 i = stack->depth; i--;) {
		const struct frame *frame = &stack->frames[i];

		if (to_user && (frame->kind == FRAME_UNTRACED || frame->kind == FRAME_KERNEL ||
				is_kernel_ip(frame->entry)))
			found = i;
		else if (to_user)
			break;
		else if (begins)
			return frame->kind == FRAME_UNTRACED ? i : NOWHERE;
		else if (frame->kind == FRAME_KERNEL)
			return i;
	}
	return found;
}

static bool resumes_at(const struct frame *frame, u64 ip)
{
	return frame->ret == ip || frame->ret - SYSCALL_SIZE == ip;
}

/* Detect exec: the code that the thread should have returned to is no longer mapped. */
static bool has_called_exec(const struct transfer *transfer, const struct frame *exit_frame)
{
	const struct view *view = &transfer->context->user;
	struct code code;

	if (!exit_frame->ret || is_kernel_ip(exit_frame->ret) || transfer->stack->view == view->id)
		return false;
	view__code(view, exit_frame->ret, &code);
	return code.object != stack__top(transfer->stack)->object;
}

/* The thread left through @exit_frame, now popped, and resumes at an unexpected address. */
static void arrive_elsewhere(const struct transfer *transfer, const struct frame *exit_frame)
{
	struct stack *stack = transfer->stack;
	const struct origin handler = origin_like(exit_frame, FRAME_SIGNAL, true);

	if (exit_frame->kind == FRAME_UNTRACED && stack->gaps != transfer->stacks->gaps) {
		/* The thread may have run during a gap in another stream. */
		stack__cut(transfer->stacks, stack, 0, LEAVE_LOST);
	} else if (has_called_exec(transfer, exit_frame)) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_UNWOUND);
	} else if (return_to_caller(transfer) || lose_kernel_frames(transfer)) {
		return;
	} else if (transfer->to.symbol && !code_point__is_start(&transfer->to)) {
		if (!unwind_to(transfer, find_function(transfer, stack->depth, 0)) &&
		    !resume(transfer))
			switch_to_new_stack(transfer);
		return;
	}
	if (stack->depth)
		transfer__push(transfer, &handler, ENTER_NEW);
	else
		begin_stack(transfer, ENTER_NEW);
}

/* Tracing resumes, or the kernel returns. */
void transfer__resume_tracing(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	const struct step *step = transfer->step;
	u32 index = find_exit_frame(transfer);
	struct frame exit_frame;

	if (step->ends) {
		/* Only the kernel is traced, and this step leaves it. */
		stack__cut(transfer->stacks, stack, 0, LEAVE_RETURN);
		return;
	}
	if (index == NOWHERE ||
	    (step->block && transfer->to.symbol && step->block->symbol == transfer->to.symbol &&
	     stack->frames[index].ret != transfer->to.ip)) {
		/* An IRET to the next instruction, or the trace has restarted. */
		if (step->kind == STEP_SYNC)
			stack__cut(transfer->stacks, stack, 0, LEAVE_LOST);
		transfer__resync(transfer);
		return;
	}
	exit_frame = stack->frames[index];
	stack__cut(transfer->stacks, stack, index, LEAVE_RETURN);
	if (stack->depth && stack__top(stack)->restorer &&
	    !resumes_at(&exit_frame, transfer->to.ip)) {
		/* That was sigreturn. */
		exit_frame = *stack__top(stack);
		stack__pop(transfer->stacks, stack, LEAVE_RETURN);
	}
	if (!stack->depth)
		begin_stack(transfer, step->block && !code_point__is_start(&transfer->to) ?
					      ENTER_CALLER :
					      ENTER_NEW);
	else if (!resumes_at(&exit_frame, transfer->to.ip))
		arrive_elsewhere(transfer, &exit_frame);
	else if (!frame__holds(stack__top(stack), &transfer->to))
		transfer__resync(transfer);
}
