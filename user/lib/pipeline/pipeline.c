// SPDX-License-Identifier: GPL-2.0
/* Takes rounds from the source and queues their spans, for merge.c or split.c to decode. */
#include <sched.h>
#include "flow/transition_cache.h"
#include "pipeline/internal.h"

/* The fast paths save as much time on a byte of trace as a flush takes for this much cache. */
#define FLUSH_RATIO 1024

static unsigned int count_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : CPU_COUNT(&cpus);
}

static bool needs_symbols(const struct pipeline *pipeline)
{
	return pipeline->options.detail != DETAIL_TOTALS;
}

static void take_caches(struct pipeline *pipeline, struct pipeline *previous)
{
	if (needs_symbols(previous) != needs_symbols(pipeline) ||
	    block_cache__failed(previous->blocks))
		return;
	pipeline->blocks = previous->blocks;
	previous->blocks = NULL;
	if (previous->unflushed || previous->options.detail != pipeline->options.detail ||
	    previous->options.threads != pipeline->options.threads)
		return;
	/* A transition cache points to its worker. */
	pipeline->workers = previous->workers;
	pipeline->transitions = previous->transitions;
	previous->workers = NULL;
	previous->transitions = NULL;
	memset(pipeline->workers, 0, pipeline->options.threads * sizeof(*pipeline->workers));
}

int pipeline__new(struct pipeline **result, struct source *source,
		  const struct pipeline_options *options, struct rtit_error *error)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline));
	bool probed = source__config(source)->probed;

	if (!pipeline)
		return error__no_memory(error);
	pipeline->source = source;
	pipeline->options = *options;
	pipeline->needs_round = true;
	/* A thread may hit a probe on one CPU, and run its instruction on another. */
	pipeline->ordered = options->detail >= DETAIL_CALLS || probed;
	if (probed)
		pipeline->stops = calloc(FLOW_STOPS, sizeof(*pipeline->stops));
	pipeline->splits_in_order = pipeline__detail(pipeline) == DETAIL_CALLS && !probed &&
				    !options->reference && !options->sample;
	if (options->one_sink || (pipeline->ordered && !pipeline->splits_in_order))
		pipeline->options.threads = 1;
	else if (!options->threads)
		pipeline->options.threads = count_cpus();
	if (options->previous)
		take_caches(pipeline, options->previous);
	if (!pipeline->blocks)
		pipeline->blocks = block_cache__new(needs_symbols(pipeline));
	if (!pipeline->workers) {
		pipeline->workers = calloc(pipeline->options.threads, sizeof(*pipeline->workers));
		pipeline->transitions = calloc(pipeline->options.threads,
					       sizeof(*pipeline->transitions));
	}
	if (!pipeline->blocks || !pipeline->workers || !pipeline->transitions ||
	    (probed && !pipeline->stops)) {
		pipeline__free(pipeline);
		return error__no_memory(error);
	}
	*result = pipeline;
	return 0;
}

void pipeline__free_logs(struct pipeline *pipeline)
{
	vec_for_each(log, &pipeline->logs) {
		call_log__free(*log);
		free(*log);
	}
	vec_free(&pipeline->logs);
}

void pipeline__free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	for (unsigned int i = 0; pipeline->transitions && i < pipeline->options.threads; i++)
		transition_cache__free(pipeline->transitions[i]);
	vec_for_each(stream, &pipeline->streams) {
		free(stream->decoder);
		free(stream->replayed);
		vec_free(&stream->spans);
	}
	pipeline__free_logs(pipeline);
	call_log__free(&pipeline->log);
	vec_free(&pipeline->streams);
	block_cache__free(pipeline->blocks);
	free(pipeline->workers);
	free(pipeline->transitions);
	free(pipeline->stops);
	free(pipeline);
}

enum flow_detail pipeline__detail(const struct pipeline *pipeline)
{
	enum flow_detail detail = pipeline->options.detail;

	return source__config(pipeline->source)->no_tnt ? MAX(detail, DETAIL_HOPS) : detail;
}

struct flow_worker *pipeline__worker(struct pipeline *pipeline, unsigned int index)
{
	struct flow_worker *worker = &pipeline->workers[index];
	enum flow_detail detail = pipeline__detail(pipeline);

