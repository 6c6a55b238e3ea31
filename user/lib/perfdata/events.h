/* SPDX-License-Identifier: GPL-2.0 */
/* The events of a recording. Their attributes say how its records are laid out. */
#ifndef RTIT_PERFDATA_EVENTS_H
#define RTIT_PERFDATA_EVENTS_H

#include "perfdata/format.h"
#include "util/map.h"
#include "util/vec.h"

#define MAX_EVENTS 65536

struct event {
	struct perf_event_attr attr;
	char *name; /* NULL until it is known */

	VEC(u64) ids; /* one for each time that it was opened */
};

struct events {
	VEC(struct event *) all;
	struct map by_id;
};

/* An event that every kernel knows by number. */
struct generic_event {
	const char *name;
	u32 type;
	u64 config;
};

/* Returns NULL on ENOMEM. */
struct event *events__add(struct events *events, const struct perf_event_attr *attr);
int events__add_id(struct events *events, struct event *event, u64 id);
void events__free(struct events *events);

/* The first name stays, since samples point to it. */
int event__set_name(struct event *event, const char *name);
const char *event__name(const struct event *event);

const struct generic_event *generic_event__find(const char *name);

#endif
