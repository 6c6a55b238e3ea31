// SPDX-License-Identifier: GPL-2.0
/* The table of matches. A match is in its home slot or in the other of that pair of slots. */
#include "flow/transition.h"
#include "util/pages.h"

#define FIRST_SIZE (2UL << 20)
#define MAX_SIZE   (32UL << 20)
#define GROWTH	   2
#define MAX_LISTED (2U << 20)
/* Building a match costs as much as several misses, and most keys occur only once or twice. */
#define MISSES_TO_BUILD 3

_Static_assert(sizeof(struct match) == 128, "a match fills two cache lines");

static size_t size_of(const struct match_cache *cache)
{
	return cache->mask + sizeof(struct match);
}

static size_t nr_slots(const struct match_cache *cache)
{
	return size_of(cache) / sizeof(struct match);
}

int match_cache__init(struct match_cache *cache, s64 credit)
{
	*cache = (struct match_cache){
		.matches = pages__alloc(FIRST_SIZE),
		.mask = FIRST_SIZE - sizeof(struct match),
		.credit = credit,
		.lists = pages__alloc(MAX_LISTED * sizeof(struct call_record)),
	};
	return cache->matches && cache->lists ? 0 : -ENOMEM;
}

void match_cache__free(struct match_cache *cache)
{
	pages__free(cache->matches, size_of(cache));
	pages__free(cache->lists, MAX_LISTED * sizeof(struct call_record));
}

void match_cache__flush(struct transition_cache *transitions)
{
	struct match_cache *cache = &transitions->matches;

	for (size_t i = 0; cache->nr_matches && i < nr_slots(cache); i++)
		if (cache->matches[i].count)
			match__flush(transitions, &cache->matches[i]);
}

void match_cache__clear(struct match_cache *cache)
{
	if (cache->nr_matches)
		memset(cache->matches, 0, size_of(cache));
	cache->nr_matches = 0;
}

bool match_cache__is_full(const struct match_cache *cache)
{
	return cache->nr_listed + LIST_MAX_RECORDS > MAX_LISTED;
}

static struct match *partner_of(const struct match_cache *cache, const struct match *slot)
{
	return &cache->matches[(slot - cache->matches) ^ 1];
}

static u16 tag_of(u64 hash)
{
	return hash >> 48;
}

static void store(const struct match_cache *cache, struct match *slot, const struct match *match)
{
	u16 partner = slot->partner;

	*slot = *match;
	slot->partner = partner;
	partner_of(cache, slot)->partner = tag_of(match_key__hash(&match->key));
}

/* A pair of slots is spread over several, so every match finds room. */
static void grow(struct match_cache *cache)
{
	struct match *old = cache->matches, *bigger = pages__alloc(size_of(cache) * GROWTH);
	size_t size = size_of(cache);

	if (!bigger)
		return;
	cache->matches = bigger;
	cache->mask = size * GROWTH - sizeof(*old);
	for (const struct match *match = old; match < old + size / sizeof(*old); match++) {
		struct match *home = match_cache__home(cache, match_key__hash(&match->key));

		if (match->key.state)
			store(cache, home->key.state ? partner_of(cache, home) : home, match);
	}
	pages__free(old, size);
}

/* The slot of the pair at @home that has less to lose. */
static struct match *victim_at(const struct match_cache *cache, struct match *home)
{
	struct match *partner = partner_of(cache, home);

	return !home->key.state || (partner->key.state && home->count < partner->count) ? home :
											  partner;
}

static struct match *add(const struct flow *flow, const struct match_key *key, u64 hash)
{
	struct transition_cache *transitions = flow->worker->transitions;
	struct match_cache *cache = &transitions->matches;
	struct match match = { .key = *key, .list = cache->nr_listed }, *slot;
	u64 clears = transitions->clears;

	match__build(flow, &match, cache->lists + cache->nr_listed);
	if (transitions->clears != clears)
		return NULL;
	cache->nr_listed += match.list_head >> 8;
	if (cache->nr_matches >= nr_slots(cache) / 2 && size_of(cache) < MAX_SIZE)
		grow(cache);
	slot = victim_at(cache, match_cache__home(cache, hash));
	if (slot->count)
		match__flush(transitions, slot);
	cache->nr_matches += !slot->key.state;
	store(cache, slot, &match);
	return slot;
}

struct match *match_cache__get(const struct flow *flow, const struct match_key *key, u64 hash)
{
	struct match_cache *cache = &flow->worker->transitions->matches;
	struct match *home = match_cache__home(cache, hash), *partner = partner_of(cache, home);
	u16 candidate = tag_of(hash);

	if (home->partner == candidate && match_key__equal(&partner->key, key)) {
		struct match other;

		/* Move the more used match to the home slot, which the fast path tries first. */
		if (partner->count <= home->count)
			return partner;
		other = *home;
		store(cache, home, partner);
		store(cache, partner, &other);
		return home;
	}
	home->misses = home->candidate == candidate ? home->misses + 1 : 1;
	home->candidate = candidate;
	if (home->misses < MISSES_TO_BUILD ||
	    home->misses < MISSES_TO_BUILD + MIN(victim_at(cache, home)->count / 4, UINT8_MAX) ||
	    match_cache__is_full(cache))
		return NULL;
	home->misses = 0;
	return add(flow, key, hash);
}
