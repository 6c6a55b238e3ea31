// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include "image/host.h"
#include "source/live.h"
#include "trigger/probes.h"
#include "trigger/snapshot.h"
#include "trigger/stuck.h"
#include "trigger/unwinder.h"

#define EVENTS_AT_ONCE 64
/* A thread that reached a probe while tracing was off has no trace, so give it time to pass. */
#define REARM_DELAY_US 5000

struct watch {
	struct capture own;
	struct capture *capture;
	struct live_source *live; /* the owner of @capture, or NULL */
	struct journal journal;
	struct freezer freezer;
	struct probes *probes; /* NULL without triggers, or once @count is reached */
	struct trigger_mark marks[MAX_TRIGGERS]; /* a template for each trigger */
	struct trigger_mark mark;
	struct stuck_timer stuck;
	struct snapshot_request snapshot;
	struct stack_notes first_stacks; /* from when it attached */
	u64 count;
	u64 min_interval;
	u64 taken; /* by the triggers */
	u64 not_before; /* on CLOCK_MONOTONIC */
	u64 missed;
	int epoll_fd;
	int wake_fd;
	atomic_bool wanted;
	atomic_bool stopped;
	bool keep_files;
	bool can_freeze;
	bool fired;
};

static struct watch *create(const struct watch_options *options, struct rtit_error *error)
{
	struct watch *watch;

	if (options->nr_triggers > MAX_TRIGGERS) {
		error__format(error, "a capture takes at most %d triggers; give fewer",
			      MAX_TRIGGERS);
		return NULL;
	}
	watch = calloc(1, sizeof(*watch));
	if (!watch) {
		error__format(error, "out of memory");
		return NULL;
	}
	watch->count = options->count;
	watch->min_interval = options->min_interval;
	watch->keep_files = options->keep_files;
	watch->stuck.fd = -1;
	watch->snapshot = (struct snapshot_request){ &watch->journal, &watch->mark,
						     .unwinds = options->unwind,
						     .earlier = &watch->first_stacks };
	watch->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	watch->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (size_t i = 0; i < options->nr_triggers; i++) {
		watch->marks[i].kind = options->triggers[i].kind;
		snprintf(watch->marks[i].text, MARK_TEXT_SIZE, "%s",
			 options->triggers[i].name ?: "");
	}
	return watch;
}

static int listen_to(const struct watch *watch, int fd, u32 events)
{
	return epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN | events });
}

/* An event whose threads have all exited is always ready, so use edge triggering. */
static int listen_to_all(const struct watch *watch)
{
	if (listen_to(watch, watch->wake_fd, 0) ||
	    (watch->stuck.fd >= 0 && listen_to(watch, watch->stuck.fd, 0)) ||
	    (watch->probes && listen_to(watch, probes__fd(watch->probes), 0)))
		return -1;
	vec_for_each(opened, &watch->own.opened)
		if (listen_to(watch, opened->fd, EPOLLET))
			return -1;
	return 0;
}

/* A crash ends the other threads before they can be unwound, so that is done beforehand. */
static int look_at_stacks(struct watch *watch, const struct watch_options *options)
{
	int err = stuck_timer__add_running(&watch->stuck, watch->probes, &watch->journal);
	struct unwinder *unwinder;
	bool on_crash = false;

	for (size_t i = 0; i < options->nr_triggers; i++)
		on_crash |= options->triggers[i].kind == TRIGGER_CRASH;
	if (err > 0 && options->warn)
		options->warn(
			"some stacks cannot be unwound, so --stuck misses calls that have begun already");
	if (err < 0 || !on_crash || !options->unwind)
		return MIN(err, 0);
	unwinder = unwinder__new(&watch->journal);
	err = unwinder ? unwinder__add_stacks(unwinder, -1, 0, &watch->first_stacks) : -ENOMEM;
	unwinder__free(unwinder);
	return err;
}

static int start(struct watch *watch, const struct watch_options *options, struct rtit_error *error)
{
	struct capture *capture = watch->capture;
	int err = 0;

	if (!meta__is_timed(&capture->meta))
		return error__set(
			error, EINVAL,
			"a snapshot needs the time in the trace; leave out tsc=0, and use a machine with a stable TSC");
	watch->can_freeze = freezer__init(&watch->freezer, capture);
	if (options->nr_triggers)
		err = probes__open(&watch->probes, capture,
				   watch->can_freeze ? &watch->freezer : NULL, options, error);
	if (err)
		return err;
	if (stuck_timer__init(&watch->stuck, options) || listen_to_all(watch))
		return error__set(error, errno, "cannot wait for triggers: %m");
	if (!watch->live && capture__track(capture))
		return error__no_memory(error);
	capture__lock(capture);
	watch->snapshot.attached = !capture->options.on_exec;
	err = journal__init(&watch->journal, capture, options->keep_files || options->unwind);
	if (!err && watch->snapshot.attached)
		err = look_at_stacks(watch, options);
	/* That may have woken threads, which must not count as when they blocked. */
	watch->journal.newer.since = journal__now(&watch->journal);
	if (!err && watch->live)
		live_source__tap(watch->live, &watch->journal.sink);
	capture__unlock(capture);
	if (err)
		return error__no_memory(error);
	if (!watch->live)
		capture__start(capture);
	if (watch->probes)
		probes__arm(watch->probes, 0);
	return 0;
}

