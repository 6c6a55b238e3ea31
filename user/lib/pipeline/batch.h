/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Streams are cut at sync points into segments, and threads decode a batch of those. The segment
 * before a sync point reads it to learn where it ends. The segment after reads it again, without
 * reporting, for its initial state. That includes the thread, which is the one that the sideband
 * gives for the sync point's time.
 */
#ifndef RTIT_PIPELINE_BATCH_H
#define RTIT_PIPELINE_BATCH_H

#include "pipeline/internal.h"

struct position {
	size_t span;
	size_t byte;
};

struct segment {
	struct stream_queue *stream;
	struct stream_decoder *decoder;
	struct position at; /* the next byte to decode */
	struct position end; /* if the flow pauses, this becomes the place where it did */
	u64 limit_tsc;
	struct call_log *log; /* or NULL */
	struct position cut; /* for split.c: where the search for its start begins; 0 if first */
	size_t next; /* for split_in_order.c: the index of its stream's next segment, or 0 */
	bool opened; /* the span at @at has been opened */
	bool placed; /* @at and @end are final */
	bool empty; /* it has no sync point, so the previous segment covers it */
};

struct batch {
	struct pipeline *pipeline;
	/* Called on a decoding thread, before it starts a segment that is not placed. */
	void (*place)(const struct batch *batch, struct segment *segment);
	VEC(struct segment) segments; /* those of one stream are in order */
	size_t size;

	/* Private to batch.c. */
	size_t next_segment;
	size_t group_size;
};

static inline const struct span *stream__span(const struct stream_queue *stream, size_t index)
{
	return &stream->spans.items[index];
}

/* Whether a segment may start in @span, given the stream's decoder as it is now. */
bool stream__can_split(const struct pipeline *pipeline, const struct stream_queue *stream,
		       const struct span *span);

/* The size of the sync point at @at, which is a PSB, or 0 if it is none. */
size_t stream__sync_point_size(const struct pipeline *pipeline, const struct stream_queue *stream,
			       struct position at);

/* The segment that continues @stream, with its own decoder. Its end is still to be set. */
struct segment segment__first(struct stream_queue *stream);
/* Make a segment of @stream with a new decoder, to start at or after @at. Returns 0 or -ENOMEM. */
int segment__init(struct segment *segment, struct pipeline *pipeline, struct stream_queue *stream,
		  struct position at);
/* Start @segment with the sync point of @size bytes at @segment->at. */
void segment__read_sync_point(struct segment *segment, struct block_cache *blocks, size_t size);

/* Decode the segments. Without logs, it stops early if the block cache fills up. 0 or -ENOMEM. */
int batch__run(struct batch *batch);
/* Each stream goes on where its last segment ended, with that one's decoder. Frees @batch. */
void batch__finish(struct batch *batch);

#endif
