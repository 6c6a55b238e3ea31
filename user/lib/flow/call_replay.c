// SPDX-License-Identifier: GPL-2.0
/* Replays a log of call events to a sink. */
#include "flow/internal.h"

struct replay {
	struct call_log *log;
	struct flow_context *context;
	struct sink *sink;
	u64 address; /* for the next RECORD_OUT */
	u64 summary_start; /* of the next summary, or 0 */
};

static void set_context(struct flow_context *context, const struct flow_context *logged,
			u32 corrections)
{
	u64 tsc = context->clock.tsc, insns = context->insns;

	corrections += context->clock.corrections;
	*context = *logged;
	context->insns = insns;
	clock__init(&context->clock, logged->config);
	context->clock.tsc = tsc;
	context->clock.corrections = corrections;
}

static noinline struct step rare_step(struct replay *replay, const struct call_record *record)
{
	const struct call_log *log = replay->log;
	struct step step;

	if (record__kind(record) == RECORD_OUT) {
		step = step__out(call_log__block(log, record->head), replay->address);
		replay->address = 0;
	} else if (record__kind(record) == RECORD_BEGIN) {
		step = (struct step){ .target = call_log__block(log, record->to),
				      .to = call_log__target(log, record),
				      .kind = STEP_BEGIN,
				      .timed = true };
	} else {
		step = log->steps.items[record->to].step;
		if (step.nr_events)
			step.events = &log->events.items[log->steps.items[record->to].first_event];
	}
	return step;
}

/* Each case builds its own step: copying a struct that was just written would stall. */
static inline void report(struct replay *replay, const struct call_record *record)
{
	replay->context->insns += record->insns;
	if (likely(record__kind(record) >= RECORD_ONWARD)) {
		const struct step step = call_log__branch(replay->log, record);

		replay->sink->call_event(replay->sink, replay->context, &step);
	} else {
		const struct step step = rare_step(replay, record);

		replay->sink->call_event(replay->sink, replay->context, &step);
	}
}

static u64 next_summary_start(const struct call_log *log)
{
	return log->next_summary < log->summaries.len ?
		       log->summaries.items[log->next_summary].start :
		       0;
}

/* Offer the next summary to the sink, and return the position at which to go on. */
static u64 offer_summary(struct replay *replay)
{
	struct call_log *log = replay->log;
	const struct log_summary *summary = &log->summaries.items[log->next_summary++];
	struct flow_context *context = replay->context;

	replay->summary_start = next_summary_start(log);
	if (!replay->sink->take_summary(replay->sink, context, log, summary))
		return summary->start;
	/* No summary spans a correction of the clock, so those of its last context are not new. */
	set_context(context, &log->contexts.items[summary->context], 0);
	return summary->end;
}

/* Report the rest of @record's call events, or some and then a summary. Returns where that ends. */
static u64 report_events(struct replay *replay, const struct call_record *record, u64 position)
{
	bool is_list = record__kind(record) == RECORD_LIST;
	const struct call_record *events = is_list ? &replay->log->lists[record->to] : record;
	unsigned int count = is_list ? record->head >> 8 : 1;

	if (is_list && !(u8)position)
		replay->context->insns += record->insns;
	while ((u8)position < count) {
		report(replay, &events[(u8)position++]);
		if (position == replay->summary_start)
			return offer_summary(replay);
	}
	return log_position((position >> 8) + 1, 0);
}

/* Whether another stream may have to go first: the thread may change, or a summary has passed. */
static bool may_pause_at(const struct call_record *record, u64 position)
{
	return (u8)position ||
	       (record__kind(record) >= RECORD_CONTEXT && record__kind(record) <= RECORD_BEGIN);
}

bool call_log__replay(struct call_log *log, struct flow_context *context, struct sink *sink,
		      u64 limit_tsc)
{
	struct replay replay = { log, context, sink, 0, next_summary_start(log) };
	u64 end = log->out_of_memory ? 0 : log_position(log->at - log->records, 0);

	while (log->replayed < end) {
		const struct call_record *record = &log->records[log->replayed >> 8];

		if (context->clock.tsc >= limit_tsc && limit_tsc != TIME_NEVER &&
		    may_pause_at(record, log->replayed))
			return false;
		switch (record__kind(record)) {
		case RECORD_INSNS:
			context->insns += record->value;
			break;
		case RECORD_TSC:
			context->clock.tsc = record->value;
			break;
		case RECORD_ADDRESS:
			replay.address = record->value;
			break;
		case RECORD_CONTEXT:
			set_context(context, &log->contexts.items[record->to],
				    log->contexts.items[record->to].clock.corrections);
			break;
		default:
			log->replayed = report_events(&replay, record, log->replayed);
			continue;
		}
		log->replayed += log_position(1, 0);
	}
	return true;
}