static int opened(struct watch **result, struct watch *watch, int err)
{
	if (err)
		watch__close(watch);
	else
		*result = watch;
	return err;
}

int watch__open(struct watch **result, const struct capture_options *capture,
		const struct watch_options *options, struct rtit_error *error)
{
	struct watch *watch = create(options, error);
	struct capture_options wanted = *capture;

	if (!watch)
		return -EINVAL;
	wanted.snapshot = true;
	wanted.freezable = true;
	wanted.build_ids = true;
	watch->capture = &watch->own;
	return opened(result, watch,
		      capture__open(&watch->own, &wanted, error) ?: start(watch, options, error));
}

int watch__attach(struct watch **result, struct live_source *live,
		  const struct watch_options *options, struct rtit_error *error)
{
	struct watch *watch = create(options, error);

	if (!watch)
		return -EINVAL;
	watch->live = live;
	watch->capture = live_source__capture(live);
	return opened(result, watch, start(watch, options, error));
}

static void detach(struct watch *watch)
{
	watch->missed = watch__missed(watch);
	stuck_timer__close(&watch->stuck);
	probes__close(watch->probes);
	watch->probes = NULL;
}

void watch__close(struct watch *watch)
{
	if (!watch)
		return;
	detach(watch);
	if (watch->live) {
		if (watch->can_freeze)
			freezer__set(&watch->freezer, false);
		capture__lock(watch->capture);
		watch->capture->paused = false;
		live_source__tap(watch->live, NULL);
		capture__unlock(watch->capture);
	} else {
		capture__close(&watch->own);
	}
	journal__free(&watch->journal);
	stack_notes__free(&watch->first_stacks);
	close(watch->epoll_fd);
	close(watch->wake_fd);
	free(watch);
}

const struct capture *watch__capture(const struct watch *watch)
{
	return watch->capture;
}

int watch__fd(const struct watch *watch)
{
	return watch->epoll_fd;
}

static int drain(struct watch *watch)
{
	return watch->live ? live_source__drain(watch->live) :
			     capture__drain(watch->capture, &watch->journal.sink);
}

/* Reading an event makes rtit.ko publish its trace, even on a CPU that has not yet stopped. */
static int halt(struct watch *watch)
{
	int err = watch->can_freeze ? freezer__set(&watch->freezer, true) : 0;
	u64 values[4];

	watch->capture->paused = true;
	vec_for_each(ring, &watch->capture->rings) {
		if (!watch->can_freeze)
			ring__enable(ring, false);
		vec_for_each(fd, &ring->trace_fds)
			if (read(*fd, values, sizeof(values)) < 0)
				err = -errno;
	}
	return err;
}

static void mark_hit(struct watch *watch, const struct hit *hit)
{
	s64 offset = host__monotonic_offset(&watch->capture->meta.time);
	struct trigger_mark *mark = &watch->mark;

	*mark = watch->marks[hit->trigger % MAX_TRIGGERS];
	mark->flags = hit->frozen ? MARK_FROZEN : 0;
	mark->time = hit->time + offset;
	mark->start = hit->start ? hit->start + offset : 0;
	mark->ip = hit->ip;
	mark->address = hit->address;
	mark->signal = hit->signal;
	mark->code = hit->code;
	mark->pid = hit->pid;
	mark->tid = hit->tid;
	watch->not_before = hit->time + watch->min_interval;
	watch->taken++;
}

static int find_stuck_call(struct watch *watch)
{
	bool began_earlier;
	struct hit hit;
	int found = stuck_timer__find(&watch->stuck, watch->probes, &watch->journal,
				      watch->not_before, &hit, &began_earlier);

	if (found <= 0)
		return found;
	hit.frozen = watch->can_freeze;
	mark_hit(watch, &hit);
	watch->mark.flags |= began_earlier ? MARK_BEGAN_EARLIER : 0;
	return true;
}

/*
 * Returns 1 if there is a cause for a snapshot. If a trigger fires just as one is requested, handle
 * the trigger first.
 */
