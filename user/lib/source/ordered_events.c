// SPDX-License-Identifier: GPL-2.0
#include "packet/packet.h"
#include "source/ordered_events.h"

#define MAX_STREAMS 16384
#define ROUND_SPANS 4096 /* more than there are streams, so that many tiny chunks stay cheap */

static struct stream *find_stream(struct ordered_events *events, s32 cpu, s32 tid)
{
	u64 key = cpu >= 0 ? (u32)cpu : BIT(32) | (u32)tid;
	struct stream *stream = map__get(&events->streams, key);

	if (stream || events->streams.len >= MAX_STREAMS)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (!stream || map__put(&events->streams, key, stream)) {
		free(stream);
		return NULL;
	}
	stream->cpu = MAX(cpu, -1);
	stream->tid = cpu >= 0 ? -1 : tid;
	stream->number = -1;
	return stream;
}

/* A per-thread event's record may also have a CPU, which does not identify the stream. */
static s32 stream_cpu(const struct ordered_events *events, const struct stamp *stamp)
{
	return events->meta->per_cpu || !events->meta->has_trace ? stamp->cpu : -1;
}

/* Why find_stream() failed. */
static int no_stream(const struct ordered_events *events)
{
	return events->streams.len < MAX_STREAMS ? -ENOMEM : -EBADMSG;
}

/* Note the time for which @chunk, of a snapshot, has trace of its CPU. */
static int add_period(struct ordered_events *events, const struct chunk *chunk)
{
	struct traced_period period = { .cpu = chunk->cpu };
	struct trace_config config;
	bool found;
	size_t psb = packet__find_psb(chunk->data, chunk->size, &found);

	meta__trace_config(events->meta, &config);
	if (found)
		period.start = psb__time(&config, chunk->latest_tsc, chunk->data + psb,
					 chunk->size - psb);
	period.complete = chunk->continues || (!psb && !chunk__may_have_wrapped(chunk));
	period.end = tsc_to_time(&config.time, chunk->latest_tsc);
	events->periods_batch = events->batch + 1;
	return period.start && period.start < period.end ? vec_add(&events->periods, period) : 0;
}

/* Call before a round, which will have the chunks up to @batch. */
static int find_gaps(struct ordered_events *events, u64 batch)
{
	if (!events->periods_batch || !events->periods.len)
		return 0;
	if (events->periods_batch - 1 <= batch)
		events->periods_batch = 0;
	return machine__find_gaps(events->machine, events->periods.items, events->periods.len);
}

int ordered_events__add_chunk(struct ordered_events *events, struct chunk *chunk)
{
	struct stream *stream = chunk->size ? find_stream(events, chunk->cpu, chunk->tid) : NULL;

	if (!stream) {
		free(chunk->copy);
		return chunk->size ? no_stream(events) : 0;
	}
	/* Until its buffer wraps, perf saves only what is new. */
	chunk->continues = chunk->snapshot && chunk->latest_tsc && chunk->offset &&
			   stream->queued_end - chunk->offset < sizeof(u64) &&
			   !chunk__may_have_wrapped(chunk);
	stream->queued_end = chunk->offset + chunk->size;
	if (events->meta->snapshot && chunk->data && chunk->cpu >= 0 && add_period(events, chunk)) {
		free(chunk->copy);
		return -ENOMEM;
	}
	events->latest = stream;
	events->bytes_queued += chunk->data ? chunk->size : 0;
	chunk->batch = events->batch;
	return stream__add_chunk(stream, chunk);
}

int ordered_events__lose_end(struct ordered_events *events)
{
	struct stream *stream = events->latest ?: find_stream(events, -1, -1);
	struct mark mark = { .offset = UINT64_MAX, .loss = true };

	return stream ? stream__add_mark(stream, &mark) : -ENOMEM;
}

static int add_aux(struct ordered_events *events, struct cursor body, const struct stamp *stamp)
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
	stream = find_stream(events, stream_cpu(events, stamp), stamp->tid);
	return stream ? stream__add_mark(stream, &mark) : no_stream(events);
}

static void *copy_of(const struct cursor *bytes)
{
	void *copy = malloc(bytes->left);

	return copy ? memcpy(copy, bytes->at, bytes->left) : NULL;
}

