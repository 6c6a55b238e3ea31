// SPDX-License-Identifier: GPL-2.0
/* Waits for a capture's rings and reads them, and restarts tracing after a full buffer. */
#include <sys/ioctl.h>
#include <unistd.h>
#include <x86intrin.h>
#include "capture/internal.h"
#include "clock/clock.h"
#include "util/monotonic.h"

#define STALLED_POLL_MS 1
#define EXIT_MS		1000 /* longer than a process takes to exit after its events end */
#define MAX_HEAD_PASSES 8

/*
 * A smaller difference between enabled and running time may be an artefact of when they were read.
 */
#define KEPT_OFF_SHARE 10
#define KEPT_OFF_NS    5000000

struct aux_record {
	u64 offset;
	u64 size;
	u64 flags;
};

struct drain {
	struct capture *capture;
	struct ring *ring;
	const struct capture_sink *sink;
};

/* Returns whether this is a new gap rather than a continuation of the last one. */
static bool note_loss(struct capture *capture, struct ring *ring, u64 offset)
{
	bool fresh = !ring->has_lost || ring->loss_offset != offset;

	ring->has_lost = true;
	ring->loss_offset = offset;
	capture->gaps += fresh;
	return fresh;
}

/* rtit.ko restarts by itself after a full buffer, but the kernel disables intel_pt's events. */
static void note_full(const struct capture *capture, struct ring *ring)
{
	if (!capture->pmu.is_rtit && !capture->options.snapshot && ring->state != RING_STALLED)
		ring->state = RING_FULL;
}

static const struct sample_id *id_of(const struct perf_event_header *record)
{
	return (const void *)((const u8 *)record + record->size - sizeof(struct sample_id));
}

/* A full ring has received no trace between the time of its AUX record and now. */
static void note_lost_time(struct capture *capture, const struct perf_event_header *record)
{
	u64 now = capture->meta.time.mult ? tsc_to_time(&capture->meta.time, __rdtsc()) : 0;

	capture->lost_time += now - MIN(now, id_of(record)->time);
}

