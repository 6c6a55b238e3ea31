/* SPDX-License-Identifier: GPL-2.0 */
/* The analysis that makes a profile: exact totals, and the counts of each function. */
#ifndef RTIT_ANALYSIS_PROFILER_H
#define RTIT_ANALYSIS_PROFILER_H

#include "analysis/analysis.h"
#include "analysis/narrowing.h"

struct annotation;

struct profiler_options {
	unsigned int flags; /* of enum profile_flags; with none, no symbol is read */
	const char *object; /* for coverage and blocks: its path or file name, or NULL */
	/*
	 * Counts made before a caller was known are not moved under it, so no count ever falls from
	 * one profile to the next, and the two can be subtracted.
	 */
	bool monotonic;
	const struct narrowing *narrowing; /* or NULL; it must outlive the analysis */
	bool annotates; /* allow profiler__annotate() */
	bool cycles; /* for that, count cycles if the trace has them, which needs every step */
};

/* Fails if the trace of @source cannot give what @options ask for. */
int profiler__new(struct analysis **analysis, struct source *source,
		  const struct profiler_options *options, struct rtit_error *error);

/*
 * After session__profile(): fill in @annotation, which starts zeroed, with the functions for which
 * @is_wanted is true. Returns 0 or -ENOMEM; free @annotation in either case.
 */
int profiler__annotate(struct analysis *analysis,
		       bool (*is_wanted)(const struct function *function, void *context),
		       void *context, struct annotation *annotation);

#endif
