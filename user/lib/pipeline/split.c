// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes in any order. The streams are cut at fixed distances, and the decoding threads search
 * from there for the sync points, so the serial part of the work never touches the trace.
 */
#include "pipeline/batch.h"

#define BATCH_PER_THREAD (8UL << 20)
#define MAX_BATCH	 (64UL << 20)
#define SEGMENT_SIZE	 (32UL << 10)

/* Find the sync point that starts @segment. Returns its size and sets *@at, or returns 0. */
static size_t find_sync_point(const struct batch *batch, const struct segment *segment,
			      struct position *at)
{
	const struct span *span = stream__span(segment->stream, segment->cut.span);
	size_t last = segment->cut.byte + SEGMENT_SIZE, size = 0;
	bool found = true;

	for (*at = segment->cut; at->byte < MIN(last, span->size); at->byte += PSB_SIZE) {
		at->byte += packet__find_psb(span->data + at->byte,
					     MIN(last + 2 * PSB_SIZE, span->size) - at->byte,
					     &found);
		if (found && at->byte < last)
			size = stream__sync_point_size(batch->pipeline, segment->stream, *at);
		if (size || !found)
			break;
	}
	return size;
}

/* Find where @segment begins, and where the next does. */
static void place(const struct batch *batch, struct segment *segment)
{
	const struct segment *end = batch->segments.items + batch->segments.len;
	struct position at;
	size_t size;

	segment->placed = true;
	if (segment->cut.byte) {
		size = find_sync_point(batch, segment, &segment->at);
		segment->empty = !size;
		if (!size)
			return;
		segment__read_sync_point(segment, batch->pipeline->blocks, size);
	}
	for (const struct segment *next = segment + 1; next < end && next->cut.byte; next++) {
		size = find_sync_point(batch, next, &at);
		if (size) {
			segment->end = (struct position){ at.span, at.byte + size };
			break;
		}
	}
}

static int add_cut(struct batch *batch, struct stream_queue *stream, struct position cut)
{
	struct segment segment;
	int err = segment__init(&segment, batch->pipeline, stream, cut);

	segment.cut = cut;
	err = err ?: vec_add(&batch->segments, segment);
	if (err)
		free(segment.decoder);
	return err;
}

static int plan(struct batch *batch, struct stream_queue *stream, size_t budget)
{
	size_t first = batch->segments.len, size = 0, byte = SEGMENT_SIZE;
	int err = vec_add(&batch->segments, segment__first(stream));
	struct position end = {};

	for (size_t i = stream->first; i < stream->spans.len && size < budget && !err; i++) {
		const struct span *span = stream__span(stream, i);
		bool splits = stream__can_split(batch->pipeline, stream, span);

		end = (struct position){ i, span->size };
		size += span->size;
		for (; splits && !err && byte < span->size; byte += SEGMENT_SIZE)
			err = add_cut(batch, stream, (struct position){ i, byte });
		byte = byte > span->size ? byte - span->size : 1;
		if (!splits && size >= SLICE_SIZE)
			break;
	}
	for (size_t i = first; i < batch->segments.len; i++)
		batch->segments.items[i].end = end;
	batch->size += size;
	return err;
}

static int run(struct batch *batch)
{
	for (;;) {
		int err = batch__run(batch);

		if (err || !pipeline__trim(batch->pipeline))
			return err;
		vec_for_each(segment, &batch->segments)
			if (segment->decoder->located)
				flow__relocate(&segment->decoder->flow);
	}
}

int split__advance(struct pipeline *pipeline)
{
	size_t budget = MIN(pipeline->options.threads * BATCH_PER_THREAD, MAX_BATCH);
	struct batch batch = { .pipeline = pipeline, .place = place };
	int err = 0;

	vec_for_each(stream, &pipeline->streams)
		if (!err && stream__has_spans(stream) && batch.size < budget)
			err = plan(&batch, stream, budget - batch.size);
	if (!err && batch.segments.len)
		err = run(&batch);
	batch__finish(&batch);
	pipeline->needs_round = true;
	vec_for_each(stream, &pipeline->streams)
		pipeline->needs_round &= !stream__has_spans(stream);
	return err;
}
