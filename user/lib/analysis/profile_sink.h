/* SPDX-License-Identifier: GPL-2.0 */
/* What one decoding thread counts for a profile. */
#ifndef RTIT_ANALYSIS_PROFILE_SINK_H
#define RTIT_ANALYSIS_PROFILE_SINK_H

#include "analysis/counts.h"
#include "analysis/stack_counter.h"
#include "analysis/task_counter.h"

/* What all sinks share. Each pointer may be NULL. */
struct profile_plan {
	enum flow_detail detail;
	const struct narrowing *narrowing;
	struct selector *selector; /* from DETAIL_STEPS on; below that, each sink has its own */
	struct stack_counter *stack_counter;
	struct task_counter *task_counter;
	bool runs;
	bool cycles;
};

struct profile_sink {
	struct sink sink;
	struct profile_plan plan;
	struct summarizer *summarizer; /* or NULL */
	struct selector own_selector;
	struct counts counts;
	u64 left_out; /* instructions */
	struct map functions;
	struct map runs;
	struct map cycles; /* by flow context: those that have been counted, plus one */
	struct profile_sink *next;
};

/* NULL on ENOMEM. */
struct profile_sink *profile_sink__new(const struct profile_plan *plan);
void profile_sink__free(struct profile_sink *own);

/* Add its counts to the catalog's functions. Returns 0 or -ENOMEM. */
int profile_sink__add_functions(const struct profile_sink *own, struct catalog *catalog);

#endif
