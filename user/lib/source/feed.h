/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns records and chunks, in the order in which rings were read, into sideband in order of time
 * and rounds of spans. Live and stored traces both go through it.
 */
#ifndef RTIT_SOURCE_FEED_H
#define RTIT_SOURCE_FEED_H

#include "clock/clock.h"
#include "image/task_stats.h"
#include "perfdata/meta.h"
#include "source/stream.h"

struct queued_sideband {
	struct sideband event;
	u64 sequence;
	void *copy; /* what @event points into, or NULL */
};

struct feed {
	const struct meta *meta;
	struct machine *machine; /* NULL if only @task_stats is wanted */
	struct task_stats task_stats; /* of the sideband that has been applied */
	u64 batch; /* given to the chunks that arrive; the owner counts it up */
	u64 newest; /* the time of the latest record so far */

	VEC(struct queued_sideband) sideband;
	u64 sequence;
	u64 oldest; /* in @sideband */
	u64 lost_sideband;

	VEC(struct sample) samples;
	size_t samples_taken;
	bool samples_sorted;

	struct map streams; /* by CPU or thread */
	struct stream *latest;
	u64 bytes_queued;
	u32 nr_numbered;

	VEC(struct stream *) heap;
	VEC(struct span) spans;
};

struct feed_limits {
	u64 batch; /* hand out chunks up to this one */
	u64 bytes; /* and about this much */
	u64 horizon; /* of what is still to arrive */
	bool ended; /* nothing is */
};

/* It takes the kernel's records and ignores others. Returns -EBADMSG, or -ENOMEM. */
int feed__add_record(struct feed *feed, const struct record *record);
/* The same for one who takes no rounds: it keeps only what feed__apply() needs. */
int feed__add_sideband(struct feed *feed, const struct record *record);

/* It takes @chunk->copy, even if it fails. */
int feed__add_chunk(struct feed *feed, struct chunk *chunk);

/* The end of the trace is missing: report one gap after what there is. */
int feed__lose_end(struct feed *feed);

/* Tell the machine of the sideband up to @time. */
int feed__apply(struct feed *feed, u64 time, struct rtit_error *error);

/* Fill in @round, oldest trace first. Returns 0 or -ENOMEM. */
int feed__round(struct feed *feed, const struct feed_limits *limits, struct round *round);

void feed__free(struct feed *feed);

#endif
