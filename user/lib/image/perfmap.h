/* SPDX-License-Identifier: GPL-2.0 */
/* The anonymous code of a process: no bytes, but names from /tmp/perf-PID.map. */
#ifndef RTIT_IMAGE_PERFMAP_H
#define RTIT_IMAGE_PERFMAP_H

#include "image/finder.h"
#include "image/kind.h"

/* Its addresses are the process's. NULL on ENOMEM. */
struct object *perfmap__new(struct objects *objects, const struct finder *finder, s32 pid);

#endif
