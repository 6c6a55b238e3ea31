/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and CPUs over time. */
#ifndef RTIT_IMAGE_TASKS_H
#define RTIT_IMAGE_TASKS_H

#include <pthread.h>
#include "image/machine.h"
#include "util/map.h"
#include "util/vec.h"

/* A thread runs on in the kernel after its exit record; it is remembered for this long. */
#define EXIT_GRACE_NS 1000000000

struct turn {
	u64 time;
	u64 running; /* the last record of its arrival, by which its tracing had begun */
	s32 pid;
	s32 tid;
	u32 migrations; /* of the thread, so far */
	bool leaves; /* the thread leaves the CPU at @time, instead of arriving */
	bool preempts; /* the thread that leaves then is still ready to run */
};

/* A time for which a thread has trace again, after it ran without. */
struct resumption {
	u64 start;
	u64 end;
	s32 tid;
};

struct cpu {
	s32 number;
	VEC(struct turn) turns;
	VEC(struct resumption) resumptions;
};

struct tasks {
	struct map threads;
	struct map cpus;
	struct map overwritten; /* by thread, for machine__overwritten() */
	struct map nameless; /* ":TID" for threads that have no record; under @lock */
	pthread_mutex_t lock;
};

int tasks__apply(struct tasks *tasks, const struct sideband *event);
void tasks__thread(struct tasks *tasks, s32 tid, u64 time, struct task *task);
void tasks__on_cpu(struct tasks *tasks, s32 cpu, u64 time, struct task *task);
bool tasks__next_hold(const struct tasks *tasks, s32 tid, u64 time, struct hold *hold);
/* The process of the next thread that has not exited, or -1. Start with *@cursor 0. */
s32 tasks__next_alive(const struct tasks *tasks, size_t *cursor);
/* Also calls @keep with the process of each thread that remains, perhaps many times. */
void tasks__forget(struct tasks *tasks, u64 time, void (*keep)(void *context, s32 pid),
		   void *context);
void tasks__free(struct tasks *tasks);

/* The next thread that was alive at @time, or -1. Start with *@cursor 0. */
s32 tasks__next_thread(const struct tasks *tasks, u64 time, size_t *cursor);

/* task_states.c */
int tasks__states(struct tasks *tasks, u64 since, u64 time, struct task_states *states);

/* task_gaps.c */
int tasks__find_gaps(struct tasks *tasks, struct traced_period *periods, size_t count);
/* Add to @task, which runs on @cpu at @time, what is known of a gap before that. */
void cpu__find_gap(const struct cpu *cpu, u64 time, struct task *task);

#endif