	worker->blocks = pipeline->blocks;
	worker->few_matches = pipeline->options.few_matches;
	worker->no_avx2 = pipeline->options.no_avx2;
	if (!worker->transitions && detail <= DETAIL_CALLS && !pipeline->options.reference) {
		worker->transitions =
			pipeline->transitions[index] ?:
				transition_cache__new(detail, source__config(pipeline->source),
						      worker);
		if (!worker->transitions)
			return NULL;
		pipeline->transitions[index] = worker->transitions;
	}
	if (!worker->sink)
		worker->sink = pipeline->options.new_sink(pipeline->options.context);
	return worker->sink ? worker : NULL;
}

static void on_all_caches(struct pipeline *pipeline, void (*action)(struct transition_cache *cache))
{
	for (unsigned int i = 0; i < pipeline->options.threads; i++)
		if (pipeline->transitions[i])
			action(pipeline->transitions[i]);
}

void pipeline__flush(struct pipeline *pipeline)
{
	if (pipeline->unflushed && !pipeline->options.reference)
		on_all_caches(pipeline, transition_cache__flush);
	pipeline->unflushed = false;
}

static void relocate_all(struct pipeline *pipeline)
{
	vec_for_each(stream, &pipeline->streams)
		if (stream->decoder->located)
			flow__relocate(&stream->decoder->flow);
}

static void clear_caches(struct pipeline *pipeline)
{
	on_all_caches(pipeline, transition_cache__clear);
	block_cache__clear(pipeline->blocks);
	relocate_all(pipeline);
}

void pipeline__open_log(struct pipeline *pipeline, struct stream_queue *stream)
{
	if (pipeline->options.detail == DETAIL_CALLS && pipeline->workers->transitions)
		flow__open_log(&stream->decoder->flow, pipeline->workers, &pipeline->log);
}

void pipeline__replay_log(struct pipeline *pipeline, struct stream_queue *stream)
{
	if (!stream->decoder->flow.log)
		return;
	flow__close_log(&stream->decoder->flow);
	call_log__replay(&pipeline->log, stream->replayed, pipeline->workers->sink, TIME_NEVER);
}

bool pipeline__trim(struct pipeline *pipeline)
{
	on_all_caches(pipeline, transition_cache__trim);
	if (!block_cache__is_full(pipeline->blocks))
		return false;
	clear_caches(pipeline);
	return true;
}

void pipeline__release_span(struct pipeline *pipeline, struct stream_queue *stream)
{
	const struct span *span = &stream->spans.items[stream->first++];

	pipeline->progress.decoded += span->size;
	pipeline->progress.waiting -= span->size;
	source__release(pipeline->source, span);
	stream->overdue -= !!stream->overdue;
	stream->used = 0;
	stream->opened = false;
}

static struct stream_queue *stream_of(struct pipeline *pipeline, u32 index)
{
	while (pipeline->streams.len <= index) {
		struct stream_decoder *decoder = stream_decoder__new(pipeline->source,
								     pipeline__detail(pipeline));
		struct flow_context *replayed = decoder ? calloc(1, sizeof(*replayed)) : NULL;
		struct stream_queue *stream = replayed ? vec_push(&pipeline->streams) : NULL;

		if (!stream) {
			free(replayed);
			free(decoder);
			return NULL;
		}
		stream->decoder = decoder;
		stream->replayed = replayed;
		decoder->flow.stops = pipeline->stops;
	}
	return &pipeline->streams.items[index];
}

static int queue_round(struct pipeline *pipeline)
{
	const struct round *round = &pipeline->round;

	vec_for_each(stream, &pipeline->streams) {
		stream->spans.len -= stream->first;
		if (stream->spans.len)
			memmove(stream->spans.items, stream->spans.items + stream->first,
				stream->spans.len * sizeof(struct span));
		stream->overdue = round->overdue ? stream->spans.len : 0;
		stream->first = 0;
	}
	for (size_t i = 0; i < round->nr_spans; i++) {
		struct stream_queue *stream = stream_of(pipeline, round->spans[i].stream);
		struct span *span = stream ? vec_push(&stream->spans) : NULL;

		if (!span)
			return -ENOMEM;
		*span = round->spans[i];
		stream->decoder->flow.switch_ip = pipeline->switch_ip;
		pipeline->progress.waiting += span->size;
	}
	return 0;
}

