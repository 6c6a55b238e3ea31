/* SPDX-License-Identifier: GPL-2.0 */
/* A bound on memory, which several threads may share. */
#ifndef RTIT_UTIL_QUOTA_H
#define RTIT_UTIL_QUOTA_H

#include <stdatomic.h>
#include "util/types.h"

struct quota {
	_Atomic u64 limit;
	_Atomic u64 used;
};

/* False, and nothing is charged, if that would pass the limit. */
static inline bool quota__charge(struct quota *quota, u64 size)
{
	if (atomic_fetch_add(&quota->used, size) + size <= quota->limit)
		return true;
	quota->used -= size;
	return false;
}

#endif
