/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a stored trace into a ring with perf's AUX protocol, as a processor and its driver do. */
#ifndef RTIT_PLAYER_H
#define RTIT_PLAYER_H

#include "capture/internal.h"

struct player {
	struct ring *ring;
	struct sample_id id; /* for its records */
	u64 watermark;
	int wake_fd; /* gets a byte for each wake-up */

	const u8 *trace; /* begins with a PSB */
	size_t size;
	u64 laps;
	u64 rate; /* bytes a second */
};

/* It never waits for the reader: what does not fit is lost, and reported. Returns the seconds. */
double player__run(const struct player *player);

#endif
