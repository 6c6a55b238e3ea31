/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The same bytes of trace, in the same state, give the same control flow. A match records the
 * result of up to MATCH_SIZE bytes that have occurred before, so that one lookup replaces a dozen
 * transitions. It is counted like a transition, and a flush adds its count to its transitions.
 */
#ifndef RTIT_FLOW_MATCH_H
#define RTIT_FLOW_MATCH_H

#include <emmintrin.h>
#include "flow/call_log.h"
#include "flow/token.h"

#define MATCH_SIZE 32
/* A match may return from this many calls that were made before it. */
#define MATCH_RETURNS 4
/* It may have this many calls of its own open at a time. */
#define MATCH_CALLS 8

/* In place of a call on a return stack: */
#define RETURN_NONE    0 /* the processor remembers no more calls */
#define RETURN_UNKNOWN 1 /* only the reference path has this one */

struct match_key {
	/* An MTC never repeats, so from the first byte that could begin one, all are that byte. */
	u8 bytes[MATCH_SIZE];
	u32 returns[MATCH_RETURNS]; /* the top of the return stack */
	u32 state; /* 0 marks a free slot */
	u32 high_ip; /* bits 16 to 47 of the last IP; every IP packet replaces the lower ones */
};

struct match {
	struct match_key key;
	u32 count;
	/* Of the slot: some hash bits of the last key that was missed here, and how often. */
	u16 candidate;
	u16 misses;
	u32 pushes[MATCH_CALLS];
	u64 last_ip; /* as a token with ANY_CODE */
	u32 next; /* state */
	u32 list_head; /* these two make the RECORD_LIST of its call events; 0 if it has none */
	u32 list;
	u32 insns; /* after the last call event */
	u16 partner; /* of the slot: like @candidate, for the key in the other of its pair */
	u8 size; /* bytes of whole packets; 0 if the first packet cannot be in a match */
	u8 pops;
	u8 nr_pushes;
	u8 tnt_left; /* bits that it does not consume of its last long TNT, which is at @tnt_at */
	u8 tnt_at;
} __attribute__((__aligned__(64)));

/* A miss costs several times what a hit saves. */
#define MISS_COST  4
#define LOW_CREDIT 4096
#define MAX_CREDIT (MISS_COST << 17)

struct match_cache {
	struct match *matches;
	size_t mask; /* of a slot's offset in bytes */
	size_t nr_matches;
	struct call_record *lists;
	u32 nr_listed;
	s64 credit; /* a hit adds 1; while there is none, few keys are looked up */
};

struct flow;
struct transition_cache;

static inline __m128i load_vector(const void *from)
{
	return _mm_loadu_si128(from);
}

/* The first packet is known to be no MTC, so an address in it may have that byte. */
static inline unsigned int vectors_before_mtc(__m128i low, __m128i high)
{
	const __m128i mtc = _mm_set1_epi8(OPCODE_MTC);
	u64 found = _mm_movemask_epi8(_mm_cmpeq_epi8(low, mtc)) |
		    (u64)_mm_movemask_epi8(_mm_cmpeq_epi8(high, mtc)) << 16;

	return __builtin_ctzll((found & token_forms->after_packet[(u8)_mm_cvtsi128_si32(low)]) |
			       BIT(MATCH_SIZE));
}

/* How many of the MATCH_SIZE bytes at @p come before any that could begin an MTC. */
static inline unsigned int bytes_before_mtc(const u8 *p)
{
	return vectors_before_mtc(load_vector(p), load_vector(p + 16));
}

static inline void match_key__set_vectors(struct match_key *key, __m128i low, __m128i high)
{
	static const u64 ones_then_zeros[2 * MATCH_SIZE / sizeof(u64)] = { ~0UL, ~0UL, ~0UL, ~0UL };
	const u8 *keep = (const u8 *)ones_then_zeros + MATCH_SIZE - vectors_before_mtc(low, high);
	const __m128i mtc = _mm_set1_epi8(OPCODE_MTC);

	_mm_storeu_si128((void *)key->bytes, ((low ^ mtc) & load_vector(keep)) ^ mtc);
	_mm_storeu_si128((void *)(key->bytes + 16), ((high ^ mtc) & load_vector(keep + 16)) ^ mtc);
}

static inline void match_key__set_bytes(struct match_key *key, const u8 *p)
{
	match_key__set_vectors(key, load_vector(p), load_vector(p + 16));
}

static inline u64 match_key__word(const struct match_key *key, unsigned int index)
{
	return load_le64((const u8 *)key + sizeof(u64) * index);
}

static inline u64 fold_product(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) *
				    (b ^ UINT64_C(0xd1b54a32d192ed03));

	return product ^ product >> 64;
}

static inline u64 match_key__hash(const struct match_key *key)
{
	return fold_product(fold_product(match_key__word(key, 0), match_key__word(key, 1)) +
				    match_key__word(key, 4) + key->state,
			    fold_product(match_key__word(key, 2), match_key__word(key, 3)) +
				    match_key__word(key, 5) + key->high_ip);
}

static inline bool match_key__equal(const struct match_key *a, const struct match_key *b)
{
	__m128i differ = (load_vector(a->bytes) ^ load_vector(b->bytes)) |
			 (load_vector(a->bytes + 16) ^ load_vector(b->bytes + 16)) |
			 (load_vector(a->returns) ^ load_vector(b->returns));

	return _mm_movemask_epi8(_mm_cmpeq_epi8(differ, _mm_setzero_si128())) == 0xffff &&
	       match_key__word(a, 6) == match_key__word(b, 6);
}

static inline struct match *match_cache__home(const struct match_cache *cache, u64 hash)
{
	return (struct match *)((char *)cache->matches + (hash & cache->mask));
}

/* match_cache.c. Returns 0 or -ENOMEM; free @cache in either case. */
int match_cache__init(struct match_cache *cache, s64 credit);
void match_cache__free(struct match_cache *cache);
/*
 * Find the match for a key that is not in its home slot, or build it if the key has been missed
 * often enough. Otherwise return NULL. This may move or drop any other match or transition.
 */
struct match *match_cache__get(const struct flow *flow, const struct match_key *key, u64 hash);
/* Add the counts of all matches to their transitions. */
void match_cache__flush(struct transition_cache *transitions);
/* Drop every match, after a flush. The lists of call events stay, since logs may refer to them. */
void match_cache__clear(struct match_cache *cache);
/* Whether the lists have no room for another. */
bool match_cache__is_full(const struct match_cache *cache);

/* match_builder.c: fill in @match from its key, and its call events in @list. */
void match__build(const struct flow *flow, struct match *match, struct call_record *list);
/* Move the count of @match to its transitions, which must all be in @transitions. */
void match__flush(const struct transition_cache *transitions, struct match *match);

#endif
