// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/counts.h"

static void add_error(struct counts *counts, const struct error_count *more)
{
	vec_for_each(known, &counts->errors) {
		if (known->error == more->error && known->object == more->object) {
			known->count += more->count;
			known->payload = MIN(known->payload, more->payload);
			return;
		}
	}
	counts->out_of_memory |= !!vec_add(&counts->errors, *more);
}

void counts__add_events(struct counts *counts, const struct step *step)
{
	struct totals *totals = &counts->totals;

	for (const struct flow_event *event = step->events; event < step->events + step->nr_events;
	     event++) {
		if (event->kind == EVENT_SKIPPED)
			totals->skipped_bytes += event->payload;
		if (event->kind != EVENT_ERROR)
			continue;
		totals->errors += event->detail < FLOW_OVERFLOW;
		totals->overflows += event->detail == FLOW_OVERFLOW;
		totals->gaps += event->detail > FLOW_OVERFLOW;
		add_error(counts,
			  &(struct error_count){ event->detail, event->object, 1, event->payload });
	}
}

void counts__merge(struct counts *sum, const struct counts *part)
{
	sum->out_of_memory |= part->out_of_memory || totals__merge(&sum->totals, &part->totals);
	vec_for_each(error, &part->errors)
		add_error(sum, error);
}

void counts__free(struct counts *counts)
{
	vec_free(&counts->errors);
}

static const char *object_of(const struct error_count *error)
{
	return error->object ? object__name(error->object) : NULL;
}

static int compare_errors(const void *left, const void *right)
{
	const struct error_count *a = left, *b = right;
	int order = ascending(a->error, b->error) ?: strcmp(object_of(a) ?: "", object_of(b) ?: "");

	return order ?: ascending(b->count, a->count);
}

void error_count__explain(const struct error_count *error, const char *remedy,
			  struct rtit_error *text)
{
	const char *cause = flow_error__explain(error->error, error->object);
	char bytes[INSN_BYTES_TEXT];

	if (error->error == FLOW_UNKNOWN_INSN)
		error__format(text, "%s; its bytes begin with %s", cause,
			      flow_error__bytes(error->payload, bytes));
	else if (error->error > FLOW_OVERFLOW && remedy)
		error__format(text, "%s; %s", cause, remedy);
	else
		error__format(text, "%s", cause);
}

static int add_flow_problem(struct totals *totals, const struct error_count *error,
			    const char *remedy)
{
	struct rtit_error text;

	error_count__explain(error, remedy, &text);
	return totals__add_problem(totals, flow_error__name(error->error), object_of(error),
				   text.message, error->count);
}

int counts__to_totals(struct counts *counts, const struct source_status *status,
		      struct totals *totals)
{
	int err = counts->out_of_memory ? -ENOMEM : 0;
	struct rtit_error text;

	*totals = counts->totals;
	totals->held_time = status->held_time;
	totals->budgeted = status->budgeted;
	totals->covered_time = status->duty.covered;
	totals->elapsed_time = status->duty.elapsed;
	vec_sort(&counts->errors, compare_errors);
	vec_for_each(error, &counts->errors)
		err = err ?: add_flow_problem(totals, error, status->remedy);
	for (size_t i = 0; !err && omissions__explain(&status->omissions, i, &text); i++)
		err = totals__add_problem(totals, PROBLEM_UNTRACED_PROCESS, NULL, text.message,
					  i < MAX_NAMED_OMISSIONS ? 1 :
								    status->omissions.count - i);
	if (!err && status->doubt.message[0])
		err = totals__add_problem(totals, PROBLEM_CAPTURE, NULL, status->doubt.message, 1);
	return err;
}
