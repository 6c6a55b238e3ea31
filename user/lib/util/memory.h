/* SPDX-License-Identifier: GPL-2.0 */
/* How much memory there is, in bytes. */
#ifndef RTIT_UTIL_MEMORY_H
#define RTIT_UTIL_MEMORY_H

#include "util/types.h"

u64 memory__total(void);

/* What the machine can give without swapping. */
u64 memory__available(void);

/* This process's cgroup limit minus the unreclaimable usage; UINT64_MAX if there is no limit. */
u64 memory__cgroup_room(void);

#endif