static int add_aux_sample(struct ordered_events *events, const struct stamp *stamp, bool lasting)
{
	struct chunk chunk = {
		.data = stamp->aux.at,
		.size = stamp->aux.left,
		.reference_tsc = time_to_tsc(&events->meta->time, stamp->time),
		.time = stamp->time,
		.cpu = stream_cpu(events, stamp),
		.tid = stamp->tid,
		.snapshot = true,
	};

	if (!lasting) {
		chunk.copy = copy_of(&stamp->aux);
		chunk.data = chunk.copy;
	}
	return chunk.data ? ordered_events__add_chunk(events, &chunk) : -ENOMEM;
}

static int add_sample(struct ordered_events *events, const struct record *record)
{
	struct sample *sample;
	struct stamp stamp;

	if (record__parse_sample(record, &events->meta->events, &stamp))
		return -EBADMSG;
	sample = vec_push(&events->samples);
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
	events->samples_sorted = false;
	events->newest = MAX(events->newest, stamp.time);
	return stamp.aux.left ? add_aux_sample(events, &stamp, record->lasting) : 0;
}

static int queue(struct ordered_events *events, const struct sideband *event, void *copy)
{
	struct queued_sideband *slot = vec_push(&events->sideband);

	if (!slot) {
		free(copy);
		return -ENOMEM;
	}
	*slot = (struct queued_sideband){ *event, events->sequence++, copy };
	events->oldest = MIN(events->oldest, event->time);
	return 0;
}

static int add_sideband(struct ordered_events *events, struct record *record,
			const struct stamp *stamp)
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
	err = queue(events, &event, copy);
	if (err || kind != SIDEBAND_EXIT || events->meta->switches != SWITCHES_OF_TASKS)
		return err;
	/* A thread's events close when it exits, so its last switch has no record. Add one. */
	event.kind = SIDEBAND_SWITCH_OUT;
	event.preempted = false;
	return queue(events, &event, NULL);
}

int ordered_events__add_sideband(struct ordered_events *events, const struct record *record)
{
	struct record rest = *record;
	struct stamp stamp;

	if (record->type == PERF_RECORD_SAMPLE)
		return 0;
	if (record__take_stamp(&rest, &events->meta->events, &stamp))
		return -EBADMSG;
	events->newest = MAX(events->newest, stamp.time);
	return add_sideband(events, &rest, &stamp);
}

int ordered_events__add_record(struct ordered_events *events, const struct record *record)
{
	struct record rest = *record;
	struct stamp stamp;
	int err;

	if (record->type >= PERF_RECORD_HEADER_ATTR)
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return add_sample(events, record);
	if (record__take_stamp(&rest, &events->meta->events, &stamp))
		return -EBADMSG;
	events->newest = MAX(events->newest, stamp.time);
	events->lost_sideband += record->type == PERF_RECORD_LOST;
	err = record->type == PERF_RECORD_AUX ? add_aux(events, rest.body, &stamp) : 0;
	return err ?: add_sideband(events, &rest, &stamp);
}

static int compare_sideband(const void *one, const void *other)
{
	const struct queued_sideband *a = one, *b = other;

	return ascending(a->event.time, b->event.time) ?: ascending(a->sequence, b->sequence);
}

static int apply(struct ordered_events *events, const struct sideband *event,
		 struct rtit_error *error)
{
	const struct event *trace = meta__trace_event(events->meta);
	bool follows_tasks = events->meta->switches != SWITCHES_CPU_WIDE && trace &&
			     (trace->attr.inherit || !events->meta->per_cpu);

	if (task_stats__apply(&events->task_stats, event, follows_tasks))
		return error__no_memory(error);
	return events->machine ? machine__apply(events->machine, event, error) : 0;
}

int ordered_events__apply(struct ordered_events *events, u64 time, struct rtit_error *error)
{
	struct queued_sideband *items = events->sideband.items;
	size_t count = events->sideband.len, done = 0;
	int err = 0;

	if (!count || time < events->oldest)
		return 0;
	qsort(items, count, sizeof(*items), compare_sideband);
	for (; !err && done < count && items[done].event.time <= time; done++) {
		err = apply(events, &items[done].event, error);
		free(items[done].copy);
	}
	events->sideband.len -= done;
	memmove(items, items + done, events->sideband.len * sizeof(*items));
	events->oldest = events->sideband.len ? items->event.time : TIME_NEVER;
	return err;
}

