/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ordinary calls, returns, tail calls and system calls do not depend on the frames below them. A
 * decoding thread can therefore count a run of them in a small tree of its own, without knowing the
 * stack. In order, that summary then costs as much as its tree, and not as its call events.
 */
#ifndef RTIT_CALLSTACK_SUMMARY_H
#define RTIT_CALLSTACK_SUMMARY_H

#include "callstack/stack.h"
#include "flow/call_log.h"

#define SUMMARY_MAX_NODES 4096
#define SUMMARY_MAX_OPEN  256

/* Several may stand for the same function below the same parent. */
struct summary_node {
	struct object *object; /* NULL for [untraced] */
	const struct symbol *symbol;
	u64 insns;
	u64 time;
	u32 calls; /* without those of the open frames */
	u32 jumped_to; /* as a record's @to, if the jump is a tail call only on most stacks; or 0 */
	u16 parent; /* an earlier node */
	bool tail; /* it is a FRAME_TAIL */
	bool called;
};

/* A call or jump whose frame was still there at the end, or was replaced by one that was. */
struct open_event {
	struct call_record record;
	u64 returns; /* what the top frame gained after it, as in struct frame */
};

struct call_summary {
	u64 returns; /* what the first node's frame gained */
	u32 nr_nodes;
	u32 nr_open;
	bool has_events; /* such as a PSB */
	bool has_traps; /* system calls or interrupts */
	bool has_jumps; /* a node has @jumped_to */
	struct open_event *open;
	struct summary_node *nodes; /* the first is the top frame at the start */
};

struct summarizer;

/* One for each decoding thread. NULL on ENOMEM; free it with free(). */
struct summarizer *summarizer__new(void);
/* Add summaries to @log, each with a struct call_summary. They are optional, so it cannot fail. */
void summarizer__run(struct summarizer *summarizer, struct call_log *log);

/*
 * The stack that @summary applies to. NULL if the summary would not have the effect of its call
 * events on it. That assumes hooks that use no event, and no frame's time or instructions.
 */
struct stack *stacks__stack_for_summary(struct stacks *stacks, const struct flow_context *context,
					const struct call_log *log,
					const struct log_summary *summary);
/* Advance @context and the stack to the end of @summary, without any hook. */
void stacks__pass_summary(struct stacks *stacks, struct flow_context *context,
			  const struct log_summary *summary);
/* After that, enter the frames that it leaves open. */
void stacks__open_frames(struct stacks *stacks, const struct flow_context *context,
			 const struct call_log *log, const struct call_summary *summary);

#endif
