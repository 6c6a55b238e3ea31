// SPDX-License-Identifier: GPL-2.0
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>
#include <x86intrin.h>
#include "capture/budget.h"
#include "capture/ring_reader.h"
#include "clock/clock.h"
#include "util/monotonic.h"
#include "util/thread.h"

/*
 * A CPU-wide trace is not published at a context switch, so an idle CPU holds back the time
 * watermark. Flush it this often. If flushing fails, stop waiting for trace that is this far
 * behind.
 */
#define CPU_FLUSH_MS   20
#define CPU_MAX_LAG_NS NS_PER_S

/* Poll for records: they cause no wakeup, and a container's files vanish with its last process. */
#define RECORD_POLL_MS 25
/* The longest that trace waits to be written to a file, where the PMU can flush. */
#define QUIET_MS 500
/* Poll when the backlog is full, because nothing signals that it has room again. */
#define FULL_POLL_MS 2
#define TRIM_MS	     1000
#define REACTION_MS  250

/* Records cannot be kept anywhere else, so they may exceed the backlog's limit by this much. */
#define RECORD_ALLOWANCE BIT(22)
/* For a consumer that drops what it cannot decode at once. */
#define CURRENT_BACKLOG BIT(27)

#define NICE (-10)

struct ring_reader {
	struct capture *capture;
	struct ring_reader_options options;
	struct quota quota;
	struct backlog *backlog;
	struct batches *batches;
	struct capture_sink sink;
	pthread_t thread;
	bool started;
	bool tracing; /* under the capture's lock */
	int wake_fd;

	_Atomic u64 requests;
	atomic_bool flush;
	atomic_bool snapshot;
	atomic_bool stopped;
	_Atomic s64 ended_ms;
	_Atomic u64 consumer_cpu;

	/* Private to the thread. */
	struct batch_state state;
	s64 next_flush_ms;
	s64 trim_ms; /* 0 if there is nothing to trim */
	bool full;
	bool budgeted; /* @budget has been started */
	struct budget budget;

	pthread_mutex_t lock;
	pthread_cond_t queued;
	u64 served;
	int err;
	bool overflowed; /* trace was lost, or tasks waited, while the backlog was full */
	struct ring_reader_status status;
};

static int take_record(void *context, const struct perf_event_header *record)
{
	struct ring_reader *reader = context;
	const struct capture_sink *next = batches__sink(reader->batches);
	int err = reader->options.peek ? reader->options.peek(reader->options.context, record) : 0;

	return err ?: next->record(next->context, record);
}

static int take_trace(void *context, const struct ring_trace *trace)
{
	const struct capture_sink *next = batches__sink(((struct ring_reader *)context)->batches);

	return next->trace(next->context, trace);
}

int ring_reader__drain(struct ring_reader *reader)
{
	return capture__drain(reader->capture, &reader->sink);
}

/* Flush if it is due, and advance the time watermark to what the next read will guarantee. */
static void publish(struct ring_reader *reader, bool timed_out)
{
	struct capture *capture = reader->capture;
	struct batch_state *state = &reader->state;
	bool of_cpus = !capture->options.pid, flushed = capture->paused && reader->budgeted;
	bool due = reader->options.decodes ? of_cpus && monotonic_ms() >= reader->next_flush_ms :
					     timed_out;
	u64 now = tsc_to_time(&capture->meta.time, __rdtsc());

	if ((atomic_exchange(&reader->flush, false) || due) && !flushed) {
		flushed = capture__flush(capture);
		reader->next_flush_ms = monotonic_ms() + CPU_FLUSH_MS;
	}
	if (capture->options.snapshot)
		return;
	if (flushed)
		state->settled = now;
	else if (!of_cpus)
		state->settled = MIN(state->time_watermark, capture__busy_since(capture));
	if (of_cpus && !flushed)
		now -= MIN(now, CPU_MAX_LAG_NS);
	state->time_watermark = MAX(state->time_watermark, now);
}

static u64 cpu_used(struct ring_reader *reader)
{
	struct backlog_stats backlog;

	backlog__stats(reader->backlog, &backlog);
	return thread__cpu_ns() + reader->consumer_cpu + backlog.cpu_ns;
}

/* Open or close a window if it is due. For a CMD, the first window opens at exec. */
static int keep_to_budget(struct ring_reader *reader)
{
	struct capture *capture = reader->capture;
	struct budget *budget = &reader->budget;
	int err = 0;

	if (!capture->options.cpu_budget || !reader->tracing ||
	    (capture->options.on_exec && !capture->has_called_exec))
		return 0;
	if (!reader->budgeted)
		budget__start(budget, capture->options.cpu_budget, monotonic_ns(),
			      cpu_used(reader));
	reader->budgeted = true;
	if (monotonic_ns() < budget->until)
		return 0;
	if (budget->tracing) {
		u64 began = monotonic_ns(), middle;

		capture__pause(capture);
		middle = began + (monotonic_ns() - began) / 2;
		err = ring_reader__drain(reader);
		capture->drops_switches = true;
		budget__close_window(budget, middle, cpu_used(reader));
		reader->state.paused = true;
	} else {
		u64 began;

		err = capture__pass_switches(capture, &reader->sink);
		began = monotonic_ns();
		capture__resume(capture);
		budget__open_window(budget, began + (monotonic_ns() - began) / 2);
	}
	return err;
}

