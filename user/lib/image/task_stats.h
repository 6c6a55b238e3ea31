/* SPDX-License-Identifier: GPL-2.0 */
/* Statistics from the sideband: how long a capture held its tasks, and which tasks it lost. */
#ifndef RTIT_IMAGE_TASK_STATS_H
#define RTIT_IMAGE_TASK_STATS_H

#include "image/omissions.h"
#include "image/sideband.h"
#include "util/map.h"

/* A zeroed one is empty. */
struct task_stats {
	u64 held_time; /* the sum over all threads */
	struct omissions omissions;
	struct map pending; /* by thread: a wait or an exec that has begun */
};

/*
 * Call with the sideband in time order. @follows_tasks means that the events are per-task, not
 * CPU-wide. Returns 0 or -ENOMEM.
 */
int task_stats__apply(struct task_stats *stats, const struct sideband *event, bool follows_tasks);
void task_stats__free(struct task_stats *stats);

#endif
