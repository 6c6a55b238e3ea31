// SPDX-License-Identifier: GPL-2.0
/*
 * Jumps and returns that do not go back to the caller. One that leads into the middle of a function
 * with a frame on the stack is a longjmp or an exception of some kind, and ends the frames above.
 */
#include <string.h>
#include "callstack/internal.h"
#include "image/landing_pads.h"

/* Whether @point is in the function of @frame, or in a cold part of it. */
bool code_point__is_part_of(const struct code_point *point, const struct frame *frame)
{
	const char *name;
	size_t size;

	if (frame->object != point->object || frame->symbol == point->symbol)
		return frame->object == point->object;
	if (!frame->symbol || !point->symbol)
		return false;
	name = point->symbol->name;
	if (*name != *frame->symbol->name)
		return false;
	size = strlen(frame->symbol->name);
	return !strncmp(name, frame->symbol->name, size) && !strncmp(name + size, ".cold", 5);
}

u32 frames__find_function(const struct frame *frames, u32 depth, const struct code_point *point,
			  u64 returns)
{
	for (u32 i = depth; i--;)
		if ((frames[i].returns & returns) == returns &&
		    code_point__is_part_of(point, &frames[i]))
			return i;
	return NOWHERE;
}

void frames__mark_rivals(struct frame *frames, u32 index, const struct code_point *point,
			 u64 returns)
{
	while (index != NOWHERE && !(frames[index].flags & FRAME_IS_GUESSED)) {
		u32 outer = index;

		while (outer && frames[outer].kind == FRAME_TAIL)
			outer--;
		outer = frames__find_function(frames, outer, point, returns);
		if (outer == NOWHERE)
			return;
		/* If the outer frame is the right one, a later return will skip its callee. */
		frames[index].flags |= FRAME_IS_GUESSED;
		frames[outer + 1].flags |= outer + 1 < index ? FRAME_IS_GUESSED : 0;
		index = outer;
	}
}

/* Pop all frames above @index, unless it is NOWHERE. */
static bool unwind_to(const struct transfer *transfer, u32 index)
{
	if (index == NOWHERE)
		return false;
	stack__cut(transfer->stacks, transfer->stack, index + 1, LEAVE_UNWOUND);
	if (!frame__holds(stack__top(transfer->stack), &transfer->to)) {
		const struct origin cold = { .ret = stack__top(transfer->stack)->ret,
					     .kind = FRAME_TAIL };

		transfer__push(transfer, &cold, ENTER_NEW);
	}
	return true;
}

/*
 * In a recursion, the trace does not tell which frame is meant. The innermost is the most likely.
 */
bool transfer__unwind_to_function(const struct transfer *transfer, u64 returns)
{
	struct stack *stack = transfer->stack;
	u32 index = frames__find_function(stack->frames, stack->depth, &transfer->to, returns);

	frames__mark_rivals(stack->frames, index, &transfer->to, returns);
	return unwind_to(transfer, index);
}