static int report_lost_sideband(struct pipeline *pipeline)
{
	struct flow_worker *worker = pipeline__worker(pipeline, 0);
	struct stream_queue *stream = stream_of(pipeline, 0);

	if (!worker || !stream)
		return -ENOMEM;
	flow__relocate(&stream->decoder->flow);
	pipeline__open_log(pipeline, stream);
	for (u64 i = 0; i < pipeline->round.lost_sideband; i++)
		flow__lost_sideband(&stream->decoder->flow, worker);
	pipeline__replay_log(pipeline, stream);
	return 0;
}

/* Whether the whole trace is in the first round, and too short to be worth a flush. */
static bool is_short(const struct pipeline *pipeline)
{
	return pipeline->round.last && !pipeline->workers->sink &&
	       pipeline->progress.waiting <
		       transition_cache__size(pipeline->transitions[0]) / FLUSH_RATIO;
}

static int next_round(struct pipeline *pipeline, int timeout_ms, struct rtit_error *error)
{
	struct machine *machine = source__machine(pipeline->source);
	int err;

	if (pipeline->round.settled && block_cache__is_stale(pipeline->blocks, machine))
		clear_caches(pipeline);
	if (!pipeline->progress.waiting && pipeline->round.settled)
		machine__forget(machine, pipeline->round.settled);
	err = source__next(pipeline->source, timeout_ms, &pipeline->round, error);
	if (err)
		return err;
	if (!pipeline->progress.decoded && pipeline->round.nr_spans &&
	    pipeline->options.detail >= DETAIL_CALLS && source__config(pipeline->source)->kernel)
		pipeline->switch_ip = machine__kernel_symbol(machine, "__switch_to");
	relocate_all(pipeline);
	pipeline->needs_round = false;
	if (queue_round(pipeline) ||
	    (pipeline->round.lost_sideband && report_lost_sideband(pipeline)))
		return error__no_memory(error);
	if (pipeline->options.many_traces && !pipeline->ordered && is_short(pipeline))
		pipeline->options.reference = true;
	return 0;
}

/* Mark a discontinuity in every stream. */
static int break_all(struct pipeline *pipeline)
{
	struct flow_worker *worker = pipeline__worker(pipeline, 0);

	if (!worker)
		return -ENOMEM;
	vec_for_each(stream, &pipeline->streams) {
		if (!stream->decoder->located)
			continue;
		pipeline__open_log(pipeline, stream);
		flow__break(&stream->decoder->flow, worker, false);
		pipeline__replay_log(pipeline, stream);
	}
	return 0;
}

static int end_window(struct pipeline *pipeline)
{
	int err = break_all(pipeline);

	if (!err && pipeline->options.paused)
		pipeline->options.paused(pipeline->options.context);
	return err;
}

static int finish(struct pipeline *pipeline)
{
	if (break_all(pipeline))
		return -ENOMEM;
	vec_for_each(stream, &pipeline->streams) {
		pipeline->progress.decoded += stream->used;
		while (stream->first < stream->spans.len)
			source__release(pipeline->source, &stream->spans.items[stream->first++]);
	}
	pipeline->done = true;
	return 0;
}

int pipeline__advance(struct pipeline *pipeline, int timeout_ms, struct rtit_error *error)
{
	int err;

	if (pipeline->done)
		return 0;
	pipeline->unflushed = true;
	err = pipeline->needs_round ? next_round(pipeline, timeout_ms, error) : 0;
	if (err)
		return err;
	err = pipeline->ordered ? merge__advance(pipeline) : split__advance(pipeline);
	if (!err && pipeline->needs_round && pipeline->round.paused)
		err = end_window(pipeline);
	if (!err &&
	    ((pipeline->needs_round && pipeline->round.last) || source__give_up(pipeline->source)))
		err = finish(pipeline);
	if (err || block_cache__failed(pipeline->blocks) || pipeline->log.out_of_memory)
		return error__no_memory(error);
	return pipeline->done ? source__check(pipeline->source, error) : 1;
}

void pipeline__sync(struct pipeline *pipeline)
{
	source__flush(pipeline->source);
	pipeline->round.current = false;
}

bool pipeline__is_synced(const struct pipeline *pipeline)
{
	return pipeline->done || (pipeline->round.current && pipeline->needs_round);
}

unsigned int pipeline__threads(const struct pipeline *pipeline)
{
	return pipeline->options.threads;
}

struct progress pipeline__progress(const struct pipeline *pipeline)
{
	struct progress progress = pipeline->progress;

	progress.waiting += pipeline->round.left;
	return progress;
}
