// SPDX-License-Identifier: GPL-2.0
/*
 * handover GATE: after a byte from the file GATE, one thread gives CPU 0 directly to another, and
 * goes on to call after_move() on CPU 1. The other keeps CPU 0 for 0.8 s, and writes little trace.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static sem_t left, moved;
static pthread_t mover;

static void pin(pthread_t thread, int cpu)
{
	cpu_set_t cpus = {};

	CPU_SET(cpu, &cpus);
	if (pthread_setaffinity_np(thread, sizeof(cpus), &cpus))
		errx(1, "cannot use CPU %d", cpu);
}

static void after_move(void)
{
}

static void wait_for_move(void)
{
	sem_post(&left);
	sem_wait(&moved);
	after_move();
	/* Returns would reveal the callers, which only the trace from CPU 0 is to show. */
	syscall(SYS_exit, 0);
}

static void *move(void *unused)
{
	wait_for_move();
	return unused;
}

static void *occupy(void *unused)
{
	static char bytes[1 << 16];
	struct timespec used;

	sem_wait(&left);
	pin(mover, 1);
	sem_post(&moved);
	do {
		if (getrandom(bytes, sizeof(bytes), 0) < 0)
			err(1, "getrandom");
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (!used.tv_sec && used.tv_nsec < 800000000);
	return unused;
}

int main(int argc, char **argv)
{
	const struct sched_param lowest = { .sched_priority = 1 };
	FILE *gate = argc == 2 ? fopen(argv[1], "r") : NULL;
	pthread_t occupier;

	if (!gate || fgetc(gate) == EOF)
		errx(2, "usage: handover GATE");
	/* The threads inherit both, so each runs until it blocks. */
	pin(pthread_self(), 0);
	if (sched_setscheduler(0, SCHED_FIFO, &lowest))
		err(1, "SCHED_FIFO");
	sem_init(&left, 0, 0);
	sem_init(&moved, 0, 0);
	if (pthread_create(&occupier, NULL, occupy, NULL) ||
	    pthread_create(&mover, NULL, move, NULL))
		errx(1, "cannot start a thread");
	return pthread_join(occupier, NULL) || pthread_join(mover, NULL);
}
