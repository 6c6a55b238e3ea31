// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes call events on many threads. A batch is the trace of all streams up to one time. Its
 * segments are decoded to logs, and those are replayed in time order. The batches do not depend on
 * the number of threads, so neither does the result.
 */
#include "pipeline/batch.h"
#include "pipeline/heap.h"

#define MAX_BATCH    (8UL << 20)
#define MIN_SEGMENTS 4
/* The caches are cleared only between batches, so each new view counts as this much trace. */
#define VIEW_COST (64UL << 10)
/* A stream with no PSB in this many bytes is left to merge.c. */
#define MAX_PSB_DISTANCE (2UL << 20)

/* A batch grows up to MAX_BATCH, as long as the last one predicts no more than @records. */
struct batch_limits {
	size_t segment_size;
	size_t records;
};

/* Threads need large batches, and summaries large segments. One sink takes events one by one. */
static struct batch_limits limits_of(const struct pipeline *pipeline)
{
	return pipeline->options.one_sink ? (struct batch_limits){ 8UL << 10, 128UL << 10 } :
					    (struct batch_limits){ 64UL << 10, 6UL << 20 };
}

static size_t min_batch(const struct pipeline *pipeline)
{
	return MIN_SEGMENTS * limits_of(pipeline).segment_size;
}

/* What the batch has of one stream. While it is planned, the stream's time is that of its end. */
struct stream_plan {
	size_t last; /* the index of its last segment, plus one; 0 if it has none */
	size_t replaying; /* likewise, starting with its first */
	size_t size; /* of the last part that was added */
	struct segment next; /* has a decoder if the last segment ends with a sync point */
	u64 tsc; /* the stream's time before the batch */
};

struct ordered_batch {
	struct batch batch;
	struct stream_plan *plans; /* by stream */
	size_t complete; /* bytes that are known to come before the time at which it ends */
	bool failed; /* a stream has too few PSBs */
};

static struct stream_plan *plan_of(struct ordered_batch *ordered, const struct stream_queue *stream)
{
	return &ordered->plans[stream - ordered->batch.pipeline->streams.items];
}

static struct segment *segment_at(struct ordered_batch *ordered, size_t index_plus_one)
{
	return &ordered->batch.segments.items[index_plus_one - 1];
}

static struct call_log *log_at(struct pipeline *pipeline, size_t index)
{
	struct call_log *log;

	if (index < pipeline->logs.len)
		return pipeline->logs.items[index];
	log = calloc(1, sizeof(*log));
	if (log && !vec_add(&pipeline->logs, log))
		return log;
	free(log);
	return NULL;
}

static int add_segment(struct ordered_batch *ordered, struct segment segment)
{
	struct stream_plan *plan = plan_of(ordered, segment.stream);
	struct batch *batch = &ordered->batch;

	segment.end = segment.at;
	segment.placed = true;
	segment.log = log_at(batch->pipeline, batch->segments.len);
	if (!segment.log || vec_add(&batch->segments, segment))
		return -ENOMEM;
	if (plan->last)
		segment_at(ordered, plan->last)->next = batch->segments.len;
	plan->last = batch->segments.len;
	plan->replaying = plan->replaying ?: plan->last;
	plan->next.decoder = NULL;
	return 0;
}

/*
 * Move *@at on by at least @skip bytes, to a PSB. Returns false if it reached the end of the stream
 * or MAX_PSB_DISTANCE first. Either way, *@moved is how far it went.
 */
static bool seek_psb(const struct stream_queue *stream, struct position *at, size_t skip,
		     size_t *moved)
{
	for (*moved = 0;; *at = (struct position){ at->span + 1, 0 }) {
		const struct span *span = stream__span(stream, at->span);
		size_t left = span->size - at->byte, step = MIN(skip - MIN(skip, *moved), left);
		bool found = false;

		if (step < left)
			step += packet__find_psb(span->data + at->byte + step, left - step, &found);
		step = found ? step : left;
		at->byte += step;
		*moved += step;
		if (found || at->span + 1 == stream->spans.len || *moved > MAX_PSB_DISTANCE)
			return found;
	}
}

/* @segment ends at a PSB. Move its end past that, prepare the next segment, and return its time. */
static u64 end_at_psb(struct ordered_batch *ordered, struct segment *segment, int *err)
{
	struct pipeline *pipeline = ordered->batch.pipeline;
	const struct trace_config *config = source__config(pipeline->source);
	const struct span *span = stream__span(segment->stream, segment->end.span);
	struct segment *next = &plan_of(ordered, segment->stream)->next;
	u64 time = psb__time(config, span->reference_tsc, span->data + segment->end.byte,
			     span->size - segment->end.byte);
	u64 tsc = time ? time_to_tsc(&config->time, time) : 0;
	size_t size = 0;
	u32 view;

	/* Only the flow that has the earlier TSC packets can judge one that contradicts them. */
	if (tsc + TSC_SKEW >= segment->stream->tsc &&
	    stream__can_split(pipeline, segment->stream, span))
		size = stream__sync_point_size(pipeline, segment->stream, segment->end);
	if (!size)
		return tsc;
	*err = segment__init(next, pipeline, segment->stream, segment->end);
	if (*err)
		return 0;
	segment__read_sync_point(next, pipeline->blocks, size);
	clock__set_earlier(&next->decoder->flow.context.clock, segment->stream->tsc);
	segment->end.byte += size;
	view = MAX(next->decoder->flow.context.user.id, pipeline->newest_view);
	ordered->complete += (view - pipeline->newest_view) * VIEW_COST;
	pipeline->newest_view = view;
	return clock__tsc(&next->decoder->flow.context.clock);
}

