/* SPDX-License-Identifier: GPL-2.0 */
/* The triggers of a capture, and what happens when one fires. One thread at a time. */
#ifndef RTITD_TRIGGER_MONITOR_H
#define RTITD_TRIGGER_MONITOR_H

#include "options/capture_config.h"
#include "source/live.h"

struct trigger_monitor;

struct trigger_counts {
	u64 snapshots;
	u64 missed; /* triggers that came too soon after another */
	u64 failed; /* snapshots that could not be kept */
};

/* If @live is NULL, it traces the target itself. @label and @counts must outlast it. */
int trigger_monitor__open(struct trigger_monitor **monitor, const struct capture_config *config,
			  struct live_source *live, const char *label,
			  struct trigger_counts *counts, struct rtit_error *error);
const struct capture *trigger_monitor__capture(const struct trigger_monitor *monitor);
void trigger_monitor__close(struct trigger_monitor *monitor);

/* Store a snapshot if a trigger fires in time. Returns 1, or 0 if none can fire any more. */
int trigger_monitor__watch(struct trigger_monitor *monitor, int timeout_ms,
			   struct rtit_error *error);
/* Store one now. */
int trigger_monitor__fire(struct trigger_monitor *monitor, char name[NAME_MAX],
			  struct rtit_error *error);

#endif
