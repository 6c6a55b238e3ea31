// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include "image/task_stats.h"

struct pending {
	enum sideband_kind kind;
	u64 time;
	char comm[16];
};

static int begin(struct task_stats *stats, const struct sideband *event, const char *comm)
{
	struct pending *pending = malloc(sizeof(*pending));

	if (!pending || map__put(&stats->pending, (u32)event->tid, pending)) {
		free(pending);
		return -ENOMEM;
	}
	*pending = (struct pending){ .kind = event->kind, .time = event->time };
	snprintf(pending->comm, sizeof(pending->comm), "%s", comm);
	return 0;
}

/*
 * An exec writes its COMM record, decides whether the task keeps its events, and only then maps the
 * program. So an EXIT record with no MMAP since the exec means that the events were dropped, not
 * that the task exited.
 */
int task_stats__apply(struct task_stats *stats, const struct sideband *event, bool follows_tasks)
{
	enum sideband_kind kind = event->kind;
	struct pending *pending;

	if (kind == SIDEBAND_SWITCH_IN || kind == SIDEBAND_SWITCH_OUT)
		return 0;
	pending = map__remove(&stats->pending, (u32)event->tid);
	if (pending && pending->kind == SIDEBAND_HOLD && kind == SIDEBAND_RELEASE)
		stats->held_time += event->time - MIN(event->time, pending->time);
	if (pending && pending->kind == SIDEBAND_COMM && kind == SIDEBAND_EXIT)
		omissions__add(&stats->omissions, event->pid, pending->comm, OMITTED_AT_EXEC);
	free(pending);

	if (kind == SIDEBAND_HOLD)
		return begin(stats, event, "");
	if (kind == SIDEBAND_COMM && event->comm.exec && event->time && follows_tasks)
		return begin(stats, event, event->comm.name);
	return 0;
}

void task_stats__free(struct task_stats *stats)
{
	map__free(&stats->pending, free);
}
