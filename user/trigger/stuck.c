// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <signal.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include "flow/insn.h"
#include "image/io.h"
#include "trigger/stuck.h"
#include "trigger/unwinder.h"
#include "util/monotonic.h"

#define LEAST_PERIOD_NS NS_PER_MS
/* The capture is not read meanwhile. Calls that are left wait for the next search. */
#define SEARCH_LIMIT_NS	 (50 * NS_PER_MS)
#define DIRECT_CALL_SIZE 5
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
		snprintf(timer->names[i], MARK_TEXT_SIZE, "%s", options->triggers[i].name ?: "");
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

/* The triggers that watch a function with its entry at @ip, as a bit for each. */
static u32 triggers_at(const struct probes *probes, const struct view *view, u64 ip)
{
	const struct stuck_entry *watched;
	struct mapping mapping;
	struct stat file;
	u32 triggers = 0;
	int fd;

	if (!view__next_mapping(view, ip, &mapping) || mapping.start > ip)
		return 0;
	fd = object__open(mapping.object, NULL);
	if (fd >= 0 && !fstat(fd, &file))
		for (size_t i = 0; (watched = probes__stuck_entry(probes, i)); i++)
			if (watched->offset == mapping.offset + (ip - mapping.start) &&
			    watched->inode == file.st_ino && watched->device == file.st_dev)
				triggers |= BIT(watched->trigger);
	io__close(&fd);
	return triggers;
}

static const struct symbol *symbol_at(const struct view *view, u64 ip, u64 *start)
{
	const struct symbol *symbol;
	struct code code;

	view__code(view, ip, &code);
	symbol = code.object ? object__symbol(code.object, code.address, NULL) : NULL;
	*start = symbol ? ip - (code.address - symbol->start) : 0;
	return symbol;
}

/* The target of the direct call that returns to @ip, or 0. */
static u64 call_target(const struct view *view, u64 ip)
{
	u8 bytes[DIRECT_CALL_SIZE];
	struct insn insn;

	ip -= sizeof(bytes);
	if (insn__decode(MODE_64, ip, bytes, insn__fetch(view, ip, bytes, sizeof(bytes)), &insn) &&
	    insn.kind == INSN_CALL && insn.size == sizeof(bytes))
		return insn.target;
	return 0;
}

/* NAME, its parts, and NAME@plt. */
static bool is_named(const struct symbol *symbol, const char *name)
{
	char *stem = symbol ? strndup(symbol->name, strcspn(symbol->name, "@")) : NULL;
	bool named = stem && symbol_name__match(stem, name);

	free(stem);
	return named;
}

/*
 * The triggers whose function was called to make frame @index, which has a caller. It may have gone
 * on with a tail call. A name stands for the entry only if the probes have seen a call there.
 */
static u32 triggers_of_frame(const struct probes *probes, const struct unwinder *unwinder,
			     u32 index, const char *name)
{
	const struct view *view = &unwinder->view;
	u64 called = call_target(view, unwinder->note->frames[index + 1]), start;
	const struct symbol *running =
		symbol_at(view, stack_note__ip(unwinder->note->frames[index]), &start);
	u32 triggers = triggers_at(probes, view, start) | triggers_at(probes, view, called);

	if (name && (is_named(running, name) || is_named(symbol_at(view, called, &start), name)))
		return UINT32_MAX;
	return triggers;
}

struct running_calls {
	const struct probes *probes;
	int failures;
};

static int add_frames(void *context, struct unwinder *unwinder)
{
	const struct stack_note *note = unwinder->note;
	struct running_calls *calls = context;
	const struct probes *probes = calls->probes;

	calls->failures += note->error && note->error != ESRCH;
	for (u32 i = 0; i + 1 < note->nr_frames; i++) {
		const struct call call = { monotonic_ns(), note->frames[i + 1],
					   .began_earlier = true, .tid = note->tid };
		struct call_key key = { unwinder->sps[i + 1] - sizeof(u64), .process = note->pid };

		for (u32 rest = triggers_of_frame(probes, unwinder, i, NULL); rest;
		     rest &= rest - 1) {
			key.trigger = __builtin_ctz(rest);
			bpf_map_update_elem(probes__calls_fd(probes), &key, &call, BPF_NOEXIST);
		}
	}
	return 0;
}

