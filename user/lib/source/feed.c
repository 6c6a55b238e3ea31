// SPDX-License-Identifier: GPL-2.0
#include "source/feed.h"

#define MAX_STREAMS 16384
#define ROUND_SPANS 4096 /* more than there are streams, so that many tiny chunks stay cheap */

static struct stream *find_stream(struct feed *feed, s32 cpu, s32 tid)
{
	u64 key = cpu >= 0 ? (u32)cpu : BIT(32) | (u32)tid;
	struct stream *stream = map__get(&feed->streams, key);

	if (stream || feed->streams.len >= MAX_STREAMS)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (!stream || map__put(&feed->streams, key, stream)) {
		free(stream);
		return NULL;
	}
	stream->cpu = MAX(cpu, -1);
	stream->tid = cpu >= 0 ? -1 : tid;
	stream->number = -1;
	return stream;
}

/* A record of an event that follows a thread may still say which CPU it was on. */
static s32 stream_cpu(const struct feed *feed, const struct stamp *stamp)
{
	return feed->meta->per_cpu || !feed->meta->has_trace ? stamp->cpu : -1;
}

/* Why find_stream() failed. */
static int no_stream(const struct feed *feed)
{
	return feed->streams.len < MAX_STREAMS ? -ENOMEM : -EBADMSG;
}

int feed__add_chunk(struct feed *feed, struct chunk *chunk)
{
	struct stream *stream = chunk->size ? find_stream(feed, chunk->cpu, chunk->tid) : NULL;

	if (!stream) {
		free(chunk->copy);
		return chunk->size ? no_stream(feed) : 0;
	}
	feed->latest = stream;
	feed->bytes_queued += chunk->data ? chunk->size : 0;
	chunk->batch = feed->batch;
	return stream__add_chunk(stream, chunk);
}

int feed__lose_end(struct feed *feed)
{
	struct stream *stream = feed->latest ?: find_stream(feed, -1, -1);
	struct mark mark = { .offset = UINT64_MAX, .loss = true };

	return stream ? stream__add_mark(stream, &mark) : -ENOMEM;
}

static int add_aux(struct feed *feed, struct cursor body, const struct stamp *stamp)
{
	struct mark mark = { .offset = cursor__get(&body, u64), .time = stamp->time };
	struct stream *stream;
	u64 flags;

	mark.offset += cursor__get(&body, u64);
	flags = cursor__get(&body, u64);
	if (body.overrun)
		return -EBADMSG;
	if (flags & PERF_AUX_FLAG_OVERWRITE)
		return 0;
	mark.loss = flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	stream = find_stream(feed, stream_cpu(feed, stamp), stamp->tid);
	return stream ? stream__add_mark(stream, &mark) : no_stream(feed);
}

static void *copy_of(const struct cursor *bytes)
{
	void *copy = malloc(bytes->left);

	return copy ? memcpy(copy, bytes->at, bytes->left) : NULL;
}

static int add_aux_sample(struct feed *feed, const struct stamp *stamp, bool lasting)
{
	struct chunk chunk = {
		.data = stamp->aux.at,
		.size = stamp->aux.left,
		.reference_tsc = time_to_tsc(&feed->meta->time, stamp->time),
		.time = stamp->time,
		.cpu = stream_cpu(feed, stamp),
		.tid = stamp->tid,
		.snapshot = true,
	};

	if (!lasting) {
		chunk.copy = copy_of(&stamp->aux);
		chunk.data = chunk.copy;
	}
	return chunk.data ? feed__add_chunk(feed, &chunk) : -ENOMEM;
}

static int add_sample(struct feed *feed, const struct record *record)
{
	struct sample *sample;
	struct stamp stamp;

	if (record__parse_sample(record, &feed->meta->events, &stamp))
		return -EBADMSG;
	sample = vec_push(&feed->samples);
	if (!sample)
		return -ENOMEM;
	*sample = (struct sample){
		.event = event__name(stamp.event),
		.time = stamp.time,
		.ip = stamp.ip,
		.period = stamp.period,
		.cpu = stamp.cpu,
		.pid = stamp.pid,
		.tid = stamp.tid,
	};
	feed->samples_sorted = false;
	feed->newest = MAX(feed->newest, stamp.time);
	return stamp.aux.left ? add_aux_sample(feed, &stamp, record->lasting) : 0;
}

