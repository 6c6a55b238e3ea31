// SPDX-License-Identifier: GPL-2.0
#include "image/history.h"

/* How many versions back an ID may be used again. */
#define MAX_LOOK_BACK 32

static bool same_code(const struct range *a, const struct range *b)
{
	return a->object == b->object && a->bias == b->bias && a->blob == b->blob;
}

static bool replaces_code(const struct ranges *set, const struct range *range)
{
	for (const struct range *old = ranges__from(set, range->start);
	     old && old->start < range->end; old = ranges__from(set, old->end))
		if (!same_code(old, range))
			return true;
	return false;
}

static bool same_ranges(const struct ranges *a, const struct ranges *b)
{
	const struct range *one = ranges__from(a, 0), *other = ranges__from(b, 0);

	while (one && other && one->start == other->start && one->end == other->end &&
	       same_code(one, other)) {
		one = ranges__from(a, one->end);
		other = ranges__from(b, other->end);
	}
	return !one && !other;
}

/*
 * A process that loads libraries in turn at one address comes back to mappings that it had before.
 * Returns an ID whose latest version has exactly the mappings of the new @version, or else 0.
 */
static u32 earlier_id(const struct history *history, const struct version *version)
{
	const struct version *oldest = version -
				       MIN(version - history->versions.items, MAX_LOOK_BACK);
	u32 seen[MAX_LOOK_BACK];
	size_t nr_seen = 0;

	for (const struct version *old = version; old-- > oldest;) {
		const struct range *range = ranges__find(old->ranges, version->range.start);
		bool is_last = true;

		for (size_t i = 0; i < nr_seen; i++)
			is_last &= seen[i] != old->id;
		seen[nr_seen++] = old->id;
		if (is_last && !old->borrowed && old->id >= history->first_reusable && range &&
		    same_code(range, &version->range) && same_ranges(old->ranges, version->ranges))
			return old->id;
	}
	return 0;
}

/* Derive a version from its predecessor. On failure, it is a copy of the predecessor. */
static int derive(struct history *history, struct version *version, bool new_id)
{
	static const struct version nothing = { .borrowed = true };
	const struct version *before = version == history->versions.items ? &nothing : version - 1;
	const struct range *range = &version->range;
	struct ranges *stale = version->ranges;
	int err = 0;

	version->life = before->life + (version->change == CHANGE_RESET);
	if (version->change != CHANGE_RESET) {
		new_id = new_id || before->borrowed || version->change != CHANGE_MAP ||
			 replaces_code(before->ranges, range);
		version->ranges = ranges__get(before->ranges);
		err = version->change == CHANGE_UNMAP ?
			      ranges__remove(&version->ranges, range->start, range->end) :
			      ranges__insert(&version->ranges, range);
		/* Only the set keeps the range's object and bytes alive. */
		if (err)
			version->range = (struct range){};
		ranges__put(stale);
		version->id = before->id;
		if (new_id)
			version->id =
				(history->first_reusable ? earlier_id(history, version) : 0) ?:
					++*history->last_id;
	}
	version->run = before->run + (version->id != before->id);
	version->since = version->id == before->id ? before->since : version->time;
	return err;
}

/* A decoder may already have used the versions after a late change, so they get new IDs. */
static int derive_from(struct history *history, struct version *first)
{
	struct version *end = history->versions.items + history->versions.len;
	u32 reusable = history->first_reusable;
	int err;

	/* It is no longer known with which mappings the IDs so far have been used. */
	if (first + 1 < end)
		history->first_reusable = 0;
	err = derive(history, first, first + 1 < end);
	for (struct version *version = first + 1; version < end; version++)
		if (derive(history, version, version[-1].change == CHANGE_RESET))
			err = -ENOMEM;
	if (reusable && first + 1 < end)
		history->first_reusable = *history->last_id + 1;
	return err;
}

int history__reset(struct history *history, u64 time, const struct version *origin, bool borrow)
{
	/* @origin may be in this very history, which is about to move. */
	struct ranges *ranges = origin ? origin->ranges : NULL;
	u32 id = origin && borrow ? origin->id : 0;
	struct version *version = sorted_vec_insert(&history->versions, time);

	if (!version)
		return -ENOMEM;
	version->change = CHANGE_RESET;
	version->ranges = ranges__get(ranges);
	version->borrowed = id;
	version->id = id ? id : ++*history->last_id;
	return derive_from(history, version);
}

int history__change(struct history *history, u64 time, enum change change,
		    const struct range *range)
{
	const struct version *now = history__at(history, time);
	const struct range *old = now ? ranges__find(now->ranges, range->start) : NULL;
	struct version *version;

	if (change == CHANGE_MAP && old && now->time <= time && old->end >= range->end &&
	    same_code(old, range))
		return 0;
	version = sorted_vec_insert(&history->versions, time);
	if (!version)
		return -ENOMEM;
	version->change = change;
	version->range = *range;
	return derive_from(history, version);
}

static void release_version(void *version)
{
	ranges__put(((struct version *)version)->ranges);
}

void history__forget(struct history *history, u64 time)
{
	size_t count = history->versions.len;

	sorted_vec_forget(&history->versions, time, release_version);
	/* The first version's predecessor is gone, so it can no longer be derived. */
	if (history->versions.len < count)
		history->versions.items[0].change = CHANGE_RESET;
}

void history__free(struct history *history)
{
	vec_for_each(version, &history->versions)
		release_version(version);
	vec_free(&history->versions);
}

const struct version *history__at(const struct history *history, u64 time)
{
	if (!history->versions.len)
		return NULL;
	return &history->versions.items[sorted_vec_index(&history->versions, time)];
}

const struct version *history__last(const struct history *history)
{
	return history__at(history, TIME_NEVER);
}

typedef bool version_test(const struct version *version, u64 argument);

/* Binary search: the first of [@low, @high) that passes the monotonic @test, or else @high. */
static const struct version *first_that(const struct version *low, const struct version *high,
					version_test *test, u64 argument)
{
	while (low < high) {
		const struct version *middle = low + (high - low) / 2;

		if (test(middle, argument))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool is_after_run(const struct version *version, u64 run)
{
	return version->run != run;
}

static bool is_after_life(const struct version *version, u64 life)
{
	return version->life != life;
}

static bool holds(const struct version *version, u64 ip)
{
	return ranges__find(version->ranges, ip);
}

u64 history__until(const struct history *history, const struct version *version)
{
	const struct version *end = history->versions.items + history->versions.len;
	const struct version *next = first_that(version, end, is_after_run, version->run);

	return next < end ? next->time : TIME_NEVER;
}

const struct version *history__next_with(const struct history *history,
					 const struct version *version, u64 ip)
{
	const struct version *end = history->versions.items + history->versions.len;

	/* Between two resets, a mapped address stays mapped. */
	if (holds(version, ip))
		version = first_that(version, end, is_after_life, version->life);
	while (version < end) {
		const struct version *next = first_that(version, end, is_after_life, version->life);

		if (holds(next - 1, ip))
			return first_that(version, next, holds, ip);
		version = next;
	}
	return NULL;
}
