/* SPDX-License-Identifier: GPL-2.0 */
/* CMD: forked, then held before exec while tracing is set up. */
#ifndef RTIT_WORKLOAD_H
#define RTIT_WORKLOAD_H

#include "util/error.h"

struct workload {
	pid_t pid; /* 0 if there is none */
	int gate; /* -1 once it has been let go */
	const char *name;
};

/* With @divert, its standard output goes to standard error. */
int workload__fork(struct workload *workload, char **argv, bool divert, struct rtit_error *error);

/* Returns once exec has succeeded or failed. */
int workload__start(struct workload *workload, struct rtit_error *error);

/* Ask it to end if it has not, wait, and return its status as a shell gives it. */
int workload__finish(struct workload *workload);

/* The file that exec will find for the command @name, in @path of PATH_MAX bytes; or NULL. */
const char *workload__find_program(const char *name, char *path);

#endif
