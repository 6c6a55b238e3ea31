/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses, among the other calls of the function that was slow, the one of median duration. */
#ifndef RTIT_ANALYSIS_TYPICAL_CALL_H
#define RTIT_ANALYSIS_TYPICAL_CALL_H

#include "analysis/function_filter.h"
#include "analysis/slow_call.h"

struct other_call {
	struct call_id id;
	u64 duration;
};

struct typical_search {
	struct stack_hooks hooks;
	const struct trigger_mark *mark;
	const char *name;
	struct function_filter watched;
	VEC(struct other_call) calls;
	bool out_of_memory;
};

/* Give @search->hooks to the stacks of the first pass. */
void typical_search__init(struct typical_search *search, const struct trigger_mark *mark);
/* After that pass. Returns how many other calls there were; with none, @id is left as it is. */
u64 typical_search__choose(struct typical_search *search, const struct call_id *slow,
			   struct call_id *id);
void typical_search__free(struct typical_search *search);

#endif
