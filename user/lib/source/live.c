// SPDX-License-Identifier: GPL-2.0
/* A running target. Its spans are in the AUX rings themselves, or else in the backlog. */
#include "capture/ring_reader.h"
#include "source/ordered_events.h"
#include "source/internal.h"
#include "source/live.h"
#include "util/monotonic.h"

/* A round takes batches until it has this much trace, or this much in records. */
#define ROUND_TRACE_SIZE   BIT(23)
#define ROUND_RECORDS_SIZE BIT(20)

/* The time watermark must advance, and JIT files must be read, even while the target is idle. */
#define MAX_WAIT_MS 100

/* For CONSUMER_CURRENT: trace that has waited for longer is dropped. */
#define MAX_AGE_MS 1000

/* Records arrive slightly before their trace, and the trace's clock may lag. */
#define SETTLING_NS NS_PER_S

struct live_source {
	struct source source;
	struct capture capture;
	struct ring_reader *reader;
	const struct capture_sink *tap;
	struct ordered_events events;
	struct batch_state state; /* of the latest batch */
	u64 needed; /* the time of the latest record that its trace needs */
	u64 flush; /* the number of the latest flush request */
	u64 lost_time;
	size_t unreleased; /* spans */
};

static struct live_source *to_live(const struct source *source)
{
	return container_of(source, struct live_source, source);
}

/* Runs on the ring reader's thread. */
static int peek(void *context, const struct perf_event_header *header)
{
	struct live_source *live = context;
	struct sideband event;

	if (record__to_mapping_or_fork(header, &live->capture.meta.events, &event))
		machine__pin_early(live->source.machine, &event);
	return live->tap ? live->tap->record(live->tap->context, header) : 0;
}

static int take_record(void *context, const struct perf_event_header *header)
{
	struct live_source *live = context;
	struct record record = record__at(header);

	return ordered_events__add_record(&live->events, &record);
}

static int take_trace(struct live_source *live, const struct ring_batch *batch)
{
	int err = 0;

	for (const struct aux_piece *piece = batch->pieces; !err && piece; piece = piece->next) {
		struct chunk chunk = {
			.data = piece->data,
			.size = piece->size,
			.offset = piece->offset,
			.reference_tsc = batch->reference_tsc,
			.latest_tsc = batch->reference_tsc,
			.cpu = piece->ring->cpu,
			.tid = piece->ring->tid,
			.snapshot = live->capture.options.snapshot && piece->first,
		};

		err = ordered_events__add_chunk(&live->events, &chunk);
	}
	return err;
}

static int cannot_read_record(int err, struct rtit_error *error)
{
	if (err == -ENOMEM)
		return error__no_memory(error);
	return error__set(error, -err,
			  "the kernel wrote a record that rtit cannot read; report this");
}

static int take_batch(struct live_source *live, struct ring_batch *batch, struct rtit_error *error)
{
	const struct capture *capture = &live->capture;
	bool drop = capture->options.consumer == CONSUMER_CURRENT && !capture->holds &&
		    !capture->options.snapshot && monotonic_ms() > batch->read_ms + MAX_AGE_MS;
	int err = batches__load(ring_reader__batches(live->reader), batch, drop, error);

	if (err)
		return err;
	live->state = batch->state;
	err = records__for_each(batch->records, 0, batch->needed_size, take_record, live);
	live->needed = live->events.newest;
	if (!err)
		err = records__for_each(batch->records, batch->needed_size, batch->records_size,
					take_record, live);
	err = err ?: take_trace(live, batch);
	return err ? cannot_read_record(err, error) : 0;
}

static int take_batches(struct live_source *live, int timeout_ms, struct rtit_error *error)
{
	struct batches *batches = ring_reader__batches(live->reader);
	u64 trace = 0, records = 0;
	struct ring_batch *batch;
	int err;

	live->state.paused = false;
	if (timeout_ms < 0 || timeout_ms > MAX_WAIT_MS)
		timeout_ms = MAX_WAIT_MS;
	err = ring_reader__wait(live->reader, timeout_ms, error);
	while (!err && trace < ROUND_TRACE_SIZE && records < ROUND_RECORDS_SIZE &&
	       !live->state.paused && (batch = batches__take(batches))) {
		err = take_batch(live, batch, error);
		trace += batch->pieces && batch->pieces->data ? batch->trace_size : 0;
		records += batch->records_size;
		batches__put(batches, batch);
	}
	return err;
}

static void update_status(struct live_source *live)
{
	struct source *source = &live->source;
	struct ring_reader_status status;

	ring_reader__status(live->reader, &status);
	source__adopt_stats(source, &live->events);
	source->status.duty = live->state.duty;
	source->warning = status.warning;
	if (status.doubtful)
		source->status.doubt = status.warning;
	live->lost_time = status.lost_time;
}

