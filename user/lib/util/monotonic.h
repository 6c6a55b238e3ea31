/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_UTIL_MONOTONIC_H
#define RTIT_UTIL_MONOTONIC_H

#include <time.h>
#include "util/types.h"

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* For time-outs. */
static inline s64 monotonic_ms(void)
{
	return (s64)(monotonic_ns() / NS_PER_MS);
}

#endif
