/* SPDX-License-Identifier: GPL-2.0 */
/* --function: the functions that a user has named. */
#ifndef RTIT_ANALYSIS_FUNCTION_FILTER_H
#define RTIT_ANALYSIS_FUNCTION_FILTER_H

#include "image/object.h"
#include "util/map.h"
#include "util/vec.h"

struct function_names {
	const char **items;
	size_t len;
	size_t cap;
};

/* Zero it, and set @names. With none, every function matches. */
struct function_filter {
	struct function_names names;
	struct map results; /* by the address of a name */
};

/* @name is a symbol's or an inlined function's, and must stay at its address. It may be NULL. */
bool function_filter__matches(struct function_filter *filter, const char *name);
void function_filter__free(struct function_filter *filter);

#endif
