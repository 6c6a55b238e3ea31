// SPDX-License-Identifier: GPL-2.0
/*
 * Uprobes. The kernel puts an INT3 over the first byte of an instruction, which the trace shows as
 * an interrupt just before it. The address where the thread resumes tells how the instruction ran:
 *
 * - after the instruction, or at its target: the kernel has emulated it;
 * - at the start of a slot in the "[uprobes]" mapping: a copy is about to be single-stepped.
 *
 * A third address is in the trampoline of an optimized probe: see trampoline.c.
 *
 * In all cases the flow resumes at the probe and decodes the original instruction from the file.
 * Sinks therefore see the program without probes, and no list of probes is needed.
 */
#include "flow/internal.h"

#define XOL_MAPPING "[uprobes]"

/* Returns NULL if the trace cannot be attributed to a thread. */
static struct flow_stop *stop_of(struct flow *flow)
{
	s32 tid = flow->context.task.tid;

	if (tid < 0 || (!flow->context.config->tsc && flow->context.cpu >= 0))
		return NULL;
	return flow->stops ? &flow->stops[tid % FLOW_STOPS] : &flow->own_stop;
}

/* A value that changes when the thread leaves the CPU, and so may have run in another stream. */
static u64 turn_of(const struct flow *flow)
{
	return flow->context.clock.tsc ^ flow->context.task.until;
}

void uprobe__leave(struct flow *flow, const struct step *step)
{
	struct flow_stop *stop = stop_of(flow);

	flow->in_trampoline = false;
	if (stop)
		*stop = (struct flow_stop){ step->kind == STEP_INTERRUPT ? step->from : 0,
					    turn_of(flow), flow->context.task.tid };
}

static bool is_slot(struct flow *flow, u64 ip)
{
	struct code code;

	if (ip % UPROBE_SLOT_SIZE)
		return false;
	view__code(&flow->context.user, ip, &code);
	if (!code.object) {
		flow->locate(flow, LOCATE_MISSING, ip);
		view__code(&flow->context.user, ip, &code);
	}
	return code.object && !strcmp(object__name(code.object), XOL_MAPPING);
}

static enum emulated emulated(const struct flow *flow, u64 site, u64 to)
{
	u8 bytes[INSN_MAX_SIZE];
	size_t size = insn__fetch(&flow->context.user, site, bytes, sizeof(bytes));
	struct insn insn;

	if (!insn__decode(context__mode(&flow->context), site, bytes, size, &insn) ||
	    insn.kind > INSN_JCC)
		return EMULATED_NOTHING;
	if (insn.kind == INSN_JCC && to == site + insn.size)
		return EMULATED_NOT_TAKEN;
	if (to != (insn_is_branch(insn.kind) ? insn.target : site + insn.size))
		return EMULATED_NOTHING;
	return insn_is_branch(insn.kind) ? EMULATED_TAKEN : EMULATED_PLAIN;
}

enum emulated uprobe__resume(struct flow *flow, struct step *step)
{
	struct flow_stop *stop = stop_of(flow);
	enum emulated result = EMULATED_NOTHING;
	u64 site = stop && stop->tid == flow->context.task.tid ? stop->ip : 0;

	flow->slot = 0;
	flow->in_trampoline = false;
	if (!site)
		return result;
	/* A PSB+ may have the same IP as the TIP.PGE that follows, so keep the stop for that. */
	if (step->kind != STEP_SYNC)
		stop->ip = 0;
	if (site == step->to)
		return result;
	if (trampoline__holds(flow, step->to)) {
		flow->in_trampoline = true;
	} else if (is_slot(flow, step->to)) {
		flow->slot = step->to;
		flow->site = site;
	} else if (step->kind != STEP_SYNC && (flow->stops || stop->turn == turn_of(flow))) {
		result = emulated(flow, site, step->to);
	}
	if (flow->slot || flow->in_trampoline || result != EMULATED_NOTHING)
		step->to = site;
	return result;
}

u64 uprobe__fup_ip(struct flow *flow, u64 ip)
{
	if (flow->state != FLOW_ON)
		return ip;
	if (trampoline__holds(flow, ip) && trampoline__enter(flow, ip))
		return flow->ip;
	if (flow->slot && ip - flow->slot <= INSN_MAX_SIZE)
		return flow->site + (ip - flow->slot);
	/* With this erratum the FUP is for the byte after the INT3. */
	if (flow->stops && flow__has(flow, ERRATUM_FUP_NLIP) && !walk__can_reach(flow, ip) &&
	    walk__can_reach(flow, ip - 1))
		return ip - 1;
	return ip;
}
