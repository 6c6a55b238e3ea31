// SPDX-License-Identifier: GPL-2.0
#include "analysis/function_filter.h"

static char yes, no, ifunc;

static bool is_called(const struct symbol *symbol, const char *name)
{
	for (const char *const *alias = symbol->aliases; alias && *alias; alias++)
		if (symbol_name__match(*alias, name))
			return true;
	return symbol_name__match(symbol->name, name);
}

bool function_filter__has_symbol(struct function_filter *filter, const struct symbol *symbol)
{
	char *result;

	if (!filter->names.len || !symbol || !symbol->name)
		return !filter->names.len;
	result = map__get(&filter->results, (uintptr_t)symbol->name);
	if (result)
		return result == &yes;
	result = &no;
	vec_for_each(wanted, &filter->names) {
		if (!is_called(symbol, *wanted))
			continue;
		result = &yes;
		if (function_filter__outcome(filter, wanted) != FILTER_MATCHED_IFUNC)
			map__put(&filter->outcomes, (uintptr_t)wanted,
				 symbol->is_ifunc ? &ifunc : &yes);
	}
	/* If this fails, the name is only compared again. */
	map__put(&filter->results, (uintptr_t)symbol->name, result);
	return result == &yes;
}

enum filter_outcome function_filter__outcome(const struct function_filter *filter,
					     const char *const *name)
{
	const char *outcome = map__get(&filter->outcomes, (uintptr_t)name);

	return outcome == &ifunc ? FILTER_MATCHED_IFUNC :
	       outcome		 ? FILTER_MATCHED :
				   FILTER_UNMATCHED;
}

void function_filter__free(struct function_filter *filter)
{
	map__free(&filter->results, NULL);
	map__free(&filter->outcomes, NULL);
}
