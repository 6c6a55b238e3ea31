/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of object implements, and what all kinds share. */
#ifndef RTIT_IMAGE_KIND_H
#define RTIT_IMAGE_KIND_H

#include <pthread.h>
#include "image/machine.h"
#include "util/map.h"
#include "util/vec.h"

/* Any may be NULL. The first four are queries, and take the object's lock if they need it. */
struct object_ops {
	/* On entry, @code has the object, and its address is the mapped file offset. */
	void (*code)(struct object *object, struct code *code);
	const struct symbol *(*symbol)(struct object *object, u64 address, u64 *limit);
	bool (*line)(struct object *object, u64 address, struct source_line *line);
	int (*open)(struct object *object, const char *section);
	/* Called after each round of a live source. */
	int (*refresh)(struct object *object);
	/* Nothing maps it now: keep only what a report needs. */
	void (*rest)(struct object *object);
	void (*release)(struct object *object);
};

/* The first member of each kind's own structure. */
struct object {
	const struct object_ops *ops;
	char *name;
	const char *problem; /* set once, except by perfmap__set_advice() */
	pthread_mutex_t lock;
	struct map demangled; /* by the symbol's address in memory; under @lock */
	u64 entry_point; /* or 0; set before any code is returned */
	unsigned int doubts;
	size_t users; /* ranges and others that point here */
	bool seen; /* a query has returned it, so it must live as long as the machine */
};

/* All the objects of a machine. */
struct objects {
	VEC(struct object *) all;
	VEC(struct object *) followed; /* those in use that have a refresh operation */
};

/* A zeroed structure of @size bytes, which @objects owns. NULL on ENOMEM. */
void *objects__add(struct objects *objects, size_t size, const struct object_ops *ops,
		   const char *name);
int objects__refresh(struct objects *objects);
/*
 * Free the objects without users that were never seen, and call rest() on the others without users.
 */
void objects__sweep(struct objects *objects);
void objects__free(struct objects *objects);

/* For a rest operation: keep the first @count items of a vector, and free its spare capacity. */
#define vec_cut(v, count)                                                                      \
	do {                                                                                   \
		typeof(v) v_ = (v);                                                            \
		v_->len = (count);                                                             \
		v_->cap = v_->len;                                                             \
		v_->items = realloc(v_->items, v_->len * sizeof(*v_->items) + 1) ?: v_->items; \
	} while (0)

/* Record why the code cannot be read. Only the first reason is kept. */
__printf(2, 3) void object__fail(struct object *object, const char *format, ...);

#endif
