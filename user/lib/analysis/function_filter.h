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
	struct map outcomes; /* by the address of an item of @names */
};

enum filter_outcome {
	FILTER_UNMATCHED,
	FILTER_MATCHED,
	FILTER_MATCHED_IFUNC,
};

/* By its name, which must stay at its address, or by an alias. @symbol may be NULL. */
bool function_filter__has_symbol(struct function_filter *filter, const struct symbol *symbol);

/* The same for what has only a name, such as an inlined function. */
static inline bool function_filter__has_name(struct function_filter *filter, const char *name)
{
	return function_filter__has_symbol(filter, &(struct symbol){ .name = name });
}

/* What @name, an item of @filter->names, has matched so far. */
enum filter_outcome function_filter__outcome(const struct function_filter *filter,
					     const char *const *name);
void function_filter__free(struct function_filter *filter);

#endif
