/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stack of each traced thread, maintained from call events. A trace has no stack pointer,
 * so frames are identified by return address and function. If the trace does not show a frame's
 * callers, the stack ends at that frame: a stack may be incomplete, but frames are never invented.
 */
#ifndef RTIT_CALLSTACK_STACK_H
#define RTIT_CALLSTACK_STACK_H

#include "flow/step.h"

/* A stack that grows past this is discarded, as after a gap. */
#define STACK_MAX_DEPTH 65536

/* How a frame was entered. */
enum frame_kind {
	FRAME_CALL,
	/*
	 * By a jump from the frame below; one return ends both. A PLT stub is not kept: its target
	 * replaces it and inherits its kind.
	 */
	FRAME_TAIL,
	FRAME_KERNEL, /* an interrupt, exception or system call, where the kernel is traced */
	FRAME_SIGNAL, /* not called by the frame below: a signal handler, or a filtered callback */
	FRAME_UNTRACED, /* no function: tracing is off, as in the kernel or outside the filters */
	FRAME_HELD, /* the same, while the thread waits for rtit to make room for its trace */
	FRAME_BASE, /* its caller is unknown */
};

enum frame_flag {
	FRAME_IS_RESTORER = 1 << 0, /* a signal handler has returned to it */
	FRAME_IN_THUNK = 1 << 1, /* it is in a retpoline, whose return is a jump */
	FRAME_IS_STUB = 1 << 2, /* that retpoline is all of its function */
	FRAME_IS_GUESSED =
		1 << 3, /* it may not be on the real stack, unless it returns to its caller */
	FRAME_WAS_RESUMED = 1 << 4, /* it has been on a suspended stack */
	/* Of the outermost frame: */
	FRAME_IS_COROUTINE = 1 << 5, /* it is the entry function of a coroutine */
	FRAME_JUMPED_IN = 1 << 6, /* a switch of stacks led into the middle of it */
	FRAME_IS_TRANSIENT = 1 << 7, /* its stack is not resumed once the thread has left it */
};

struct frame {
	struct object *object; /* NULL if it is no function, or where nothing is mapped */
	const struct symbol *symbol; /* or NULL */
	u64 entry; /* the run-time address at which it was entered */
	u64 call_site; /* the run-time address of the branch that led here, or 0 */
	u64 site; /* the same as an address in the object of the frame below, or 0 */
	u64 ret; /* where its caller resumes, or 0 if unknown */
	u64 time; /* the thread's time on entry; likewise @insns */
	u64 insns;
	void *data; /* private to the hooks */
	u8 kind;
	bool called; /* its start was seen: it was not found mid-stack or entered in the middle */

	/* Private to the engine. */
	u8 passing; /* how many more jumps of a lazy binding will replace it */
	u8 flags;
	u64 returns; /* bit N is set if a call has returned to it at an address of N modulo 64 */
};

struct stack {
	s32 pid; /* -1 if unknown, and so is @tid */
	s32 tid;
	s32 cpu; /* where it last ran, or -1 */
	char comm[16];
	u64 time; /* of its last call event; monotonic; 0 in a trace without timestamps */
	struct frame *frames; /* the outermost first; they move as the stack grows */
	u64 insns; /* that it ran up to @time */
	u32 depth;
	void *data; /* private to the hooks; initially NULL */

	/* Private to the engine. */
	u32 room;
	u32 view; /* the ID of its user view when it last left user mode */
	u64 gaps; /* the number of gaps when it last became untraced */
	struct stack *next;
};

enum enter_reason {
	ENTER_NEW,
	/* The outermost frame returned into this one, which is the caller of all earlier frames. */
	ENTER_CALLER,
	ENTER_RESUMED, /* after LEAVE_SUSPENDED, perhaps on another thread; or not seen before */
};

enum leave_reason {
	LEAVE_RETURN,
	LEAVE_UNWOUND, /* by longjmp, an exception or exec */
	LEAVE_SUSPENDED, /* the thread switched to another stack, as a coroutine does */
	LEAVE_LOST, /* at a gap or an error: when it really ended is unknown */
	LEAVE_END, /* the thread or the trace ended */
};

/*
 * Embed this in your own struct, like struct sink. In enter() and leave(), @frame is the top of
 * @stack, and the stack's @time and @insns are current. The other hooks are optional.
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
	/* Called for each event of a step, before its branch. An error then empties the stack. */
	void (*event)(struct stack_hooks *hooks, struct stack *stack,
		      const struct flow_event *event);
	/* Called only by stacks__step(), after the step's instructions ran in the top frame. */
	void (*ran)(struct stack_hooks *hooks, struct stack *stack, const struct step *step);
};

struct stacks;

/* @hooks may be NULL. @machine tells which threads have died. */
struct stacks *stacks__new(struct stack_hooks *hooks, const struct machine *machine);
/* Calls no hook: see stacks__end(). */
void stacks__free(struct stacks *stacks);

/*
 * Call this from a sink's call_event() at DETAIL_CALLS. At DETAIL_STEPS, call it from step() for
 * each step where step__is_call_event() is true.
 */
void stacks__call_event(struct stacks *stacks, const struct flow_context *context,
			const struct step *step);
/* Alternatively, call this for every step, to keep the time and instruction count current. */
void stacks__step(struct stacks *stacks, const struct flow_context *context,
		  const struct step *step);

/* The stack of the thread that @context is running. NULL on ENOMEM. */
struct stack *stacks__current(struct stacks *stacks, const struct flow_context *context);
/* The stack of a thread, or NULL if it has not run. */
struct stack *stacks__find(const struct stacks *stacks, s32 tid);
/* Iterate over the stacks, newest first. Start with NULL. */
struct stack *stacks__next(const struct stacks *stacks, const struct stack *stack);

/* Count what has run since each thread's last call event. The flow contexts must still exist. */
void stacks__catch_up(struct stacks *stacks);

/* Tracing was off for a time: leave every frame with LEAVE_LOST. */
void stacks__lose(struct stacks *stacks);

/* Leave every frame with LEAVE_END, and end every thread. */
void stacks__end(struct stacks *stacks);

bool stacks__out_of_memory(const struct stacks *stacks);
/* How often a stack grew past STACK_MAX_DEPTH. */
u64 stacks__too_deep(const struct stacks *stacks);
/* How often a stack was guessed, and the trace so far has not shown that the guess was right. */
u64 stacks__guesses(const struct stacks *stacks);

/* Demangled; "[unknown]" without a symbol, and "[untraced]" or "[held]" for those kinds. */
const char *frame__name(const struct frame *frame);

/* Whether it is a step of a lazy binding, which the function that was called will replace. */
static inline bool frame__is_binding(const struct frame *frame)
{
	return frame->passing;
}

/* Whether a frame that is left for @reason was seen from its beginning to its end. */
static inline bool frame__is_whole(const struct frame *frame, enum leave_reason reason)
{
	return frame->called && reason <= LEAVE_UNWOUND;
}

#endif
