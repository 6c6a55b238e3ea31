// SPDX-License-Identifier: GPL-2.0
/*
 * swarm THREADS GATE: threads that keep starting more, from when the FIFO GATE has a byte and until
 * it is closed. They run at the lowest priority, so that an emulated machine still responds.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t start;

static void *spin(void *unused)
{
	for (volatile int i = 0; i < 5000; i++)
		;
	return unused;
}

static void *breed(void *unused)
{
	pthread_barrier_wait(&start);
	pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){});
	for (pthread_t child;; spin(unused))
		if (!pthread_create(&child, NULL, spin, NULL))
			pthread_join(child, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t thread;
	char byte;
	int gate;

	if (count <= 0 || pthread_barrier_init(&start, NULL, count + 1))
		errx(2, "usage: swarm THREADS GATE");
	while (count--)
		if (pthread_create(&thread, NULL, breed, NULL))
			errx(1, "cannot start a thread");
	gate = open(argv[2], O_RDONLY);
	if (gate < 0 || read(gate, &byte, 1) != 1)
		err(1, "%s", argv[2]);
	pthread_barrier_wait(&start);
	return (int)read(gate, &byte, 1);
}
