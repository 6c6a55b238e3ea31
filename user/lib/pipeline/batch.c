// SPDX-License-Identifier: GPL-2.0
/* Decodes segments on many threads. Each thread interleaves a group of them. */
#include <pthread.h>
#include "flow/interleave.h"
#include "pipeline/batch.h"

/* Less trace than this is not worth a thread. */
#define MIN_PER_THREAD (512UL << 10)

struct member {
	struct segment *segment; /* or NULL */
	struct position slice_end; /* of its last work item */
};

struct decoding_thread {
	struct batch *batch;
	struct flow_worker *worker;
	pthread_t id;
	struct member members[INTERLEAVE_SIZE];
};

/*
 * Without timestamps, only the preceding trace tells which mappings a thread had. Splitting is safe
 * once decoding has reached mappings that are never replaced.
 */
bool stream__can_split(const struct pipeline *pipeline, const struct stream_queue *stream,
		       const struct span *span)
{
	const struct trace_config *config = source__config(pipeline->source);
	const struct stream_decoder *decoder = stream->decoder;
	const struct flow_context *context = &decoder->flow.context;

	if (pipeline->options.reference)
		return false;
	return config->tsc || !config->time.mult ||
	       (decoder->located && decoder->tid >= 0 && decoder->tid == span->tid &&
		MIN(context->user.until, context->kernel.until) == TIME_NEVER);
}

struct segment segment__first(struct stream_queue *stream)
{
	return (struct segment){
		.stream = stream,
		.decoder = stream->decoder,
		.at = { stream->first, stream->used },
		.limit_tsc = TIME_NEVER,
		.opened = stream->opened,
	};
}

int segment__init(struct segment *segment, struct pipeline *pipeline, struct stream_queue *stream,
		  struct position at)
{
	struct stream_decoder *decoder = stream_decoder__new(pipeline->source,
							     pipeline__detail(pipeline));

	*segment = (struct segment){ stream, decoder, at, .limit_tsc = TIME_NEVER };
	if (!decoder)
		return -ENOMEM;
	decoder->earliest = source__config(pipeline->source)->tsc ? 0 : stream->decoder->earliest;
	decoder->flow.switch_ip = pipeline->switch_ip;
	return 0;
}

size_t stream__sync_point_size(const struct pipeline *pipeline, const struct stream_queue *stream,
			       struct position at)
{
	const struct span *span = stream__span(stream, at.span);

	return flow__sync_point_size(source__config(pipeline->source), span->latest_tsc,
				     pipeline->switch_ip, span->data + at.byte,
				     span->size - at.byte);
}

static void ignore_step(struct sink *sink __maybe_unused,
			const struct flow_context *context __maybe_unused,
			const struct step *step __maybe_unused, u64 times __maybe_unused)
{
}

static void ignore_call_event(struct sink *sink __maybe_unused,
			      const struct flow_context *context __maybe_unused,
			      const struct step *step __maybe_unused)
{
}

void segment__read_sync_point(struct segment *segment, struct block_cache *blocks, size_t size)
{
	const struct span *span = stream__span(segment->stream, segment->at.span);
	struct sink discard = { .step = ignore_step, .call_event = ignore_call_event };
	struct flow_worker silent = { .blocks = blocks, .sink = &discard };

	stream_decoder__select_span(segment->decoder, span);
	segment->decoder->flow.offset = span->offset + segment->at.byte;
	flow__feed(&segment->decoder->flow, &silent, span->data + segment->at.byte, size,
		   TIME_NEVER);
	segment->at.byte += size;
	segment->opened = true;
}

static bool is_done(const struct segment *segment)
{
	return segment->empty || segment->at.span > segment->end.span;
}

/* The next slice of @member's segment, which is not done. */
static struct work_item slice_of(struct member *member, struct flow_worker *worker)
{
	struct segment *segment = member->segment;
	const struct span *span = stream__span(segment->stream, segment->at.span);
	size_t end = segment->at.span == segment->end.span ? segment->end.byte : span->size;
	struct work_item slice = { &segment->decoder->flow, .limit_tsc = segment->limit_tsc };

	if (!segment->opened)
		stream_decoder__open_span(segment->decoder, worker, span);
	slice.size = MIN(end - segment->at.byte, SLICE_SIZE);
	slice.bytes = slice.size ? span->data + segment->at.byte : NULL;
	segment->at.byte += slice.size;
	member->slice_end = segment->at;
	segment->opened = segment->at.byte < end;
	if (!segment->opened)
		segment->at = (struct position){ segment->at.span + 1, 0 };
	return slice;
}

/* @member's last slice has been decoded, but for @left bytes. */
static void end_slice(struct member *member, size_t left)
{
	struct segment *segment = member->segment;

	if (segment->decoder->flow.due) {
		segment->end = member->slice_end;
		segment->end.byte -= left;
		segment->at.span = segment->end.span + 1;
	}
	if (!is_done(segment))
		return;
	if (segment->log)
		flow__close_log(&segment->decoder->flow);
	member->segment = NULL;
}

static struct segment *take_segment(struct decoding_thread *thread)
{
	struct batch *batch = thread->batch;
	struct segment *segment;

	do {
		size_t next = __atomic_fetch_add(&batch->next_segment, 1, __ATOMIC_RELAXED);

		if (next >= batch->segments.len)
			return NULL;
		segment = &batch->segments.items[next];
		if (!segment->placed)
			batch->place(batch, segment);
	} while (is_done(segment));
	if (segment->log)
		flow__open_log(&segment->decoder->flow, thread->worker, segment->log);
	return segment;
}

static bool next_slice(void *context, unsigned int index, struct work_item *item)
{
	struct decoding_thread *thread = context;
	struct member *member = &thread->members[index];

	if (member->segment)
		end_slice(member, item->size);
	if (index >= thread->batch->group_size ||
	    (!thread->batch->segments.items->log && block_cache__is_full(thread->worker->blocks)))
		return false;
	member->segment = member->segment ?: take_segment(thread);
	if (member->segment)
		*item = slice_of(member, thread->worker);
	return member->segment;
}

static void *work(void *context)
{
	struct decoding_thread *thread = context;

	interleave__feed(thread->worker, next_slice, thread);
	return NULL;
}

/* If a thread cannot be started, the others do its share. */
int batch__run(struct batch *batch)
{
	size_t count = MIN(batch->pipeline->options.threads, batch->segments.len), started = 1;
	struct decoding_thread *threads;

	count = MIN(count - 1, batch->size / MIN_PER_THREAD) + 1;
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
	batch->group_size = howmany(batch->segments.len, count);
	while (started < count && threads[started].worker &&
	       !pthread_create(&threads[started].id, NULL, work, &threads[started]))
		started++;
	work(threads);
	while (--started)
		pthread_join(threads[started].id, NULL);
	free(threads);
	return block_cache__failed(batch->pipeline->blocks) ? -ENOMEM : 0;
}

void batch__finish(struct batch *batch)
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
		stream->tsc = clock__tsc(&stream->decoder->flow.context.clock);
		while (stream->first < segment->end.span)
			pipeline__release_span(batch->pipeline, stream);
		if (stream->first > segment->end.span)
			continue;
		stream->used = segment->end.byte;
		stream->opened = true;
		if (stream->used == stream__span(stream, stream->first)->size)
			pipeline__release_span(batch->pipeline, stream);
	}
	vec_free(&batch->segments);
}
