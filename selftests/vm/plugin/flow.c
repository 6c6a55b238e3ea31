// SPDX-License-Identifier: GPL-2.0
/* Control flow to packets: the enables and filters, return compression, PSB+ and overflow. */
#include "packet.h"

/* Blocks between two clock reads; a few microseconds. */
#define TICK_BLOCKS 256

static bool in_context(const struct vcpu *v)
{
	u64 ctl = v->rtit.ctl;

	if (!(ctl & (v->state->mode & MODE_CPL ? CTL_USER : CTL_OS)))
		return false;
	return !(ctl & CTL_CR3_FILTER) || (v->state->cr[3] & BITS(63, 5)) == v->rtit.cr3_match;
}

/* Whether a range configured as @config holds @ip; @otherwise if there is no such range. */
static bool in_range(const struct rtit *rtit, u64 config, u64 ip, bool otherwise)
{
	for (size_t n = 0; n < profile->ranges; n++) {
		if (FIELD(rtit->ctl, CTL_ADDR_CFG(n)) != config)
			continue;
		if (ip >= rtit->addr[2 * n] && ip <= rtit->addr[2 * n + 1])
			return true;
		otherwise = false;
	}
	return otherwise;
}

static bool stops_at(const struct vcpu *v, u64 ip)
{
	return in_range(&v->rtit, ADDR_CFG_STOP, ip, false);
}

static bool passes_filter(const struct vcpu *v, u64 ip)
{
	return in_range(&v->rtit, ADDR_CFG_FILTER, ip, true) && !stops_at(v, ip);
}

static void put_mode(struct vcpu *v)
{
	if (v->flow.mode != event_mode(v) && !v->encoder.overflow) {
		v->flow.mode = event_mode(v);
		packet_put(v, PACKET_MODE, v->flow.mode, 1);
	}
}

static void put_pip(struct vcpu *v)
{
	packet_put(v, PACKET_PIP, v->state->cr[3] >> 5 << 1, 6);
}

/*
 * Execution arrives at @to, where the enables may differ. The address filters are consulted only
 * for the target of a @branch. TIP.PGD gives that target unless it is out of context.
 */
static void arrive(struct vcpu *v, u64 to, bool branch)
{
	struct flow *flow = &v->flow;
	bool was_on = flow->packet_en;

	flow->context_en = in_context(v);
	if (branch)
		flow->filter_en = passes_filter(v, to);
	flow->traced = flow->trigger_en && flow->context_en && flow->filter_en;
	flow->packet_en = flow->traced && (v->rtit.ctl & CTL_BRANCH_EN);

	if (flow->packet_en && (branch || !was_on)) {
		timing_cyc(v);
		put_mode(v);
		packet_ip(v, was_on ? PACKET_TIP : PACKET_TIP_PGE, to);
	} else if (was_on && !flow->packet_en) {
		timing_cyc(v);
		if (flow->context_en) {
			packet_ip(v, PACKET_TIP_PGD, to);
			flow->return_count = 0;
		} else {
			packet_put(v, PACKET_TIP_PGD, 0, 0);
		}
	}
	if (branch && flow->context_en && stops_at(v, to)) {
		packet_put(v, PACKET_TRACESTOP, 0, 0);
		rtit_halt(v, STATUS_STOPPED);
	}
}

static void put_psb(struct vcpu *v, u64 ip)
{
	packet_psb(v);
	timing_announce(v);
	if (v->flow.context_en && (v->rtit.ctl & CTL_OS))
		put_pip(v);
	v->flow.mode = EXEC_UNKNOWN;
	if (v->flow.packet_en) {
		put_mode(v);
		packet_ip(v, PACKET_FUP, ip);
	}
	packet_put(v, PACKET_PSBEND, 0, 0);
	v->flow.return_count = 0;
}

/* After an overflow, neither the last IP nor the return stack may be used for compression. */
static void end_overflow(struct vcpu *v, u64 ip)
{
	packet_start(v);
	v->flow.return_count = 0;
	packet_put(v, PACKET_OVF, 0, 0);
	if (v->flow.packet_en) {
		if ((v->flow.mode ^ event_mode(v)) & (EXEC_CS_L | EXEC_CS_D))
			put_mode(v);
		packet_ip(v, PACKET_FUP, ip);
	}
	timing_restart(v);
	timing_announce(v);
}

/* TraceEn has been set; @ip is the first instruction after that. */
void flow_enable(struct vcpu *v, u64 ip)
{
	v->flow = (struct flow){
		.trigger_en = v->flow.trigger_en,
		.mode = EXEC_UNKNOWN,
		.psb_bytes = 2048 << FIELD(v->rtit.ctl, CTL_PSB_FREQ),
		.tick = TICK_BLOCKS,
	};
	packet_start(v);
	timing_restart(v);
	if (!v->output.packet_bytes && fault_level(FAULT_LATE_PSB)) {
		arrive(v, ip, true);
		put_psb(v, ip);
		return;
	}
	if (v->output.packet_bytes) {
		timing_announce(v);
	} else {
		v->flow.context_en = in_context(v);
		put_psb(v, ip);
	}
	arrive(v, ip, true);
}

