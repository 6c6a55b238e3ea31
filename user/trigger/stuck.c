// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "image/io.h"
#include "trigger/stuck.h"
#include "trigger/unwinder.h"
#include "util/monotonic.h"

#define LEAST_PERIOD_NS NS_PER_MS
/* If the key that it has reached is deleted, a walk of the map starts again. */
#define MAX_STEPS 200000

static int set_timer(struct stuck_timer *timer, u64 time)
{
	const struct itimerspec value = { .it_value = { (time_t)(time / NS_PER_S),
							(long)(time % NS_PER_S) } };

	timer->next = time;
	return timerfd_settime(timer->fd, TFD_TIMER_ABSTIME, &value, NULL) ? -errno : 0;
}

int stuck_timer__init(struct stuck_timer *timer, const struct watch_options *options)
{
	*timer = (struct stuck_timer){ .fd = -1, .unwinds = options->unwind };
	for (size_t i = 0; i < options->nr_triggers; i++) {
		timer->thresholds[i] = options->triggers[i].threshold;
		timer->triggers |= options->triggers[i].kind == TRIGGER_STUCK ? BIT(i) : 0;
	}
	if (!timer->triggers)
		return 0;
	timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return timer->fd < 0 ? -errno : set_timer(timer, monotonic_ns());
}

void stuck_timer__close(struct stuck_timer *timer)
{
	io__close(&timer->fd);
}

/* The file and offset at which the function that holds @ip begins. */
static bool find_entry(const struct view *view, u64 ip, struct stuck_entry *entry)
{
	const struct symbol *symbol;
	struct mapping mapping;
	struct stat file;
	struct code code;
	bool found;
	int fd;

	view__code(view, ip, &code);
	symbol = code.object ? object__symbol(code.object, code.address, NULL) : NULL;
	if (!symbol || !view__next_mapping(view, ip, &mapping))
		return false;
	fd = object__open(code.object, NULL);
	found = fd >= 0 && !fstat(fd, &file);
	if (found)
		*entry = (struct stuck_entry){ file.st_dev, file.st_ino,
					       .offset = mapping.offset + (ip - mapping.start) -
							 (code.address - symbol->start) };
	io__close(&fd);
	return found;
}

static int add_frames(void *context, struct unwinder *unwinder)
{
	const struct stack_note *note = unwinder->note;
	const struct probes *probes = context;
	const struct stuck_entry *watched;
	struct stuck_entry entry;

	for (u32 i = 0; i + 1 < note->nr_frames; i++) {
		const struct call call = { monotonic_ns(), note->frames[i + 1],
					   .began_earlier = true, .tid = note->tid };
		struct call_key key = { unwinder->sps[i + 1] - sizeof(u64), .process = note->pid };

		if (!find_entry(&unwinder->view, stack_note__ip(note->frames[i]), &entry))
			continue;
		for (size_t at = 0; (watched = probes__stuck_entry(probes, at)); at++) {
			key.trigger = watched->trigger;
			if (watched->offset == entry.offset && watched->inode == entry.inode &&
			    watched->device == entry.device)
				bpf_map_update_elem(probes__calls_fd(probes), &key, &call,
						    BPF_NOEXIST);
		}
	}
	return 0;
}

int stuck_timer__add_running(const struct stuck_timer *timer, const struct probes *probes,
			     const struct journal *journal)
{
	struct unwinder *unwinder;

	if (timer->fd < 0 || !timer->unwinds)
		return 0;
	unwinder = unwinder__new(journal);
	if (!unwinder)
		return -ENOMEM;
	unwinder__each_thread(unwinder, -1, 0, add_frames, (void *)probes);
	unwinder__free(unwinder);
	return 0;
}

