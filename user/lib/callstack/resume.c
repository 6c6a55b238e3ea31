// SPDX-License-Identifier: GPL-2.0
/* Tracing resumes, or the kernel returns: at the same place, in a signal handler, or after exec. */
#include "callstack/internal.h"

/* An interrupted system call is restarted at its instruction. */
#define SYSCALL_SIZE 2

bool stack__lose_kernel_frames(struct stacks *stacks, struct stack *stack)
{
	u32 entry = stack->depth;

	while (entry && is_kernel_ip(stack->frames[entry - 1].entry))
		entry--;
	if (!entry || entry == stack->depth)
		return false;
	stack__cut(stacks, stack, entry + 1, LEAVE_LOST);
	return true;
}

/* After an error in the kernel. */
static bool resync_in_kernel(const struct transfer *transfer)
{
	if (!is_kernel_ip(transfer->to.ip) ||
	    !stack__lose_kernel_frames(transfer->stacks, transfer->stack))
		return false;
	if (!frame__holds(stack__top(transfer->stack), &transfer->to))
		transfer__push(transfer, &(struct origin){ .kind = FRAME_CALL }, ENTER_NEW);
	return true;
}

/* Make the target's function the top frame, when it is unknown how control got there. */
void transfer__resync(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 index;

	if (stack->depth && !stack__top(stack)->object)
		stack__pop(transfer->stacks, stack, LEAVE_LOST);
	index = frames__find_function(stack->frames, stack->depth, &transfer->to, 0);
	if (index != NOWHERE && frame__holds(&stack->frames[index], &transfer->to)) {
		stack__cut(transfer->stacks, stack, index + 1, LEAVE_UNWOUND);
	} else if (!resync_in_kernel(transfer)) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_LOST);
		transfer__begin_stack(transfer, ENTER_NEW, 0);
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
	} else if (transfer__return_to_caller(transfer)) {
		return;
	} else if (is_kernel_ip(transfer->to.ip)) {
		transfer__switch_in_kernel(transfer);
		return;
	} else if (transfer->to.symbol && !code_point__is_start(&transfer->to)) {
		if (!transfer__unwind_to_function(transfer, 0) &&
		    !transfer__resume_call(transfer) && !transfer__resume_function(transfer))
			transfer__new_stack(transfer);
		return;
	}
	if (stack->depth)
		transfer__push(transfer, &handler, ENTER_NEW);
	else
		transfer__begin_stack(transfer, ENTER_NEW, 0);
}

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
	if (stack->depth && (stack__top(stack)->flags & FRAME_IS_RESTORER) &&
	    !resumes_at(&exit_frame, transfer->to.ip)) {
		/* That was sigreturn. */
		exit_frame = *stack__top(stack);
		stack__pop(transfer->stacks, stack, LEAVE_RETURN);
	}
	if (!stack->depth)
		transfer__begin_stack(transfer,
				      step->block && !code_point__is_start(&transfer->to) ?
					      ENTER_CALLER :
					      ENTER_NEW,
				      0);
	else if (!resumes_at(&exit_frame, transfer->to.ip))
		arrive_elsewhere(transfer, &exit_frame);
	else if (!frame__holds(stack__top(stack), &transfer->to))
		transfer__resync(transfer);
}
