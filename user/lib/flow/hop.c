// SPDX-License-Identifier: GPL-2.0
/* Hop mode: no code is walked and TNT is ignored, so only the IPs in packets are known. */
#include <sys/user.h>
#include "flow/internal.h"

/* A walk notices new mappings when a block lookup fails. Hop mode has to check for them. */
static void notice_code(struct flow *flow, u64 ip)
{
	u64 page = ip / PAGE_SIZE ^ (u64)flow->context.user.id << 44;
	u64 *seen = &flow->mapped[page % FLOW_MAPPED];
	struct code code;

	if (*seen == page)
		return;
	view__code(&flow->context.user, ip, &code);
	if (code.object)
		*seen = page;
	else
		flow->locate(flow, LOCATE_MISSING, ip);
}

static inline void report(struct flow *flow, struct step *step)
{
	u64 ip = step->to ?: step->from;

	if (ip && !is_kernel_ip(ip))
		notice_code(flow, ip);
	step->timed = true;
	report__step(flow, step);
}

static void sample(struct flow *flow, u64 ip)
{
	struct step step = { .from = ip, .sampled = true };

	flow->ip = ip;
	report(flow, &step);
}

static void begin(struct flow *flow, u64 ip)
{
	struct step step = { .to = ip, .kind = STEP_BEGIN };

	events__apply_mode(flow, &step);
	flow__enter(flow);
	flow->state = FLOW_ON;
	flow->transfer = 0;
	report(flow, &step);
	sample(flow, ip);
}

/* Report the FUP as both an instruction and a branch, then sample the target if there is one. */
static void end_transfer(struct flow *flow, u64 to, bool ends)
{
	struct step step = {
		.from = flow->ip,
		.to = to,
		.kind = flow->transfer,
		.ends = ends,
		.sampled = true,
	};

	flow->transfer = 0;
	events__apply_mode(flow, &step);
	report(flow, &step);
	if (to)
		sample(flow, to);
}

void hop__tip(struct flow *flow, const struct packet *packet)
{
	u64 to = flow__take_ip(flow, packet) ? flow->last_ip : 0;
	struct step here = {};

	if (is_kernel_ip(flow->ip) && to && !is_kernel_ip(to))
		flow__enter(flow);
	flow->state = FLOW_ON;
	if (flow->transfer) {
		end_transfer(flow, to, false);
	} else if (to) {
		events__apply_mode(flow, &here);
		sample(flow, to);
	}
}

void hop__pge(struct flow *flow, const struct packet *packet)
{
	if (flow__take_ip(flow, packet))
		begin(flow, flow->last_ip);
}

void hop__pgd(struct flow *flow, const struct packet *packet)
{
	struct step step = { .kind = STEP_BEGIN, .ends = true };

	step.to = flow__take_ip(flow, packet) ? flow->last_ip : 0;
	if (flow->transfer)
		end_transfer(flow, step.to, true);
	else if (step.to)
		report(flow, &step);
	flow->state = FLOW_OFF;
	flow->status_fup = false;
}

void hop__fup(struct flow *flow, const struct packet *packet)
{
	if (!flow__take_ip(flow, packet))
		return;
	if (flow->in_psb) {
		flow->psb_ip = flow->last_ip;
		flow->psb_has_ip = true;
		return;
	}
	if (flow->state == FLOW_OVERFLOWED && !flow->nr_events) {
		begin(flow, flow->last_ip);
		return;
	}
	if (flow->state == FLOW_LOST)
		flow->state = FLOW_ON;
	flow->ip = flow->last_ip;
	if (!events__bind_fup(flow))
		sample(flow, flow->ip);
}

void hop__psbend(struct flow *flow, const struct packet *packet __maybe_unused)
{
	events__apply_mode(flow, NULL);
	if (flow->state != FLOW_ON || flow->detail == DETAIL_PSB_ONLY)
		flow__enter(flow);
	flow->in_psb = false;
	if (flow->psb_has_ip || flow->state != FLOW_OVERFLOWED)
		flow->state = flow->psb_has_ip ? FLOW_ON : FLOW_OFF;
	report__add_event(flow, EVENT_PSB, flow->psb_offset, 0);
	if (flow->psb_has_ip)
		sample(flow, flow->psb_ip);
	else
		report__events(flow, 0);
	if (flow->detail == DETAIL_PSB_ONLY) {
		clock__lose_crystal(&flow->context.clock);
		flow->state = FLOW_SEEKING;
	}
}
