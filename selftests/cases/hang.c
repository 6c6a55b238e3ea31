// SPDX-License-Identifier: GPL-2.0
/*
 * hang HOW: prints a line, and then
 *	deadlock	two threads take two locks in opposite orders
 *	spin		it spins, three calls below main()
 *	jump		it sleeps, having left a call of leave_early() by longjmp()
 *	other		the same, but in a function that it calls from the same place
 *	tail		it sleeps in a library's function, to which nap() has jumped
 *	crash		it crashes in its event loop at SIGUSR1, while another thread sleeps
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "case.h"

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static volatile int sink;
static int *volatile nowhere;
static volatile sig_atomic_t signalled;
static jmp_buf back;

static void announce(void)
{
	puts("ready");
	fflush(stdout);
}

KEPT void *transfer_ab(void *unused)
{
	pthread_mutex_lock(&a);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&b); /* waits for b */
	return unused;
}

KEPT void *transfer_ba(void *unused)
{
	pthread_mutex_lock(&b);
	pthread_barrier_wait(&both);
	announce();
	pthread_mutex_lock(&a); /* waits for a */
	return unused;
}

KEPT void deadlock(void)
{
	pthread_t first, second;

	pthread_barrier_init(&both, NULL, 2);
	pthread_create(&first, NULL, transfer_ab, NULL);
	pthread_create(&second, NULL, transfer_ba, NULL);
	pthread_join(first, NULL);
	sink++;
}

KEPT void spin(void)
{
	announce();
	while (!signalled)
		sink++;
}

KEPT void poll_flag(void)
{
	spin();
	sink++;
}

KEPT void leave_early(void)
{
	if (!signalled)
		longjmp(back, 1);
}

/* Its frame is deep enough that the later calls leave the return address of leave_early() alone. */
KEPT void try_once(void)
{
	volatile char room[65536];

	room[0] = 0;
	leave_early();
	sink += room[0];
}

KEPT void nap(void)
{
	sleep(1);
}

KEPT void dispatch(void)
{
	static void (*volatile handlers[])(void) = { leave_early, nap };
	static int next;

	setjmp(back);
	handlers[next++]();
	sink++;
}

KEPT void *idle(void *unused)
{
	while (pause())
		sink++;
	return unused;
}

KEPT void event_loop(void)
{
	announce();
	while (!signalled)
		usleep(1000);
	*nowhere = 1;
}

static void on_signal(int signo)
{
	signalled = signo;
}

KEPT void serve(const char *how)
{
	pthread_t thread;

	if (!strcmp(how, "deadlock"))
		deadlock();
	if (!strcmp(how, "spin"))
		poll_flag();
	if (!strcmp(how, "other"))
		dispatch();
	if (!strcmp(how, "tail"))
		nap();
	if (!strcmp(how, "jump")) {
		try_once();
	} else if (!strcmp(how, "crash")) {
		pthread_create(&thread, NULL, idle, NULL);
		usleep(50000);
		event_loop();
	}
	sink++;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, on_signal);
	if (setjmp(back)) {
		announce();
		return sleep(1);
	}
	serve(argv[argc - 1]);
	return 0;
}
