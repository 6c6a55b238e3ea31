// SPDX-License-Identifier: GPL-2.0
/* Takes rounds from the source and queues their spans, for merge.c or split.c to decode. */
#include <sched.h>
#include "flow/memo.h"
#include "pipeline/internal.h"
#include "util/monotonic.h"

static unsigned int count_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : CPU_COUNT(&cpus);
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
	pipeline->hungry = true;
	/* A thread may hit a probe on one CPU, and run its instruction on another. */
	pipeline->ordered = options->detail >= DETAIL_CALLS || probed;
	if (probed)
		pipeline->stops = calloc(FLOW_STOPS, sizeof(*pipeline->stops));
	if (pipeline->ordered)
		pipeline->options.threads = 1;
	else if (!options->threads)
		pipeline->options.threads = count_cpus();
	pipeline->blocks = block_cache__new(options->detail != DETAIL_TOTALS);
	pipeline->workers = calloc(pipeline->options.threads, sizeof(*pipeline->workers));
	if (!pipeline->blocks || !pipeline->workers || (probed && !pipeline->stops)) {
		pipeline__free(pipeline);
		return error__no_memory(error);
	}
	*result = pipeline;
	return 0;
}

void pipeline__free(struct pipeline *pipeline)
{
	if (!pipeline)
		return;
	for (unsigned int i = 0; pipeline->workers && i < pipeline->options.threads; i++)
		memo__free(pipeline->workers[i].memo);
	vec_for_each(stream, &pipeline->streams) {
		free(stream->lane);
		vec_free(&stream->spans);
	}
	vec_free(&pipeline->streams);
	block_cache__free(pipeline->blocks);
	free(pipeline->workers);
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
	if (!worker->memo && detail <= DETAIL_CALLS && !pipeline->options.plain) {
		worker->memo = memo__new(detail, source__config(pipeline->source), worker);
		if (!worker->memo)
			return NULL;
	}
	if (!worker->sink)
		worker->sink = pipeline->options.new_sink(pipeline->options.context);
	return worker->sink ? worker : NULL;
}

static void on_all_memos(struct pipeline *pipeline, void (*action)(struct memo *memo))
{
	for (unsigned int i = 0; i < pipeline->options.threads; i++)
		if (pipeline->workers[i].memo)
			action(pipeline->workers[i].memo);
}

void pipeline__harvest(struct pipeline *pipeline)
{
	on_all_memos(pipeline, memo__harvest);
}

static void relocate_all(struct pipeline *pipeline)
{
	vec_for_each(stream, &pipeline->streams)
		if (stream->lane->located)
			flow__relocate(&stream->lane->flow);
}

static void clear_caches(struct pipeline *pipeline)
{
	on_all_memos(pipeline, memo__clear);
	block_cache__clear(pipeline->blocks);
	relocate_all(pipeline);
}

bool pipeline__trim(struct pipeline *pipeline)
{
	if (!block_cache__is_full(pipeline->blocks))
		return false;
	clear_caches(pipeline);
	return true;
}

void pipeline__retire(struct pipeline *pipeline, struct stream *stream)
{
	const struct span *span = &stream->spans.items[stream->first++];

	pipeline->progress.decoded += span->size;
	pipeline->progress.waiting -= span->size;
	source__release(pipeline->source, span);
	stream->overdue -= !!stream->overdue;
	stream->used = 0;
	stream->opened = false;
}

static struct stream *stream_of(struct pipeline *pipeline, u32 index)
{
	while (pipeline->streams.len <= index) {
		struct lane *lane = lane__new(pipeline->source, pipeline__detail(pipeline));
		struct stream *stream = lane ? vec_push(&pipeline->streams) : NULL;

		if (!stream) {
			free(lane);
			return NULL;
		}
		stream->lane = lane;
		lane->flow.stops = pipeline->stops;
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
		stream->overdue = round->live ? stream->spans.len : 0;
		stream->first = 0;
	}
	for (size_t i = 0; i < round->nr_spans; i++) {
		struct stream *stream = stream_of(pipeline, round->spans[i].stream);
		struct span *span = stream ? vec_push(&stream->spans) : NULL;

		if (!span)
			return -ENOMEM;
		*span = round->spans[i];
		stream->lane->flow.context.switch_ip = pipeline->switch_ip;
		pipeline->progress.waiting += span->size;
	}
	return 0;
}