static int read_rings(struct ring_reader *reader, bool timed_out)
{
	struct capture *capture = reader->capture;
	int err;

	reader->state.served = reader->requests;
	reader->state.last = reader->stopped || capture->ended;
	if (reader->state.last) {
		err = capture__finish(capture, &reader->sink);
	} else if (atomic_exchange(&reader->snapshot, false)) {
		err = capture__snapshot(capture, &reader->sink);
	} else {
		publish(reader, timed_out);
		err = capture__read(capture, &reader->sink);
	}
	batches__mark_needed(reader->batches);
	if (reader->budgeted)
		reader->state.duty = budget__duty(&reader->budget, monotonic_ns());
	/*
	 * Drain again: a ring drained early may now have records older than those read from
	 * another.
	 */
	return err ?: ring_reader__drain(reader);
}

static void announce(struct ring_reader *reader, int result)
{
	const struct capture *capture = reader->capture;
	struct ring_reader_status *status = &reader->status;
	const struct batch_state *state = &reader->state;
	bool wakes;

	pthread_mutex_lock(&reader->lock);
	wakes = result || state->served != reader->served || state->paused || state->last;
	reader->served = state->served;
	reader->err = MIN(result, 0);
	status->lost_time = capture->lost_time;
	status->warning = capture->warning;
	status->doubtful = capture->doubtful;
	pthread_mutex_unlock(&reader->lock);
	if (wakes)
		pthread_cond_signal(&reader->queued);
}

static void free_ring_space(struct ring_reader *reader, u64 losses)
{
	const struct capture *capture = reader->capture;

	if (reader->full && capture->gaps + capture->nr_holds != losses) {
		pthread_mutex_lock(&reader->lock);
		reader->overflowed = true;
		pthread_mutex_unlock(&reader->lock);
	}
	reader->full = !batches__move_to_backlog(reader->batches);
	if (batches__waiting(reader->batches) > backlog__block_size(reader->backlog)) {
		reader->trim_ms = monotonic_ms() + TRIM_MS;
	} else if (reader->trim_ms && monotonic_ms() > reader->trim_ms) {
		backlog__trim(reader->backlog);
		reader->trim_ms = 0;
	}
}

static int choose_timeout(const struct ring_reader *reader)
{
	const struct capture_options *options = &reader->capture->options;
	u64 timeout = reader->options.decodes ? RECORD_POLL_MS : QUIET_MS, now = monotonic_ns();
	u64 until = reader->budgeted ? reader->budget.until : now + BUDGET_WINDOW_NS;

	if (reader->full)
		timeout = FULL_POLL_MS;
	if (options->cpu_budget)
		timeout = MIN(timeout, howmany(until - MIN(until, now), NS_PER_MS));
	return (int)timeout;
}

/* If even the records do not fit, let the rings fill. The kernel reports what is lost. */
static bool may_read(struct ring_reader *reader)
{
	return reader->stopped || reader->capture->ended || reader->state.paused ||
	       backlog__excess(reader->backlog) < RECORD_ALLOWANCE ||
	       batches__is_empty(reader->batches);
}

static void *run(void *context)
{
	struct ring_reader *reader = context;
	struct capture *capture = reader->capture;
	int result = 0;

	/* If permitted, raise the priority, so that the thread runs promptly on a busy machine. */
	if (getpriority(PRIO_PROCESS, gettid()) > NICE)
		setpriority(PRIO_PROCESS, gettid(), NICE);
	capture__lock(capture);
	while (result >= 0 && !reader->state.last) {
		bool woken = capture__wait(capture, choose_timeout(reader), reader->wake_fd);
		u64 losses = capture->gaps + capture->nr_holds;
		eventfd_t count;
		bool reads;

		if (woken)
			eventfd_read(reader->wake_fd, &count);
		reader->state.paused = false;
		result = keep_to_budget(reader);
		reads = !result && may_read(reader);
		if (reads)
			result = read_rings(reader, !woken && !reader->full);
		free_ring_space(reader, losses);
		if (reads && !result)
			result = batches__commit(reader->batches, &reader->state);
		announce(reader, result);
	}
	reader->ended_ms = monotonic_ms();
	capture__unlock(capture);
	return NULL;
}

