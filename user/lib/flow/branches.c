// SPDX-License-Identifier: GPL-2.0
/*
 * Handlers for control-flow packets. A packet that does not match the code is an error; if it has
 * an IP, decoding resumes at that IP, unless it is a TIP that may have been deferred.
 */
#include "flow/internal.h"

static void begin(struct flow *flow, u64 ip, enum step_kind kind)
{
	struct step step = { .to = ip, .kind = kind };
	bool status_fup = flow->status_fup;

	if (!flow->stuck)
		report__skipped(flow);
	walk__arrive(flow, &step);
	flow->state = FLOW_ON;
	flow->status_fup = status_fup;
	flow->fresh = true;
	flow->tnt_skipped = false;
}

/* Call for packets that occur only while tracing is on. Returns whether the IP is known. */
static bool expect_on(struct flow *flow)
{
	flow->fresh = false;
	if (flow->state == FLOW_OVERFLOWED && flow__has(flow, ERRATUM_SKD010))
		flow->state = FLOW_LOST;
	if (flow->state == FLOW_OFF || flow->state == FLOW_OVERFLOWED)
		report__error(flow, FLOW_MISPLACED_PACKET, FLOW_LOST);
	return flow->state == FLOW_ON;
}

/* Handle the TIP or TIP.PGD that follows the FUP of an interrupt or abort. */
static void end_transfer(struct flow *flow, u64 to, bool ends)
{
	struct step step = { .from = flow->ip, .to = to, .kind = flow->transfer, .ends = ends };

	flow->transfer = 0;
	walk__arrive(flow, &step);
}

void branches__tnt(struct flow *flow, const struct packet *packet)
{
	u64 bits = packet->payload;

	flow->status_fup = false;
	if (!expect_on(flow)) {
		flow->tnt_skipped |= flow__has(flow, QUIRK_DEFERS_TIPS);
		return;
	}
	if (flow->tnt != TNT_EMPTY) {
		/* The TIP that the last TNT was waiting for never came. */
		report__error(flow, FLOW_MISMATCH, FLOW_LOST);
		return;
	}
	if (flow->in_trampoline && bits != TNT_EMPTY) {
		tnt__take(&bits, 1);
		trampoline__leave(flow);
		if (flow->state != FLOW_ON)
			return;
	}
	flow->tnt = bits;
	walk__consume_tnt(flow);
}

/* The flow was lost before this TIP to @ip. */
static void resume_at_tip(struct flow *flow, u64 ip, bool deferred)
{
	/* The TNT bits that were skipped may have led past the target of a deferred TIP. */
	if (!flow->tnt_skipped && !deferred) {
		begin(flow, ip, STEP_BEGIN);
	} else if (flow->lost_in_kernel && !is_kernel_ip(ip)) {
		flow__enter(flow);
		report__first_error(flow);
	}
}

void branches__tip(struct flow *flow, const struct packet *packet)
{
	bool on = expect_on(flow);

	flow->status_fup = false;
	if (!flow__take_ip(flow, packet)) {
		if (on)
			report__error(flow, FLOW_MISPLACED_PACKET, FLOW_LOST);
	} else if (flow->transfer) {
		end_transfer(flow, flow->last_ip, false);
	} else if (on && is_kernel_ip(flow->last_ip) && trampoline__enter(flow, 0)) {
		flow->transfer = STEP_INTERRUPT;
		end_transfer(flow, flow->last_ip, false);
	} else if (flow->in_trampoline) {
		trampoline__leave(flow);
	} else {
		/*
		 * Bits that wait for this TIP show that the processor defers, whatever its model.
		 */
		bool deferred = flow->tnt != TNT_EMPTY;

		if (!on || !walk__to_tip(flow, flow->last_ip))
			resume_at_tip(flow, flow->last_ip, deferred);
	}
}

void branches__pge(struct flow *flow, const struct packet *packet)
{
	bool tolerated = flow->fresh && flow__has(flow, ERRATUM_BDM70 | ERRATUM_APL12);

	flow->status_fup = false;
	if (!flow__take_ip(flow, packet)) {
		report__error(flow, FLOW_MISPLACED_PACKET, FLOW_LOST);
		return;
	}
	/* A TIP.PGE right after a FUP is no error: it means that the FUP was standalone. */
	if (flow->state == FLOW_ON && !tolerated && !flow->transfer)
		report__error(flow, FLOW_MISPLACED_PACKET, FLOW_LOST);
	flow->transfer = 0;
	begin(flow, flow->last_ip, STEP_BEGIN);
	flow->fresh = false;
}

static bool at_vm_entry(const struct flow *flow)
{
	const struct block *block = flow__block_at(flow, flow->ip);

	return block && block->insns == 1 && block->kind == INSN_VMENTRY;
}

