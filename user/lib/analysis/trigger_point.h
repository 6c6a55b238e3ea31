/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where in a snapshot its trigger fired. A trigger fires in the kernel, so the trace shows it as an
 * exit from user mode. Unless the trace was frozen, only the end of a pass over the trace shows
 * which. A second pass then uses a cutoff.
 */
#ifndef RTIT_ANALYSIS_TRIGGER_POINT_H
#define RTIT_ANALYSIS_TRIGGER_POINT_H

#include "analysis/analysis.h"
#include "analysis/slow_call.h"

struct trigger_point {
	s32 pid;
	s32 tid; /* for a snapshot on demand, of the last thread to run, or -1 */
	u64 exit; /* which of that thread's, from 1; or 0 */
	struct call_id call; /* of a slow call */
	struct call_id typical; /* of the median of the function's other calls, if it has any */
	u64 other_calls;
};

/* An analysis that fills in @point. Fails if @source is no snapshot. */
int trigger_search__new(struct analysis **analysis, struct source *source,
			struct trigger_point *point, struct rtit_error *error);
/* After the last step. */
void trigger_search__finish(struct analysis *analysis);

struct cutoff {
	const struct trigger_mark *mark; /* NULL admits everything */
	struct trigger_point point; /* without an exit, the trigger's time is used */
	u64 exits;
};

/* Call this for each call event, at least. Whether @step is one that led up to the trigger. */
bool cutoff__admits(struct cutoff *cutoff, const struct flow_context *context,
		    const struct step *step);

/* Whether the last step that was admitted, or an earlier one, is that of the trigger. */
static inline bool cutoff__is_reached(const struct cutoff *cutoff)
{
	return cutoff->point.exit && cutoff->exits == cutoff->point.exit;
}

#endif
