/* SPDX-License-Identifier: GPL-2.0 */
/* The triggers of a capture, and what happens when one fires. One thread at a time. */
#ifndef RTITD_SENTRY_H
#define RTITD_SENTRY_H

#include "rtitd/order.h"
#include "source/source.h"

struct sentry;

struct sentry_counts {
	u64 snapshots;
	u64 missed; /* triggers that came too soon after another */
	u64 failed; /* snapshots that could not be kept */
};

/* Whether the settings @json have any trigger. */
bool sentry__is_wanted(const json_t *json);
/* Whether the triggers of @order are well formed. */
int sentry__check(const struct order *order, struct rtit_error *error);

/* If @source is NULL, it traces the target itself. @label and @counts must outlast it. */
int sentry__open(struct sentry **sentry, const struct order *order, struct source *source,
		 const char *label, struct sentry_counts *counts, struct rtit_error *error);
const struct capture *sentry__capture(const struct sentry *sentry);
void sentry__close(struct sentry *sentry);

/* Store a snapshot if a trigger fires in time. Returns 1, or 0 if none can fire any more. */
int sentry__watch(struct sentry *sentry, int timeout_ms, struct rtit_error *error);
/* Store one now. */
int sentry__fire(struct sentry *sentry, char name[NAME_MAX], struct rtit_error *error);

#endif