void branches__pgd(struct flow *flow, const struct packet *packet)
{
	bool has_ip = flow__take_ip(flow, packet);

	if (flow->transfer && flow__has(flow, ERRATUM_SKD022) && at_vm_entry(flow))
		flow->transfer = 0;
	if (flow->state == FLOW_ON && !flow->transfer &&
	    trampoline__enter(flow, has_ip && !is_kernel_ip(flow->last_ip) ? flow->last_ip : 0))
		flow->transfer = STEP_INTERRUPT;
	if (flow->transfer)
		end_transfer(flow, has_ip ? flow->last_ip : 0, true);
	else if (flow->state == FLOW_OVERFLOWED && flow__has(flow, ERRATUM_APL11))
		flow->state = FLOW_OFF;
	else if (expect_on(flow))
		walk__out(flow, has_ip ? flow->last_ip : 0);
	flow->state = FLOW_OFF;
	flow->status_fup = false;
	flow->fresh = false;
}

static bool awaits(const struct flow *flow, enum event_kind kind, u64 bits)
{
	for (unsigned int i = 0; i < flow->nr_events; i++)
		if (flow->events[i].kind == kind && (flow->events[i].payload & bits) == bits)
			return true;
	return false;
}

/* The pending events happened at @ip, so do not attach them to the step that resumes there. */
static void resume_at_fup(struct flow *flow, u64 ip)
{
	u8 waiting = flow->nr_events, exec = flow->next_exec;

	flow->nr_events = 0;
	flow->next_exec = waiting ? flow->context.exec : exec;
	begin(flow, ip, STEP_BEGIN);
	flow->next_exec = exec;
	flow->nr_events = waiting;
}

void branches__fup(struct flow *flow, const struct packet *packet)
{
	bool ptwrite = awaits(flow, EVENT_PTW, 0);
	u64 ip;

	if (!flow__take_ip(flow, packet))
		return;
	ip = uprobe__fup_ip(flow, flow->last_ip);
	if (flow->in_psb) {
		flow->psb_ip = ip;
		flow->psb_has_ip = true;
		return;
	}
	if (flow->context.config->no_branch)
		flow->state = FLOW_OFF;
	if (flow->state == FLOW_OVERFLOWED && !flow->nr_events) {
		begin(flow, ip, STEP_BEGIN);
		return;
	}
	if (flow->state == FLOW_ON) {
		if (flow__has(flow, ERRATUM_BDM64) && awaits(flow, EVENT_TSX, MODE_TSX_TXABORT) &&
		    !walk__can_reach(flow, ip)) {
			flow->ip = ip;
			flow->block = NULL;
		}
		walk__to(flow, ip);
	}
	if (flow->state == FLOW_LOST || flow->state == FLOW_OVERFLOWED)
		resume_at_fup(flow, ip);
	flow->fresh = false;
	flow->ip = ip;
	if (events__bind_fup(flow))
		return;
	if (flow->nr_events)
		report__events(flow, ip);
	/* The PTWRITE has retired. In a loop, the next FUP at this IP is the next iteration. */
	if (ptwrite && flow->state == FLOW_ON)
		walk__past(flow, INSN_PTWRITE);
}

void branches__pip(struct flow *flow, const struct packet *packet)
{
	flow->next_guest = packet->detail;
	/* Walk past the MOV to CR3, or a later TIP.PGD might be attributed to it. */
	if (flow->state == FLOW_ON && !flow->in_psb && !flow->transfer &&
	    flow->detail < DETAIL_HOPS)
		walk__past(flow, INSN_MOV_CR3);
}

void branches__psbend(struct flow *flow, const struct packet *packet __maybe_unused)
{
	bool on = flow->psb_has_ip && !flow->context.config->no_branch;
	u8 waiting = flow->nr_events;

	if (on && flow->state == FLOW_ON)
		walk__to(flow, flow->psb_ip);
	events__apply_mode(flow, NULL);
	flow->nr_events = 0;
	if (on && flow->state == FLOW_ON)
		flow__check_gap(flow);
	if (on && flow->state != FLOW_ON)
		begin(flow, flow->psb_ip, STEP_SYNC);
	else if (!on && flow->state != FLOW_OVERFLOWED)
		flow->state = FLOW_OFF;
	flow->nr_events = waiting;
	flow->in_psb = false;
	flow->fresh = on;
	flow->stuck = false;
	flow->depth = 0;
	flow->returns_lost = false;
	flow->tnt_skipped = false;
	flow->lost_in_kernel = false;
	flow->user_returns.resume_ip = 0;
	flow->tnt = TNT_EMPTY;
	report__add_event(flow, EVENT_PSB, flow->psb_offset, 0);
	report__events(flow, on ? flow->psb_ip : 0);
}