/* The instruction at @ip is about to clear TraceEn. */
void flow_disable(struct vcpu *v, u64 ip)
{
	if (v->encoder.overflow)
		end_overflow(v, ip);
	if (v->flow.packet_en) {
		timing_update(v);
		packet_ip(v, PACKET_FUP, ip);
		timing_cyc(v);
		packet_put(v, PACKET_TIP_PGD, 0, 0);
	}
	packet_align(v, 16);
}

static void push_return(struct flow *flow, u64 ip)
{
	flow->returns[flow->return_top++ % RETURN_DEPTH] = ip;
	flow->return_count += flow->return_count < RETURN_DEPTH;
}

/*
 * Decoders differ in how they treat their return stack after a mismatch. Emptying ours is safe with
 * all of them, because an empty stack is a suffix of any other.
 */
static bool pop_return(struct flow *flow, u64 ip)
{
	if (flow->return_count && flow->returns[--flow->return_top % RETURN_DEPTH] == ip) {
		flow->return_count--;
		return true;
	}
	flow->return_count = 0;
	return false;
}

static inline void stamp(struct vcpu *v)
{
	if (unlikely(v->rtit.ctl & CTL_CYC_EN)) {
		timing_update(v);
		timing_cyc(v);
	}
}

/* The CYC before a TNT packet gives the time of its first branch. */
static inline void put_tnt(struct vcpu *v, bool taken)
{
	if (unlikely(v->rtit.ctl & CTL_DIS_TNT))
		return;
	if (!packet_tnt_pending(v))
		stamp(v);
	packet_tnt(v, taken);
}

static inline void near_branch(struct vcpu *v, enum insn_kind kind, u64 next, u64 to)
{
	struct flow *flow = &v->flow;

	if (unlikely(v->rtit.ctl & CTL_ADDR_CFGS) && flow->context_en &&
	    (kind != KIND_CONDITIONAL || to != next) &&
	    (passes_filter(v, to) != flow->filter_en || stops_at(v, to))) {
		timing_update(v);
		arrive(v, to, true);
		return;
	}
	if (!flow->packet_en)
		return;
	if (kind == KIND_CONDITIONAL) {
		put_tnt(v, to != next);
	} else if (kind == KIND_CALL) {
		/* A call to the next instruction only reads the IP. */
		if (to != next)
			push_return(flow, next);
	} else if (kind == KIND_RETURN) {
		if (pop_return(flow, to) && !(v->rtit.ctl & CTL_DIS_RETC)) {
			put_tnt(v, true);
		} else {
			stamp(v);
			packet_ip(v, PACKET_TIP, to);
		}
	} else if (kind != KIND_JUMP) {
		if (kind == KIND_INDIRECT_CALL)
			push_return(flow, next);
		stamp(v);
		packet_deferrable_tip(v, to);
	}
}

static void retire_special(struct vcpu *v, enum insn_kind kind, u64 from, u64 to)
{
	bool enters_context = in_context(v);

	if (kind == KIND_HALT) {
		event_halt(v, from);
	} else if (kind == KIND_IFLAG) {
		event_iflag(v, from, v->state->flags & RFLAGS_IF);
	} else if (kind != KIND_INT && (v->flow.context_en || enters_context)) {
		timing_update(v);
		if (kind == KIND_FAR)
			v->flow.return_count = 0;
		if (kind == KIND_IRET)
			event_iret(v, from, enters_context);
		if (kind == KIND_MOV_CR3 && enters_context) {
			timing_cyc(v);
			put_pip(v);
		}
		arrive(v, to, kind != KIND_MOV_CR3);
	}
}

/* The instruction from @from to @next has completed, and execution goes on at @to. */
void flow_retire(struct vcpu *v, enum insn_kind kind, u64 from, u64 next, u64 to)
{
	if (kind <= KIND_LAST_NEAR)
		near_branch(v, kind, next, to);
	else
		retire_special(v, kind, from, to);
}

void flow_interrupt(struct vcpu *v, u64 from, int vector)
{
	bool enters_context = in_context(v);

	if (v->flow.halted)
		event_wake(v);
	if (!v->flow.context_en && !enters_context)
		return;
	timing_update(v);
	event_interrupt(v, from, vector, enters_context);
	if (v->flow.packet_en)
		packet_ip(v, PACKET_FUP, from);
	arrive(v, v->state->ip, true);
}

/* An injected overflow lasts from one tick to the next. */
static void tick(struct vcpu *v, u64 ip)
{
	v->flow.tick = TICK_BLOCKS;
	if (v->in_vmx) {
		flow_disable(v, ip);
		rtit_halt(v, 0);
		v->rtit.ctl &= ~CTL_TRACE_EN;
		return;
	}
	if (fault_strikes(FAULT_STRAY_STOP)) {
		rtit_halt(v, STATUS_STOPPED);
		return;
	}
	if (v->encoder.overflow) {
		end_overflow(v, ip);
		return;
	}
	timing_tick(v);
	if (fault_strikes(FAULT_SPURIOUS_PMI))
		pmu_topa_pmi(v);
	if (v->flow.traced && fault_strikes(FAULT_OVF)) {
		packet_flush(v);
		v->encoder.overflow = true;
	}
}

/* The CPU is about to run a block at @ip. */
void flow_boundary(struct vcpu *v, u64 ip)
{
	if (unlikely(!--v->flow.tick))
		tick(v, ip);
	if (unlikely(v->output.packet_bytes >= v->flow.psb_bytes) && !v->encoder.overflow) {
		timing_update(v);
		put_psb(v, ip);
	}
}
