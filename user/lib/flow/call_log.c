// SPDX-License-Identifier: GPL-2.0
/* Writes the log of call events. */
#include "flow/call_log.h"

#define FIRST_RECORDS 1024
/* A reserved record may follow a RECORD_INSNS, and may be written with a longer store. */
#define SPARE_RECORDS 4

static void free_summaries(struct call_log *log)
{
	vec_for_each(summary, &log->summaries)
		free(summary->data);
	log->summaries.len = 0;
}

void call_log__start(struct call_log *log, const struct flow_context *flow_context)
{
	free_summaries(log);
	log->records = log->records ?: log->spare;
	log->limit = log->limit ?: log->spare;
	log->at = log->records;
	log->nr_listed = 0;
	log->insns = 0;
	log->tsc = TIME_NEVER;
	log->contexts.len = 0;
	log->steps.len = 0;
	log->events.len = 0;
	log->corrections = flow_context->clock.corrections;
	log->replayed = 0;
	log->next_summary = 0;
}

void call_log__free(struct call_log *log)
{
	free_summaries(log);
	vec_free(&log->summaries);
	vec_free(&log->events);
	vec_free(&log->steps);
	vec_free(&log->contexts);
	if (log->records != log->spare)
		free(log->records);
}

static void grow(struct call_log *log)
{
	size_t count = log->at - log->records, room = MAX(2 * count, FIRST_RECORDS);
	struct call_record *records = log->records == log->spare ? NULL : log->records;

	records = log->out_of_memory ?
			  NULL :
			  reallocarray(records, room + SPARE_RECORDS, sizeof(*records));
	if (records) {
		log->records = records;
		log->at = records + count;
		log->limit = records + room;
		return;
	}
	log->out_of_memory = true;
	log->at = log->records;
	log->limit = log->records + 1;
}

void call_log__make_room(struct call_log *log)
{
	if (log->at >= log->limit)
		grow(log);
	if (log->insns > INT32_MAX) {
		*log->at++ = (struct call_record){ RECORD_INSNS, .value = log->insns };
		log->insns = 0;
	}
}

void call_log__set_time(struct call_log *log, const struct clock *clock)
{
	u64 tsc = clock__tsc(clock);

	if (tsc == log->tsc)
		return;
	log->tsc = tsc;
	log->at -= log->at != log->records && record__kind(log->at - 1) == RECORD_TSC;
	call_log__add_value(log, RECORD_TSC, tsc);
}

void call_log__set_context(struct call_log *log, const struct flow_context *context)
{
	struct flow_context *logged = log->contexts.len ?
					      &log->contexts.items[log->contexts.len - 1] :
					      NULL;

	call_log__set_time(log, &context->clock);
	if (logged && logged->lookups == context->lookups && logged->exec == context->exec &&
	    logged->cpu == context->cpu && log->corrections == context->clock.corrections)
		return;
	logged = vec_push(&log->contexts);
	log->out_of_memory |= !logged;
	if (!logged)
		return;
	*logged = *context;
	logged->clock.corrections -= log->corrections;
	log->corrections = context->clock.corrections;
	call_log__add_value(log, RECORD_CONTEXT, log->contexts.len - 1);
}

static u32 index_of(const struct call_log *log, const struct block *block)
{
	return (u32)(block - log->blocks) << 8;
}

static void add_whole_step(struct call_log *log, const struct step *step)
{
	int err = vec_add(&log->steps, (struct logged_step){ *step, log->events.len });

	for (unsigned int i = 0; i < step->nr_events && !err; i++)
		err = vec_add(&log->events, step->events[i]);
	log->out_of_memory |= !!err;
	call_log__add(log, RECORD_STEP, log->steps.len - 1);
}

void call_log__add_step(struct call_log *log, const struct flow_context *context,
			const struct step *step)
{
	const struct block *block = step->block;
	bool ran = !step->nr_events && block && step->insns == block->insns &&
		   step->from == block->ip + block->last;
	bool arrives = !step->nr_events && step->target && step->target->ip == step->to &&
		       !step->ends;

	call_log__set_context(log, context);
	if (ran && arrives)
		call_log__add(log,
			      index_of(log, block) |
				      record_kind_of(block, step->kind == STEP_BRANCH),
			      index_of(log, step->target));
	else if (ran && step->ends && !step->to)
		call_log__add(log, index_of(log, block) | RECORD_OUT, 0);
	else if (arrives && step->kind == STEP_BEGIN)
		call_log__add(log, RECORD_BEGIN, index_of(log, step->target));
	else
		add_whole_step(log, step);
}

void call_log__finish(struct call_log *log, const struct flow_context *context)
{
	call_log__set_context(log, context);
	call_log__reserve(log);
	call_log__add_value(log, RECORD_INSNS, log->insns);
	log->insns = 0;
}
