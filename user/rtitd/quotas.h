/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that all captures share: for their backlogs, and for buffers above the base size. */
#ifndef RTITD_QUOTAS_H
#define RTITD_QUOTAS_H

#include "rtitd/config.h"

/* @locked_memory is the limit in force, which a reload does not change. */
void quotas__set(const struct config *config, u64 locked_memory);
void quotas__apply(struct capture_options *options);

#endif
