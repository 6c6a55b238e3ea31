/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stack of each traced thread, kept from the steps that cross. A trace shows no stack
 * pointer, so frames are told apart by their return addresses and functions. Where the trace does
 * not show a frame's callers, the stack ends there: it may be short, but is not made up.
 */
#ifndef RTIT_ANALYSIS_STACK_H
#define RTIT_ANALYSIS_STACK_H

#include "flow/flow.h"

/* A stack that grows past this is given up, as after a gap. */
#define STACK_MAX_DEPTH 65536

/* How a frame came to be. */
enum frame_kind {
	FRAME_CALL,
	/*
	 * By a jump from the frame below, and both end at the same return. A PLT stub does not stay
	 * below: its target takes its place, with its kind.
	 */
	FRAME_TAIL,
	FRAME_KERNEL, /* an interrupt, exception or system call, where the kernel is traced */
	FRAME_SIGNAL, /* by no branch of the frame below: a handler, or a filtered callback */
	FRAME_UNTRACED, /* no function: tracing is off, as in the kernel or outside the filters */
	FRAME_HELD, /* the same, while the thread waits for rtit to make room for its trace */
	FRAME_BASE, /* its caller is unknown */
};

struct frame {
	struct object *object; /* NULL if it is no function, or where nothing is mapped */
	const struct symbol *symbol; /* or NULL */
	u64 entry; /* the run-time address at which it was entered */
	u64 call_site; /* the run-time address of the branch that led here, or 0 */
	u64 site; /* the same as an address in the object of the frame below, or 0 */
	u64 ret; /* where its caller resumes, or 0 if unknown */
	u64 time; /* the thread's, when it was entered; so is @insns */
	u64 insns;
	void *data; /* the hooks' own */
	u8 kind;
	bool called; /* it was seen to begin: not in mid-stack, or by a jump into its middle */

	/* The engine's own. */
	u8 passing; /* how many more jumps of a lazy binding will replace it */
	bool restorer; /* a signal handler has returned to it */
	u64 returns; /* bit N is set if a call has returned to it at an address of N modulo 64 */
};

struct stack {
	s32 pid; /* -1 if unknown, and so is @tid */
	s32 tid;
	s32 cpu; /* where it last ran, or -1 */
	char comm[16];
	u64 time; /* of its last crossing, never going back; 0 in a trace without time */
	struct frame *frames; /* the outermost first; they move as the stack grows */
	u64 insns; /* that it ran up to @time */
	u32 depth;
	void *data; /* the hooks' own, NULL at first */

	/* The engine's own. */
	u32 room;
	u32 view; /* the ID of its address space when it last left it */
	u64 gaps; /* how many there had been by then */
	struct stack *next;
};

enum enter_reason {
	ENTER_NEW,
	/* The outermost frame has just returned, into this: the caller of all that was seen. */
	ENTER_CALLER,
	ENTER_RESUMED, /* after LEAVE_SUSPENDED, perhaps on another thread */
};

enum leave_reason {
	LEAVE_RETURN,
	LEAVE_UNWOUND, /* by longjmp, an exception or exec */
	LEAVE_SUSPENDED, /* the thread switched to another stack, as a coroutine does */
	LEAVE_LOST, /* at a gap or an error: when it really ended is unknown */
	LEAVE_END, /* the thread or the trace ended */
};

/*
 * Embed this, as a sink is. In enter() and leave(), @frame is the top of @stack, whose @time and
 * @insns are those of that moment. Only those two are required.
 */
struct stack_hooks {
	void (*enter)(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		      enum enter_reason reason);
	void (*leave)(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		      enum leave_reason reason);
	/* A thread is seen for the first time, or has a new @comm. */
	void (*named)(struct stack_hooks *hooks, struct stack *stack);
	/* @stack, now empty, is about to be freed. */
	void (*ended)(struct stack_hooks *hooks, struct stack *stack);
	/* Each event of a step, before its branch; an error then empties the stack. */
	void (*event)(struct stack_hooks *hooks, struct stack *stack,
		      const struct flow_event *event);
	/* From stacks__step() alone: the step's instructions have run, in the top frame. */
	void (*ran)(struct stack_hooks *hooks, struct stack *stack, const struct step *step);
};

struct stacks;

/* @hooks may be NULL. @machine tells which threads have died. */
struct stacks *stacks__new(struct stack_hooks *hooks, const struct machine *machine);
/* Calls no hook: see stacks__end(). */
void stacks__free(struct stacks *stacks);

/*
 * Call this from a sink's cross() at DETAIL_CALLS, or at DETAIL_STEPS from its step() for each
 * step that step__crosses().
 */
void stacks__cross(struct stacks *stacks, const struct flow *flow, const struct step *step);
/* Or call this for every step, to have the time and instructions current at each. */
void stacks__step(struct stacks *stacks, const struct flow *flow, const struct step *step);

/* The stack of the thread that @flow is running. NULL without memory. */
struct stack *stacks__current(struct stacks *stacks, const struct flow *flow);
/* The stack of a thread, or NULL if it has not run. */
struct stack *stacks__find(const struct stacks *stacks, s32 tid);
/* Each stack, the newest first: begin with NULL. */
struct stack *stacks__next(const struct stacks *stacks, const struct stack *stack);

/* Count what has run since each thread's last crossing. The flows must still exist. */
void stacks__catch_up(struct stacks *stacks);

/* Tracing was off for a time: leave every frame with LEAVE_LOST. */
void stacks__lose(struct stacks *stacks);

/* Leave every frame with LEAVE_END, and end every thread. */
void stacks__end(struct stacks *stacks);

bool stacks__out_of_memory(const struct stacks *stacks);
/* How often a stack grew past STACK_MAX_DEPTH. */
u64 stacks__too_deep(const struct stacks *stacks);

/* Demangled; "[unknown]" without a symbol, and "[untraced]" or "[held]" for those kinds. */
const char *frame__name(const struct frame *frame);

/* Whether @frame, which is on a stack, was called from inside its function, as in a retpoline. */
static inline bool frame__is_inner(const struct frame *frame)
{
	return frame->kind == FRAME_CALL && frame->symbol && frame->symbol == frame[-1].symbol &&
	       frame->site + (frame->entry - frame->call_site) != frame->symbol->start;
}

/* Whether a frame that is left for @reason was seen from its beginning to its end. */
static inline bool frame__is_whole(const struct frame *frame, enum leave_reason reason)
{
	return frame->called && reason <= LEAVE_UNWOUND;
}

#endif