static u64 backlog_limit(const struct capture_options *options)
{
	u64 limit;

	if (options->backlog == CAPTURE_NO_BACKLOG)
		return 0;
	limit = backlog__limit_for(options->backlog);
	return !options->backlog && options->consumer == CONSUMER_CURRENT ?
		       MIN(limit, CURRENT_BACKLOG) :
		       limit;
}

static int start_thread(struct ring_reader *reader, struct rtit_error *error)
{
	const struct capture_options *options = &reader->capture->options;
	int err;

	reader->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (reader->wake_fd < 0)
		return error__set(error, errno, "cannot start tracing: %m");
	reader->quota.limit = backlog_limit(options);
	reader->backlog = backlog__new(options->backlog_quota ?: &reader->quota,
				       options->consumer == CONSUMER_COMPLETE);
	reader->batches = reader->backlog ? batches__new(reader->capture, reader->backlog) : NULL;
	if (!reader->batches)
		return error__no_memory(error);
	err = thread__start(&reader->thread, "rtit-reader", run, reader);
	if (err)
		return error__set(
			error, -err,
			"cannot start a thread; raise the limit on processes (" SAY_LIMIT_NPROC
			")");
	reader->started = true;
	return 0;
}

int ring_reader__new(struct ring_reader **result, struct capture *capture,
		     const struct ring_reader_options *options, struct rtit_error *error)
{
	struct ring_reader *reader = malloc(sizeof(*reader));
	int err;

	if (!reader)
		return error__no_memory(error);
	*reader = (struct ring_reader){
		.capture = capture,
		.options = *options,
		.sink = { take_record, take_trace, reader },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.queued = PTHREAD_COND_INITIALIZER,
	};
	err = start_thread(reader, error);
	if (err)
		ring_reader__free(reader);
	else
		*result = reader;
	return err;
}

void ring_reader__start_tracing(struct ring_reader *reader)
{
	/*
	 * No lock here: with many threads this is slow, and their sideband must be read meanwhile.
	 */
	capture__start(reader->capture);
	capture__lock(reader->capture);
	if (reader->capture->stopped)
		capture__pause(reader->capture);
	reader->tracing = true;
	capture__unlock(reader->capture);
	eventfd_write(reader->wake_fd, 1);
}

void ring_reader__end(struct ring_reader *reader)
{
	if (reader->started) {
		ring_reader__stop(reader);
		pthread_join(reader->thread, NULL);
	}
	batches__free(reader->batches);
	backlog__free(reader->backlog);
	reader->started = false;
	reader->batches = NULL;
	reader->backlog = NULL;
}

void ring_reader__free(struct ring_reader *reader)
{
	if (!reader)
		return;
	ring_reader__end(reader);
	close(reader->wake_fd);
	free(reader);
}

struct batches *ring_reader__batches(struct ring_reader *reader)
{
	return reader->batches;
}

static u64 request(struct ring_reader *reader)
{
	u64 number = ++reader->requests;

	eventfd_write(reader->wake_fd, 1);
	return number;
}

int ring_reader__wait(struct ring_reader *reader, int timeout_ms, struct rtit_error *error)
{
	u64 end = monotonic_ns() + timeout_ms * NS_PER_MS;
	const struct timespec deadline = { (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };
	int err;

	if (reader->capture->options.cpu_budget)
		reader->consumer_cpu = thread__cpu_ns();
	pthread_mutex_lock(&reader->lock);
	while (!reader->err && batches__is_empty(reader->batches)) {
		if (timeout_ms < 0) {
			pthread_cond_wait(&reader->queued, &reader->lock);
		} else if (pthread_cond_clockwait(&reader->queued, &reader->lock, CLOCK_MONOTONIC,
						  &deadline) &&
			   batches__is_empty(reader->batches)) {
			request(reader);
			timeout_ms = -1;
		}
	}
	err = reader->err;
	pthread_mutex_unlock(&reader->lock);
	return err ? error__no_memory(error) : 0;
}

u64 ring_reader__flush(struct ring_reader *reader)
{
	reader->flush = true;
	return request(reader);
}

void ring_reader__status(struct ring_reader *reader, struct ring_reader_status *status)
{
	struct backlog_stats backlog;

	backlog__stats(reader->backlog, &backlog);
	pthread_mutex_lock(&reader->lock);
	*status = reader->status;
	if (reader->overflowed && backlog.file_problem.message[0] && !status->doubtful)
		error__format(&status->warning, "the backlog filled up: %s",
			      backlog.file_problem.message);
	pthread_mutex_unlock(&reader->lock);
}

void ring_reader__snapshot(struct ring_reader *reader)
{
	reader->snapshot = true;
	request(reader);
}

void ring_reader__stop(struct ring_reader *reader)
{
	reader->stopped = true;
	eventfd_write(reader->wake_fd, 1);
}

bool ring_reader__has_long_ended(const struct ring_reader *reader)
{
	s64 ended = reader->ended_ms;

	return ended && monotonic_ms() > ended + REACTION_MS;
}
