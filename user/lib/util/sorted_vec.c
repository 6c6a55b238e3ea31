// SPDX-License-Identifier: GPL-2.0
#include "util/sorted_vec.h"

void *sorted_vec__insert(void *items_ptr, size_t *len, size_t *cap, size_t item_size, u64 time)
{
	size_t count = *len, index;
	char *items = vec__append(items_ptr, len, cap, item_size), *item;

	if (!items)
		return NULL;
	items -= count * item_size;
	index = sorted_vec__rank(items, count, item_size, time);
	if (count - index > SORTED_VEC_MAX_LATE) {
		index = count - SORTED_VEC_MAX_LATE;
		memcpy(&time, items + (index - 1) * item_size, sizeof(time));
	}
	item = items + index * item_size;
	memmove(item + item_size, item, (count - index) * item_size);
	memset(item, 0, item_size);
	return memcpy(item, &time, sizeof(time));
}

void sorted_vec__forget(void *items, size_t *len, size_t item_size, u64 time,
			void (*release)(void *item))
{
	size_t count = sorted_vec__before(sorted_vec__rank(items, *len, item_size, time));

	if (!count || count < *len / 2)
		return;
	for (size_t i = 0; release && i < count; i++)
		release((char *)items + i * item_size);
	*len -= count;
	memmove(items, (char *)items + count * item_size, *len * item_size);
}

int sorted_vec__compare(const void *a, const void *b)
{
	u64 left = *(const u64 *)a, right = *(const u64 *)b;

	return (left > right) - (left < right);
}
