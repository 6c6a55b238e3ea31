/* SPDX-License-Identifier: GPL-2.0 */
/* Growing arrays. A zeroed one is empty. */
#ifndef RTIT_UTIL_VEC_H
#define RTIT_UTIL_VEC_H

#include <errno.h>
#include <stdlib.h>
#include "util/types.h"

#define VEC(type)            \
	struct {             \
		type *items; \
		size_t len;  \
		size_t cap;  \
	}

void *vec__append(void *items_ptr, size_t *len, size_t *cap, size_t item_size);

/* Append a zeroed item and return it, or NULL on ENOMEM. Earlier items may move. */
#define vec_push(v) \
	((typeof((v)->items))vec__append(&(v)->items, &(v)->len, &(v)->cap, sizeof(*(v)->items)))

#define vec_for_each(it, v) \
	for (typeof(&*(v)->items) it = (v)->items; it && it < (v)->items + (v)->len; it++)

/* Append @item. Returns 0 or -ENOMEM. */
#define vec_add(v, ...)                                  \
	({                                               \
		typeof(*(v)->items) item_ = __VA_ARGS__; \
		typeof((v)->items) slot_ = vec_push(v);  \
		if (slot_)                               \
			*slot_ = item_;                  \
		slot_ ? 0 : -ENOMEM;                     \
	})

#define vec_sort(v, compare)                                                       \
	do {                                                                       \
		if ((v)->len)                                                      \
			qsort((v)->items, (v)->len, sizeof(*(v)->items), compare); \
	} while (0)

/* For comparison functions. */
static inline int ascending(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#define vec_free(v)                \
	do {                       \
		free((v)->items);  \
		(v)->items = NULL; \
		(v)->len = 0;      \
		(v)->cap = 0;      \
	} while (0)

#endif
