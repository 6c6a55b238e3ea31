// SPDX-License-Identifier: GPL-2.0
/* A running target. Its spans are in the AUX rings themselves, or else in the backlog. */
#include "capture/ring_reader.h"
#include "source/feed.h"
#include "source/internal.h"
#include "util/monotonic.h"

/* A round takes batches until it has this much trace, or this much in records. */
#define ROUND_TRACE_SIZE   BIT(23)
#define ROUND_RECORDS_SIZE BIT(20)

/* The horizon must move, and a JIT's files be read, even while the target is quiet. */
#define MAX_WAIT_MS 100

/* For CONSUMER_CURRENT: trace that has waited for longer is dropped. */
#define MAX_AGE_MS 1000

/* Records come a little before the trace that they announce, and a trace's clock may be behind. */
#define SETTLING_NS NS_PER_S

struct live_source {
	struct source source;
	struct capture capture;
	struct ring_reader *reader;
	const struct capture_sink *tap;
	struct feed feed;
	struct batch_state state; /* of the latest batch */
	u64 needed; /* the time of the latest record that its trace needs */
	u64 flush; /* the number of the latest such request */
	u64 lost_time;
};

static struct live_source *to_live(const struct source *source)
{
	return container_of(source, struct live_source, source);
}

/* On the reader's thread. */
static int peek(void *context, const struct perf_event_header *header)
{
	struct live_source *live = context;
	struct record record = record__at(header);
	struct sideband event;
	struct stamp stamp;

	if ((record.type == PERF_RECORD_MMAP2 || record.type == PERF_RECORD_FORK) &&
	    !record__take_stamp(&record, &live->capture.meta.events, &stamp) &&
	    record__to_sideband(&record, &stamp, &event) > 0)
		machine__foresee(live->source.machine, &event);
	return live->tap ? live->tap->record(live->tap->context, header) : 0;
}

static int take_record(void *context, const struct perf_event_header *header)
{
	struct live_source *live = context;
	struct record record = record__at(header);

	return feed__add_record(&live->feed, &record);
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
			.cpu = piece->ring->cpu,
			.tid = piece->ring->tid,
			.snapshot = live->capture.options.snapshot && piece->first,
		};

		err = feed__add_chunk(&live->feed, &chunk);
	}
	return err;
}

static int cannot_feed(int err, struct rtit_error *error)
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
	live->needed = live->feed.newest;
	if (!err)
		err = records__for_each(batch->records, batch->needed_size, batch->records_size,
					take_record, live);
	err = err ?: take_trace(live, batch);
	return err ? cannot_feed(err, error) : 0;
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
	source__adopt_stats(source, &live->feed);
	source->status.duty = live->state.duty;
	source->warning = status.warning;
	if (status.doubtful)
		source->status.doubt = status.warning;
	live->lost_time = status.lost_time;
}

static int live_next(struct source *source, int timeout_ms, struct round *round,
		     struct rtit_error *error)
{
	struct feed_limits limits = { .batch = UINT64_MAX, .bytes = UINT64_MAX };
	struct live_source *live = to_live(source);
	const struct batch_state *state = &live->state;
	int err = state->last ? 0 : take_batches(live, timeout_ms, error);

	err = err ?: feed__apply(&live->feed, state->last ? TIME_NEVER : live->needed, error);
	err = err ?: machine__refresh(source->machine, error);
	if (err)
		return err;
	machine__unpin_files(source->machine, MAX(live->needed, state->horizon));
	update_status(live);
	limits.ended = state->last;
	limits.horizon = state->paused ? TIME_NEVER : state->horizon;
	if (feed__round(&live->feed, &limits, round))
		return error__no_memory(error);
	round->live = true;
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

u64 source__lost_time(struct source *source)
{
	return to_live(source)->lost_time;
}

void source__retire(struct source *source)
{
	struct live_source *live = to_live(source);

	ring_reader__end(live->reader);
	capture__detach(&live->capture);
	machine__unpin_files(source->machine, TIME_NEVER);
}

static void live_close(struct source *source)
{
	struct live_source *live = to_live(source);

	ring_reader__free(live->reader);
	feed__free(&live->feed);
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

/* The reader starts first: until tracing is on, nothing slows a task that writes sideband. */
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
	source__adopt_stats(&live->source, &live->feed);
	err = ring_reader__new(&live->reader, capture, &options, error);
	if (err)
		return err;
	err = capture__track(capture) ?: capture__describe(capture, &sink);
	if (err)
		return cannot_feed(err, error);
	/* Now, so that the machine opens the target's files while the target still has them. */
	err = feed__apply(&live->feed, 0, error);
	if (!err)
		ring_reader__start_tracing(live->reader);
	return err;
}

struct capture *source__capture(struct source *source)
{
	return &to_live(source)->capture;
}

void source__tap(struct source *source, const struct capture_sink *tap)
{
	to_live(source)->tap = tap;
	source->config.probed = true;
}

int source__drain(struct source *source)
{
	return ring_reader__drain(to_live(source)->reader);
}

int source__open_live(struct source **source, const struct capture_options *options,
		      const char *symfs, struct rtit_error *error)
{
	struct machine_options machine_options = { .symfs = symfs, .live = true };
	struct live_source *live = source__new(&live_ops, &machine_options, error);

	if (!live)
		return -ENOMEM;
	live->feed.meta = &live->capture.meta;
	live->feed.machine = live->source.machine;
	return source__opened(source, &live->source,
			      capture__open(&live->capture, options, error) ?: start(live, error));
}
