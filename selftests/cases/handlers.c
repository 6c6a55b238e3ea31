// SPDX-License-Identifier: GPL-2.0
/*
 * It takes a signal whose handler ends in a tail call, and binds qsort() lazily. In its callback it
 * crashes, and the handler of that aborts. A second thread sleeps meanwhile.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include "case.h"

static volatile int sink;
static int *volatile nowhere;

KEPT void note(int signo)
{
	sink += signo;
}

KEPT void on_signal(int signo)
{
	note(signo);
}

KEPT void on_crash(int signo)
{
	sink += signo;
	abort();
}

KEPT int compare(const void *a, const void *b)
{
	return *nowhere + *(const int *)a - *(const int *)b;
}

KEPT void *idle(void *unused)
{
	pause();
	return unused;
}

KEPT void sort(void)
{
	int numbers[] = { 42, 7 };

	qsort(numbers, 2, sizeof(*numbers), compare);
	sink += numbers[0];
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	usleep(50000);
	signal(SIGUSR1, on_signal);
	signal(SIGSEGV, on_crash);
	raise(SIGUSR1);
	sort();
	return sink;
}
