// SPDX-License-Identifier: GPL-2.0
/* The table of transitions: a hash table with open addressing that grows up to a limit. */
#include <stdlib.h>
#include "flow/transition.h"
#include "util/pages.h"

/* Grow in large steps, since each new table must be zeroed and refilled. */
#define FIRST_SIZE (2UL << 20)
#define MAX_SIZE   (32UL << 20)
#define GROWTH	   4
/* Above this many transitions, a flush sorts them by block range and prefetches each one. */
#define MANY_TRANSITIONS 16384
#define NR_BUCKETS	 4096
#define BUCKET_BLOCKS	 128
#define FLUSH_PREFETCH	 8
/* One byte of trace adds less than 8 to a count, so no count overflows within this many bytes. */
#define MAX_UNFLUSHED (UINT32_MAX / 8)

_Static_assert(sizeof(struct transition) == 32, "two transitions fill a cache line");

static size_t size_of(const struct transition_cache *cache)
{
	return cache->mask + sizeof(struct transition);
}

static size_t nr_slots(const struct transition_cache *cache)
{
	return size_of(cache) / sizeof(struct transition);
}

struct transition_cache *transition_cache__new(enum flow_detail detail,
					       const struct trace_config *config,
					       struct flow_worker *worker)
{
	struct transition_cache *cache = malloc(sizeof(*cache));

	if (!cache)
		return NULL;
	*cache = (struct transition_cache){
		.transitions = pages__alloc(FIRST_SIZE),
		.blocks = block_cache__blocks(worker->blocks),
		.mask = FIRST_SIZE - sizeof(struct transition),
		.worker = worker,
		.detail = detail,
		.no_retcomp = config->no_retcomp,
	};
	if (!match_cache__init(&cache->matches, worker->few_matches ? 0 : MAX_CREDIT) &&
	    cache->transitions)
		return cache;
	transition_cache__free(cache);
	return NULL;
}

void transition_cache__free(struct transition_cache *cache)
{
	if (!cache)
		return;
	match_cache__free(&cache->matches);
	pages__free(cache->transitions, size_of(cache));
	free(cache);
}

size_t transition_cache__size(const struct transition_cache *cache)
{
	return cache ? size_of(cache) + cache->matches.mask + sizeof(struct match) : 2 * FIRST_SIZE;
}

static void flush_transition(const struct transition_cache *cache, struct transition *transition)
{
	transition__report(cache, transition);
	transition->count = 0;
}

static size_t bucket_of(const struct transition_cache *cache, const struct transition *transition)
{
	return (state__block(cache, transition->state) - cache->blocks) / BUCKET_BLOCKS %
	       NR_BUCKETS;
}

/*
 * Report transitions in the order of their first blocks, so that most blocks are in the CPU cache.
 */
void transition_cache__flush(struct transition_cache *cache)
{
	struct transition *end = cache->transitions + (cache->nr_transitions ? nr_slots(cache) : 0);
	struct transition **order = cache->nr_transitions > MANY_TRANSITIONS ?
					    calloc(cache->nr_transitions, sizeof(*order)) :
					    NULL;
	u32 starts[NR_BUCKETS + 1] = {}, count;

	match_cache__flush(cache);
	cache->unflushed = 0;
	for (struct transition *transition = cache->transitions; transition < end; transition++) {
		if (order)
			starts[bucket_of(cache, transition) + 1] += !!transition->count;
		else if (transition->count)
			flush_transition(cache, transition);
	}
	if (!order)
		return;
	for (size_t i = 0; i < NR_BUCKETS; i++)
		starts[i + 1] += starts[i];
	count = starts[NR_BUCKETS];
	for (struct transition *transition = cache->transitions; transition < end; transition++)
		if (transition->count)
			order[starts[bucket_of(cache, transition)]++] = transition;
	for (u32 i = 0; i < count; i++) {
		__builtin_prefetch(order[MIN(i + FLUSH_PREFETCH, count - 1)]);
		flush_transition(cache, order[i]);
	}
	free(order);
}

void transition_cache__account(struct transition_cache *cache, size_t size)
{
	cache->unflushed += size;
	if (cache->unflushed > MAX_UNFLUSHED)
		transition_cache__flush(cache);
}

static void drop_all(struct transition_cache *cache)
{
	transition_cache__flush(cache);
	match_cache__clear(&cache->matches);
	memset(cache->transitions, 0, size_of(cache));
	cache->nr_transitions = 0;
	cache->clears++;
}

void transition_cache__clear(struct transition_cache *cache)
{
	drop_all(cache);
	cache->matches.nr_listed = 0;
}

void transition_cache__trim(struct transition_cache *cache)
{
	if (!match_cache__is_full(&cache->matches))
		return;
	match_cache__flush(cache);
	match_cache__clear(&cache->matches);
	cache->matches.nr_listed = 0;
}

/* Grow the table, or clear it if it cannot grow. */
static void make_room(struct transition_cache *cache)
{
	size_t size = size_of(cache);
	struct transition *old = cache->transitions;
	struct transition *bigger = size < MAX_SIZE ? pages__alloc(size * GROWTH) : NULL;

	if (!bigger) {
		drop_all(cache);
		return;
	}
	cache->transitions = bigger;
	cache->mask = size * GROWTH - sizeof(*old);
	for (const struct transition *transition = old; transition < old + size / sizeof(*old);
	     transition++)
		if (transition->token)
			*transition_cache__slot(cache, transition->state,
						transition->token) = *transition;
	pages__free(old, size);
}

struct transition *transition_cache__get(const struct flow *flow, u32 state, u64 token)
{
	struct transition_cache *cache = flow->worker->transitions;
	struct transition *slot = transition_cache__slot(cache, state, token),
			  *home = transition_cache__home(cache, state, token);
	struct transition transition = { .token = token, .state = state };

	if (!slot->token) {
		if (!transition__build(flow, &transition))
			return NULL;
		if (cache->nr_transitions >=
		    nr_slots(cache) / 4 * (size_of(cache) < MAX_SIZE ? 2 : 3)) {
			make_room(cache);
			slot = transition_cache__slot(cache, state, token);
		}
		cache->nr_transitions++;
		*slot = transition;
		return slot;
	}
	/* Move the more used transition to the home slot, the only one that the fast path tries. */
	if (slot->count <= home->count)
		return slot;
	transition = *home;
	*home = *slot;
	*slot = transition;
	return home;
}