static int compare_samples(const void *one, const void *other)
{
	const struct sample *a = one, *b = other;

	return ascending(a->time, b->time);
}

static void take_samples(struct ordered_events *events, struct round *round)
{
	struct sample *items = events->samples.items;

	if (!items)
		return;
	if (!events->samples_sorted) {
		events->samples.len -= events->samples_taken;
		memmove(items, items + events->samples_taken, events->samples.len * sizeof(*items));
		events->samples_taken = 0;
		qsort(items, events->samples.len, sizeof(*items), compare_samples);
		events->samples_sorted = true;
	}
	round->samples = items + events->samples_taken;
	while (events->samples_taken < events->samples.len &&
	       items[events->samples_taken].time <= round->time_watermark) {
		events->samples_taken++;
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
static void sift_down(struct ordered_events *events, size_t at)
{
	struct stream **heap = events->heap.items;

	for (size_t child; (child = 2 * at + 1) < events->heap.len; at = child) {
		struct stream *parent = heap[at];

		if (child + 1 < events->heap.len && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], parent))
			break;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static int build_heap(struct ordered_events *events, const struct round_limits *limits)
{
	struct stream *stream, **slot;
	size_t cursor = 0;

	events->heap.len = 0;
	while ((stream = map__next(&events->streams, &cursor))) {
		if (!stream__ready(stream, limits->batch, limits->ended))
			continue;
		slot = vec_push(&events->heap);
		if (!slot)
			return -ENOMEM;
		*slot = stream;
	}
	for (size_t i = events->heap.len / 2; i--;)
		sift_down(events, i);
	return 0;
}

static int take_span(struct ordered_events *events, struct stream *stream, u64 *bytes)
{
	struct span *span = vec_push(&events->spans);
	int found = span ? stream__take(stream, span) : -ENOMEM;

	if (found <= 0) {
		events->spans.len -= !!span;
		return found;
	}
	if (stream->number < 0)
		stream->number = events->nr_numbered++;
	span->stream = stream->number;
	*bytes += span->size;
	return 0;
}

static u64 find_time_watermark(const struct ordered_events *events, u64 time_watermark)
{
	const struct stream *stream;
	size_t cursor = 0;

	while ((stream = map__next(&events->streams, &cursor)))
		if (stream__has_trace(stream))
			time_watermark = MIN(time_watermark, stream->time);
	return time_watermark;
}

int ordered_events__round(struct ordered_events *events, const struct round_limits *limits,
			  struct round *round)
{
	size_t max_spans = limits->bytes == UINT64_MAX ? SIZE_MAX :
							 ROUND_SPANS + events->streams.len;
	bool timed = meta__is_timed(events->meta);
	int err = find_gaps(events, limits->batch) ?: build_heap(events, limits);
	u64 bytes = 0;

	events->spans.len = 0;
	while (!err && events->heap.len && bytes < limits->bytes && events->spans.len < max_spans) {
		struct stream **top = events->heap.items;

		err = take_span(events, *top, &bytes);
		if (!stream__ready(*top, limits->batch, limits->ended))
			*top = top[--events->heap.len];
		sift_down(events, 0);
	}
	/*
	 * Telling a CPU's threads apart needs timestamps. Without them, all trace is the target's.
	 */
	vec_for_each(span, &events->spans)
		if (timed && span->cpu >= 0 && events->meta->switches != SWITCHES_NONE)
			span->tid = -1;

	round->spans = events->spans.items;
	round->nr_spans = events->spans.len;
	events->bytes_queued -= bytes;
	round->left = events->heap.len ? events->bytes_queued : 0;
	round->last = limits->ended && !events->heap.len;
	if (timed && !round->last)
		round->time_watermark = find_time_watermark(events, limits->ended ?
									    TIME_NEVER :
									    limits->time_watermark);
	round->lost_sideband = events->lost_sideband;
	events->lost_sideband = 0;
	take_samples(events, round);
	return err;
}

static void free_stream(void *stream)
{
	stream__free(stream);
}

void ordered_events__free(struct ordered_events *events)
{
	vec_for_each(item, &events->sideband)
		free(item->copy);
	vec_free(&events->sideband);
	vec_free(&events->samples);
	task_stats__free(&events->task_stats);
	map__free(&events->streams, free_stream);
	vec_free(&events->periods);
	vec_free(&events->heap);
	vec_free(&events->spans);
}
