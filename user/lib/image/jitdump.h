/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that a JIT compiler has described in a jitdump file, over time. It has a history of
 * its own, because the file is not read in step with the sideband.
 */
#ifndef RTIT_IMAGE_JITDUMP_H
#define RTIT_IMAGE_JITDUMP_H

#include "image/finder.h"
#include "image/history.h"
#include "image/kind.h"

struct jit_clock {
	struct tsc_conversion tsc;
	s64 monotonic_offset; /* 0 if unknown */
};

struct jit {
	struct history history;
	struct jitdump *dump; /* NULL if all its code is inherited */
};

/* Whether mapping @path is how a JIT announces its file. */
bool jit__is_announcement(const char *path);

/* Start at @time with the code that @origin, unless NULL, had then. NULL on ENOMEM. */
struct jit *jit__new(u32 *last_id, u64 time, const struct jit *origin);
void jit__free(struct jit *jit);

/* Take further code from the file that @event announces. */
int jit__open(struct jit *jit, struct objects *objects, const struct finder *finder,
	      const struct sideband *event, s32 parent);
/* Read the new records in the file. Unless it may be @growing, this is the last read. */
int jit__read(struct jit *jit, const struct jit_clock *clock, bool growing);
/* The file's object, or NULL. */
struct object *jit__object(const struct jit *jit);

/* Fill in @code only if there is any. */
bool jit__code(const struct jit *jit, u64 time, u64 ip, struct code *code);

#endif
