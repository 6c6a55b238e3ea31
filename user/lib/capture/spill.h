/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The backlog's temporary file. It has no name, so it disappears however the process ends. Its
 * space is reused, so it grows only to its peak usage.
 */
#ifndef RTIT_CAPTURE_SPILL_H
#define RTIT_CAPTURE_SPILL_H

#include "util/error.h"
#include "util/vec.h"

struct spill_extent {
	u64 offset;
	u64 size;
};

struct spill_extents {
	struct spill_extent *items;
	size_t len;
	size_t cap;
};

struct spill {
	int fd;
	const char *directory;
	u64 size;
	u64 peak_size;
	u64 used;
	struct spill_extents free;
};

/* In $TMPDIR, or else /var/tmp. It fails where the file would itself be in memory. */
int spill__open(struct spill *spill, struct rtit_error *error);
void spill__close(struct spill *spill);

/* Find room for @size bytes. -ENOBUFS means that there is none until some is freed. */
int spill__allocate(struct spill *spill, size_t size, struct spill_extents *extents,
		    struct rtit_error *error);
void spill__free(struct spill *spill, struct spill_extents *extents);

/* These two may run concurrently with any of the others. */
int spill__write(const struct spill *spill, const struct spill_extents *extents, const void *data,
		 size_t size, struct rtit_error *error);
int spill__read(const struct spill *spill, const struct spill_extents *extents, void *data,
		size_t size, struct rtit_error *error);

#endif
