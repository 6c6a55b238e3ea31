// SPDX-License-Identifier: GPL-2.0
/* Whether each thread was running or blocked at some time, from the turns of all CPUs. */
#include <stdio.h>
#include "image/tasks.h"

/* Attaching to a thread and unwinding it may wake it, or block it, for about this long. */
#define ATTACH_NS (50 * NS_PER_MS)

struct switch_event {
	u64 time;
	s32 tid;
	enum run_state state; /* from then on */
};

struct switch_events {
	struct switch_event *items;
	size_t len;
	size_t cap;
};

/* A turn that begins with no record of the last thread leaving ends that thread's turn too. */
static int add_switches(struct switch_events *events, const struct cpu *cpu, u64 time)
{
	int err = 0;

	vec_for_each(turn, &cpu->turns) {
		enum run_state left = turn->preempts ? STATE_PREEMPTED : STATE_BLOCKED;

		if (err || turn->time > time)
			break;
		if (turn > cpu->turns.items && !turn[-1].leaves && turn[-1].tid != turn->tid)
			err = vec_add(events,
				      (struct switch_event){ turn->time, turn[-1].tid, left });
		err = err   ?:
			      vec_add(events,
				      (struct switch_event){ turn->time, turn->tid,
							     turn->leaves ? left : STATE_RUNNING });
	}
	return err;
}

static int compare_events(const void *left, const void *right)
{
	const struct switch_event *a = left, *b = right;

	return ascending(a->time, b->time) ?: ascending(b->state, a->state);
}

static int compare_threads(const void *left, const void *right)
{
	const struct task_state *a = left, *b = right;

	return ascending(a->tid, b->tid);
}

/* Preemption is a state only if it is the last, so that a busy thread's time is not restarted. */
static void follow(struct task_state *thread, const struct switch_event *event, u64 complete)
{
	bool wakes = thread->state == STATE_BLOCKED, first = thread->state == STATE_UNKNOWN;

	if (wakes || first || event->state == STATE_BLOCKED) {
		thread->at_least = (first && event->state != STATE_BLOCKED) ||
				   event->time < complete + ATTACH_NS;
		thread->since = event->time;
	}
	thread->state = event->state;
	if (event->time >= complete)
		return;
	/* Later switches may be missing, and a thread does not stay preempted for long. */
	thread->since = complete;
	thread->at_least = true;
	if (thread->state == STATE_PREEMPTED)
		thread->state = STATE_UNKNOWN;
}

int tasks__states(struct tasks *tasks, u64 since, u64 time, struct task_states *states)
{
	struct switch_events events = {};
	const struct cpu *cpu;
	struct task task;
	int err = 0;
	s32 tid;

	for (size_t cursor = 0; !err && (tid = tasks__next_thread(tasks, time, &cursor)) >= 0;) {
		struct task_state state = { .tid = tid };

		tasks__thread(tasks, tid, time, &task);
		state.pid = task.pid;
		snprintf(state.comm, sizeof(state.comm), "%s", task.comm);
		err = vec_add(states, state);
	}
	for (size_t cursor = 0; !err && states->len && (cpu = map__next(&tasks->cpus, &cursor));)
		err = add_switches(&events, cpu, time);
	vec_sort(states, compare_threads);
	vec_sort(&events, compare_events);
	vec_for_each(event, &events) {
		struct task_state *thread = bsearch(&(struct task_state){ .tid = event->tid },
						    states->items, states->len, sizeof(*thread),
						    compare_threads);

		if (thread)
			follow(thread, event, since);
	}
	vec_free(&events);
	return err;
}
