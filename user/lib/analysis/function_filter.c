// SPDX-License-Identifier: GPL-2.0
#include "analysis/function_filter.h"

bool function_filter__matches(struct function_filter *filter, const char *name)
{
	static char yes, no;
	char *result;

	if (!filter->names.len || !name)
		return !filter->names.len;
	result = map__get(&filter->results, (uintptr_t)name);
	if (result)
		return result == &yes;
	result = &no;
	vec_for_each(wanted, &filter->names)
		if (symbol_name__match(name, *wanted))
			result = &yes;
	/* If this fails, the name is only compared again. */
	map__put(&filter->results, (uintptr_t)name, result);
	return result == &yes;
}

void function_filter__free(struct function_filter *filter)
{
	map__free(&filter->results, NULL);
}