bool transfer__return_to_caller(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 index = frames__find_return(stack->frames, stack->depth, stack->depth, transfer->to.ip);

	if (index != NOWHERE)
		stack__cut(transfer->stacks, stack, index, LEAVE_UNWOUND);
	return index != NOWHERE;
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

/* The size of an instruction with the one-byte opcode at @code, a ModRM and no immediate. */
static size_t size_with_modrm(const u8 *code)
{
	unsigned int mod = code[1] >> 6, rm = code[1] & 7;
	bool has_sib = mod != 3 && rm == 4;
	bool has_disp32 = mod == 2 || (!mod && (has_sib ? code[2] & 7 : rm) == 5);

	return 2 + has_sib + (has_disp32 ? 4 : mod == 1);
}

bool may_follow_call(const struct view *view, u64 ip)
{
	u8 code[8] = {};
	const size_t longest = sizeof(code) - 1;

	if (insn__fetch(view, ip - longest, code, longest) != longest || code[longest - 5] == 0xe8)
		return true;
	for (size_t at = 0; at < longest - 1; at++)
		if (code[at] == 0xff && (code[at + 1] & 0x38) == 0x10 &&
		    size_with_modrm(&code[at]) == longest - at)
			return true;
	return false;
}

/* Those of the target's object, or NULL. */
static const struct landing_pads *landing_pads_of(const struct transfer *transfer)
{
	struct map *known = &transfer->stacks->landing_pads;
	struct object *object = transfer->to.object;
	struct landing_pads *pads = object ? map__get(known, (uintptr_t)object) : NULL;

	if (pads || !object || is_kernel_ip(transfer->to.ip))
		return pads;
	pads = landing_pads__new(object);
	if (pads && !map__put(known, (uintptr_t)object, pads))
		return pads;
	landing_pads__free(pads);
	transfer->stacks->out_of_memory = true;
	return NULL;
}

/* If the target is a landing pad, unwind to the innermost frame whose call has that pad. */
static bool land(const struct transfer *transfer)
{
	const struct landing_pads *pads = landing_pads_of(transfer);
	struct stack *stack = transfer->stack;

	if (!pads || !landing_pads__has(pads, transfer->to.address))
		return false;
	for (u32 i = stack->depth - 1; i--;) {
		const struct frame *frame = &stack->frames[i];

		if (frame->object == transfer->to.object && frame[1].kind != FRAME_TAIL &&
		    landing_pads__find(pads, frame[1].site) == transfer->to.address)
			return unwind_to(transfer, i);
	}
	/* A signal handler has thrown it, or it is caught below the outermost known frame. */
	if (!transfer__unwind_to_function(transfer, 0)) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_UNWOUND);
		transfer__begin_stack(transfer, ENTER_NEW, 0);
	}
	return true;
}

bool transfer__may_unwind(const struct transfer *transfer)
{
	const struct landing_pads *pads = landing_pads_of(transfer);
	const struct stack *stack = transfer->stack;

	return (pads && landing_pads__has(pads, transfer->to.address)) ||
	       transfer->stacks->suspended.len ||
	       frames__find_return(stack->frames, stack->depth, stack->depth, transfer->to.ip) !=
		       NOWHERE;
}

/* A switch may lead into a function's cold part. Only their names tell that they are one. */
static bool may_be_cold_part(const struct code_point *point, const struct frame *frame)
{
	return point->symbol && point->symbol->is_unnamed && point->object == frame->object;
}

/* The target is not the start of a function. @by_return is false for a jump. */
static bool enter_middle(const struct transfer *transfer, bool by_return)
{
	bool switches = transfer->step->block->switches_stack, after_call;
	bool transient = transfer->stack->frames->flags & FRAME_IS_TRANSIENT;

	if (land(transfer) || transfer__return_to_caller(transfer) ||
	    transfer__resume_call(transfer))
		return true;
	after_call = follows_call(transfer);
	/* A scheduler starts a coroutine, in a program without symbols. */
	if (switches && transient && !after_call && !transfer->to.symbol) {
		stack__suspend(transfer->stacks, transfer->stack);
		transfer__begin_stack(transfer, ENTER_NEW, FRAME_IS_COROUTINE);
		return true;
	}
	/* longjmp: setjmp has returned there before, which tells recursive frames apart. */
	if (after_call && (transfer__unwind_to_function(transfer, return_bit(transfer->to.ip)) ||
			   transfer__resume_function(transfer)))
		return true;
	if (!switches && !by_return && may_be_cold_part(&transfer->to, stack__top(transfer->stack)))
		return false;
	/*
	 * A plain return to a call that no frame has made is one to another stack. Without a
	 * symbol, the target of a plain jump may well be the start of a function.
	 */
	if ((switches || (by_return ? !after_call : after_call || transfer->to.symbol)) &&
	    transfer__unwind_to_function(transfer, 0))
		return true;
	/* A runtime may unwind a stack from another one. */
	if (switches && transient && transfer__resume_last(transfer, 0))
		return true;
	if (!switches && !by_return && !after_call)
		return false;
	transfer__new_stack(transfer);
	return true;
}

/* An indirect jump leaves the chain of tail calls at the top of the stack, or loads a new stack. */
bool transfer__nonlocal_jump(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;

	/* The dynamic linker starts the program. */
	if (transfer->to.object && !stack__chain(stack, stack->depth - 1) &&
	    object__is_entry_point(transfer->to.object, transfer->to.address)) {
		stack__cut(transfer->stacks, stack, 0, LEAVE_RETURN);
		transfer__begin_stack(transfer, ENTER_NEW, 0);
		return true;
	}
	if (!code_point__is_start(&transfer->to))
		return enter_middle(transfer, false);
	if (transfer->step->block->switches_stack)
		transfer__new_stack(transfer);
	return transfer->step->block->switches_stack;
}

