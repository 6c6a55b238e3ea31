/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations shared by the files of the stack engine. */
#ifndef RTIT_CALLSTACK_INTERNAL_H
#define RTIT_CALLSTACK_INTERNAL_H

#include "callstack/stack.h"
#include "util/map.h"
#include "util/vec.h"

#define NOWHERE UINT32_MAX
/* A threaded interpreter makes endless tail calls. Past this many, each replaces the last. */
#define MAX_TAIL_CALLS 6

/* The per-stream state. */
struct stack_stream {
	const struct flow_context *context;
	struct stack *stack; /* of the thread that is running */
	struct stack
		*unknown_thread; /* for the idle thread or an unknown one, which each CPU has */
	u64 insns; /* @context->insns at the last call event */
	u64 stamp; /* changes whenever the clock may have changed */
	u64 time;
	u32 corrections; /* of its clock, so far */
};

/* A stack that its thread has switched away from. */
struct suspended_stack {
	struct frame *frames;
	u64 signature; /* equal for stacks with the same return addresses */
	u32 depth;
	s32 pid;
	s32 tid;
};

struct stacks {
	struct stack_stream *stream; /* the last one used */
	struct stack_hooks *hooks;
	const struct machine *machine;
	struct map streams; /* by flow context */
	struct map threads; /* by ID */
	struct map landing_pads; /* by object */
	struct stack *all;
	size_t sweep_at; /* look for dead threads when there are this many */
	VEC(struct suspended_stack) suspended; /* the oldest first */
	size_t suspended_frames;
	s8 comebacks[256]; /* see comeback_score() */
	u64 gaps;
	u64 too_deep;
	u64 guesses;
	bool dropped_suspended;
	bool out_of_memory;
};

/* Where a step leads. */
struct code_point {
	struct object *object;
	const struct symbol *symbol;
	u64 ip;
	u64 address;
};

/* How a new frame was entered. The members are as in struct frame. */
struct origin {
	u64 call_site;
	u64 site;
	u64 ret;
	u8 kind;
	bool called;
	u8 passing;
	u8 flags;
};

/* One step on one stack. */
struct transfer {
	struct stacks *stacks;
	struct stack *stack;
	const struct flow_context *context;
	const struct step *step;
	struct code_point to;
};

static inline struct frame *stack__top(const struct stack *stack)
{
	return &stack->frames[stack->depth - 1];
}

static inline u64 return_bit(u64 ip)
{
	return BIT(ip & 63);
}

static inline bool code_point__is_start(const struct code_point *point)
{
	return point->symbol && point->address == point->symbol->start;
}

static inline bool frame__holds(const struct frame *frame, const struct code_point *point)
{
	return frame->symbol == point->symbol && frame->object == point->object;
}

/* For a frame that takes the place of @old. */
static inline struct origin origin_like(const struct frame *old, enum frame_kind kind, bool called)
{
	return (struct origin){ old->call_site, old->site, old->ret, kind, called, 0, 0 };
}

static inline void stack__pop(struct stacks *stacks, struct stack *stack, enum leave_reason reason)
{
	if (reason == LEAVE_UNWOUND || reason == LEAVE_END)
		stacks->guesses += !!(stack__top(stack)->flags & FRAME_IS_GUESSED);
	stacks->hooks->leave(stacks->hooks, stack, stack__top(stack), reason);
	stack->depth--;
}

static inline void stack__cut(struct stacks *stacks, struct stack *stack, u32 depth,
			      enum leave_reason reason)
{
	while (stack->depth > depth)
		stack__pop(stacks, stack, reason);
}

/* The index of the first frame in the chain of tail calls that includes frame @index. */
static inline u32 stack__chain(const struct stack *stack, u32 index)
{
	while (index && stack->frames[index].kind == FRAME_TAIL)
		index--;
	return index;
}

/* The innermost of the top @most frames that returns to @ip, with its tail calls; or NOWHERE. */
static inline u32 frames__find_return(const struct frame *frames, u32 depth, u32 most, u64 ip)
{
	for (u32 i = depth; ip && i-- > depth - MIN(depth, most);)
		if (frames[i].ret == ip && frames[i].kind != FRAME_TAIL)
			return i;
	return NOWHERE;
}

/* Below, a bool result says whether the case applied. */

/* threads.c */
struct stack_stream *stacks__stream(struct stacks *stacks, const struct flow_context *context);

/* stack.c */
void transfer__push(const struct transfer *transfer, const struct origin *origin,
		    enum enter_reason reason);
/* Push the target as the outermost frame, with @flags. */
void transfer__begin_stack(const struct transfer *transfer, enum enter_reason reason, u8 flags);
void transfer__resume_frame(const struct transfer *transfer, const struct frame *frame);
void transfer__jump(const struct transfer *transfer);

/* unwind.c: jumps and returns that do not go back to the caller, as for longjmp and exceptions. */
bool code_point__is_part_of(const struct code_point *point, const struct frame *frame);
/* The innermost frame below @depth that runs the target's function and has all of @returns. */
u32 frames__find_function(const struct frame *frames, u32 depth, const struct code_point *point,
			  u64 returns);
/* Frame @index was found so. If outer frames would do as well, mark them all as guessed. */
void frames__mark_rivals(struct frame *frames, u32 index, const struct code_point *point,
			 u64 returns);
bool transfer__unwind_to_function(const struct transfer *transfer, u64 returns);
bool transfer__return_to_caller(const struct transfer *transfer);
void transfer__stray_return(const struct transfer *transfer);
bool transfer__nonlocal_jump(const struct transfer *transfer);
/* Whether the bytes before @ip can be a call, of any encoding. */
bool may_follow_call(const struct view *view, u64 ip);
/*
 * For an indirect jump that loads no stack, to code that has no symbol and follows no call: if this
 * is false, then it is no non-local jump. Only the transfer's stacks and target are used.
 */
bool transfer__may_unwind(const struct transfer *transfer);

/* coroutines.c: switches between the stacks of one process. */
void stack__suspend(struct stacks *stacks, struct stack *stack);
void transfer__new_stack(const struct transfer *transfer);
void transfer__switch_in_kernel(const struct transfer *transfer);
/* Resume a stack that has a call that returns to the target. */
bool transfer__resume_call(const struct transfer *transfer);
/* Resume a stack that has a frame that such a call has already returned to, like setjmp's. */
bool transfer__resume_function(const struct transfer *transfer);
/* Unwind the stack that the thread left last to the target's function, and resume it. */
bool transfer__resume_last(const struct transfer *transfer, u64 returns);

/* resume.c: tracing resumes, or the kernel returns. */
void transfer__resume_tracing(const struct transfer *transfer);
void transfer__resync(const struct transfer *transfer);
/* If there are user frames below the kernel's, keep only them and the entry to the kernel. */
bool stack__lose_kernel_frames(struct stacks *stacks, struct stack *stack);

#endif
