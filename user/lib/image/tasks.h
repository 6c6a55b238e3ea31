/* SPDX-License-Identifier: GPL-2.0 */
/* Threads and CPUs over time. */
#ifndef RTIT_IMAGE_TASKS_H
#define RTIT_IMAGE_TASKS_H

#include <pthread.h>
#include "image/machine.h"
#include "util/map.h"

/* A thread runs on in the kernel after its exit record; it is remembered for this long. */
#define EXIT_GRACE_NS 1000000000

struct tasks {
	struct map threads;
	struct map cpus;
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

#endif
