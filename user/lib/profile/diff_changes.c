// SPDX-License-Identifier: GPL-2.0
/* The rows of a comparison, and their order. */
#include <string.h>
#include "profile/diff.h"
#include "profile/groups.h"

static void add_to_side(const struct profile *profile, struct change *change, enum side side,
			u64 calls, struct cost self)
{
	change->calls[side] += calls;
	change->self[side].instructions += self.instructions;
	/* Time differs in every run, so it counts as a change only where it was asked for. */
	change->self[side].time += profile__has(profile, PROFILE_BY_TIME) ? self.time : 0;
}

/* A pseudo-function has only time, and only a profile with stacks has one at all. */
static u64 calls_of(const struct profile *profile, const struct function *function)
{
	return function->object || profile__has(profile, PROFILE_BY_TIME) ? function->calls : 0;
}

static struct change change_at(const struct diff *diff, unsigned int flag, u32 index)
{
	struct change change = { .index = index };

	for_each_side(side) {
		const struct profile *profile = &diff->sides[side];

		if (flag == PROFILE_LINES)
			add_to_side(profile, &change, side, profile->lines.items[index].calls,
				    profile->lines.items[index].self);
		else if (flag == PROFILE_TREE)
			add_to_side(profile, &change, side, profile->nodes.items[index].calls,
				    profile->nodes.items[index].self);
		else
			add_to_side(profile, &change, side,
				    calls_of(profile, &profile->functions.items[index]),
				    profile->functions.items[index].self);
	}
	return change;
}

/* The row of @changes that has @name, which is added if there is none; NULL on ENOMEM. */
static struct change *row_named(struct changes *changes, struct map *by_name, const char *name)
{
	const struct change row = { changes->len, .name = name };
	u64 key = mix_string(0, name);
	uintptr_t place;

	for (; (place = (uintptr_t)map__get(by_name, key)); key++)
		if (!strcmp(changes->items[place - 1].name, name))
			return &changes->items[place - 1];
	if (vec_add(changes, row) || map__put(by_name, key, (void *)changes->len))
		return NULL;
	return &changes->items[changes->len - 1];
}

static int list_objects(const struct diff *diff, struct map *by_name, struct changes *changes)
{
	vec_for_each(function, &diff->sides[NEW].functions) {
		const struct change part = change_at(diff, PROFILE_FUNCTIONS,
						     function - diff->sides[NEW].functions.items);
		struct change *row = row_named(changes, by_name,
					       function->object ?: function->name);

		if (!row)
			return -ENOMEM;
		for_each_side(side)
			add_to_side(&diff->sides[side], row, side, part.calls[side],
				    part.self[side]);
	}
	return 0;
}

static int list_tasks(const struct diff *diff, unsigned int flag, enum side side,
		      struct map *by_name, struct changes *changes)
{
	struct groups groups = {};
	int err = profile__groups(diff->inputs[side], flag, &groups);

	for (size_t i = 0; !err && i < groups.len; i++) {
		struct change *row = row_named(changes, by_name, groups.items[i].name);

		if (row)
			add_to_side(&diff->sides[side], row, side, groups.items[i].count,
				    groups.items[i].self);
		err = row ? 0 : -ENOMEM;
	}
	vec_free(&groups);
	return err;
}

u64 diff__size(const struct diff *diff, const struct change *change)
{
	return distance(profile__weight(&diff->sides[OLD], change->self[OLD]),
			profile__weight(&diff->sides[NEW], change->self[NEW]));
}

static int compare_changes(const void *left, const void *right, void *diff)
{
	const struct change *a = left, *b = right;
	int order = ascending(diff__size(diff, b), diff__size(diff, a)) ?:
			    ascending(distance(b->calls[OLD], b->calls[NEW]),
				      distance(a->calls[OLD], a->calls[NEW]));

	order = order ?: ascending(b->self[NEW].instructions, a->self[NEW].instructions);
	return order ?: ascending(a->index, b->index);
}

void diff__sort(const struct diff *diff, struct changes *changes)
{
	if (changes->len)
		qsort_r(changes->items, changes->len, sizeof(struct change), compare_changes,
			(void *)diff);
}

int diff__list(const struct diff *diff, unsigned int flag, struct changes *changes)
{
	const struct profile *new = &diff->sides[NEW];
	size_t count = flag == PROFILE_LINES ? new->lines.len :
		       flag == PROFILE_TREE  ? new->nodes.len :
					       new->functions.len;
	struct map by_name = {};
	int err = 0;

	if (flag == PROFILE_OBJECTS)
		err = list_objects(diff, &by_name, changes);
	else if (flag & PROFILE_TASKS)
		err = list_tasks(diff, flag, OLD, &by_name, changes) ?:
			      list_tasks(diff, flag, NEW, &by_name, changes);
	else
		for (u32 i = flag == PROFILE_TREE; !err && i < count; i++)
			err = vec_add(changes, change_at(diff, flag, i));
	map__free(&by_name, NULL);
	diff__sort(diff, changes);
	return err;
}

struct change diff__total(const struct diff *diff)
{
	struct change total = {};

	for_each_side(side) {
		const struct profile *profile = &diff->sides[side];

		add_to_side(profile, &total, side, profile->totals.calls, profile__whole(profile));
	}
	return total;
}

bool diff__is_large(const struct diff *diff, const struct change *total,
		    const struct change *change)
{
	const struct profile *new = &diff->sides[NEW];
	u64 whole = MAX(profile__weight(new, total->self[OLD]),
			profile__weight(new, total->self[NEW]));

	return 100.0L * diff__size(diff, change) >= (long double)new->percent_limit *whole;
}

bool change__is_none(const struct change *change)
{
	return change->calls[OLD] == change->calls[NEW] &&
	       change->self[OLD].instructions == change->self[NEW].instructions &&
	       change->self[OLD].time == change->self[NEW].time;
}

static bool has_run(const struct change *change, enum side side)
{
	return change->calls[side] || change->self[side].instructions || change->self[side].time;
}

const char *change__status(const struct change *change)
{
	if (change__is_none(change))
		return "same";
	return !has_run(change, OLD) ? "appeared" : !has_run(change, NEW) ? "went" : "changed";
}
