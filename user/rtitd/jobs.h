/* SPDX-License-Identifier: GPL-2.0 */
/* All the captures that the daemon holds. Any thread may call these. */
#ifndef RTITD_JOBS_H
#define RTITD_JOBS_H

#include "rtitd/job.h"

#define MAX_JOBS 256

/* Oldest first. */
struct job_list {
	struct job *jobs[MAX_JOBS];
	size_t count;
};

/* Those that give a job give a reference to it. */

/* It takes over @config, whose target has been found, even if it fails. */
int jobs__start(struct job **job, struct capture_config *config, struct rtit_error *error);
struct job *jobs__find(u64 id);
/* By name or ID. */
struct job *jobs__find_label(const char *label);
void jobs__list(struct job_list *list);
void job_list__put(struct job_list *list);

/* Stop it and let it go, if there is one with that ID. */
void jobs__remove(u64 id);
/* For when no other thread is left to start one. */
void jobs__remove_all(void);

#endif