static int find_cause(struct watch *watch)
{
	struct hit hit;
	int found;

	watch->snapshot.copy = NULL;
	if (watch->probes && probes__take(watch->probes, &hit)) {
		mark_hit(watch, &hit);
		watch->snapshot.copy = probes__stack(watch->probes);
		return true;
	}
	/* The unwinder needs the latest mappings. */
	found = watch->stuck.fd < 0 ? 0 : drain(watch) ?: find_stuck_call(watch);
	if (found)
		return found;
	if (!watch->wanted || (watch->probes && !probes__disarm(watch->probes)))
		return false;
	watch->wanted = false;
	watch->mark = (struct trigger_mark){
		.flags = watch->can_freeze ? MARK_FROZEN : 0,
		.time = journal__now(&watch->journal),
		.pid = -1,
		.tid = -1,
	};
	return true;
}

/* Loop, because each wait detects at most one more ended event per ring. */
static bool has_ended(struct capture *capture)
{
	for (size_t left = capture->opened.len; left && !capture->ended; left--)
		if (!capture__wait(capture, 0, -1))
			break;
	return capture->ended;
}

static int check(struct watch *watch, struct rtit_error *error)
{
	struct epoll_event events[EVENTS_AT_ONCE];
	bool ended = watch->stopped;
	eventfd_t count;
	int err;

	if (watch->fired)
		return WATCH_FIRED;
	eventfd_read(watch->wake_fd, &count);
	while (epoll_wait(watch->epoll_fd, events, EVENTS_AT_ONCE, 0) == EVENTS_AT_ONCE)
		;
	/*
	 * Check for the end before the triggers, so that a crash that ended the target is not
	 * missed.
	 */
	if (!watch->live)
		ended |= has_ended(watch->capture);
	err = find_cause(watch);
	if (err < 0)
		return error__set(error, -err, "cannot look for stuck calls: %s", strerror(-err));
	if (!err) {
		if (drain(watch) || journal__trim(&watch->journal))
			return error__no_memory(error);
		return ended && !watch->wanted ? WATCH_ENDED : WATCH_WAITING;
	}
	watch->fired = true;
	err = halt(watch);
	if (!(watch->mark.flags & MARK_FROZEN))
		watch->mark.late = journal__now(&watch->journal) - watch->mark.time;
	err = err ?: drain(watch);
	if (err)
		return error__set(error, -err, "cannot stop the trace: %s", strerror(-err));
	return WATCH_FIRED;
}

int watch__check(struct watch *watch, struct rtit_error *error)
{
	int state;

	capture__lock(watch->capture);
	state = check(watch, error);
	capture__unlock(watch->capture);
	return state;
}

int watch__wait(struct watch *watch, int timeout_ms, struct rtit_error *error)
{
	int state = watch__check(watch, error);

	if (state != WATCH_WAITING)
		return state;
	poll(&(struct pollfd){ .fd = watch->epoll_fd, .events = POLLIN }, 1, timeout_ms);
	return watch__check(watch, error);
}

void watch__fire(struct watch *watch)
{
	watch->wanted = true;
	eventfd_write(watch->wake_fd, 1);
}

void watch__stop(struct watch *watch)
{
	watch->stopped = true;
	eventfd_write(watch->wake_fd, 1);
}

int watch__save(struct watch *watch, const char *path, struct rtit_error *error)
{
	int err;

	capture__lock(watch->capture);
	err = snapshot__write(&watch->snapshot, path, error);
	capture__unlock(watch->capture);
	return err;
}

const struct trigger_mark *watch__mark(const struct watch *watch)
{
	return &watch->mark;
}

static void enable(struct watch *watch)
{
	vec_for_each(ring, &watch->capture->rings) {
		if (!ring->aux)
			continue;
		/* The live source treats this as a full buffer: it reports the gap and restarts. */
		if (watch->live) {
			ring->state = RING_FULL;
			continue;
		}
		/* Do it twice, since a thread that is being forked may inherit the old state. */
		ring__enable(ring, true);
		ring__enable(ring, true);
	}
}

int watch__resume(struct watch *watch, struct rtit_error *error)
{
	int err = 0;

	watch->fired = false;
	watch->snapshot.resumed = journal__now(&watch->journal);
	capture__lock(watch->capture);
	watch->capture->paused = false;
	if (watch->can_freeze)
		err = freezer__set(&watch->freezer, false);
	else
		enable(watch);
	capture__unlock(watch->capture);
	if (watch__is_exhausted(watch))
		detach(watch);
	if (watch->probes) {
		usleep(REARM_DELAY_US);
		probes__arm(watch->probes, watch->not_before);
	}
	/* Wake the caller, in case a snapshot was requested or the target ended in the meantime. */
	eventfd_write(watch->wake_fd, 1);
	return err ? error__set(error, -err, "cannot resume the trace: %s", strerror(-err)) : 0;
}

struct pins *watch__files(struct watch *watch, struct recording_id *recording)
{
	*recording = watch->snapshot.recording;
	return watch->keep_files ? watch->journal.pins : NULL;
}

bool watch__is_exhausted(const struct watch *watch)
{
	return watch->count && watch->taken >= watch->count;
}

u64 watch__missed(const struct watch *watch)
{
	return watch->probes ? probes__missed(watch->probes) : watch->missed;
}
