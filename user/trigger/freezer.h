/* SPDX-License-Identifier: GPL-2.0 */
/* The rtit_freeze PMU: reading one of its events freezes a capture's trace, or thaws it. */
#ifndef RTIT_TRIGGER_FREEZER_H
#define RTIT_TRIGGER_FREEZER_H

#include "capture/capture.h"

struct freezer {
	struct perf_event_attr attr;
};

/* False if @capture cannot be frozen: it is not over rtit.ko, or the user lacks CAP_PERFMON. */
bool freezer__init(struct freezer *freezer, const struct capture *capture);

/* Open a disabled freeze event for BPF programs on @cpu. Returns its fd or a negative errno. */
int freezer__open(const struct freezer *freezer, int cpu);

int freezer__set(const struct freezer *freezer, bool frozen);

#endif