static int queue(struct feed *feed, const struct sideband *event, void *copy)
{
	struct queued_sideband *slot = vec_push(&feed->sideband);

	if (!slot) {
		free(copy);
		return -ENOMEM;
	}
	*slot = (struct queued_sideband){ *event, feed->sequence++, copy };
	feed->oldest = MIN(feed->oldest, event->time);
	return 0;
}

static int add_sideband(struct feed *feed, struct record *record, const struct stamp *stamp)
{
	struct sideband event = {};
	int found = record__to_sideband(record, stamp, &event), err;
	enum sideband_kind kind = event.kind;
	void *copy = NULL;

	if (found <= 0)
		return found;
	if (kind == SIDEBAND_MMAP || kind == SIDEBAND_COMM || kind == SIDEBAND_TEXT_POKE ||
	    kind == SIDEBAND_KSYMBOL) {
		copy = copy_of(&record->body);
		if (!copy)
			return -ENOMEM;
		record->body.at = copy;
		record__to_sideband(record, stamp, &event);
	}
	err = queue(feed, &event, copy);
	if (err || kind != SIDEBAND_EXIT || feed->meta->switches != SWITCHES_OF_TASKS)
		return err;
	/* A thread's own events end with it, so no record tells of its last switch. */
	event.kind = SIDEBAND_SWITCH_OUT;
	return queue(feed, &event, NULL);
}

int feed__add_sideband(struct feed *feed, const struct record *record)
{
	struct record rest = *record;
	struct stamp stamp;

	if (record->type == PERF_RECORD_SAMPLE)
		return 0;
	if (record__take_stamp(&rest, &feed->meta->events, &stamp))
		return -EBADMSG;
	feed->newest = MAX(feed->newest, stamp.time);
	return add_sideband(feed, &rest, &stamp);
}

int feed__add_record(struct feed *feed, const struct record *record)
{
	struct record rest = *record;
	struct stamp stamp;
	int err;

	if (record->type >= PERF_RECORD_HEADER_ATTR)
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return add_sample(feed, record);
	if (record__take_stamp(&rest, &feed->meta->events, &stamp))
		return -EBADMSG;
	feed->newest = MAX(feed->newest, stamp.time);
	feed->lost_sideband += record->type == PERF_RECORD_LOST;
	err = record->type == PERF_RECORD_AUX ? add_aux(feed, rest.body, &stamp) : 0;
	return err ?: add_sideband(feed, &rest, &stamp);
}

static int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static int compare_sideband(const void *one, const void *other)
{
	const struct queued_sideband *a = one, *b = other;

	return compare_u64(a->event.time, b->event.time) ?: compare_u64(a->sequence, b->sequence);
}

static int apply(struct feed *feed, const struct sideband *event, struct rtit_error *error)
{
	const struct event *trace = meta__trace_event(feed->meta);
	bool follows_tasks = feed->meta->switches != SWITCHES_CPU_WIDE && trace &&
			     (trace->attr.inherit || !feed->meta->per_cpu);

	if (task_stats__apply(&feed->task_stats, event, follows_tasks))
		return error__no_memory(error);
	return feed->machine ? machine__apply(feed->machine, event, error) : 0;
}

int feed__apply(struct feed *feed, u64 time, struct rtit_error *error)
{
	struct queued_sideband *items = feed->sideband.items;
	size_t count = feed->sideband.len, done = 0;
	int err = 0;

	if (!count || time < feed->oldest)
		return 0;
	qsort(items, count, sizeof(*items), compare_sideband);
	for (; !err && done < count && items[done].event.time <= time; done++) {
		err = apply(feed, &items[done].event, error);
		free(items[done].copy);
	}
	feed->sideband.len -= done;
	memmove(items, items + done, feed->sideband.len * sizeof(*items));
	feed->oldest = feed->sideband.len ? items->event.time : TIME_NEVER;
	return err;
}

static int compare_samples(const void *one, const void *other)
{
	const struct sample *a = one, *b = other;

	return compare_u64(a->time, b->time);
}

