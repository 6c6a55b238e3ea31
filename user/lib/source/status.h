/* SPDX-License-Identifier: GPL-2.0 */
/* What a source knows of its own completeness, which its trace does not show. */
#ifndef RTIT_SOURCE_STATUS_H
#define RTIT_SOURCE_STATUS_H

#include "capture/options.h"
#include "image/omissions.h"

/* A zeroed one says that all is well. */
struct source_status {
	struct omissions omissions;
	u64 held_time; /* for which tasks waited for rtit, summed over threads */
	bool budgeted; /* it is traced only in windows */
	struct duty duty;
	struct rtit_error doubt; /* another reason why the result may be wrong or short, or empty */
	const char *remedy; /* for lost trace; NULL if there is none */
};

/* The share of the time for which tracing was on, from 0 to 1. */
static inline double source_status__coverage(const struct source_status *status)
{
	if (!status->budgeted)
		return 1;
	return status->duty.elapsed ? (double)status->duty.covered / (double)status->duty.elapsed :
				      0;
}

/* Whether it gives no reason to doubt a result. */
static inline bool source_status__is_exact(const struct source_status *status)
{
	return !status->omissions.count && !status->budgeted && !status->doubt.message[0];
}

#endif
