/* SPDX-License-Identifier: GPL-2.0 */
/* A set of ranges over time, with the ids that tell a decoder when to drop what it has decoded. */
#ifndef RTIT_IMAGE_HISTORY_H
#define RTIT_IMAGE_HISTORY_H

#include "image/ranges.h"
#include "util/sorted_vec.h"

enum change {
	CHANGE_RESET, /* start again from a given set */
	CHANGE_MAP, /* keeps the id if it only adds code */
	CHANGE_PATCH, /* the same, but always with a new id */
	CHANGE_UNMAP,
};

struct version {
	u64 time;
	struct ranges *ranges;
	u64 since; /* when this id was first used in this history, without interruption */
	u32 id;
	u32 run; /* counts changes of id */
	u32 life; /* counts resets */
	bool borrowed; /* the id is the parent's, and only the parent may add code under it */
	/* The change from the previous version, kept to derive it again after a late change. */
	enum change change;
	struct range range;
};

struct history {
	VEC(struct version) versions;
	u32 *last_id; /* shared by the whole machine */
	u32 first_reusable; /* IDs from this on come back with their mappings; 0 for none */
};

/*
 * Restart from the ranges of @origin, or empty. With @borrow, share its id until the next change.
 */
int history__reset(struct history *history, u64 time, const struct version *origin, bool borrow);
int history__change(struct history *history, u64 time, enum change change,
		    const struct range *range);
void history__forget(struct history *history, u64 time);
void history__free(struct history *history);

/* The version at @time. The first also covers earlier times. NULL if there is none. */
const struct version *history__at(const struct history *history, u64 time);
const struct version *history__last(const struct history *history);
/* When the id of @version next changes. */
u64 history__until(const struct history *history, const struct version *version);
/*
 * The first version after @version that has a new mapping at @ip, or NULL. It relies on there
 * being no CHANGE_UNMAP.
 */
const struct version *history__next_with(const struct history *history,
					 const struct version *version, u64 ip);

#endif
