// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "util/string_pool.h"

const char *string_pool__add(struct string_pool *pool, const char *text)
{
	u64 key = mix_string(0, text);
	char *copy;

	if (!text)
		return NULL;
	for (; (copy = map__get(&pool->strings, key)); key++)
		if (!strcmp(copy, text))
			return copy;
	copy = strdup(text);
	if (copy && !map__put(&pool->strings, key, copy))
		return copy;
	free(copy);
	pool->out_of_memory = true;
	return "";
}

void string_pool__free(struct string_pool *pool)
{
	map__free(&pool->strings, free);
}
