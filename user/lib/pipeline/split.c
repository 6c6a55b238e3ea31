// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes in any order, on many threads. A PSB+ holds all the state that a decoder needs, so
 * streams are cut at such sync points into segments, which threads take one at a time. The segment
 * before a sync point reads the PSB+ to learn where it ends. The segment after reads it again,
 * without reporting, to get its initial state. The threads also search for the sync points, so the
 * serial part of the work never touches the trace.
 */
#include <pthread.h>
#include "flow/interleave.h"
#include "pipeline/internal.h"

#define BATCH_PER_THREAD (8UL << 20)
#define MAX_BATCH	 (64UL << 20)
#define SEGMENT_SIZE	 (32UL << 10)

struct position {
	size_t span;
	size_t byte;
};

struct segment {
	struct stream_queue *stream;
	struct stream_decoder *decoder;
	struct position cut; /* it starts at the first sync point within SEGMENT_SIZE; 0 if first */
	struct position at; /* the next byte to decode */
	struct position end; /* before place(), the end of the stream in this batch */
	size_t sync_size; /* the size of the PSB+ at @at that is still to be read silently */
	bool placed;
	bool empty; /* it has no sync point, so the previous segment covers it */
};

struct batch {
	struct pipeline *pipeline;
	VEC(struct segment) segments;
	size_t next_segment;
	size_t size;
};

struct decoding_thread {
	struct batch *batch;
	struct flow_worker *worker;
	pthread_t id;
	struct segment *segments[INTERLEAVE_SIZE]; /* one per member of its interleaved group */
};

static void ignore(struct sink *sink __maybe_unused,
		   const struct flow_context *context __maybe_unused,
		   const struct step *step __maybe_unused, u64 times __maybe_unused)
{
}

static void read_sync_point(struct segment *segment, const struct flow_worker *worker,
			    const struct span *span)
{
	struct sink discard = { .step = ignore };
	struct flow_worker silent = { .blocks = worker->blocks, .sink = &discard };

	stream_decoder__select_span(segment->decoder, span);
	segment->decoder->flow.offset = span->offset + segment->at.byte;
	flow__feed(&segment->decoder->flow, &silent, span->data + segment->at.byte,
		   segment->sync_size, TIME_NEVER);
	segment->at.byte += segment->sync_size;
	segment->sync_size = 0;
}

static bool is_done(const struct segment *segment)
{
	return segment->empty || segment->at.span > segment->end.span;
}

/* Find the sync point that starts @segment. Returns its size and sets *@byte, or returns 0. */
static size_t find_sync_point(const struct segment *segment, size_t *byte)
{
	const struct span *span = &segment->stream->spans.items[segment->cut.span];
	const struct trace_config *config = segment->decoder->flow.context.config;
	size_t last = segment->cut.byte + SEGMENT_SIZE, size = 0;
	bool found = true;

	for (*byte = segment->cut.byte; *byte < MIN(last, span->size); *byte += PSB_SIZE) {
		*byte += packet__find_psb(span->data + *byte,
					  MIN(last + 2 * PSB_SIZE, span->size) - *byte, &found);
		if (found && *byte < last)
			size = flow__sync_point_size(config, span->latest_tsc, span->data + *byte,
						     span->size - *byte);
		if (size || !found)
			break;
	}
	return size;
}

/* Find where @segment begins, and where the next does. */
static void place(const struct batch *batch, struct segment *segment)
{
	const struct segment *end = batch->segments.items + batch->segments.len;
	size_t byte, sync_size;

	segment->placed = true;
	if (segment->cut.byte) {
		segment->sync_size = find_sync_point(segment, &segment->at.byte);
		segment->empty = !segment->sync_size;
	}
	for (const struct segment *next = segment + 1;
	     !segment->empty && next < end && next->cut.byte; next++) {
		sync_size = find_sync_point(next, &byte);
		if (sync_size) {
			segment->end = (struct position){ next->cut.span, byte + sync_size };
			break;
		}
	}
}

/* The next slice of @segment, which is not done. */
static struct work_item slice_of(struct segment *segment, struct flow_worker *worker)
{
	const struct span *span = &segment->stream->spans.items[segment->at.span];
	size_t end = segment->at.span == segment->end.span ? segment->end.byte : span->size;
	struct work_item slice = { .flow = &segment->decoder->flow };

	if (segment->sync_size)
		read_sync_point(segment, worker, span);
	else if (!segment->at.byte)
		stream_decoder__open_span(segment->decoder, worker, span);
	slice.size = MIN(end - segment->at.byte, SLICE_SIZE);
	slice.bytes = slice.size ? span->data + segment->at.byte : NULL;
	segment->at.byte += slice.size;
	if (segment->at.byte == end)
		segment->at = (struct position){ segment->at.span + 1, 0 };
	return slice;
}

