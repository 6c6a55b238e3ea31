// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "image/tasks.h"
#include "util/sorted_vec.h"

#define TASK_COMM_LEN 16

struct identity {
	u64 time;
	s32 pid;
	bool named;
	char comm[TASK_COMM_LEN];
};

/* A finished hold. @end comes first because it is the sort key. */
struct past_hold {
	u64 end;
	u64 start;
};

/* All the threads that have had one ID. */
struct thread {
	s32 tid;
	u64 exit_time; /* of the last of them; TIME_NEVER while it lives */
	u64 exec_time;
	u64 fork_time;
	u64 held_since; /* or 0 */
	u64 last_switch;
	u64 disordered; /* up to then, its switches may have been applied out of order */
	u32 migrations;
	s32 cpu; /* of the last switch */

	VEC(struct past_hold) holds;
	VEC(struct identity) identities; /* never empty */
};

static void default_comm(char *comm, s32 tid)
{
	snprintf(comm, TASK_COMM_LEN, tid ? ":%d" : "swapper", tid);
}

static void free_thread(void *pointer)
{
	struct thread *thread = pointer;

	if (!thread)
		return;
	vec_free(&thread->identities);
	vec_free(&thread->holds);
	free(thread);
}

static void free_cpu(void *pointer)
{
	struct cpu *cpu = pointer;

	vec_free(&cpu->turns);
	vec_free(&cpu->resumptions);
	free(cpu);
}

static struct identity *identity_at(const struct thread *thread, u64 time)
{
	return &thread->identities.items[sorted_vec_index(&thread->identities, time)];
}

/* @comm may be NULL. */
static int identify(struct thread *thread, const struct sideband *event, const char *comm)
{
	struct identity *identity = thread->identities.items;

	/* The first name seen also applies to the earlier time, when the name was unknown. */
	if (thread->identities.len != 1 || identity->named || identity->pid != event->pid)
		identity = sorted_vec_insert(&thread->identities, event->time);
	if (!identity)
		return -ENOMEM;
	identity->pid = event->pid;
	identity->named = comm;
	if (comm)
		snprintf(identity->comm, sizeof(identity->comm), "%s", comm);
	else
		default_comm(identity->comm, thread->tid);
	return 0;
}

static struct thread *find_thread(struct tasks *tasks, const struct sideband *event)
{
	struct thread *thread = map__get(&tasks->threads, (u32)event->tid);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->tid = event->tid;
	thread->exit_time = TIME_NEVER;
	if (identify(thread, event, NULL) || map__put(&tasks->threads, (u32)event->tid, thread)) {
		free_thread(thread);
		return NULL;
	}
	return thread;
}

static u32 count_migrations(struct thread *thread, const struct sideband *event)
{
	if (event->time < thread->last_switch)
		thread->disordered = thread->last_switch;
	thread->last_switch = MAX(thread->last_switch, event->time);
	thread->migrations += thread->cpu != event->cpu;
	thread->cpu = event->cpu;
	return thread->migrations;
}

/* @thread may be NULL. */
static int take_turn(struct tasks *tasks, struct thread *thread, const struct sideband *event)
{
	struct turn turn = { event->time,
			     event->time,
			     event->pid,
			     event->tid,
			     thread ? count_migrations(thread, event) : 0,
			     event->kind == SIDEBAND_SWITCH_OUT,
			     event->preempted };
	struct cpu *cpu = map__get(&tasks->cpus, (u32)event->cpu);
	struct turn *slot;

	if (!cpu) {
		cpu = calloc(1, sizeof(*cpu));
		if (!cpu || map__put(&tasks->cpus, (u32)event->cpu, cpu)) {
			free(cpu);
			return -ENOMEM;
		}
		cpu->number = event->cpu;
	}
	slot = cpu->turns.len ? &cpu->turns.items[cpu->turns.len - 1] : NULL;
	if (slot && slot->time <= turn.time && slot->tid == turn.tid && !slot->leaves &&
	    !turn.leaves && slot->migrations == turn.migrations) {
		slot->running = turn.time;
		return 0;
	}
	slot = sorted_vec_insert(&cpu->turns, event->time);
	if (!slot)
		return -ENOMEM;
	turn.time = slot->time;
	*slot = turn;
	return 0;
}