static int report_lost_sideband(struct pipeline *pipeline)
{
	struct flow_worker *worker = pipeline__worker(pipeline, 0);
	struct stream *stream = stream_of(pipeline, 0);

	if (!worker || !stream)
		return -ENOMEM;
	flow__relocate(&stream->lane->flow);
	for (u64 i = 0; i < pipeline->round.lost_sideband; i++)
		flow__lost_sideband(&stream->lane->flow, worker);
	return 0;
}

static int next_round(struct pipeline *pipeline, int timeout_ms, struct rtit_error *error)
{
	struct machine *machine = source__machine(pipeline->source);
	int err;

	if (pipeline->round.live && block_cache__is_stale(pipeline->blocks, machine))
		clear_caches(pipeline);
	if (!pipeline->progress.waiting && pipeline->round.settled)
		machine__forget(machine, pipeline->round.settled);
	/* Bytes that are held back keep a live ring from filling up to its next wake-up. */
	if (pipeline->round.live && pipeline->progress.waiting)
		timeout_ms = 0;
	err = source__next(pipeline->source, timeout_ms, &pipeline->round, error);
	if (err)
		return err;
	if (!pipeline->progress.decoded && pipeline->round.nr_spans &&
	    pipeline->options.detail >= DETAIL_CALLS && source__config(pipeline->source)->kernel)
		pipeline->switch_ip = machine__kernel_symbol(machine, "__switch_to");
	relocate_all(pipeline);
	pipeline->hungry = false;
	if (queue_round(pipeline) ||
	    (pipeline->round.lost_sideband && report_lost_sideband(pipeline)))
		return error__no_memory(error);
	return 0;
}

/* Nothing that follows continues what has been decoded. */
static int break_off(struct pipeline *pipeline)
{
	struct flow_worker *worker = pipeline__worker(pipeline, 0);

	if (!worker)
		return -ENOMEM;
	vec_for_each(stream, &pipeline->streams)
		if (stream->lane->located)
			flow__break(&stream->lane->flow, worker, false);
	return 0;
}

static int end_window(struct pipeline *pipeline)
{
	int err = break_off(pipeline);

	if (!err && pipeline->options.paused)
		pipeline->options.paused(pipeline->options.context);
	return err;
}

static int finish(struct pipeline *pipeline)
{
	if (break_off(pipeline))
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
	err = pipeline->hungry ? next_round(pipeline, timeout_ms, error) : 0;
	if (err)
		return err;
	err = pipeline->ordered ? merge__advance(pipeline) : split__advance(pipeline);
	if (!err && pipeline->hungry && pipeline->round.paused)
		err = end_window(pipeline);
	if (!err &&
	    ((pipeline->hungry && pipeline->round.last) || source__give_up(pipeline->source)))
		err = finish(pipeline);
	if (err || block_cache__failed(pipeline->blocks))
		return error__no_memory(error);
	return !pipeline->done;
}

int pipeline__catch_up(struct pipeline *pipeline, int limit_ms, bool *caught_up,
		       struct rtit_error *error)
{
	s64 deadline = monotonic_ms() + limit_ms;
	bool fresh = false;
	int more;

	source__flush(pipeline->source);
	do {
		fresh |= pipeline->hungry;
		more = pipeline__advance(pipeline, 0, error);
		*caught_up = !more || (fresh && pipeline->round.current && pipeline->hungry);
	} while (more > 0 && !*caught_up && monotonic_ms() < deadline);
	return more;
}

struct progress pipeline__progress(const struct pipeline *pipeline)
{
	struct progress progress = pipeline->progress;

	progress.waiting += pipeline->round.left;
	return progress;
}
