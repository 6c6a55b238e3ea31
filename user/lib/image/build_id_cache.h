/* SPDX-License-Identifier: GPL-2.0 */
/* Adds files to a build-ID cache, in the layout that perf has. The finder reads them. */
#ifndef RTIT_IMAGE_BUILD_ID_CACHE_H
#define RTIT_IMAGE_BUILD_ID_CACHE_H

#include <limits.h>
#include "image/pins.h"

struct build_id_cache {
	char dir[PATH_MAX];
	mode_t mode; /* of its directories; its files are not executable */
	u64 room; /* for the files of one recording, in bytes */
	bool is_pruned; /* so each entry gets the time of the last recording that needs it */
};

/* The user's own: $PERF_BUILDID_DIR or ~/.debug. False if neither variable is set. */
bool build_id_cache__init(struct build_id_cache *cache);

/*
 * Add the files of @pins, for @recording. If some cannot be added, it still adds the rest, and
 * @error has the first cause.
 */
int build_id_cache__add(const struct build_id_cache *cache, struct pins *pins,
			const struct recording_id *recording, struct rtit_error *error);

/* Remove the entries that no recording has needed since @time. */
void build_id_cache__prune(const char *dir, struct timespec time);

#endif
