/* SPDX-License-Identifier: GPL-2.0 */
/* The anonymous code of a process: no bytes, but names from /tmp/perf-PID.map. */
#ifndef RTIT_IMAGE_PERFMAP_H
#define RTIT_IMAGE_PERFMAP_H

#include "image/finder.h"
#include "image/kind.h"

#define PERFMAP_PATH "/tmp/perf-%d.map"

/* A process's /tmp, or -1, and its PID in its own namespace. They outlast the process. */
struct perfmap_place {
	int directory;
	s32 pid;
};

/* Whether a mapping of @path has no file behind it. */
bool perfmap__is_anonymous(const char *path);

struct perfmap_place perfmap__locate(s32 pid);
/* A descriptor or a negative errno. @path is from PERFMAP_PATH, with the PID that the trace has. */
int perfmap__open(const struct perfmap_place *place, const struct finder *finder, const char *path);

/* Its addresses are the process's. NULL on ENOMEM. */
struct object *perfmap__new(struct objects *objects, const struct finder *finder, s32 pid);
/* Replace the object's problem, which it has from the start, with a string that is never freed. */
void perfmap__set_advice(struct object *object, const char *advice);

#endif
