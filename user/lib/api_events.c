// SPDX-License-Identifier: GPL-2.0
/* The public interface: control flow, as branches, events or edges. */
#include "analysis/edges.h"
#include "analysis/itrace.h"
#include "api.h"

#define PUBLIC_FLAGS ((FLAG_END << 1) - FLAG_CALL)

_Static_assert((int)RTIT_BRANCH_CALL == FLAG_CALL && (int)RTIT_BRANCH_END == FLAG_END,
	       "the public flags are a run of perf's");

/* Passes what an analysis finds to one of the two callbacks, until that has had enough. */
struct relay {
	struct itrace_reader itrace;
	struct edges_reader edges;
	struct rtit_source *source;
	int (*on_branch)(const struct rtit_branch *branch, void *context);
	int (*on_event)(const struct rtit_event *event, void *context);
	void *context;
	int stop_value;
};

static const u8 enter_reasons[] = {
	[ENTER_NEW] = RTIT_REASON_NORMAL,
	[ENTER_CALLER] = RTIT_REASON_FOUND,
	[ENTER_RESUMED] = RTIT_REASON_RESUMED,
};

static const u8 leave_reasons[] = {
	[LEAVE_RETURN] = RTIT_REASON_NORMAL,
	[LEAVE_UNWOUND] = RTIT_REASON_UNWOUND,
	[LEAVE_SUSPENDED] = RTIT_REASON_SUSPENDED,
	[LEAVE_LOST] = RTIT_REASON_LOST,
	[LEAVE_END] = RTIT_REASON_END,
};

/* Sets every member, which is faster than zeroing the struct first. */
static inline struct rtit_event event_of(enum rtit_event_type type, u64 from, u64 to,
					 const struct flow_context *context)
{
	if (!context)
		return (struct rtit_event){ type, 0, from, to, 0, 0, -1, -1, -1, 0, 0, NULL, NULL };
	return (struct rtit_event){
		type, 0, from, to,   0, 0, context->cpu, context->task.pid, context->task.tid,
		0,    0, NULL, NULL,
	};
}

static inline void deliver(struct relay *relay, struct rtit_event *event,
			   struct event_origin origin)
{
	if (relay->stop_value)
		return;
	event->depth = origin.stack ? origin.stack->depth : 0;
	relay->source->origin = origin;
	relay->stop_value = relay->on_event(event, relay->context);
}

static void deliver_problem(struct relay *relay, const struct flow_event *problem, u64 time,
			    struct event_origin origin)
{
	struct rtit_event event = event_of(RTIT_EVENT_SKIPPED, origin.step->from, 0,
					   origin.context);
	const struct error_count error = { problem->detail, problem->object, 1, problem->payload };
	struct rtit_error text;

	event.time = time;
	if (problem->kind == EVENT_SKIPPED) {
		event.count = problem->payload;
		event.name = NAME_SKIPPED;
		event.message = EXPLAIN_SKIPPED;
	} else {
		error_count__explain(&error, source__status(relay->source->session.source)->remedy,
				     &text);
		if (error.error == FLOW_OVERFLOW)
			event.type = RTIT_EVENT_OVERFLOW;
		else
			event.type = error.error < FLOW_OVERFLOW ? RTIT_EVENT_ERROR :
								   RTIT_EVENT_GAP;
		event.name = flow_error__name(error.error);
		event.message = text.message;
	}
	deliver(relay, &event, origin);
}

static void relay_branch(struct itrace_reader *reader, const struct itrace_sample *sample)
{
	struct relay *relay = container_of(reader, struct relay, itrace);
	const struct flow_context *where = sample->context;
	const struct rtit_branch branch = {
		.from = sample->ip,
		.to = sample->to,
		.time = sample->time,
		.flags = sample->flags & PUBLIC_FLAGS,
		.cpu = where->cpu,
		.pid = where->task.pid,
		.tid = where->task.tid,
	};

	relay->source->origin = (struct event_origin){ where, sample->step, NULL };
	relay->stop_value = relay->stop_value ?: relay->on_branch(&branch, relay->context);
}

static void relay_sample(struct itrace_reader *reader, const struct itrace_sample *sample)
{
	const struct event_origin origin = { sample->context, sample->step, sample->stack };
	struct rtit_event event = event_of(RTIT_EVENT_BRANCH, sample->ip, sample->to,
					   sample->context);
	struct relay *relay = container_of(reader, struct relay, itrace);

	if (sample->kind == ITRACE_EVENT) {
		deliver_problem(relay, sample->event, sample->time, origin);
		return;
	}
	event.flags = sample->flags & PUBLIC_FLAGS;
	event.time = sample->time;
	deliver(relay, &event, origin);
}

