/* SPDX-License-Identifier: GPL-2.0 */
/* The totals as a sink accumulates them, while errors still refer to their objects. */
#ifndef RTIT_ANALYSIS_COUNTS_H
#define RTIT_ANALYSIS_COUNTS_H

#include "flow/step.h"
#include "profile/totals.h"
#include "source/status.h"

/* The errors of one kind in one object. */
struct error_count {
	enum flow_error error;
	const struct object *object; /* or NULL */
	u64 count;
	u64 payload; /* the least of those of the events */
};

/* The cause, and what to do about it. @remedy is for lost trace, or NULL. */
void error_count__explain(const struct error_count *error, const char *remedy,
			  struct rtit_error *text);

/* A zeroed one is empty. */
struct counts {
	struct totals totals; /* without problems */
	VEC(struct error_count) errors;
	bool out_of_memory;
};

void counts__add_events(struct counts *counts, const struct step *step);

static inline void counts__add_step(struct counts *counts, const struct step *step, u64 times)
{
	struct totals *totals = &counts->totals;

	totals->instructions += step->insns * times;
	if (step->kind == STEP_BRANCH) {
		totals->branches += times;
		totals->calls += insn_is_call(step->block->kind) ? times : 0;
		totals->returns += step->block->kind == INSN_RET ? times : 0;
	}
	if (unlikely(step->nr_events))
		counts__add_events(counts, step);
}

void counts__merge(struct counts *sum, const struct counts *part);
void counts__free(struct counts *counts);

/* Make @totals, with a problem for each kind of error and each one in @status. 0 or -ENOMEM. */
int counts__to_totals(struct counts *counts, const struct source_status *status,
		      struct totals *totals);

#endif
