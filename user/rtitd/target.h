/* SPDX-License-Identifier: GPL-2.0 */
/* The process, CPUs or cgroup that an order means at this moment. */
#ifndef RTITD_TARGET_H
#define RTITD_TARGET_H

#include "rtitd/order.h"

/* Fill in the rest of @order. -ESRCH if its target does not exist. */
int target__find(struct order *order, struct rtit_error *error);
/* The process in the pidfile of the order @json, or 0. */
s32 target__read_pidfile(const json_t *json);
/* After attaching: fail if the process ID has passed to another process meanwhile. */
int target__confirm(const struct order *order, struct rtit_error *error);
/* Whether a capture of @holder keeps Intel PT from @order. */
bool target__excludes(const struct order *holder, const struct order *order);
/* Whether the process @client has our process IDs. */
bool target__shares_pids(pid_t client);

#endif