/* Stops early if the block cache fills up. */
static bool next_slice(void *context, unsigned int index, struct work_item *item)
{
	struct decoding_thread *thread = context;
	struct segment **segment = &thread->segments[index];
	struct batch *batch = thread->batch;

	if (block_cache__is_full(thread->worker->blocks))
		return false;
	while (!*segment || is_done(*segment)) {
		size_t next = __atomic_fetch_add(&batch->next_segment, 1, __ATOMIC_RELAXED);

		if (next >= batch->segments.len)
			return false;
		*segment = &batch->segments.items[next];
		if (!(*segment)->placed)
			place(batch, *segment);
	}
	*item = slice_of(*segment, thread->worker);
	return true;
}

static void *work(void *context)
{
	struct decoding_thread *thread = context;

	interleave__feed(thread->worker, next_slice, thread);
	return NULL;
}

/* If a thread cannot be started, the others do its share. */
static int run_threads(struct batch *batch)
{
	size_t count = MIN(batch->pipeline->options.threads, batch->segments.len), started = 1;
	struct decoding_thread *threads;

	count = MIN(count - 1, batch->size / (INTERLEAVE_SIZE * SEGMENT_SIZE)) + 1;
	threads = calloc(count, sizeof(*threads));
	for (size_t i = 0; threads && i < count; i++)
		threads[i] = (struct decoding_thread){
			batch, pipeline__worker(batch->pipeline, i), 0, {}
		};
	if (!threads || !threads->worker) {
		free(threads);
		return -ENOMEM;
	}
	batch->next_segment = 0;
	while (started < count && threads[started].worker &&
	       !pthread_create(&threads[started].id, NULL, work, &threads[started]))
		started++;
	work(threads);
	while (--started)
		pthread_join(threads[started].id, NULL);
	free(threads);
	return 0;
}

static int add_cut(struct batch *batch, struct stream_queue *stream, struct position cut)
{
	struct pipeline *pipeline = batch->pipeline;
	struct stream_decoder *decoder = stream_decoder__new(pipeline->source,
							     pipeline__detail(pipeline));
	struct segment *segment = decoder ? vec_push(&batch->segments) : NULL;

	if (!segment) {
		free(decoder);
		return -ENOMEM;
	}
	decoder->earliest = source__config(pipeline->source)->tsc ? 0 : stream->decoder->earliest;
	*segment = (struct segment){ .stream = stream, .decoder = decoder, .cut = cut, .at = cut };
	return 0;
}

/*
 * Without timestamps, only the preceding trace tells which mappings a thread had. Splitting is safe
 * once decoding has reached mappings that are never replaced.
 */
static bool can_split(const struct pipeline *pipeline, const struct stream_decoder *decoder,
		      const struct span *span)
{
	const struct trace_config *config = source__config(pipeline->source);
	const struct flow_context *context = &decoder->flow.context;

	if (pipeline->options.reference)
		return false;
	return config->tsc || !config->time.mult ||
	       (decoder->located && decoder->tid >= 0 && decoder->tid == span->tid &&
		MIN(context->user.until, context->kernel.until) == TIME_NEVER);
}

static int plan(struct batch *batch, struct stream_queue *stream, size_t budget)
{
	size_t first = batch->segments.len, size = 0, byte = SEGMENT_SIZE;
	struct segment *segment = vec_push(&batch->segments);
	struct position end = {};
	int err = 0;

	if (!segment)
		return -ENOMEM;
	*segment = (struct segment){ .stream = stream,
				     .decoder = stream->decoder,
				     .at.span = stream->first };
	for (size_t i = stream->first; i < stream->spans.len && size < budget && !err; i++) {
		const struct span *span = &stream->spans.items[i];
		bool splits = can_split(batch->pipeline, stream->decoder, span);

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

/* Each stream continues with the stream decoder of its last segment. */
static void finish_batch(struct batch *batch)
{
	vec_for_each(segment, &batch->segments) {
		struct stream_queue *stream = segment->stream;

		if (segment->empty) {
			free(segment->decoder);
			continue;
		}
		if (stream->decoder != segment->decoder)
			free(stream->decoder);
		stream->decoder = segment->decoder;
		while (stream->first <= segment->end.span)
			pipeline__release_span(batch->pipeline, stream);
	}
	vec_free(&batch->segments);
}

static int run(struct batch *batch)
{
	for (;;) {
		int err = run_threads(batch);

		if (err || block_cache__failed(batch->pipeline->blocks))
			return -ENOMEM;
		if (!pipeline__trim(batch->pipeline))
			return 0;
		vec_for_each(segment, &batch->segments)
			if (segment->decoder->located)
				flow__relocate(&segment->decoder->flow);
	}
}

int split__advance(struct pipeline *pipeline)
{
	size_t budget = MIN(pipeline->options.threads * BATCH_PER_THREAD, MAX_BATCH);
	struct batch batch = { .pipeline = pipeline };
	int err = 0;

	vec_for_each(stream, &pipeline->streams)
		if (!err && stream->first < stream->spans.len && batch.size < budget)
			err = plan(&batch, stream, budget - batch.size);
	if (!err && batch.segments.len)
		err = run(&batch);
	finish_batch(&batch);
	pipeline->needs_round = true;
	vec_for_each(stream, &pipeline->streams)
		pipeline->needs_round &= stream->first == stream->spans.len;
	return err;
}
