/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The directory of snapshots and of their build-ID cache, kept under its quota.
 * A snapshot is made elsewhere in it and moved
 * into place whole, so a daemon that is killed leaves none damaged. Any thread may call these.
 */
#ifndef RTITD_STORE_H
#define RTITD_STORE_H

#include <jansson.h>
#include "image/pins.h"
#include "util/error.h"

/* The directory is not touched until it is needed. @dir is copied. */
void store__configure(const char *dir, u64 quota);
void store__set_quota(u64 quota);
/* Make sure that snapshots can be written, and clear away what an earlier daemon left undone. */
int store__prepare(struct rtit_error *error);

/* The files that a snapshot needs. */
struct snapshot_files {
	struct pins *pins; /* NULL if they are not to be kept */
	struct recording_id recording;
};

typedef int snapshot_writer(void *context, const char *path, struct snapshot_files *files,
			    struct rtit_error *error);

/* Have @write make a snapshot of the capture @label at a path, and keep it as @name. */
int store__add(const char *label, snapshot_writer *write, void *context, char name[NAME_MAX],
	       struct rtit_error *error);

/* As the HTTP API shows it; NULL without memory. */
json_t *store__describe(const char *name);
/* An array, oldest first; NULL without memory. */
json_t *store__list(void);
/* A descriptor of the snapshot with that name in the list. -EISDIR if it is a directory. */
int store__open(const char *name);

#endif