static void take_samples(struct feed *feed, struct round *round)
{
	struct sample *items = feed->samples.items;

	if (!items)
		return;
	if (!feed->samples_sorted) {
		feed->samples.len -= feed->samples_taken;
		memmove(items, items + feed->samples_taken, feed->samples.len * sizeof(*items));
		feed->samples_taken = 0;
		qsort(items, feed->samples.len, sizeof(*items), compare_samples);
		feed->samples_sorted = true;
	}
	round->samples = items + feed->samples_taken;
	while (feed->samples_taken < feed->samples.len &&
	       items[feed->samples_taken].time <= round->horizon) {
		feed->samples_taken++;
		round->nr_samples++;
	}
}

static bool comes_before(const struct stream *a, const struct stream *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	return a->cpu != b->cpu ? a->cpu < b->cpu : a->tid < b->tid;
}

/* The heap has the stream with the oldest trace on top. */
static void sift_down(struct feed *feed, size_t at)
{
	struct stream **heap = feed->heap.items;

	for (size_t child; (child = 2 * at + 1) < feed->heap.len; at = child) {
		struct stream *parent = heap[at];

		if (child + 1 < feed->heap.len && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], parent))
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static int build_heap(struct feed *feed, const struct feed_limits *limits)
{
	struct stream *stream, **slot;
	size_t cursor = 0;

	feed->heap.len = 0;
	while ((stream = map__next(&feed->streams, &cursor))) {
		if (!stream__ready(stream, limits->batch, limits->ended))
			continue;
		slot = vec_push(&feed->heap);
		if (!slot)
			return -ENOMEM;
		*slot = stream;
	}
	for (size_t i = feed->heap.len / 2; i--;)
		sift_down(feed, i);
	return 0;
}

static int take_span(struct feed *feed, struct stream *stream, u64 *bytes)
{
	struct span *span = vec_push(&feed->spans);
	int found = span ? stream__take(stream, span) : -ENOMEM;

	if (found <= 0) {
		feed->spans.len -= !!span;
		return found;
	}
	if (stream->number < 0)
		stream->number = feed->nr_numbered++;
	span->stream = stream->number;
	*bytes += span->size;
	return 0;
}

static u64 find_horizon(const struct feed *feed, u64 horizon)
{
	const struct stream *stream;
	size_t cursor = 0;

	while ((stream = map__next(&feed->streams, &cursor)))
		if (stream__has_trace(stream))
			horizon = MIN(horizon, stream->time);
	return horizon;
}

int feed__round(struct feed *feed, const struct feed_limits *limits, struct round *round)
{
	size_t max_spans = limits->bytes == UINT64_MAX ? SIZE_MAX : ROUND_SPANS + feed->streams.len;
	bool timed = meta__is_timed(feed->meta);
	int err = build_heap(feed, limits);
	u64 bytes = 0;

	feed->spans.len = 0;
	while (!err && feed->heap.len && bytes < limits->bytes && feed->spans.len < max_spans) {
		struct stream **top = feed->heap.items;

		err = take_span(feed, *top, &bytes);
		if (!stream__ready(*top, limits->batch, limits->ended))
			*top = top[--feed->heap.len];
		sift_down(feed, 0);
	}
	/* Only a clock tells the threads on a CPU apart. Without one, it is all the target's. */
	vec_for_each(span, &feed->spans)
		if (timed && span->cpu >= 0 && feed->meta->switches != SWITCHES_NONE)
			span->tid = -1;

	round->spans = feed->spans.items;
	round->nr_spans = feed->spans.len;
	feed->bytes_queued -= bytes;
	round->left = feed->heap.len ? feed->bytes_queued : 0;
	round->last = limits->ended && !feed->heap.len;
	if (timed && !round->last)
		round->horizon = find_horizon(feed, limits->ended ? TIME_NEVER : limits->horizon);
	round->lost_sideband = feed->lost_sideband;
	feed->lost_sideband = 0;
	take_samples(feed, round);
	return err;
}

static void free_stream(void *stream)
{
	stream__free(stream);
}

void feed__free(struct feed *feed)
{
	vec_for_each(item, &feed->sideband)
		free(item->copy);
	vec_free(&feed->sideband);
	vec_free(&feed->samples);
	task_stats__free(&feed->task_stats);
	map__free(&feed->streams, free_stream);
	vec_free(&feed->heap);
	vec_free(&feed->spans);
}
