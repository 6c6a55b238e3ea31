// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include "util/monotonic.h"
#include "util/thread.h"

int thread__start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		pthread_setname_np(*thread, name);
	return -err;
}

u64 thread__cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
