/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads and attaches the BPF programs. Nothing is pinned, so closing the descriptors removes all.
 */
#ifndef RTIT_TRIGGER_PROBES_H
#define RTIT_TRIGGER_PROBES_H

#include <sys/types.h>
#include "trigger/freezer.h"
#include "trigger/shared.h"
#include "trigger/watch.h"

struct probes;

/* Where a function of a --stuck trigger begins. */
struct stuck_entry {
	dev_t device;
	ino_t inode;
	u64 offset;
	u8 trigger;
};

/* The probes start disarmed. @freezer may be NULL. */
int probes__open(struct probes **probes, const struct capture *capture,
		 const struct freezer *freezer, const struct watch_options *options,
		 struct rtit_error *error);
void probes__close(struct probes *probes);

/* Readable when there is a hit to take. */
int probes__fd(const struct probes *probes);
bool probes__take(struct probes *probes, struct hit *hit);

/* After a hit, until the probes are armed again. */
const struct stack_copy *probes__stack(const struct probes *probes);

/* The map of the calls that have begun and not ended, from struct call_key to struct call. */
int probes__calls_fd(const struct probes *probes);
/* NULL after the last. */
const struct stuck_entry *probes__stuck_entry(const struct probes *probes, size_t index);

/* Let one trigger fire, from @not_before on CLOCK_MONOTONIC. */
void probes__arm(struct probes *probes, u64 not_before);
/* False if already disarmed: a trigger has fired, and its hit is queued or soon will be. */
bool probes__disarm(struct probes *probes);

/* How often a trigger would have fired, had they been armed. */
u64 probes__missed(const struct probes *probes);

#endif
