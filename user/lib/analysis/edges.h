/* SPDX-License-Identifier: GPL-2.0 */
/* The flow as counts of edges, in any order, from the fast paths. */
#ifndef RTIT_ANALYSIS_EDGES_H
#define RTIT_ANALYSIS_EDGES_H

#include "analysis/analysis.h"

/* Both are called on the session's thread, the last time when its totals are taken. */
struct edges_reader {
	/*
	 * @step ends with a near jump, a near call or a conditional branch, and has its target. One
	 * edge may come in several steps.
	 */
	void (*edge)(struct edges_reader *reader, const struct step *step, u64 times);
	/* @event is an EVENT_ERROR or an EVENT_SKIPPED. */
	void (*problem)(struct edges_reader *reader, const struct flow_context *context,
			const struct step *step, const struct flow_event *event);
};

int edges__new(struct analysis **analysis, struct source *source, struct edges_reader *reader,
	       struct rtit_error *error);

#endif