int stuck_timer__add_running(const struct stuck_timer *timer, const struct probes *probes,
			     const struct journal *journal)
{
	struct running_calls calls = { probes, 0 };
	struct unwinder *unwinder;

	if (timer->fd < 0 || !timer->unwinds)
		return 0;
	unwinder = unwinder__new(journal);
	if (!unwinder)
		return -ENOMEM;
	unwinder__each_thread(unwinder, -1, 0, add_frames, &calls);
	unwinder__free(unwinder);
	return calls.failures;
}

/* If the memory cannot be read, though the thread exists, the probes are believed. */
static bool has_return_address(const struct call_key *key, const struct call *call)
{
	int fd = io__open("/proc/%u/task/%d/mem", key->process, call->tid);
	bool has = fd != -ENOENT && fd != -ESRCH;
	u32 low;

	if (fd >= 0)
		has = pread(fd, &low, sizeof(low), (off_t)key->frame) == sizeof(low) &&
		      low == call->returns_to;
	io__close(&fd);
	return has;
}

struct stuck_search {
	const struct stuck_timer *timer;
	const struct journal *journal;
	struct probes *probes;
	struct unwinder *unwinder; /* once it is needed */
	int map_fd;
};

/* A stack that ends below the call's frame shows nothing either way. */
static bool is_on_stack(struct stuck_search *search, const struct call_key *key,
			const struct call *call)
{
	struct unwinder *unwinder = search->unwinder;
	const struct stack_note *note = unwinder__thread(unwinder, (s32)key->process, call->tid);
	u32 trigger = key->trigger % MAX_TRIGGERS;

	for (u32 i = 1; i < note->nr_frames; i++)
		if (unwinder->sps[i] == key->frame + sizeof(u64) &&
		    (u32)note->frames[i] == call->returns_to)
			return triggers_of_frame(search->probes, unwinder, i - 1,
						 search->timer->names[trigger]) &
			       BIT(trigger);
	return !note->nr_frames || (!(note->flags & STACK_IS_WHOLE) &&
				    unwinder->sps[note->nr_frames - 1] <= key->frame);
}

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
	return search->unwinder ? is_on_stack(search, key, call) : -ENOMEM;
}

/*
 * Returns 1 if it is stuck, and the probes are now disarmed. Being stopped for the unwinding may
 * end the call, which was stuck all the same. If another trigger has just fired, it is kept for
 * later.
 */
static int take_call(struct stuck_search *search, const struct call_key *key,
		     const struct call *call)
{
	int running = is_running(search, key, call);
	struct call now;

	if (running < 0 ||
	    (!bpf_map_lookup_elem(search->map_fd, key, &now) && now.start != call->start))
		return MIN(running, 0);
	if (running && !probes__disarm(search->probes))
		return 0;
	bpf_map_delete_elem(search->map_fd, key);
	return running;
}

int stuck_timer__find(struct stuck_timer *timer, struct probes *probes,
		      const struct journal *journal, u64 not_before, struct hit *hit,
		      bool *began_earlier)
{
	struct stuck_search search = { timer, journal, probes, NULL, probes__calls_fd(probes) };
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
		next = MIN(next, due);
		if (due <= now && monotonic_ns() - now < SEARCH_LIMIT_NS)
			found = take_call(&search, &key, &call);
	}
	unwinder__free(search.unwinder);
	if (found > 0) {
		*hit = (struct hit){ now, call.start, .pid = (s32)key.process, .tid = call.tid,
				     .trigger = key.trigger };
		*began_earlier = call.began_earlier;
	}
	return set_timer(timer, MAX(next, monotonic_ns() + LEAST_PERIOD_NS)) ?: found;
}