static int inherit_name(struct tasks *tasks, struct thread *thread, const struct sideband *event)
{
	const struct thread *parent = map__get(&tasks->threads, (u32)event->parent.tid);
	struct identity identity = {};

	if (parent)
		identity = *identity_at(parent, event->time);
	/* A synthesized fork may come after the thread's own name, and must not hide it. */
	if (event->parent.synthesized && identity_at(thread, event->time)->named)
		return 0;
	return identify(thread, event, identity.named ? identity.comm : NULL);
}

static int note_hold(struct thread *thread, const struct sideband *event)
{
	u64 start = thread->held_since;
	struct past_hold *hold;

	thread->held_since = event->kind == SIDEBAND_HOLD ? event->time : 0;
	if (event->kind == SIDEBAND_HOLD || !start)
		return 0;
	hold = sorted_vec_insert(&thread->holds, event->time);
	if (!hold)
		return -ENOMEM;
	hold->start = start;
	return 0;
}

bool tasks__next_hold(const struct tasks *tasks, s32 tid, u64 time, struct hold *hold)
{
	const struct thread *thread = map__get(&tasks->threads, (u32)tid);
	size_t rank = thread ? sorted_vec_rank(&thread->holds, time) : 0;

	if (!thread || rank == thread->holds.len)
		return false;
	*hold = (struct hold){ thread->holds.items[rank].start, thread->holds.items[rank].end };
	return true;
}

int tasks__apply(struct tasks *tasks, const struct sideband *event)
{
	struct thread *thread = event->tid < 0 ? NULL : find_thread(tasks, event);

	if (!thread && event->tid >= 0)
		return -ENOMEM;
	if ((event->kind == SIDEBAND_SWITCH_IN || event->kind == SIDEBAND_SWITCH_OUT) &&
	    event->cpu >= 0 && take_turn(tasks, thread, event))
		return -ENOMEM;
	if (!thread)
		return 0;
	if (event->kind == SIDEBAND_EXIT && event->time >= identity_at(thread, TIME_NEVER)->time)
		thread->exit_time = event->time;
	if (event->kind == SIDEBAND_HOLD || event->kind == SIDEBAND_RELEASE)
		return note_hold(thread, event);
	if (event->kind != SIDEBAND_COMM && event->kind != SIDEBAND_FORK &&
	    event->kind != SIDEBAND_MMAP)
		return 0;

	/* The exec of a set-user-ID program writes an exit record too, before its mappings. */
	if (event->time >= thread->exit_time)
		thread->exit_time = TIME_NEVER;
	if (event->kind == SIDEBAND_MMAP)
		return 0;
	if (event->kind == SIDEBAND_FORK) {
		thread->fork_time = event->time;
		return inherit_name(tasks, thread, event);
	}
	if (event->comm.exec)
		thread->exec_time = event->time;
	return identify(thread, event, event->comm.name);
}

static const char *nameless(struct tasks *tasks, s32 tid)
{
	char *comm;

	if (tid == -1)
		return ":-1";
	pthread_mutex_lock(&tasks->lock);
	comm = map__get(&tasks->nameless, (u32)tid);
	if (!comm) {
		comm = malloc(TASK_COMM_LEN);
		if (comm && !map__put(&tasks->nameless, (u32)tid, comm)) {
			default_comm(comm, tid);
		} else {
			free(comm);
			comm = NULL;
		}
	}
	pthread_mutex_unlock(&tasks->lock);
	return comm ? comm : ":-1";
}

void tasks__thread(struct tasks *tasks, s32 tid, u64 time, struct task *task)
{
	const struct thread *thread = map__get(&tasks->threads, (u32)tid);
	const struct identity *identity;

	if (!thread) {
		*task = (struct task){ tid ? -1 : 0, tid, nameless(tasks, tid),
				       .until = TIME_NEVER };
		return;
	}
	identity = identity_at(thread, time);
	*task = (struct task){ identity->pid, tid, identity->comm, .until = TIME_NEVER };
	if (identity + 1 < thread->identities.items + thread->identities.len)
		task->until = identity[1].time;
}

