// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/totals.h"

static const struct {
	const char *name;
	const char *explanation;
} errors[NR_FLOW_ERRORS] = {
	[FLOW_BAD_PACKET] = {
		"bad_packet",
		"the trace holds bytes that are no packet; decoding resumed at the next PSB",
	},
	[FLOW_MISPLACED_PACKET] = {
		"misplaced_packet",
		"a packet stands where the processor writes none such; the trace is damaged, or from another CPU model than stated",
	},
	[FLOW_NO_CODE] = {
		"no_code",
		"the trace runs where no instruction is known; give JIT code a jitdump file, and a raw trace its --raw or --elf",
	},
	[FLOW_MISMATCH] = {
		"mismatch",
		"the trace does not fit the code, which changed while it ran or is not what was traced",
	},
	[FLOW_ENDLESS_LOOP] = {
		"endless_loop",
		"the code loops without a branch that the trace could be for, so it is not what was traced",
	},
	[FLOW_OVERFLOW] = {
		"overflow",
		"the processor dropped packets; trace less, with an address filter or without cyc",
	},
	[FLOW_LOST_TRACE] = {
		"lost_trace",
		"trace was lost, as when the buffer fills",
	},
	[FLOW_LOST_SIDEBAND] = {
		"lost_sideband",
		"records of threads and mappings were lost, so trace may be given to the wrong thread or code",
	},
};

const char *flow_error__name(enum flow_error error)
{
	return errors[error].name;
}

const char *flow_error__explain(enum flow_error error, const struct object *object)
{
	const char *problem = error == FLOW_NO_CODE && object ? object__problem(object) : NULL;

	return problem ?: errors[error].explanation;
}

struct rtit_error totals__explain(const struct totals *totals, const struct problem *problem)
{
	const char *remedy = problem->error > FLOW_OVERFLOW ? totals->status.remedy : NULL;
	struct rtit_error text;

	error__format(&text, "%s%s%s", flow_error__explain(problem->error, problem->object),
		      remedy ? "; " : "", remedy ?: "");
	return text;
}

static void add_problem(struct totals *totals, const struct problem *more)
{
	struct problem *problem;

	vec_for_each(known, &totals->problems) {
		if (known->error == more->error && known->object == more->object) {
			known->count += more->count;
			return;
		}
	}
	problem = vec_push(&totals->problems);
	if (problem)
		*problem = *more;
	else
		totals->out_of_memory = true;
}

void totals__add_events(struct totals *totals, const struct step *step)
{
	for (const struct flow_event *event = step->events; event < step->events + step->nr_events;
	     event++) {
		if (event->kind == EVENT_SKIPPED)
			totals->skipped_bytes += event->payload;
		if (event->kind != EVENT_ERROR)
			continue;
		totals->errors += event->detail < FLOW_OVERFLOW;
		totals->overflows += event->detail == FLOW_OVERFLOW;
		totals->gaps += event->detail > FLOW_OVERFLOW;
		add_problem(totals, &(struct problem){ event->detail, event->object, 1 });
	}
}

static const char *name_of(const struct problem *problem)
{
	return problem->object ? object__name(problem->object) : "";
}

static int compare_problems(const void *left, const void *right)
{
	const struct problem *a = left, *b = right;

	if (a->error != b->error)
		return (int)a->error - (int)b->error;
	return strcmp(name_of(a), name_of(b)) ?: (a->count < b->count) - (a->count > b->count);
}

void totals__merge(struct totals *sum, const struct totals *part)
{
	sum->instructions += part->instructions;
	sum->branches += part->branches;
	sum->calls += part->calls;
	sum->returns += part->returns;
	sum->errors += part->errors;
	sum->overflows += part->overflows;
	sum->gaps += part->gaps;
	sum->trace_bytes += part->trace_bytes;
	sum->skipped_bytes += part->skipped_bytes;
	sum->partial |= part->partial;
	sum->out_of_memory |= part->out_of_memory;
	vec_for_each(problem, &part->problems)
		add_problem(sum, problem);
	if (sum->problems.len)
		qsort(sum->problems.items, sum->problems.len, sizeof(struct problem),
		      compare_problems);
}

void totals__add_source(struct totals *totals, const struct source *source)
{
	totals->partial |= source__incomplete(source);
	totals->status = *source__status(source);
}

bool totals__are_exact(const struct totals *totals)
{
	return !totals->errors && !totals->overflows && !totals->gaps && !totals->skipped_bytes &&
	       !totals->partial && source_status__is_exact(&totals->status);
}

void totals__free(struct totals *totals)
{
	vec_free(&totals->problems);
}

int totals__check_countable(const struct trace_config *config, struct rtit_error *error)
{
	if (config->no_branch || config->no_tnt)
		return error__set(
			error, ENODATA,
			"the trace was taken with %s, so instructions cannot be counted: take it without, or use 'rtit script'",
			config->no_branch ? "branch=0" : "notnt");
	return 0;
}
