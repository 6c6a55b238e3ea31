/* SPDX-License-Identifier: GPL-2.0 */
/* Information on a source's completeness that the trace itself does not show. */
#ifndef RTIT_SOURCE_STATUS_H
#define RTIT_SOURCE_STATUS_H

#include "capture/options.h"
#include "image/omissions.h"

/* All zeros means no problems. */
struct source_status {
	struct omissions omissions;
	u64 held_time; /* time that tasks waited for rtit, summed over threads */
	bool budgeted; /* it is traced only in windows */
	struct duty duty;
	struct rtit_error doubt; /* another reason why the result may be wrong or short, or empty */
	const char *remedy; /* advice for avoiding lost trace, or NULL */
};

/* Whether it gives no reason to doubt a result. */
static inline bool source_status__is_exact(const struct source_status *status)
{
	return !status->omissions.count && !status->budgeted && !status->doubt.message[0];
}

#endif
