/* SPDX-License-Identifier: GPL-2.0 */
/* How much ran, and everything that keeps that from being the whole truth. */
#ifndef RTIT_ANALYSIS_TOTALS_H
#define RTIT_ANALYSIS_TOTALS_H

#include "flow/step.h"
#include "source/open.h"
#include "util/vec.h"

/* The errors of one kind in one object. */
struct problem {
	enum flow_error error;
	const struct object *object; /* or NULL */
	u64 count;
};

/* A zeroed one is empty. */
struct totals {
	u64 instructions;
	u64 branches; /* branch instructions that were taken */
	u64 calls; /* near ones, as are the returns */
	u64 returns;
	u64 errors;
	u64 overflows;
	u64 gaps;
	u64 trace_bytes;
	u64 skipped_bytes; /* before the first PSB, or between an error and the next known IP */
	bool partial; /* some of the source was not decoded */
	bool out_of_memory;
	VEC(struct problem) problems;
	struct source_status status;
};

void totals__add_events(struct totals *totals, const struct step *step);

static inline void totals__add_step(struct totals *totals, const struct step *step, u64 times)
{
	totals->instructions += step->insns * times;
	if (step->kind == STEP_BRANCH) {
		totals->branches += times;
		totals->calls += insn_is_call(step->block->kind) ? times : 0;
		totals->returns += step->block->kind == INSN_RET ? times : 0;
	}
	if (unlikely(step->nr_events))
		totals__add_events(totals, step);
}

/* Add @part to @sum, whose problems are then in order of kind and object name. */
void totals__merge(struct totals *sum, const struct totals *part);
/* Add what only the source knows. */
void totals__add_source(struct totals *totals, const struct source *source);
/* Whether nothing was lost, skipped, unreadable or guessed. */
bool totals__are_exact(const struct totals *totals);
void totals__free(struct totals *totals);

/* An error if a trace that was taken with @config cannot show each instruction. */
int totals__check_countable(const struct trace_config *config, struct rtit_error *error);

/* A word for programs, and a sentence for people that gives the cause. */
const char *flow_error__name(enum flow_error error);
const char *flow_error__explain(enum flow_error error, const struct object *object);
/* The same, with a remedy that suits how the trace was taken. */
struct rtit_error totals__explain(const struct totals *totals, const struct problem *problem);

#endif
