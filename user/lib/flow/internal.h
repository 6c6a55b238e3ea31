/* SPDX-License-Identifier: GPL-2.0 */
/* Declarations shared by the files of the flow decoder. */
#ifndef RTIT_FLOW_INTERNAL_H
#define RTIT_FLOW_INTERNAL_H

#include "flow/call_log.h"
#include "flow/flow.h"
#include "packet/errata.h"

typedef void packet_handler(struct flow *flow, const struct packet *packet);

static inline bool flow__has(const struct flow *flow, enum erratum erratum)
{
	return flow->packets.errata & erratum;
}

/*
 * flow.c: like flow__feed(), but pauses, after at least one packet, where the flow can enter the
 * fast path.
 */
size_t flow__feed_until_fast(struct flow *flow, struct flow_worker *worker, const u8 *bytes,
			     size_t size, u64 limit_tsc);

/* report.c: reports steps, events and errors to the sink. */
void report__add_event(struct flow *flow, enum event_kind kind, u64 payload, u16 detail);
/* Report the pending events as a separate step at @ip. */
void report__events(struct flow *flow, u64 ip);
void report__skipped(struct flow *flow);
/* Report @error, discard the control-flow state and enter @state. */
void report__error(struct flow *flow, enum flow_error error, enum flow_state state);
/* The same, for a loss of the flow that only follows from @flow->first_error. */
void report__first_error(struct flow *flow);
/* Report @error, and go on. */
void report__notice(struct flow *flow, enum flow_error error);

static __always_inline void report__deliver(struct flow *flow, const struct step *step)
{
	struct sink *sink = flow->worker->sink;

	flow->context.insns += step->insns;
	sink->step(sink, &flow->context, step, 1);
	if (flow->log)
		flow->log->insns += step->insns;
	if (flow->detail != DETAIL_CALLS || !step__is_call_event(step))
		return;
	if (flow->log)
		call_log__add_step(flow->log, &flow->context, step);
	else
		sink->call_event(sink, &flow->context, step);
}

static __always_inline void report__step(struct flow *flow, struct step *step)
{
	if (unlikely(flow->nr_events) && step->timed) {
		step->events = flow->events;
		step->nr_events = flow->nr_events;
		flow->nr_events = 0;
	}
	if (unlikely(flow->stuck) && step->insns) {
		flow->stuck = false;
		report__skipped(flow);
	}
	report__deliver(flow, step);
}

/* events.c: handlers for event packets, which carry no control flow. */
packet_handler events__mode_exec, events__mode_tsx, events__cbr, events__ptw, events__exstop,
	events__mwait, events__pwre, events__pwrx, events__bep, events__cfe, events__evd,
	events__trig;
/* Apply a pending MODE.Exec or PIP, now that the packet that it binds to has arrived. */
void events__apply_mode(struct flow *flow, struct step *step);
/* Bind the pending events to a FUP. Returns whether a TIP must follow. */
bool events__bind_fup(struct flow *flow);

/* walk.c: follows the code as far as the trace allows. These functions report their own errors. */
const struct block *walk__block(struct flow *flow);
const struct block *walk__to_branch(struct flow *flow);
bool walk__can_reach(struct flow *flow, u64 ip);
bool walk__to(struct flow *flow, u64 ip);
void walk__past(struct flow *flow, enum insn_kind kind);
void walk__consume_tnt(struct flow *flow);
/* Returns false if the flow was lost before it reached the branch that the TIP is for. */
bool walk__to_tip(struct flow *flow, u64 to);
void walk__out(struct flow *flow, u64 to);
/*
 * The first block on the way to the next branch that needs trace for which @test is true, or that.
 */
typedef bool block_test(struct flow *flow, const struct block *block, u64 value);
const struct block *walk__scan(struct flow *flow, block_test *test, u64 value);
void walk__push_return(struct flow *flow, u64 ip);
/* The trace ends. */
void walk__end(struct flow *flow);
/* Complete and report @step, whose target @step->to came from a packet. */
void walk__arrive(struct flow *flow, struct step *step);