/* A retpoline has overwritten its own return address, and may return through a return thunk. */
static bool leave_retpoline(const struct transfer *transfer, u32 first)
{
	struct stack *stack = transfer->stack;

	for (u32 i = stack->depth; i-- > first;) {
		if (!(stack->frames[i].flags & FRAME_IN_THUNK))
			continue;
		stack__cut(transfer->stacks, stack, i + 1, LEAVE_RETURN);
		stack->frames[i].flags &= ~FRAME_IN_THUNK;
		if (!frame__holds(&stack->frames[i], &transfer->to) ||
		    (stack->frames[i].flags & FRAME_IS_STUB))
			transfer__jump(transfer);
		return true;
	}
	return false;
}

static void return_from_outermost(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u8 flags = stack->frames->flags;

	stack__cut(transfer->stacks, stack, 0, LEAVE_RETURN);
	if ((flags & FRAME_JUMPED_IN) && is_kernel_ip(transfer->to.ip)) {
		if (!transfer__resume_last(transfer, 0))
			transfer__begin_stack(transfer, ENTER_RESUMED, FRAME_JUMPED_IN);
		return;
	}
	if (transfer__resume_call(transfer))
		return;
	/* A longjmp may lead into a wrapper of setjmp, which then returns for a second time. */
	if ((flags & FRAME_JUMPED_IN) &&
	    transfer__resume_last(transfer, return_bit(transfer->to.ip)))
		return;
	/* What a coroutine returns to only ends it, and is not its caller. */
	if (flags & FRAME_IS_COROUTINE)
		transfer__begin_stack(transfer, ENTER_NEW, FRAME_IS_TRANSIENT);
	else if (code_point__is_start(&transfer->to))
		transfer__begin_stack(transfer, ENTER_NEW, 0);
	else
		transfer__begin_stack(transfer, ENTER_CALLER, 0);
}

/*
 * Whether the step returns from a signal handler to its restorer. A runtime that preempts a
 * coroutine has its handler return to the interrupted code instead, perhaps that of another stack.
 */
static bool leaves_handler(const struct transfer *transfer, const struct frame *frame)
{
	const struct block *target = context__block_at(transfer->context, transfer->to.ip);

	if (frame->kind != FRAME_SIGNAL || (frame->flags & FRAME_IS_RESTORER) ||
	    transfer->step->block->switches_stack)
		return false;
	return !(frame->flags & FRAME_WAS_RESUMED) || (target && insn_is_far(target->kind));
}

void transfer__stray_return(const struct transfer *transfer)
{
	struct stack *stack = transfer->stack;
	u32 first = stack__chain(stack, stack->depth - 1);
	struct origin restorer = origin_like(&stack->frames[first], FRAME_SIGNAL, false);
	bool switches = transfer->step->block->switches_stack;

	restorer.flags = FRAME_IS_RESTORER;
	if (leave_retpoline(transfer, first) || transfer__return_to_caller(transfer))
		return;
	if (leaves_handler(transfer, &stack->frames[first])) {
		stack__cut(transfer->stacks, stack, first, LEAVE_RETURN);
		transfer__push(transfer, &restorer, ENTER_NEW);
	} else if (!first && !switches) {
		return_from_outermost(transfer);
	} else if (is_kernel_ip(transfer->to.ip) && stack->frames[first].kind == FRAME_CALL &&
		   !stack->frames[first].ret) {
		/*
		 * The frames between this and the kernel's entry were lost. The user's are still
		 * valid.
		 */
		stack__cut(transfer->stacks, stack, first, LEAVE_RETURN);
		transfer__resync(transfer);
	} else if (is_kernel_ip(transfer->to.ip)) {
		transfer__switch_in_kernel(transfer);
	} else if (!code_point__is_start(&transfer->to)) {
		enter_middle(transfer, true);
	} else if (stack->frames[first].kind != FRAME_SIGNAL || !transfer__resume_call(transfer)) {
		transfer__new_stack(transfer);
	}
}
