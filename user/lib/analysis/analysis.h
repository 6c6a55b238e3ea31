/* SPDX-License-Identifier: GPL-2.0 */
/* An analysis turns control flow into a result. A session connects it to a source. */
#ifndef RTIT_ANALYSIS_ANALYSIS_H
#define RTIT_ANALYSIS_ANALYSIS_H

#include "analysis/counts.h"
#include "profile/profile.h"
#include "source/source.h"

struct analysis;
struct stacks;

/* Only @free is required. */
struct analysis_ops {
	/* A sink for one more decoding thread, in place of the analysis's own; NULL on ENOMEM. */
	struct sink *(*new_sink)(struct analysis *analysis);
	/* Add what those sinks have counted to @sum, and say there if memory ran out. */
	void (*collect)(struct analysis *analysis, struct counts *sum);
	/* A sample of an event that was recorded beside the trace. */
	void (*sample)(struct analysis *analysis, const struct sample *sample);
	/* Tracing was turned off for a time, on every stream. */
	void (*paused)(struct analysis *analysis);
	/* Complete @profile, which has its totals, with the result so far. */
	int (*profile)(struct analysis *analysis, struct profile *profile,
		       struct rtit_error *error);
	void (*free)(struct analysis *analysis);
};

/* Each analysis embeds this. */
struct analysis {
	const struct analysis_ops *ops;
	enum flow_detail detail;
	struct sink sink;
	struct counts counts;
	const struct stacks *stacks; /* if the result has call stacks */
};

/* Fails if a trace that is taken with @config does not show each instruction. */
static inline int analysis__need_branches(const struct trace_config *config,
					  struct rtit_error *error)
{
	if (!config->no_branch && !config->no_tnt)
		return 0;
	return error__set(
		error, ENODATA,
		"a trace with %s does not show each branch, so instructions and calls cannot be counted; trace without it, or use 'rtit script'",
		config->no_branch ? "branch=0" : "notnt");
}

#endif
