/* SPDX-License-Identifier: GPL-2.0 */
/* A part of a trace, chosen by time. */
#ifndef RTIT_UTIL_TIME_RANGE_H
#define RTIT_UTIL_TIME_RANGE_H

#include "util/vec.h"

struct time_bound {
	u64 ns;
	bool relative; /* to the first instruction of the trace; otherwise on the trace's clock */
};

/* Both bounds are included. */
struct time_range {
	struct time_bound from;
	struct time_bound to;
};

struct time_ranges {
	struct time_range *items;
	size_t len;
	size_t cap;
};

/* @began is the time of the first instruction. */
static inline u64 time_bound__resolve(struct time_bound bound, u64 began)
{
	return bound.ns + (bound.relative ? began : 0);
}

#endif
