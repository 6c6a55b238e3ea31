/* SPDX-License-Identifier: GPL-2.0 */
/* The steps and events that the flow decoder reports, and the sink that receives them. */
#ifndef RTIT_FLOW_STEP_H
#define RTIT_FLOW_STEP_H

#include "flow/context.h"
#include "flow/error.h"

enum event_kind {
	EVENT_ERROR, /* detail: enum flow_error; payload: see flow_error__bytes() */
	EVENT_SKIPPED, /* payload: bytes of trace that could not be used */
	EVENT_PSB, /* payload: its offset in the stream */
	EVENT_IFLAG, /* payload: the new interrupt flag */
	EVENT_TSX, /* payload: MODE_TSX_* */
	/* These have the payload and detail of their packet. */
	EVENT_CBR,
	EVENT_PTW,
	EVENT_MWAIT,
	EVENT_PWRE,
	EVENT_EXSTOP,
	EVENT_PWRX,
	EVENT_EVD, /* belongs to the EVENT_CFE that follows */
	EVENT_CFE,
	EVENT_TRIG,
};

struct flow_event {
	u64 payload;
	u16 detail;
	u8 kind;
	bool exact_ip; /* a FUP gave the address of its step */
	bool in_kernel; /* of an error: none of the user-mode flow has been lost by it so far */
	bool repeated; /* of an error: the flow was lost again, as a result of this earlier error */
	struct object *object; /* of an error: what is mapped where the flow was lost, or NULL */
};

enum step_kind {
	STEP_ONWARD, /* no branch was taken */
	STEP_BRANCH, /* the block's last instruction branched */
	STEP_INTERRUPT, /* an interrupt, exception or VM exit, before the instruction at @from */
	STEP_ABORT, /* a transaction aborted there */
	STEP_BEGIN, /* tracing began, or resumed after a loss, at @to */
	STEP_SYNC, /* a PSB+ showed that tracing is on, at @to */
};

/* Some instructions ran, then some events happened, then control went from @from to @to. */
struct step {
	const struct block *block; /* its first @insns instructions ran; NULL if none did */
	const struct block *target; /* the block at @to, where the decoder has it */
	u64 from;
	u64 to; /* 0 if unknown */
	const struct flow_event *events;
	u8 nr_events;
	u8 insns;
	u8 kind;
	bool ends; /* tracing stopped */
	bool timed; /* a packet marks it, so the flow's clock shows its time */
	bool sampled; /* hop mode: the instruction at @from ran */
	bool exits_guest;
	bool compressed; /* a return that a TNT bit stands for */
};

/* How much detail a sink needs. Each level costs more than the one before. */
enum flow_detail {
	/*
	 * Steps in any order, with repeats merged. A return or indirect branch may lack @to, and a
	 * STEP_BEGIN may be left out.
	 */
	DETAIL_TOTALS,
	/* The same, but with symbols, and only returns may lack @to and @target. */
	DETAIL_EDGES,
	/* The same, plus call events in order. */
	DETAIL_CALLS,
	/* Every step, complete and in order. */
	DETAIL_STEPS,
	/* In order, without walking code: only the addresses that packets hold. */
	DETAIL_HOPS,
	/* The same, but only from PSB+. */
	DETAIL_PSB_ONLY,
};

struct call_log;
struct log_summary;

struct sink {
	/* @context is NULL for steps that are reported in bulk. */
	void (*step)(struct sink *sink, const struct flow_context *context, const struct step *step,
		     u64 times);
	/*
	 * For DETAIL_CALLS: called in order for each step where step__is_call_event() is true. All
	 * instructions counted in @context since the previous call event ran in one function. A
	 * return may lack @target.
	 */
	void (*call_event)(struct sink *sink, const struct flow_context *context,
			   const struct step *step);
	/*
	 * Optional, for DETAIL_CALLS. summarize() runs on the decoding thread, and adds summaries
	 * to @log. In order with the call events, take_summary() either takes the place of those of
	 * @summary and advances @context past them, or returns false.
	 */
	void (*summarize)(struct sink *sink, struct call_log *log);
	bool (*take_summary)(struct sink *sink, struct flow_context *context,
			     const struct call_log *log, const struct log_summary *summary);
};

/* Whether the step may change the function that is running, or the stack of its callers. */
static inline bool step__is_call_event(const struct step *step)
{
	if (!step->block || !step->target || step->ends || step->nr_events ||
	    step->block->switches_stack)
		return true;
	if (step->kind == STEP_BRANCH && step->block->kind != INSN_JUMP &&
	    step->block->kind != INSN_JCC && step->block->kind != INSN_JUMP_INDIRECT)
		return true;
	return !block__same_function(step->block, step->target);
}

/* The bits of @step->block->starts for the instructions that ran. */
static inline u64 step__starts(const struct step *step)
{
	u64 rest = step->insns == step->block->insns ? 0 : step->block->starts;

	for (int i = 0; rest && i < step->insns; i++)
		rest &= rest - 1;
	return step->block->starts ^ rest;
}

/* All of @block ran, and control went on to @target, at @to. */
static inline struct step step__through(const struct block *block, bool taken, u64 to,
					const struct block *target)
{
	return (struct step){
		.block = block,
		.target = target,
		.from = block->ip + block->last,
		.to = to,
		.insns = block->insns,
		.kind = taken ? STEP_BRANCH : STEP_ONWARD,
		.timed = insn_needs_trace(block->kind),
	};
}

#endif
