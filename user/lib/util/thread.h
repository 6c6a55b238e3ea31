/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RTIT_UTIL_THREAD_H
#define RTIT_UTIL_THREAD_H

#include <pthread.h>
#include "util/types.h"

/* Start a thread that takes no signals, so that the program's handlers never run on it. */
int thread__start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);

/* The CPU time that the calling thread has used. */
u64 thread__cpu_ns(void);

#endif
