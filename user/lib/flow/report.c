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
	flow->events[flow->nr_events++] =
		(struct flow_event){ .payload = payload, .detail = detail, .kind = kind };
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

void report__notice(struct flow *flow, enum flow_error error)
{
	report_alone(flow, &(struct flow_event){ .detail = error, .kind = EVENT_ERROR });
}

/* @in_step is whether every TNT bit so far is known to have been matched with its own branch. */
static void lose_flow(struct flow *flow, const struct flow_event *event, enum flow_state state,
		      bool in_step)
{
	enum flow_error error = event->detail;
	/* Report one error for a run of unreadable code, however many TIPs it has. */
	bool again = error == FLOW_NO_CODE && flow->stuck && flow->missing == event->object &&
		     event->in_kernel == flow->lost_in_kernel;

	if (error != NR_FLOW_ERRORS && !again)
		report_alone(flow, event);
	flow->stuck = error == FLOW_NO_CODE;
	flow->missing = event->object;
	flow->lost_in_kernel = event->in_kernel;
	if (!flow->returns_lost)
		flow->first_error = *event;
	flow->returns_lost |= error < FLOW_OVERFLOW;
	flow->tnt_skipped |= flow__has(flow, QUIRK_DEFERS_TIPS) &&
			     (!in_step || flow->tnt != TNT_EMPTY);
	flow->user_returns.needed = true;
	if (!event->in_kernel)
		flow->user_returns.resume_ip = 0;

	flow->state = state;
	flow->block = NULL;
	flow->tnt = TNT_EMPTY;
	flow->depth = 0;
	flow->transfer = 0;
	flow->own_stop.ip = 0;
	flow->in_trampoline = false;
}

static bool is_in_kernel(const struct flow *flow)
{
	return flow->state == FLOW_ON && is_kernel_ip(flow->ip);
}

/* With NR_FLOW_ERRORS, the state is discarded but no error is reported. */
void report__error(struct flow *flow, enum flow_error error, enum flow_state state)
{
	struct flow_event event = {
		.detail = error,
		.kind = EVENT_ERROR,
		.in_kernel = flow_error__is_in_code(error) && is_in_kernel(flow),
	};
	const struct view *view = flow__view(flow, flow->ip);
	struct code code = {};

	if (flow->state == FLOW_ON && error < FLOW_OVERFLOW)
		view__code(view, flow->ip, &code);
	if (error == FLOW_UNKNOWN_INSN)
		insn__fetch(view, flow->ip, (u8 *)&event.payload, sizeof(event.payload));
	event.object = code.object;
	lose_flow(flow, &event, state, error == FLOW_NO_CODE || error == FLOW_UNKNOWN_INSN);
	/* An error in the code does not invalidate the packet-level state. */
	if (!flow_error__is_in_code(error)) {
		flow->in_psb = false;
		flow->status_fup = false;
		flow->nr_events = 0;
	}
}

void report__first_error(struct flow *flow)
{
	struct flow_event event = flow->first_error;

	event.repeated = true;
	event.in_kernel = is_in_kernel(flow);
	lose_flow(flow, &event, FLOW_LOST, true);
}
