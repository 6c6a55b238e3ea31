/* SPDX-License-Identifier: GPL-2.0 */
/* Operations on a VEC whose items begin with a u64 key, such as a time, and are sorted by it. */
#ifndef RTIT_UTIL_SORTED_VEC_H
#define RTIT_UTIL_SORTED_VEC_H

#include <string.h>
#include "util/vec.h"

/* An item is inserted before at most this many others, which bounds the cost of late items. */
#define SORTED_VEC_MAX_LATE 64

static inline size_t sorted_vec__rank(const void *items, size_t len, size_t item_size, u64 key)
{
	size_t low = 0;

	while (low < len) {
		size_t middle = low + (len - low) / 2;

		if (*(const u64 *)((const char *)items + middle * item_size) <= key)
			low = middle + 1;
		else
			len = middle;
	}
	return low;
}

/* How many items have a key of at most @key. */
#define sorted_vec_rank(v, key) sorted_vec__rank((v)->items, (v)->len, sizeof(*(v)->items), key)

static inline size_t sorted_vec__before(size_t rank)
{
	return rank ? rank - 1 : 0;
}

/* The index of the last item with a key of at most @time, or 0 if there is none. */
#define sorted_vec_index(v, time) sorted_vec__before(sorted_vec_rank(v, time))

void *sorted_vec__insert(void *items_ptr, size_t *len, size_t *cap, size_t item_size, u64 time);

/* Insert a zeroed item at @time, or later if that is too far back. Returns NULL on ENOMEM. */
#define sorted_vec_insert(v, time)                                                 \
	((typeof((v)->items))sorted_vec__insert(&(v)->items, &(v)->len, &(v)->cap, \
						sizeof(*(v)->items), time))

void sorted_vec__forget(void *items, size_t *len, size_t item_size, u64 time,
			void (*release)(void *item));

/* Drop the items that are superseded at @time, once there are enough to amortize the move. */
#define sorted_vec_forget(v, time, release) \
	sorted_vec__forget((v)->items, &(v)->len, sizeof(*(v)->items), time, release)

/* For qsort(). */
int sorted_vec__compare(const void *a, const void *b);

#endif
