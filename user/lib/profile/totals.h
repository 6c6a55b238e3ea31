/* SPDX-License-Identifier: GPL-2.0 */
/* How much ran, and everything that makes that count incomplete or doubtful. */
#ifndef RTIT_PROFILE_TOTALS_H
#define RTIT_PROFILE_TOTALS_H

#include "util/vec.h"

/* The kinds of problem that are not errors in decoding; flow_error__name() gives the others. */
#define PROBLEM_UNTRACED_PROCESS "untraced_process"
#define PROBLEM_CHANGED_CODE	 "changed_code"
#define PROBLEM_AMBIGUOUS_STACK	 "ambiguous_stack"
#define PROBLEM_CAPTURE		 "capture"

/* Its strings belong to the totals. */
struct problem {
	char *kind;
	char *object; /* where it happened, or NULL */
	char *message; /* the cause, and what to do about it */
	u64 count;
};

/* A zeroed one is empty. Times are nanoseconds. */
struct totals {
	u64 instructions;
	u64 branches; /* branch instructions that were taken */
	u64 calls; /* near calls */
	u64 returns; /* near returns */
	u64 errors;
	u64 overflows;
	u64 gaps;
	u64 trace_bytes;
	u64 skipped_bytes; /* before the first PSB, or between an error and the next known IP */
	u64 held_time; /* for which threads waited for rtit, summed over the threads */
	u64 covered_time; /* with @budgeted: how long tracing was on, out of @elapsed_time */
	u64 elapsed_time;
	bool budgeted; /* it was traced only in windows, to keep to a CPU budget */
	bool partial; /* some of the source was not decoded */
	VEC(struct problem) problems;
};

/* These return 0 or -ENOMEM. Problems of the same kind, object and message are counted as one. */
int totals__add_problem(struct totals *totals, const char *kind, const char *object,
			const char *message, u64 count);
int totals__merge(struct totals *sum, const struct totals *more);

/* Leave what came after @earlier. A problem that is not a recurring one remains. */
void totals__subtract(struct totals *totals, const struct totals *earlier);

/* Frees the problems, and leaves the counts. */
void totals__free(struct totals *totals);

/* Whether nothing was lost, skipped, unreadable or guessed. */
bool totals__are_exact(const struct totals *totals);
/* The share of the time for which tracing was on, from 0 to 1. */
double totals__coverage(const struct totals *totals);

/*
 * Whether it happens at points in the trace, which its count counts. Others last once they begin.
 */
bool problem__recurs(const struct problem *problem);

/* Subtraction that stops at 0. */
static inline u64 difference(u64 later, u64 earlier)
{
	return later - MIN(later, earlier);
}

#endif
