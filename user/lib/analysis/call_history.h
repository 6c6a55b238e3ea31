/* SPDX-License-Identifier: GPL-2.0 */
/* The calls, returns and source lines of all threads, in order, with loops folded. */
#ifndef RTIT_ANALYSIS_CALL_HISTORY_H
#define RTIT_ANALYSIS_CALL_HISTORY_H

#include "analysis/function_filter.h"
#include "analysis/history_row.h"
#include "analysis/trigger_point.h"
#include "util/id_list.h"
#include "util/time_range.h"

struct call_history;

struct call_history_options {
	struct time_range time;
	struct id_list tids;
	struct function_names
		functions; /* if there are any: only their calls, and all within those */
	bool lines;
	/* Leave out what a system library calls, apart from the program's own code. */
	bool fold_libraries;
};

/* @options and @writer must outlive it. *@history lives as long as *@analysis. */
int call_history__new(struct call_history **history, struct analysis **analysis,
		      struct source *source, const struct call_history_options *options,
		      const struct cutoff *cutoff, struct row_writer *writer,
		      struct rtit_error *error);

/* Write the rows that were held back. Returns 0 or -ENOMEM. */
int call_history__finish(struct call_history *history);

#endif
