// SPDX-License-Identifier: GPL-2.0
/* swarm THREADS READY: busy threads that keep starting more. It creates READY, and never ends. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *spin(void *unused)
{
	for (volatile int i = 0; i < 5000; i++)
		;
	return unused;
}

static void *breed(void *unused)
{
	for (pthread_t child;; spin(unused))
		if (!pthread_create(&child, NULL, spin, NULL))
			pthread_join(child, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3)
		errx(2, "usage: swarm THREADS READY");
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		if (pthread_create(&thread, NULL, breed, NULL))
			errx(1, "cannot start a thread");
	if (!fopen(argv[2], "w"))
		err(1, "%s", argv[2]);
	for (;;)
		pause();
}
