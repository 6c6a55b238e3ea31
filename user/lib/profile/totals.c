// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/totals.h"

#define FOR_EACH_COUNT(action)                                                                   \
	(action(instructions), action(branches), action(calls), action(returns), action(errors), \
	 action(overflows), action(gaps), action(trace_bytes), action(skipped_bytes),            \
	 action(held_time), action(covered_time), action(elapsed_time))

static void free_problem(struct problem *problem)
{
	free(problem->kind);
	free(problem->object);
	free(problem->message);
}

static struct problem *find_problem(const struct totals *totals, const char *kind,
				    const char *object, const char *message)
{
	vec_for_each(problem, &totals->problems)
		if (!strcmp(problem->kind, kind) && !strcmp(problem->message, message) &&
		    !strcmp(problem->object ?: "", object ?: ""))
			return problem;
	return NULL;
}

int totals__add_problem(struct totals *totals, const char *kind, const char *object,
			const char *message, u64 count)
{
	struct problem *known = find_problem(totals, kind, object, message), problem;

	if (known) {
		known->count += count;
		return 0;
	}
	problem = (struct problem){ strdup(kind), object ? strdup(object) : NULL, strdup(message),
				    count };
	if (problem.kind && problem.message && !object == !problem.object &&
	    !vec_add(&totals->problems, problem))
		return 0;
	free_problem(&problem);
	return -ENOMEM;
}

int totals__merge(struct totals *sum, const struct totals *more)
{
#define ADD(field) (sum->field += more->field)
	FOR_EACH_COUNT(ADD);
	sum->budgeted |= more->budgeted;
	sum->partial |= more->partial;
	vec_for_each(problem, &more->problems)
		if (totals__add_problem(sum, problem->kind, problem->object, problem->message,
					problem->count))
			return -ENOMEM;
	return 0;
}

void totals__subtract(struct totals *totals, const struct totals *earlier)
{
	size_t kept = 0;

#define SUBTRACT(field) (totals->field = difference(totals->field, earlier->field))
	FOR_EACH_COUNT(SUBTRACT);
	vec_for_each(problem, &totals->problems) {
		const struct problem *old = find_problem(earlier, problem->kind, problem->object,
							 problem->message);

		if (old && problem__recurs(problem))
			problem->count = difference(problem->count, old->count);
		if (problem->count)
			totals->problems.items[kept++] = *problem;
		else
			free_problem(problem);
	}
	totals->problems.len = kept;
}

void totals__free(struct totals *totals)
{
	vec_for_each(problem, &totals->problems)
		free_problem(problem);
	vec_free(&totals->problems);
}

bool totals__are_exact(const struct totals *totals)
{
	return !totals->errors && !totals->overflows && !totals->gaps && !totals->skipped_bytes &&
	       !totals->partial && !totals->budgeted && !totals->problems.len;
}

double totals__coverage(const struct totals *totals)
{
	if (!totals->budgeted)
		return 1;
	return (double)totals->covered_time / (double)MAX(totals->elapsed_time, 1);
}

bool problem__recurs(const struct problem *problem)
{
	return strcmp(problem->kind, PROBLEM_UNTRACED_PROCESS) != 0 &&
	       strcmp(problem->kind, PROBLEM_CHANGED_CODE) != 0 &&
	       strcmp(problem->kind, PROBLEM_CAPTURE) != 0;
}
