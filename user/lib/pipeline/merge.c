// SPDX-License-Identifier: GPL-2.0
/* Decodes in time order: the stream with the earliest clock runs until another is earlier. */
#include "pipeline/internal.h"

/* Bytes per batch, chosen so that a batch takes a fraction of a second. */
#define CALLS_BATCH (8UL << 20)
#define STEPS_BATCH (64UL << 10)

/* The streams that have spans, as a binary heap with the earliest on top. */
struct heap {
	struct stream_queue **streams;
	size_t len;
};

static bool is_before(const struct stream_queue *a, const struct stream_queue *b)
{
	return a->tsc != b->tsc ? a->tsc < b->tsc : a < b;
}

static size_t earlier_child(const struct heap *heap, size_t parent)
{
	size_t child = 2 * parent + 1;

	return child +
	       (child + 1 < heap->len && is_before(heap->streams[child + 1], heap->streams[child]));
}

static void sift_down(struct heap *heap, size_t at)
{
	struct stream_queue *stream = heap->streams[at];

	for (size_t child = earlier_child(heap, at);
	     child < heap->len && is_before(heap->streams[child], stream);
	     child = earlier_child(heap, at)) {
		heap->streams[at] = heap->streams[child];
		at = child;
	}
	heap->streams[at] = stream;
}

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
	size = MIN(span->size - stream->used, MIN(most, SLICE_SIZE));
	size = size ? flow__feed(flow, worker, span->data + stream->used, size, limit_tsc) : 0;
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

int merge__advance(struct pipeline *pipeline)
{
	size_t budget = pipeline->options.detail <= DETAIL_CALLS ? CALLS_BATCH : STEPS_BATCH;
	struct flow_worker *worker = pipeline__worker(pipeline, 0);
	struct heap heap = { calloc(pipeline->streams.len + 1, sizeof(void *)), 0 };
	u64 time_watermark = tsc_of(pipeline, pipeline->round.time_watermark);

	if (!worker || !heap.streams) {
		free(heap.streams);
		return -ENOMEM;
	}
	vec_for_each(stream, &pipeline->streams)
		if (stream->first < stream->spans.len)
			heap.streams[heap.len++] = stream;
	for (size_t i = heap.len / 2; i--;)
		sift_down(&heap, i);

	while (heap.len && budget) {
		struct stream_queue *stream = heap.streams[0];
		size_t second = earlier_child(&heap, 0);
		u64 limit = second < heap.len ? heap.streams[second]->tsc + 1 : TIME_NEVER;

		/*
		 * Trace past the time watermark waits for more rounds, but live trace for only one.
		 */
		if (stream->tsc < time_watermark)
			limit = MIN(limit, time_watermark);
		else if (time_watermark != TIME_NEVER && !any_overdue(&heap))
			break;
		limit = MIN(limit ?: TIME_NEVER, deliver_samples(pipeline, stream->tsc));
		budget -= run(pipeline, worker, stream, limit, budget);
		if (stream->first == stream->spans.len)
			heap.streams[0] = heap.streams[--heap.len];
		sift_down(&heap, 0);
	}
	pipeline->needs_round = budget || !heap.len;
	if (pipeline->needs_round)
		deliver_samples(pipeline, TIME_NEVER);
	free(heap.streams);
	return 0;
}
