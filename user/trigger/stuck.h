/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --stuck. The probes keep the calls that have not ended, and a timer looks for old ones. A call
 * that was left by an exception or a longjmp also stays there, so each is looked for on the stack.
 */
#ifndef RTIT_TRIGGER_STUCK_H
#define RTIT_TRIGGER_STUCK_H

#include "trigger/probes.h"
#include "trigger/journal.h"

struct stuck_timer {
	int fd; /* readable when stuck_timer__find() has work to do; -1 without such a trigger */
	u32 triggers; /* a bit for each */
	u64 thresholds[MAX_TRIGGERS];
	char names[MAX_TRIGGERS][MARK_TEXT_SIZE];
	u64 next; /* on CLOCK_MONOTONIC */
	bool unwinds;
};

/* Each returns a negative errno on failure. The last two need the capture's lock. */
int stuck_timer__init(struct stuck_timer *timer, const struct watch_options *options);

/*
 * Start to time the calls that are on the target's stacks already. Returns how many threads could
 * not be unwound.
 */
int stuck_timer__add_running(const struct stuck_timer *timer, const struct probes *probes,
			     const struct journal *journal);

/* Returns 1, and disarms @probes, once for each call that is stuck, from @not_before on. */
int stuck_timer__find(struct stuck_timer *timer, struct probes *probes,
		      const struct journal *journal, u64 not_before, struct hit *hit,
		      bool *began_earlier);

/* Stop the timer. */
void stuck_timer__close(struct stuck_timer *timer);

#endif
