// SPDX-License-Identifier: GPL-2.0
/* Labels for the overloads and instances that have one name in one object. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "profile/profile.h"

static const char *full_name(const struct function *function)
{
	return function->signature ?: function->name;
}

/* Go before 1.21 leaves the type arguments out of an instance's name. */
static bool may_be_overloaded(const struct function *function)
{
	return function->symbol && (function->signature || strstr(function->name, "[...]"));
}

static bool are_namesakes(const struct function *a, const struct function *b)
{
	return a->name == b->name && a->object == b->object;
}

/* Equal strings have one address, so any order of those brings equal ones together. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	int order = ascending((uintptr_t)a->name, (uintptr_t)b->name);

	order = order ?: ascending((uintptr_t)a->object, (uintptr_t)b->object);
	return order ?: ascending((uintptr_t)a->signature, (uintptr_t)b->signature);
}

/* The variants of a constructor or a destructor have one signature too. */
static const char *label_with_address(struct profile *profile, const struct function *function)
{
	const char *label;
	char *text;

	if (asprintf(&text, "%s at 0x%" PRIx64, full_name(function), function->address) < 0) {
		profile->strings.out_of_memory = true;
		return NULL;
	}
	label = string_pool__add(&profile->strings, text);
	free(text);
	return label;
}

int profile__label_functions(struct profile *profile)
{
	struct function **list = calloc(profile->functions.len + 1, sizeof(*list));
	size_t count = 0;

	if (!list)
		return -ENOMEM;
	vec_for_each(function, &profile->functions) {
		function->label = NULL;
		if (may_be_overloaded(function))
			list[count++] = function;
	}
	qsort(list, count, sizeof(*list), compare_functions);
	for (size_t i = 0; i < count; i++) {
		struct function **before = i ? &list[i - 1] : NULL;
		struct function **after = i + 1 < count ? &list[i + 1] : NULL;

		if ((before && !compare_functions(before, &list[i])) ||
		    (after && !compare_functions(after, &list[i])))
			list[i]->label = label_with_address(profile, list[i]);
		else if ((before && are_namesakes(*before, list[i])) ||
			 (after && are_namesakes(*after, list[i])))
			list[i]->label = full_name(list[i]);
	}
	free(list);
	return profile->strings.out_of_memory ? -ENOMEM : 0;
}
