/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_PERFDATA_PMU_INFO_H
#define RTIT_PERFDATA_PMU_INFO_H

#include "uapi/rtit.h"
#include "util/types.h"

/*
 * Parse the pmu_info note, from sysfs or a stored trace, using its two size fields. @info gets the
 * version 0 layout. Returns -EBADMSG if the sizes are invalid.
 */
int pmu_info__parse(struct rtit_pmu_info *info, const void *data, size_t size);

/* Initialize an empty note in the version 0 layout. */
void pmu_info__init(struct rtit_pmu_info *info);

#endif