static void relay_frame(struct itrace_reader *reader, const struct frame_change *change)
{
	const struct stack *stack = change->stack;
	const struct frame *frame = &stack->frames[stack->depth - 1];
	struct rtit_event event = event_of(RTIT_EVENT_RETURN, 0, 0, NULL);

	if (change->enters) {
		event = event_of(RTIT_EVENT_CALL, frame->call_site, frame->entry, NULL);
		event.reason = enter_reasons[change->reason];
		if (event.reason == RTIT_REASON_NORMAL && !frame->called)
			event.reason = RTIT_REASON_FOUND;
	} else {
		if (change->step)
			event = event_of(RTIT_EVENT_RETURN, change->step->from, change->step->to,
					 NULL);
		event.reason = leave_reasons[change->reason];
	}
	event.time = stack->time;
	event.cpu = stack->cpu;
	event.pid = stack->pid;
	event.tid = stack->tid;
	deliver(container_of(reader, struct relay, itrace), &event,
		(struct event_origin){ change->context, change->step, stack });
}

static void relay_edge(struct edges_reader *reader, const struct step *step, u64 times)
{
	struct rtit_event event = event_of(RTIT_EVENT_EDGE, step->from, step->to, NULL);

	event.flags = itrace__branch_flags(step->block) & PUBLIC_FLAGS;
	event.count = times;
	deliver(container_of(reader, struct relay, edges), &event,
		(struct event_origin){ .step = step });
}

static void relay_problem(struct edges_reader *reader, const struct flow_context *context,
			  const struct step *step, const struct flow_event *event)
{
	deliver_problem(container_of(reader, struct relay, edges), event, 0,
			(struct event_origin){ context, step, NULL });
}

static bool wants_more(void *relay)
{
	return !((struct relay *)relay)->stop_value;
}

static void report_early_end(struct relay *relay)
{
	struct rtit_event event = event_of(RTIT_EVENT_SKIPPED, 0, 0, NULL);

	event.name = NAME_PARTIAL;
	event.message = explain_partial(relay->source);
	deliver(relay, &event, (struct event_origin){});
}

static int run(struct relay *relay, struct analysis *analysis, struct rtit_totals *out,
	       struct rtit_error *error)
{
	struct rtit_source *source = relay->source;
	struct session *session = &source->session;
	int err = session__start(session, analysis, error);

	source->decoding = true;
	err = err ?: session__run(session, wants_more, relay, error);
	err = err ?: session__totals(session, &source->totals, error);
	source->totals.partial |= relay->stop_value != 0;
	if (err)
		relay->stop_value = err;
	else if (source->totals.partial && relay->on_event)
		report_early_end(relay);
	if (relay->itrace.frame)
		itrace__end_stacks(analysis);
	source->origin = (struct event_origin){};
	source->decoding = false;
	source->has_totals = !err;
	/* The analysis must not outlive @relay with anything left to report. */
	if (err)
		session__reset(session, false);
	else
		give_totals(out, &source->totals);
	return relay->stop_value;
}

int rtit_source__branches(struct rtit_source *source,
			  int (*callback)(const struct rtit_branch *branch, void *context),
			  void *context, struct rtit_totals *totals, struct rtit_error *error)
{
	struct relay relay = {
		.itrace.sample = relay_branch,
		.source = source,
		.on_branch = callback,
		.context = context,
	};
	const struct itrace_options options = { .branches = true };
	int err = need(callback, error) ?: start_reading(source, totals, error);
	struct analysis *itrace = NULL;

	err = err ?: itrace__new(&itrace, source->session.source, &options, &relay.itrace, error);
	return err ?: run(&relay, itrace, totals, error);
}

int rtit_source__events(struct rtit_source *source, uint32_t flags,
			int (*callback)(const struct rtit_event *event, void *context),
			void *context, struct rtit_totals *totals, struct rtit_error *error)
{
	struct relay relay = {
		.itrace.sample = relay_sample,
		.itrace.frame = flags & RTIT_READ_CALLS ? relay_frame : NULL,
		.source = source,
		.on_event = callback,
		.context = context,
	};
	const struct itrace_options options = {
		.branches = flags & RTIT_READ_BRANCHES,
		.errors = true,
		.skipped = true,
	};
	int err = need(source, error) ?: need(callback, error);
	struct analysis *itrace = NULL;

	err = err ?: check_flags(flags, RTIT_READ_BRANCHES | RTIT_READ_CALLS, error);
	if (!err && relay.itrace.frame)
		err = analysis__need_branches(source__config(source->session.source), error);
	err = err ?: start_reading(source, totals, error);
	err = err ?: itrace__new(&itrace, source->session.source, &options, &relay.itrace, error);
	return err ?: run(&relay, itrace, totals, error);
}

int rtit_source__edges(struct rtit_source *source,
		       int (*callback)(const struct rtit_event *event, void *context),
		       void *context, struct rtit_totals *totals, struct rtit_error *error)
{
	struct relay relay = {
		.edges = { relay_edge, relay_problem },
		.source = source,
		.on_event = callback,
		.context = context,
	};
	int err = need(callback, error) ?: start_reading(source, totals, error);
	struct analysis *edges = NULL;

	err = err ?: edges__new(&edges, source->session.source, &relay.edges, error);
	return err ?: run(&relay, edges, totals, error);
}
