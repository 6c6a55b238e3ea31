/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations shared by the files of the stack engine. */
#ifndef RTIT_CALLSTACK_INTERNAL_H
#define RTIT_CALLSTACK_INTERNAL_H

#include "callstack/stack.h"
#include "util/map.h"
#include "util/vec.h"

/* The per-stream state. */
struct stack_stream {
	const struct flow_context *context;
	struct stack *stack; /* of the thread that is running */
	struct stack
		*unknown_thread; /* for the idle thread or an unknown one, which each CPU has */
	u64 insns; /* @context->insns at the last call event */
	u64 stamp; /* changes whenever the clock may have changed */
	u64 time;
};

/* A stack that its thread has switched away from. */
struct suspended_stack {
	struct frame *frames;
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
	u64 gaps;
	u64 too_deep;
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
	bool restorer;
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
	return (struct origin){ old->call_site, old->site, old->ret, kind, called, 0, false };
}

static inline void stack__pop(struct stacks *stacks, struct stack *stack, enum leave_reason reason)
{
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

/* threads.c */
struct stack_stream *stacks__stream(struct stacks *stacks, const struct flow_context *context);

/* stack.c */
void transfer__push(const struct transfer *transfer, const struct origin *origin,
		    enum enter_reason reason);
void transfer__resume_frame(const struct transfer *transfer, const struct frame *frame);
void transfer__jump(const struct transfer *transfer);

/* unwind.c: transfers with no matching call. A bool result says whether the case applied. */
void transfer__stray_return(const struct transfer *transfer);
bool transfer__nonlocal_jump(const struct transfer *transfer);
void transfer__resume_tracing(const struct transfer *transfer);
void transfer__resync(const struct transfer *transfer);

#endif
