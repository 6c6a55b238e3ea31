// SPDX-License-Identifier: GPL-2.0
/*
 * Handlers for event packets, which carry no control flow. If a packet's IP bit is set, its event
 * waits for the FUP that gives the address. Other events are reported at the last known IP.
 */
#include "flow/internal.h"

/*
 * The CFE types that are instructions. The others are asynchronous and share the interrupt's FUP.
 */
#define CFE_IRET    0x02
#define CFE_VMENTRY 0x07
#define CFE_UIRET   0x0d

static void add(struct flow *flow, enum event_kind kind, const struct packet *packet, bool waits)
{
	report__add_event(flow, kind, packet->payload, packet->detail);
	flow->status_fup |= packet->fup_follows;
	if (!waits && !packet->fup_follows)
		report__events(flow, flow->ip);
}

void events__mode_exec(struct flow *flow, const struct packet *packet)
{
	flow->next_exec = packet->payload;
	if (!flow->context.config->event_trace)
		flow->next_exec &= ~MODE_EXEC_IF;
	/*
	 * Unless a TIP comes first, an instruction such as CLI changed IF, and a FUP gives its IP.
	 */
	if (!flow->in_psb && !flow->transfer && flow->state != FLOW_OVERFLOWED)
		flow->status_fup = true;
}

void events__mode_tsx(struct flow *flow, const struct packet *packet)
{
	if (flow->in_psb || flow->state == FLOW_OFF) {
		flow->context.in_tx = packet->payload & MODE_TSX_IN_TX;
		return;
	}
	report__add_event(flow, EVENT_TSX, packet->payload, 0);
	flow->status_fup = !(packet->payload & MODE_TSX_TXABORT);
}

void events__cbr(struct flow *flow, const struct packet *packet)
{
	if ((u8)packet->payload == flow->context.clock.cbr)
		return;
	clock__on_cbr(&flow->context.clock, packet->payload);
	add(flow, EVENT_CBR, packet, flow->in_psb || flow->transfer || flow->nr_events);
}

void events__ptw(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_PTW, packet, false);
}

void events__exstop(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_EXSTOP, packet, false);
	flow->status_fup = packet->fup_follows;
}

/* MWAIT, and the PWRE after it, share the FUP of the EXSTOP that follows. */
void events__mwait(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_MWAIT, packet, true);
	flow->status_fup = true;
}

void events__pwre(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_PWRE, packet, flow->status_fup && flow->nr_events);
}

void events__pwrx(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_PWRX, packet, false);
}

/* A packet block holds a PEBS record. Ignore it, but expect the FUP that may follow. */
void events__bep(struct flow *flow, const struct packet *packet)
{
	flow->status_fup |= packet->fup_follows;
}

void events__cfe(struct flow *flow, const struct packet *packet)
{
	bool is_insn = packet->detail == CFE_IRET || packet->detail == CFE_VMENTRY ||
		       packet->detail == CFE_UIRET;

	add(flow, EVENT_CFE, packet, !is_insn && flow->state != FLOW_OFF);
}

void events__evd(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_EVD, packet, true);
}

void events__trig(struct flow *flow, const struct packet *packet)
{
	add(flow, EVENT_TRIG, packet, false);
}

void events__apply_mode(struct flow *flow, struct step *step)
{
	if (flow->context.exec != flow->next_exec) {
		/* In a PSB+ (no @step), MODE.Exec only repeats the current IF. */
		if (((flow->context.exec ^ flow->next_exec) & MODE_EXEC_IF) && step)
			report__add_event(flow, EVENT_IFLAG, !!(flow->next_exec & MODE_EXEC_IF), 0);
		flow->context.exec = flow->next_exec;
		flow->block = NULL;
	}
	if (step)
		step->exits_guest = flow->guest && !flow->next_guest;
	flow->guest = flow->next_guest;
	flow->status_fup = false;
}

bool events__bind_fup(struct flow *flow)
{
	bool status = flow->status_fup, aborted = false;
	struct step here = {};

	for (struct flow_event *event = flow->events; event < flow->events + flow->nr_events;
	     event++) {
		event->exact_ip = true;
		if (event->kind == EVENT_TSX) {
			flow->context.in_tx = event->payload & MODE_TSX_IN_TX;
			aborted = event->payload & MODE_TSX_TXABORT;
		}
	}
	if (!status && flow->state == FLOW_ON && !flow->context.config->no_branch) {
		flow->transfer = aborted ? STEP_ABORT : STEP_INTERRUPT;
		return true;
	}
	events__apply_mode(flow, &here);
	return false;
}
