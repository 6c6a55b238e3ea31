/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes records and chunks in the order that the rings were read, and produces time-ordered
 * sideband and rounds of spans. Both live and stored traces use it.
 */
#ifndef RTIT_SOURCE_ORDERED_EVENTS_H
#define RTIT_SOURCE_ORDERED_EVENTS_H

#include "clock/clock.h"
#include "image/task_stats.h"
#include "perfdata/meta.h"
#include "source/stream.h"

struct queued_sideband {
	struct sideband event;
	u64 sequence;
	void *copy; /* what @event points into, or NULL */
};

struct ordered_events {
	const struct meta *meta;
	struct machine *machine; /* NULL if only @task_stats is wanted */
	struct task_stats task_stats; /* of the sideband that has been applied */
	u64 batch; /* assigned to new chunks; the owner increments it */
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

	VEC(struct traced_period) periods; /* of snapshots */
	u64 periods_batch; /* of the newest, plus one; 0 once its gaps have been found */

	VEC(struct stream *) heap;
	VEC(struct span) spans;
};

struct round_limits {
	u64 batch; /* return chunks up to this batch */
	u64 bytes; /* and about this many bytes */
	u64 time_watermark; /* of what is still to arrive */
	bool ended; /* nothing more will arrive */
};

/* Add a kernel record; other records are ignored. Returns 0, -EBADMSG or -ENOMEM. */
int ordered_events__add_record(struct ordered_events *events, const struct record *record);
/* The same, for callers that take no rounds: keeps only what ordered_events__apply() needs. */
int ordered_events__add_sideband(struct ordered_events *events, const struct record *record);

/* Takes ownership of @chunk->copy, even on failure. */
int ordered_events__add_chunk(struct ordered_events *events, struct chunk *chunk);

/* The end of the trace is missing: report one gap after the existing trace. */
int ordered_events__lose_end(struct ordered_events *events);

/* Apply the sideband up to @time to the machine. */
int ordered_events__apply(struct ordered_events *events, u64 time, struct rtit_error *error);

/* Fill in @round, oldest trace first. Returns 0 or -ENOMEM. */
int ordered_events__round(struct ordered_events *events, const struct round_limits *limits,
			  struct round *round);

void ordered_events__free(struct ordered_events *events);

#endif
