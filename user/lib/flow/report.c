// SPDX-License-Identifier: GPL-2.0
/* Reports steps, events and errors to the sink. */
#include "flow/internal.h"

void report__events(struct flow *flow, u64 ip)
{
	struct step step = { .from = ip, .timed = true };

	report__step(flow, &step);
}

void report__add_event(struct flow *flow, enum event_kind kind, u64 payload, u16 detail)
{
	if (flow->nr_events == FLOW_MAX_EVENTS)
		report__events(flow, flow->ip);
	flow->events[flow->nr_events++] = (struct flow_event){ payload, detail, kind, false, NULL };
}

static void report_alone(struct flow *flow, const struct flow_event *event)
{
	const struct step step = {
		.from = flow->state == FLOW_ON ? flow->ip : 0,
		.events = event,
		.nr_events = 1,
		.timed = true,
	};

	report__deliver(flow, &step);
}

void report__skipped(struct flow *flow)
{
	const struct flow_event event = { .kind = EVENT_SKIPPED, .payload = flow->skipped };

	if (flow->skipped)
		report_alone(flow, &event);
	flow->skipped = 0;
}

void report__notice(struct flow *flow, enum flow_error error, struct object *object)
{
	const struct flow_event event = { .detail = error, .kind = EVENT_ERROR, .object = object };

	report_alone(flow, &event);
}

/* With NR_FLOW_ERRORS, the state is discarded but no error is reported. */
void report__error(struct flow *flow, enum flow_error error, enum flow_state state)
{
	struct code code = {};
	bool again;

	if (flow->state == FLOW_ON && error < FLOW_OVERFLOW)
		view__code(flow__view(flow, flow->ip), flow->ip, &code);
	/* Report one error for a run of unreadable code, however many TIPs it has. */
	again = error == FLOW_NO_CODE && flow->stuck && flow->missing == code.object;
	if (error != NR_FLOW_ERRORS && !again)
		report__notice(flow, error, code.object);
	flow->stuck = error == FLOW_NO_CODE;
	flow->missing = code.object;

	flow->state = state;
	flow->block = NULL;
	flow->tnt = TNT_EMPTY;
	flow->depth = 0;
	flow->transfer = 0;
	flow->own_stop.ip = 0;
	/* An error in the code does not invalidate the packet-level state. */
	if (error < FLOW_NO_CODE || error > FLOW_ENDLESS_LOOP) {
		flow->in_psb = false;
		flow->status_fup = false;
		flow->nr_events = 0;
	}
}
