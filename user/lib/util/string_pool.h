/* SPDX-License-Identifier: GPL-2.0 */
/* Owns one copy of each string, so that equal strings of a pool have the same address. */
#ifndef RTIT_UTIL_STRING_POOL_H
#define RTIT_UTIL_STRING_POOL_H

#include "util/map.h"

/* A zeroed one is empty. */
struct string_pool {
	struct map strings;
	bool out_of_memory;
};

/* The pool's copy of @text, or NULL for NULL. On ENOMEM it sets @out_of_memory and gives "". */
const char *string_pool__add(struct string_pool *pool, const char *text);
void string_pool__free(struct string_pool *pool);

#endif
