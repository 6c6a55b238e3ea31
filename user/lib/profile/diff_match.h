/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of diff__new(). Each returns 0 or -ENOMEM. */
#ifndef RTIT_PROFILE_DIFF_MATCH_H
#define RTIT_PROFILE_DIFF_MATCH_H

#include "profile/diff.h"

/* A program or a library, as both sides have it. */
struct object_pair {
	const char *paths[NR_SIDES]; /* NULL on a side that lacks it */
	struct object_pair *same_as; /* the pair that has taken its place, or NULL */
	u32 id;
	u32 nr_named[NR_SIDES]; /* functions */
	u32 nr_unnamed[NR_SIDES];
	u32 nr_unmoved; /* unnamed functions that have one address on both sides */
	struct object_pair *likest; /* of the other side, by the names of its functions */
	u32 shared_names;
};

struct matching {
	struct diff *diff;
	struct string_pool strings;
	VEC(struct object_pair *) pairs;
	struct map objects[NR_SIDES]; /* the pair of each path, by its address */
	u32 *functions[NR_SIDES]; /* for each function of the input, its index in the sides */
};

int matching__pair_objects(struct matching *matching);
int matching__pair_functions(struct matching *matching);
int matching__pair_lines(struct matching *matching);

/* NULL for a pseudo-function. */
static inline struct object_pair *matching__object(const struct matching *matching, enum side side,
						   const struct function *function)
{
	struct object_pair *pair = map__get(&matching->objects[side], (uintptr_t)function->object);

	return pair && pair->same_as ? pair->same_as : pair;
}

#endif
