/* SPDX-License-Identifier: GPL-2.0 */
/* The comparison of two profiles, which may be of different builds. */
#ifndef RTIT_PROFILE_DIFF_H
#define RTIT_PROFILE_DIFF_H

#include "profile/profile.h"

enum side {
	OLD,
	NEW,
	NR_SIDES
};

#define for_each_side(side) for (enum side side = OLD; side < NR_SIDES; side++)

/*
 * The two sides have the same functions, lines and nodes at the same indices, in no stated order.
 * What did not run on one side has no counts there. All threads count as one.
 */
struct diff {
	struct profile sides[NR_SIDES];
	const struct profile *inputs[NR_SIDES];
	VEC(const char *) summed_objects; /* whose code without names has moved, and is one row */
};

/* One row of a comparison. */
struct change {
	u32 index; /* of the function, the line or the node */
	const char *name; /* of an object or a command */
	u64 calls[NR_SIDES]; /* of a command, its processes */
	struct cost self[NR_SIDES];
};

/* The largest first. */
struct changes {
	struct change *items;
	size_t len;
	size_t cap;
};

/* These return 0 or -ENOMEM. Free their results in either case. */

/* Both profiles have all of @flags, and must outlive @diff. */
int diff__new(struct diff *diff, const struct profile *old, const struct profile *new,
	      unsigned int flags);
void diff__free(struct diff *diff);

/*
 * diff_changes.c. List every row for @flag: PROFILE_FUNCTIONS, PROFILE_LINES, PROFILE_TREE or one
 * of PROFILE_GROUPS. Processes are matched by name, since their IDs differ from run to run.
 */
int diff__list(const struct diff *diff, unsigned int flag, struct changes *changes);
void diff__sort(const struct diff *diff, struct changes *changes);
/* The totals, as a row. */
struct change diff__total(const struct diff *diff);
/* How far the weight has changed, up or down. */
u64 diff__size(const struct diff *diff, const struct change *change);
/* Whether it is as large as the new side's percent_limit asks. @total is from diff__total(). */
bool diff__is_large(const struct diff *diff, const struct change *total,
		    const struct change *change);

bool change__is_none(const struct change *change);
/* "appeared", "went", "changed" or "same". */
const char *change__status(const struct change *change);

static inline u64 distance(u64 a, u64 b)
{
	return MAX(a, b) - MIN(a, b);
}

#endif