/* returns.c: keeps the return stack of user mode across errors in the kernel. */
void returns__leave_user(struct flow *flow, const struct step *step);
void returns__enter_user(struct flow *flow, u64 ip);

/* branches.c, and hop.c for hop mode: handlers for control-flow packets. */
packet_handler branches__tnt, branches__tip, branches__pge, branches__pgd, branches__fup,
	branches__pip, branches__psbend;
packet_handler hop__tip, hop__pge, hop__pgd, hop__fup, hop__psbend;

/*
 * Whether a TIP.PGD for @to can come from the end of @block. One with an IP comes from the first
 * branch that can go there. One without (@to is 0) comes from a branch that needs trace, or from a
 * change to a CR3 that is not traced.
 */
static inline bool block__can_leave(const struct block *block, u64 to, const struct view *view,
				    unsigned int errata)
{
	if (insn_needs_trace(block->kind))
		return true;
	if (to)
		return to == (insn_is_branch(block->kind) ? block->target : block__end(block));
	return block->kind == INSN_MOV_CR3 ||
	       (insn_is_branch(block->kind) && (errata & ERRATUM_SKL014) &&
		view__filtered_out(view, block->target));
}

/* The step for a block that ends in a TIP.PGD. */
static inline struct step step__out(const struct block *block, u64 to)
{
	bool direct = block->kind >= INSN_JUMP && block->kind <= INSN_JCC;
	bool falls = block->kind == INSN_JCC && to == block__end(block);

	return (struct step){
		.block = block,
		.from = block->ip + block->last,
		.to = to || !direct ? to : block->target,
		.insns = block->insns,
		.kind = insn_is_branch(block->kind) && !falls ? STEP_BRANCH : STEP_ONWARD,
		.ends = true,
		.timed = true,
	};
}

/* uprobe.c: instructions that the kernel emulated or single-stepped out of line. */
#define UPROBE_SLOT_SIZE 128

enum emulated {
	EMULATED_NOTHING,
	EMULATED_PLAIN, /* not a branch, so the normal walk handles it */
	EMULATED_NOT_TAKEN,
	EMULATED_TAKEN,
};

/* Call when @step leaves user mode. */
void uprobe__leave(struct flow *flow, const struct step *step);
/* Call when @step enters user mode. After a probe, redirects it to the probed instruction. */
enum emulated uprobe__resume(struct flow *flow, struct step *step);
/* Translate a FUP's @ip to the address in the original program. */
u64 uprobe__fup_ip(struct flow *flow, u64 ip);

/* trampoline.c: probed NOPs that the kernel has turned into calls. */
bool trampoline__holds(struct flow *flow, u64 ip);
/*
 * Call for a packet that leaves user mode, or that has an IP in the trampoline. If that is for a
 * probe, walk to its NOP and return true.
 */
bool trampoline__enter(struct flow *flow, u64 ip);
/* The trampoline has returned. */
void trampoline__leave(struct flow *flow);
/* The NOP at the flow's IP has run, so it is not the probe that the next packet is for. */
void trampoline__pass_nop(struct flow *flow);

/* Update the last IP from @packet. Returns false if its IP is suppressed. */
static inline bool flow__take_ip(struct flow *flow, const struct packet *packet)
{
	if (packet->detail)
		flow->last_ip = packet__ip(packet, flow->last_ip);
	return packet->detail;
}

static inline bool flow__may_have_switched(const struct flow *flow)
{
	return flow->switch_tsc != TIME_NEVER &&
	       clock__tsc(&flow->context.clock) >= flow->switch_tsc;
}

/* Report the gap in the trace of the running thread, if its trace resumes here after one. */
static inline void flow__check_gap(struct flow *flow)
{
	if (likely(flow->context.task.gap <= flow->gap))
		return;
	flow->gap = flow->context.task.gap;
	report__notice(flow, FLOW_LOST_TRACE);
}

/* Tracing begins, or enters user mode: another thread may be running. */
static inline void flow__enter(struct flow *flow)
{
	if (flow__may_have_switched(flow))
		flow->locate(flow, LOCATE_ENTRY, 0);
	flow__check_gap(flow);
}

#endif