/* A thread's trace is published when it leaves its CPU, and whenever there is an AUX record. */
static void note_activity(struct ring *ring, const struct perf_event_header *record)
{
	const struct sample_id *id = id_of(record);
	bool is_switch = record->type == PERF_RECORD_SWITCH;

	if (record->type == PERF_RECORD_EXIT ||
	    (is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		ring->busy_since = 0;
	else if (is_switch || record->type == PERF_RECORD_ITRACE_START ||
		 (record->type == PERF_RECORD_AUX && ring->busy_since))
		ring->busy_since = id->time;
}

u64 capture__busy_since(const struct capture *capture)
{
	u64 since = TIME_NEVER;

	vec_for_each(ring, &capture->rings)
		since = MIN(since, ring->busy_since ?: TIME_NEVER);
	return since;
}

static bool keep_switch(struct ring *ring, const struct perf_event_header *record)
{
	if ((record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    record->size > sizeof(ring->last_switch))
		return false;
	memcpy(ring->last_switch, record, record->size);
	return true;
}

static int pass_record(void *context, const struct perf_event_header *record)
{
	const struct aux_record *aux = (const void *)(record + 1);
	struct drain *drain = context;

	drain->ring->overflowed = false;
	note_activity(drain->ring, record);
	if (drain->capture->drops_switches && keep_switch(drain->ring, record))
		return 0;
	drain->capture->lost_records += record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
		drain->capture->has_called_exec = true;
	if (record->type == PERF_RECORD_AUX && !(aux->flags & PERF_AUX_FLAG_OVERWRITE)) {
		drain->capture->nr_holds += !!(aux->flags & RTIT_AUX_FLAG_HOLD);
		if (aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL) &&
		    note_loss(drain->capture, drain->ring, aux->offset + aux->size) &&
		    !(aux->flags & PERF_AUX_FLAG_PARTIAL))
			note_lost_time(drain->capture, record);
		if (aux->flags & PERF_AUX_FLAG_TRUNCATED)
			note_full(drain->capture, drain->ring);
	}
	return drain->sink->record(drain->sink->context, record);
}

int capture__drain(struct capture *capture, const struct capture_sink *sink)
{
	vec_for_each(ring, &capture->rings) {
		struct drain drain = { capture, ring, sink };
		bool overflowed = ring__records_overflow(ring);
		int err = ring__drain(ring, capture->scratch, pass_record, &drain);

		ring->overflowed |= overflowed;
		/* The AUX record for a full buffer may be among the lost records. */
		if (overflowed && ring->aux && ring__held(ring) > ring->aux_size / 2)
			note_full(capture, ring);
		if (err)
			return err;
	}
	return 0;
}

static int make_record(const struct capture *capture, const struct ring *ring,
		       const struct capture_sink *sink, u32 type, const void *body, size_t size)
{
	const struct tsc_conversion *time = &capture->meta.time;
	struct sample_id id = {
		.pid = capture->options.pid ?: -1,
		.tid = ring->tid,
		.time = time->mult ? tsc_to_time(time, __rdtsc()) : 0,
		.cpu = ring->cpu,
	};

	return capture__make_record(sink, type, 0, body, size, NULL, &id);
}

/* Synthesize the AUX record that reports missing trace after the ring's head. */
static int report_loss(struct capture *capture, struct ring *ring, const struct capture_sink *sink)
{
	struct aux_record aux = { .offset = ring->head, .flags = PERF_AUX_FLAG_TRUNCATED };

	if (!note_loss(capture, ring, ring->head))
		return 0;
	return make_record(capture, ring, sink, PERF_RECORD_AUX, &aux, sizeof(aux));
}

/* The kernel writes a LOST record only before the next record that fits, and none will follow. */
static int report_last_overflows(struct capture *capture, const struct capture_sink *sink)
{
	const u64 lost[] = { capture->trace->ids.items[0], 1 };
	int err = 0;

	vec_for_each(ring, &capture->rings) {
		capture->lost_records += ring->overflowed;
		if (!err && ring->overflowed)
			err = make_record(capture, ring, sink, PERF_RECORD_LOST, lost,
					  sizeof(lost));
	}
	return err;
}

/*
 * When the kernel disables an event that filled its buffer depends on the kernel version and the
 * CPU, and a late disable would undo our enable. Disabling the ring's events ourselves avoids that
 * race. If another thread's event kept tracing in the meantime, this makes a second gap.
 */
static int stall(struct capture *capture, struct ring *ring, const struct capture_sink *sink)
{
	ring__enable(ring, false);
	ring->state = RING_STALLED;
	ring__read_head(ring);
	return capture__drain(capture, sink) ?: report_loss(capture, ring, sink);
}

/* Re-enable the stalled rings that have room. Returns whether any ring is still waiting. */
static bool resume(struct capture *capture)
{
	bool waiting = false;

	vec_for_each(ring, &capture->rings) {
		if (ring->state == RING_RESUMED) {
			/* Once more, for a thread that was being forked the first time. */
			ring__enable(ring, true);
			ring->state = RING_RUNNING;
		} else if (ring->state == RING_STALLED && ring__held(ring) <= ring->aux_size / 2) {
			ring__enable(ring, true);
			ring->state = RING_RESUMED;
		}
		waiting |= ring->state != RING_RUNNING;
	}
	return waiting;
}

/*
 * Any event of a ring gets its wakeups, but one whose threads have all exited only gives POLLHUP.
 */
static void choose_watched(struct capture *capture)
{
	struct pollfd *poll_fd = capture->poll_fds;

	capture->ended = true;
	vec_for_each(ring, &capture->rings) {
		if (ring->aux && poll_fd->revents & (POLLHUP | POLLERR))
			ring->watched++;
		*poll_fd = (struct pollfd){ .fd = ring->aux ? -1 : ring->fd, .events = POLLIN };
		if (ring->watched < ring->trace_fds.len) {
			poll_fd->fd = ring->trace_fds.items[ring->watched];
			capture->ended = false;
		}
		poll_fd++;
	}
	if (capture->ended && capture->options.until_stopped) {
		capture->ended = false;
		capture->deserted_ms = capture->deserted_ms ?: monotonic_ms();
	}
}

bool capture__wait(struct capture *capture, int timeout_ms, int wake_fd)
{
	size_t count = capture->rings.len;
	int ready = 1;

	if (!capture->paused && resume(capture) && timeout_ms)
		timeout_ms = STALLED_POLL_MS;
	choose_watched(capture);
	capture->poll_fds[count] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	if (!capture->ended) {
		capture__unlock(capture);
		ready = poll(capture->poll_fds, count + 1, timeout_ms);
		capture__lock(capture);
	}
	choose_watched(capture);
	if (!ready && capture->options.on_exec && capture->options.per_thread &&
	    capture->deserted_ms && monotonic_ms() > capture->deserted_ms + EXIT_MS)
		capture__doubt(
			capture,
			"tracing ended before the command did; if its first thread exits before the others, "
			"leave out " SAY_PER_THREAD);
	return ready;
}

/* The sum over a ring's events. Reading makes rtit.ko publish their trace. */
static struct event_times read_times(const struct ring *ring)
{
	struct event_times sum = {}, times;

	vec_for_each(fd, &ring->trace_fds) {
		if (read(*fd, &times, sizeof(times)) != sizeof(times))
			continue;
		sum.enabled += times.enabled;
		sum.running += times.running;
	}
	return sum;
}

/*
 * To set an event's period, the kernel stops and starts it in one interrupt on its CPU. That makes
 * intel_pt publish its trace, and the target cannot run in between. It does not reach the events
 * that threads have inherited, so it works only for CPU-wide tracing.
 */
static bool restart(const struct capture *capture, const struct ring *ring)
{
	vec_for_each(fd, &ring->trace_fds)
		if (ioctl(*fd, PERF_EVENT_IOC_PERIOD, &capture->trace->attr.sample_period))
			return false;
	return true;
}

bool capture__flush(struct capture *capture)
{
	if (capture->options.snapshot || (!capture->pmu.is_rtit && capture->options.pid))
		return false;
	vec_for_each(ring, &capture->rings) {
		if (capture->pmu.is_rtit)
			read_times(ring);
		else if (!restart(capture, ring))
			return false;
	}
	return true;
}

/*
 * Read until no head moves, to get a consistent set. Otherwise a migrating thread could have its
 * later trace in this batch and its earlier trace in the next.
 */
static void read_heads(struct capture *capture)
{
	bool moved = true;

	for (int pass = 0; moved && pass < MAX_HEAD_PASSES; pass++) {
		moved = false;
		vec_for_each(ring, &capture->rings)
			moved |= ring__read_head(ring);
	}
}

static int pass_trace(struct capture *capture, const struct capture_sink *sink)
{
	struct ring_trace trace = { .reference_tsc = __rdtsc() };
	int err = 0;

	for (; !err && trace.index < capture->rings.len; trace.index++) {
		struct ring *ring = &capture->rings.items[trace.index];

		if (!ring->aux)
			continue;
		if (capture->options.snapshot)
			ring__take_snapshot(ring, &trace);
		else
			ring__take(ring, &trace);
		capture->trace_bytes += trace.size[0] + trace.size[1];
		if (trace.size[0])
			err = sink->trace(sink->context, &trace);
	}
	return err;
}

int capture__read(struct capture *capture, const struct capture_sink *sink)
{
	int err;

	read_heads(capture);
	err = capture__drain(capture, sink);
	if (err || capture->options.snapshot)
		return err;
	vec_for_each(ring, &capture->rings)
		if (!err && ring->state == RING_FULL && !capture->stopped)
			err = stall(capture, ring, sink);
	return err ?: pass_trace(capture, sink);
}

static void enable_rings(struct capture *capture, bool on)
{
	vec_for_each(ring, &capture->rings)
		ring__enable(ring, on);
}

/* Do it twice, since a thread that is being forked may inherit the old state. */
static void enable_running_rings(struct capture *capture, bool on)
{
	for (int i = 0; i < 2; i++)
		vec_for_each(ring, &capture->rings)
			if (!on || ring->state == RING_RUNNING)
				ring__enable(ring, on);
}

void capture__pause(struct capture *capture)
{
	capture->paused = true;
	enable_running_rings(capture, false);
}

int capture__pass_switches(struct capture *capture, const struct capture_sink *sink)
{
	int err = capture__drain(capture, sink);

	capture->drops_switches = false;
	vec_for_each(ring, &capture->rings) {
		const struct perf_event_header *record = (const void *)ring->last_switch;

		if (!err && record->size)
			err = sink->record(sink->context, record);
		memset(ring->last_switch, 0, sizeof(ring->last_switch));
	}
	return err;
}

void capture__resume(struct capture *capture)
{
	capture->paused = false;
	enable_running_rings(capture, true);
}

int capture__snapshot(struct capture *capture, const struct capture_sink *sink)
{
	int err;

	enable_rings(capture, false);
	err = capture__read(capture, sink) ?: pass_trace(capture, sink);
	if (!capture->stopped)
		enable_rings(capture, true);
	return err;
}

/*
 * The kernel lets a CPU-wide tracer and a per-thread tracer both open their events, and then
 * silently runs only one at a time. A thread's time counts as enabled on every CPU, but as running
 * on only one.
 */
static bool was_kept_off(const struct capture *capture)
{
	bool shared = capture->options.pid && !capture->options.per_thread;
	u64 enabled = shared ? UINT64_MAX : 0, running = 0;

	vec_for_each(ring, &capture->rings) {
		struct event_times times = read_times(ring);

		if (!ring->aux)
			continue;
		enabled = shared ? MIN(enabled, times.enabled) : enabled + times.enabled;
		running += times.running;
	}
	return enabled > running + MAX(enabled / KEPT_OFF_SHARE, running ? KEPT_OFF_NS : 0);
}

int capture__lose_end(struct capture *capture, const struct capture_sink *sink)
{
	vec_for_each(ring, &capture->rings) {
		if (!ring->aux)
			continue;
		ring->has_lost = false;
		return report_loss(capture, ring, sink);
	}
	return 0;
}

/* A task is no longer held once its trace is disabled, so keep reading its sideband. */
static int disable(struct capture *capture, const struct capture_sink *sink, bool trace)
{
	int err = 0;

	vec_for_each(opened, &capture->opened) {
		if (trace !=
		    (opened->event == capture->trace || opened->event == capture->sampling))
			continue;
		ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
		if (capture->holds)
			err = err ?: capture__drain(capture, sink);
	}
	return err;
}

int capture__finish(struct capture *capture, const struct capture_sink *sink)
{
	int err;

	capture->stopped = true;
	err = disable(capture, sink, true) ?: disable(capture, sink, false);
	if (!err)
		err = capture->options.snapshot ? capture__snapshot(capture, sink) :
						  capture__read(capture, sink);
	err = err ?: report_last_overflows(capture, sink);
	if (!capture->trace_bytes && !capture->warning.message[0])
		error__format(&capture->warning, "nothing was traced%s",
			      capture->meta.filter ? " within the filter" : "");
	if (err || capture->gaps || !was_kept_off(capture))
		return err;
	capture__doubt(
		capture,
		"Intel PT was busy: another tracer, such as perf or rtitd, had it while the target ran, so trace is missing; stop that one first");
	return capture__lose_end(capture, sink);
}
