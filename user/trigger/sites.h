/* SPDX-License-Identifier: GPL-2.0 */
/* Where a function needs probes. */
#ifndef RTIT_TRIGGER_SITES_H
#define RTIT_TRIGGER_SITES_H

#include "trigger/shared.h"
#include "trigger/trigger.h"
#include "util/vec.h"

struct probe_site {
	u64 offset; /* in the file */
	union site_cookie cookie; /* with the trigger field unset */
};

struct probe_sites {
	struct probe_site *items;
	size_t len;
	size_t cap;
	bool unnamed_part; /* one of the entries is only taken to be a part of the function */
};

/* The entries come last. Returns -ENOENT if @path has no such function. Free @sites in any case. */
int sites__find(struct probe_sites *sites, const struct trigger *trigger, const char *path,
		struct rtit_error *error);

#endif