/* If the memory cannot be read for want of permission, the probes are believed. */
static bool has_return_address(const struct call_key *key, const struct call *call)
{
	int fd = io__open("/proc/%u/task/%d/mem", key->process, call->tid);
	u32 low;
	bool has = fd < 0 ? fd == -EACCES || fd == -EPERM :
			    pread(fd, &low, sizeof(low), (off_t)key->frame) == sizeof(low) &&
				    low == call->returns_to;

	io__close(&fd);
	return has;
}

/* A stack that ends below the call's frame shows nothing either way. */
static bool is_on_stack(struct unwinder *unwinder, const struct call_key *key,
			const struct call *call)
{
	const struct stack_note *note = unwinder__thread(unwinder, (s32)key->process, call->tid);

	for (u32 i = 1; i < note->nr_frames; i++)
		if (unwinder->sps[i] == key->frame + sizeof(u64) &&
		    (u32)note->frames[i] == call->returns_to)
			return true;
	return !note->nr_frames || (!(note->flags & STACK_IS_WHOLE) &&
				    unwinder->sps[note->nr_frames - 1] <= key->frame);
}

struct stuck_search {
	const struct stuck_timer *timer;
	const struct journal *journal;
	struct unwinder *unwinder; /* once it is needed */
	int map_fd;
};

/* A goroutine's stack moves, and is on no thread while it waits. */
static int is_running(struct stuck_search *search, const struct call_key *key,
		      const struct call *call)
{
	if (key->goroutine)
		return !kill((pid_t)key->process, 0) || errno == EPERM;
	if (!has_return_address(key, call))
		return false;
	if (!search->timer->unwinds)
		return true;
	search->unwinder = search->unwinder ?: unwinder__new(search->journal);
	return search->unwinder ? is_on_stack(search->unwinder, key, call) : -ENOMEM;
}

/* Returns 1 if it is stuck. Either way it is forgotten, unless a later call has taken its place. */
static int take_call(struct stuck_search *search, const struct call_key *key,
		     const struct call *call)
{
	int running = is_running(search, key, call);
	struct call now;

	if (bpf_map_lookup_elem(search->map_fd, key, &now) || now.start != call->start)
		return MIN(running, 0);
	bpf_map_delete_elem(search->map_fd, key);
	return running;
}

int stuck_timer__find(struct stuck_timer *timer, const struct probes *probes,
		      const struct journal *journal, u64 not_before, struct hit *hit,
		      bool *began_earlier)
{
	struct stuck_search search = { timer, journal, NULL, probes__calls_fd(probes) };
	u64 now = monotonic_ns(), next = TIME_NEVER;
	struct call_key key, following;
	struct call call = {};
	int found = 0;
	bool more;

	if (timer->fd < 0 || now < timer->next)
		return 0;
	if (now < not_before)
		return set_timer(timer, not_before);
	for (size_t i = 0; i < MAX_TRIGGERS; i++)
		if (timer->triggers & BIT(i))
			next = MIN(next, now + timer->thresholds[i]);
	more = !bpf_map_get_next_key(search.map_fd, NULL, &following);
	for (size_t steps = 0; !found && more && steps < MAX_STEPS; steps++) {
		u64 due;

		key = following;
		more = !bpf_map_get_next_key(search.map_fd, &key, &following);
		if (!(timer->triggers & BIT(key.trigger % MAX_TRIGGERS)) ||
		    bpf_map_lookup_elem(search.map_fd, &key, &call))
			continue;
		due = call.start + timer->thresholds[key.trigger % MAX_TRIGGERS];
		if (due > now)
			next = MIN(next, due);
		else
			found = take_call(&search, &key, &call);
	}
	unwinder__free(search.unwinder);
	if (found > 0) {
		*hit = (struct hit){ monotonic_ns(), call.start, .pid = (s32)key.process,
				     .tid = call.tid, .trigger = key.trigger };
		*began_earlier = call.began_earlier;
		next = now;
	}
	return set_timer(timer, MAX(next, now + LEAST_PERIOD_NS)) ?: found;
}