/* Add the next part of @stream, up to a PSB, and advance its time as far as is known. */
static int extend(struct ordered_batch *ordered, struct stream_queue *stream)
{
	struct stream_plan *plan = plan_of(ordered, stream);
	bool begins = !plan->last || plan->next.decoder;
	int err = begins ? add_segment(ordered, plan->last ? plan->next : segment__first(stream)) :
			   0;
	struct segment *segment;
	u64 tsc = TIME_NEVER;

	if (err)
		return err;
	segment = segment_at(ordered, plan->last);
	if (seek_psb(stream, &segment->end,
		     begins ? limits_of(ordered->batch.pipeline).segment_size : PSB_SIZE,
		     &plan->size))
		tsc = end_at_psb(ordered, segment, &err);
	ordered->failed |= plan->size > MAX_PSB_DISTANCE;
	ordered->batch.size += plan->size;
	stream->tsc = MAX(stream->tsc, tsc);
	return err;
}

/* Extend the earliest stream until the batch is full, and end all streams at its time. */
static int plan_batch(struct ordered_batch *ordered, struct heap *heap, u64 time_watermark)
{
	struct pipeline *pipeline = ordered->batch.pipeline;
	u64 end = time_watermark;
	int err = 0;

	while (!err && !ordered->failed && heap->streams[0]->tsc < end) {
		struct stream_queue *stream = heap->streams[0];
		bool splits = stream__can_split(pipeline, stream,
						stream__span(stream, stream->first));

		ordered->complete += plan_of(ordered, stream)->size;
		if (ordered->complete >=
		    MAX(splits ? pipeline->batch_size : 0, min_batch(pipeline)))
			end = stream->tsc;
		else
			err = extend(ordered, stream);
		heap__update(heap, false);
	}
	/* A stream whose time is @end must still advance, and may have no time in its last PSB. */
	vec_for_each(stream, &pipeline->streams)
		if (plan_of(ordered, stream)->last && end != TIME_NEVER)
			segment_at(ordered, plan_of(ordered, stream)->last)->limit_tsc =
				end + (stream->tsc == end);
	return err ?: end < time_watermark;
}

static int replay(struct ordered_batch *ordered, struct heap *heap)
{
	struct pipeline *pipeline = ordered->batch.pipeline;

	heap->len = 0;
	vec_for_each(stream, &pipeline->streams) {
		if (plan_of(ordered, stream)->last) {
			stream->tsc = 0;
			heap->streams[heap->len++] = stream;
		}
	}
	while (heap->len) {
		struct stream_queue *stream = heap->streams[0];
		struct stream_plan *plan = plan_of(ordered, stream);
		const struct segment *segment = segment_at(ordered, plan->replaying);

		if (segment->log->out_of_memory)
			return -ENOMEM;
		if (call_log__replay(segment->log, stream->replayed, pipeline->workers->sink,
				     heap__limit(heap)))
			plan->replaying = segment->next;
		stream->tsc = stream->replayed->clock.tsc;
		heap__update(heap, !plan->replaying);
	}
	return 0;
}

/* A byte of trace can stand for a dozen call events, or for none. */
static void set_batch_size(const struct batch *batch)
{
	struct pipeline *pipeline = batch->pipeline;
	size_t records = 1, size = min_batch(pipeline);

	vec_for_each(segment, &batch->segments)
		records += call_log__size(segment->log);
	while (size < MAX_BATCH && 2 * size * records <= limits_of(pipeline).records * batch->size)
		size *= 2;
	pipeline->batch_size = MIN(size, 2 * MAX(pipeline->batch_size, min_batch(pipeline)));
}

/* Logs keep their memory for the next batch, unless some batch has needed much more than usual. */
static void trim_logs(struct pipeline *pipeline)
{
	size_t room = 0;

	vec_for_each(log, &pipeline->logs)
		room += (*log)->records ? (*log)->limit - (*log)->records : 0;
	if (room > 3 * limits_of(pipeline).records)
		pipeline__free_logs(pipeline);
}

/* Free the decoders that will not be used. If the batch is dropped, that is all new ones. */
static void end_plan(struct ordered_batch *ordered, bool dropped)
{
	vec_for_each(stream, &ordered->batch.pipeline->streams) {
		free(plan_of(ordered, stream)->next.decoder);
		stream->tsc = plan_of(ordered, stream)->tsc;
	}
	if (!dropped)
		return;
	vec_for_each(segment, &ordered->batch.segments)
		if (segment->decoder != segment->stream->decoder)
			free(segment->decoder);
	ordered->batch.segments.len = 0;
}

int split_in_order__advance(struct pipeline *pipeline, struct heap *heap, u64 time_watermark)
{
	struct ordered_batch ordered = { .batch.pipeline = pipeline };
	int more;

	heap__fill(heap, pipeline, stream__has_spans);
	if (!heap->len)
		return 0;
	ordered.plans = calloc(pipeline->streams.len, sizeof(*ordered.plans));
	if (!ordered.plans)
		return -ENOMEM;
	vec_for_each(stream, &pipeline->streams)
		plan_of(&ordered, stream)->tsc = stream->tsc;
	more = plan_batch(&ordered, heap, time_watermark);
	end_plan(&ordered, more < 0 || ordered.failed);
	if (ordered.batch.segments.len) {
		more = batch__run(&ordered.batch) ?: replay(&ordered, heap) ?: more;
		set_batch_size(&ordered.batch);
	}
	batch__finish(&ordered.batch);
	free(ordered.plans);
	trim_logs(pipeline);
	pipeline__trim(pipeline);
	return more;
}