void tasks__on_cpu(struct tasks *tasks, s32 number, u64 time, struct task *task)
{
	const struct cpu *cpu = map__get(&tasks->cpus, (u32)number);
	const struct turn *turn, *last;
	const struct thread *thread;
	u64 until = TIME_NEVER;

	if (!cpu || !cpu->turns.len) {
		tasks__thread(tasks, -1, time, task);
		return;
	}
	last = &cpu->turns.items[cpu->turns.len - 1];
	turn = &cpu->turns.items[sorted_vec_index(&cpu->turns, time)];
	if (turn->leaves && turn->time <= time && turn < last)
		turn++;
	if (turn < last)
		until = turn->leaves ? turn->time : turn[1].time;

	time = turn->leaves ? time : MAX(time, turn->time);
	tasks__thread(tasks, turn->tid, time, task);
	task->until = MIN(task->until, until);
	thread = map__get(&tasks->threads, (u32)turn->tid);
	task->stay = thread && turn->time > thread->disordered ? turn->migrations : ~turn->time;
	task->running = turn->leaves ? TIME_NEVER : turn->running;
	cpu__find_gap(cpu, time, task);
	if (task->pid < 0)
		task->pid = turn->pid;
}

static u64 time_of_death(const struct tasks *tasks, const struct thread *thread)
{
	const struct identity *identity = identity_at(thread, TIME_NEVER);
	const struct thread *leader = map__get(&tasks->threads, (u32)identity->pid);

	/* A thread that calls exec takes the leader's ID, and its old ID gets no EXIT record. */
	if (leader && leader != thread && leader->exec_time > identity->time)
		return MIN(thread->exit_time, leader->exec_time);
	return thread->exit_time;
}

s32 tasks__next_alive(const struct tasks *tasks, size_t *cursor)
{
	const struct thread *thread;

	while ((thread = map__next(&tasks->threads, cursor)))
		if (identity_at(thread, TIME_NEVER)->pid >= 0 &&
		    time_of_death(tasks, thread) == TIME_NEVER)
			return identity_at(thread, TIME_NEVER)->pid;
	return -1;
}

s32 tasks__next_thread(const struct tasks *tasks, u64 time, size_t *cursor)
{
	const struct thread *thread;

	while ((thread = map__next(&tasks->threads, cursor)))
		if (thread->tid > 0 && thread->fork_time <= time &&
		    time_of_death(tasks, thread) > time)
			return thread->tid;
	return -1;
}

void tasks__forget(struct tasks *tasks, u64 time, void (*keep)(void *context, s32 pid),
		   void *context)
{
	VEC(s32) dead = {};
	struct thread *thread;
	struct cpu *cpu;

	for (size_t cursor = 0; (thread = map__next(&tasks->threads, &cursor));) {
		u64 death = time_of_death(tasks, thread);

		if (death < time && time - death > EXIT_GRACE_NS && vec_push(&dead)) {
			dead.items[dead.len - 1] = thread->tid;
			continue;
		}
		sorted_vec_forget(&thread->identities, time, NULL);
		sorted_vec_forget(&thread->holds, time, NULL);
		vec_for_each(identity, &thread->identities)
			keep(context, identity->pid);
	}
	vec_for_each(tid, &dead)
		free_thread(map__remove(&tasks->threads, (u32)*tid));
	vec_free(&dead);

	for (size_t cursor = 0; (cpu = map__next(&tasks->cpus, &cursor));)
		sorted_vec_forget(&cpu->turns, time, NULL);
	map__free(&tasks->nameless, free);
}

void tasks__free(struct tasks *tasks)
{
	map__free(&tasks->threads, free_thread);
	map__free(&tasks->cpus, free_cpu);
	map__free(&tasks->overwritten, NULL);
	map__free(&tasks->nameless, free);
}