static int live_next(struct source *source, int timeout_ms, struct round *round,
		     struct rtit_error *error)
{
	struct round_limits limits = { .batch = UINT64_MAX, .bytes = UINT64_MAX };
	struct live_source *live = to_live(source);
	const struct batch_state *state = &live->state;
	/* Unreleased spans keep a ring from reaching its next wakeup, so do not wait for one. */
	int err = state->last ? 0 : take_batches(live, live->unreleased ? 0 : timeout_ms, error);

	err = err   ?:
		      ordered_events__apply(&live->events, state->last ? TIME_NEVER : live->needed,
					    error);
	err = err ?: machine__refresh(source->machine, error);
	if (err)
		return err;
	machine__unpin_files(source->machine, MAX(live->needed, state->time_watermark));
	update_status(live);
	limits.ended = state->last;
	limits.time_watermark = state->paused ? TIME_NEVER : state->time_watermark;
	if (ordered_events__round(&live->events, &limits, round))
		return error__no_memory(error);
	round->overdue = live->unreleased;
	for (size_t i = 0; i < round->nr_spans; i++)
		live->unreleased += !!round->spans[i].size;
	round->current = state->served >= live->flush;
	round->paused = state->paused;
	round->left = batches__waiting(ring_reader__batches(live->reader));
	if (meta__is_timed(&live->capture.meta))
		round->settled = state->settled - MIN(state->settled, SETTLING_NS);
	return 0;
}

static void live_release(struct source *source, const struct span *span)
{
	struct live_source *live = to_live(source);

	live->unreleased--;
	for (u32 i = 0; i < live->capture.rings.len; i++) {
		const struct ring *ring = &live->capture.rings.items[i];

		if (ring->cpu == span->cpu && (ring->cpu >= 0 || ring->tid == span->tid))
			batches__release(ring_reader__batches(live->reader), i,
					 span->offset + span->size);
	}
}

static void live_flush(struct source *source)
{
	to_live(source)->flush = ring_reader__flush(to_live(source)->reader);
}

static void live_stop(struct source *source)
{
	ring_reader__stop(to_live(source)->reader);
}

static bool live_has_long_ended(const struct source *source)
{
	return ring_reader__has_long_ended(to_live(source)->reader);
}

u64 live_source__lost_time(const struct live_source *live)
{
	return live->lost_time;
}

void live_source__detach(struct live_source *live)
{
	ring_reader__end(live->reader);
	capture__detach(&live->capture);
	machine__unpin_files(live->source.machine, TIME_NEVER);
}

static void live_close(struct source *source)
{
	struct live_source *live = to_live(source);

	ring_reader__free(live->reader);
	ordered_events__free(&live->events);
	capture__close(&live->capture);
}

static const struct source_ops live_ops = {
	.size = sizeof(struct live_source),
	.next = live_next,
	.release = live_release,
	.close = live_close,
	.flush = live_flush,
	.stop = live_stop,
	.has_long_ended = live_has_long_ended,
};

/* Start the reader first: until tracing is on, nothing throttles a task that writes sideband. */
static int start(struct live_source *live, struct rtit_error *error)
{
	const struct ring_reader_options options = { peek, live, .decodes = true };
	const struct capture_sink sink = { .record = take_record, .context = live };
	struct capture *capture = &live->capture;
	int err;

	if (source__adopt_meta(&live->source, &capture->meta) ||
	    machine__pin_files(live->source.machine))
		return error__no_memory(error);
	live->source.status.budgeted = capture->options.cpu_budget;
	live->source.status.remedy = capture__remedy(capture);
	source__adopt_stats(&live->source, &live->events);
	err = ring_reader__new(&live->reader, capture, &options, error);
	if (err)
		return err;
	err = capture__track(capture) ?: capture__describe(capture, &sink);
	if (err)
		return cannot_read_record(err, error);
	/* Apply it now, so that the machine opens the target's files while they still exist. */
	err = ordered_events__apply(&live->events, 0, error);
	if (!err)
		ring_reader__start_tracing(live->reader);
	return err;
}

struct capture *live_source__capture(struct live_source *live)
{
	return &live->capture;
}

void live_source__tap(struct live_source *live, const struct capture_sink *tap)
{
	live->tap = tap;
	live->source.config.probed = true;
}

int live_source__drain(struct live_source *live)
{
	return ring_reader__drain(live->reader);
}

int source__open_live(struct source **source, struct live_source **result,
		      const struct capture_options *options, const char *symfs,
		      struct rtit_error *error)
{
	struct machine_options machine_options = { .symfs = symfs, .live = true };
	struct live_source *live = source__new(&live_ops, &machine_options, error);
	int err;

	if (!live)
		return -ENOMEM;
	live->events.meta = &live->capture.meta;
	live->events.machine = live->source.machine;
	err = capture__open(&live->capture, options, error) ?: start(live, error);
	if (!err && result)
		*result = live;
	return source__opened(source, &live->source, err);
}
