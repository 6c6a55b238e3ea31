/* SPDX-License-Identifier: GPL-2.0 */
/* The process, CPUs or cgroup that an order means at this moment. */
#ifndef RTITD_TARGET_H
#define RTITD_TARGET_H

#include "options/capture_config.h"

/* Fill in the rest of @config. -ESRCH if its target does not exist. */
int target__find(struct capture_config *config, struct rtit_error *error);
/* The process in the pidfile of the order @json, or 0. */
s32 target__read_pidfile(const json_t *json);
/* After attaching: fail if the process ID has passed to another process meanwhile. */
int target__confirm(const struct capture_config *config, struct rtit_error *error);
/* Whether a capture of @holder keeps Intel PT from @config. */
bool target__excludes(const struct capture_config *holder, const struct capture_config *config);
/* Whether the process @client has our process IDs. */
bool target__shares_pids(pid_t client);

#endif
