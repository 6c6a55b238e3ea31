/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads and attaches the BPF programs. Nothing is pinned, so closing the descriptors removes all.
 */
#ifndef RTIT_TRIGGER_PROBES_H
#define RTIT_TRIGGER_PROBES_H

#include "trigger/freezer.h"
#include "trigger/shared.h"
#include "trigger/watch.h"

struct probes;

/* The probes start disarmed. @freezer may be NULL. */
int probes__open(struct probes **probes, const struct capture *capture,
		 const struct freezer *freezer, const struct watch_options *options,
		 struct rtit_error *error);
void probes__close(struct probes *probes);

/* Readable when there is a hit to take. */
int probes__fd(const struct probes *probes);
bool probes__take(struct probes *probes, struct hit *hit);

/* Let one trigger fire, from @not_before on CLOCK_MONOTONIC. */
void probes__arm(struct probes *probes, u64 not_before);
/* False if already disarmed: a trigger has fired, and its hit is queued or soon will be. */
bool probes__disarm(struct probes *probes);

/* How often a trigger would have fired, had they been armed. */
u64 probes__missed(const struct probes *probes);

#endif
