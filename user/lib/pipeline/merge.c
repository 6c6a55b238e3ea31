// SPDX-License-Identifier: GPL-2.0
/* Decodes in time order: the stream with the earliest clock runs until another is earlier. */
#include "pipeline/heap.h"

/* Bytes per batch, chosen so that a batch takes a fraction of a second. */
#define CALLS_BATCH (8UL << 20)
#define STEPS_BATCH (64UL << 10)
/* A log can be a hundred times the size of its trace. */
#define LOGGED_SLICE (8UL << 10)

static u64 tsc_of(const struct pipeline *pipeline, u64 time)
{
	return time_to_tsc(&source__config(pipeline->source)->time, time);
}

/* Deliver the samples up to @tsc, and return the TSC of the next one. */
static u64 deliver_samples(struct pipeline *pipeline, u64 tsc)
{
	struct round *round = &pipeline->round;

	for (; round->nr_samples && pipeline->options.sample; round->nr_samples--) {
		if (tsc_of(pipeline, round->samples->time) > tsc)
			return tsc_of(pipeline, round->samples->time);
		pipeline->options.sample(pipeline->options.context, round->samples++);
	}
	return TIME_NEVER;
}

/* Decode a slice of @stream's first span, and return its size. */
static size_t run(struct pipeline *pipeline, struct flow_worker *worker,
		  struct stream_queue *stream, u64 limit_tsc, size_t most)
{
	const struct span *span = &stream->spans.items[stream->first];
	struct flow *flow = &stream->decoder->flow;
	size_t size;

	pipeline__open_log(pipeline, stream);
	if (!stream->opened)
		stream_decoder__open_span(stream->decoder, worker, span);
	stream->opened = true;
	/*
	 * Call stacks need order only within a thread, which stays on its CPU until the next
	 * switch. That does not help while tracing is off, when the thread may not be on this CPU
	 * yet.
	 */
	if (pipeline->options.detail <= DETAIL_CALLS && span->tid < 0)
		limit_tsc = MAX(limit_tsc, flow->state == FLOW_ON ? flow->switch_tsc : 0);
	else if (pipeline->options.detail <= DETAIL_CALLS && !span->restart)
		limit_tsc = TIME_NEVER;
	size = MIN(span->size - stream->used, MIN(most, flow->log ? LOGGED_SLICE : SLICE_SIZE));
	size = size ? flow__feed(flow, worker, span->data + stream->used, size, limit_tsc) : 0;
	pipeline__replay_log(pipeline, stream);
	stream->used += size;
	stream->tsc = clock__tsc(&flow->context.clock);
	if (stream->used == span->size)
		pipeline__release_span(pipeline, stream);
	pipeline__trim(pipeline);
	return size;
}

static bool any_overdue(const struct heap *heap)
{
	for (size_t i = 0; i < heap->len; i++)
		if (heap->streams[i]->overdue)
			return true;
	return false;
}

static void merge(struct pipeline *pipeline, struct heap *heap, u64 time_watermark)
{
	size_t budget = pipeline->options.detail <= DETAIL_CALLS ? CALLS_BATCH : STEPS_BATCH;

	heap__fill(heap, pipeline, stream__has_spans);
	while (heap->len && budget) {
		struct stream_queue *stream = heap->streams[0];
		u64 limit = heap__limit(heap);

		/*
		 * Trace past the time watermark waits for more rounds, but live trace for only one.
		 */
		if (stream->tsc < time_watermark)
			limit = MIN(limit, time_watermark);
		else if (time_watermark != TIME_NEVER && !any_overdue(heap))
			break;
		limit = MIN(limit, deliver_samples(pipeline, stream->tsc));
		budget -= run(pipeline, pipeline->workers, stream, limit, budget);
		heap__update(heap, !stream__has_spans(stream));
	}
	pipeline->needs_round = budget || !heap->len;
	if (pipeline->needs_round)
		deliver_samples(pipeline, TIME_NEVER);
}

int merge__advance(struct pipeline *pipeline)
{
	struct heap heap = { calloc(pipeline->streams.len + 1, sizeof(void *)), 0 };
	u64 time_watermark = tsc_of(pipeline, pipeline->round.time_watermark);
	int more = pipeline__worker(pipeline, 0) && heap.streams ? 0 : -ENOMEM;

	if (!more && pipeline->splits_in_order)
		more = split_in_order__advance(pipeline, &heap, time_watermark);
	if (!more)
		merge(pipeline, &heap, time_watermark);
	free(heap.streams);
	return MIN(more, 0);
}
