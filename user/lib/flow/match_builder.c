// SPDX-License-Identifier: GPL-2.0
/* Follows the transitions of a match: first to build it, and later to give them its count. */
#include "flow/transition.h"

/* Longer chains of direct calls and jumps are left to the transitions. */
#define MAX_TRANSITIONS LIST_MAX_RECORDS

struct position {
	u32 stack[MATCH_RETURNS + MATCH_CALLS + TRANSITION_MAX_PUSHES];
	const u8 *at; /* after the last packet that was read */
	const u8 *long_tnt; /* the last one */
	u64 tnt; /* what is left of that */
	u64 last_ip;
	u32 state;
	u32 insns;
	unsigned int depth;
	unsigned int lowest; /* of @depth */
	unsigned int nr_transitions;
	unsigned int nr_records;
};

struct match_walk {
	const struct transition_cache *cache;
	const struct flow *flow; /* NULL when counting */
	struct call_record *list;
	const u8 *first;
	u32 count;
	struct position now;
};

/* Apply @transition to the return stack and the state, as the fast path does. */
static inline bool advance(struct position *now, const struct transition *transition)
{
	u32 popped = now->depth ? now->stack[now->depth - 1] : RETURN_UNKNOWN;

	if (transition->depth_change < 0) {
		if (popped == RETURN_UNKNOWN ||
		    (popped == RETURN_NONE && transition->next == STATE_POPPED))
			return false;
		now->depth -= popped != RETURN_NONE;
		now->lowest = MIN(now->lowest, now->depth);
	} else {
		memcpy(&now->stack[now->depth], transition->pushes, sizeof(transition->pushes));
		now->depth += transition->depth_change;
	}
	now->state = transition->next ?: popped;
	return now->depth <= now->lowest + MATCH_CALLS;
}

static __always_inline bool take_token(struct match_walk *walk, u64 token)
{
	struct position *now = &walk->now;

	while (token) {
		struct transition *transition =
			walk->flow ? transition_cache__get(walk->flow, now->state, token) :
				     transition_cache__slot(walk->cache, now->state, token);

		if (!transition || now->nr_transitions++ == MAX_TRANSITIONS ||
		    !advance(now, transition))
			return false;
		transition->count += walk->count;
		now->insns += transition->insns;
		if (walk->flow && walk->cache->detail == DETAIL_CALLS && transition->record) {
			walk->list[now->nr_records++] = (struct call_record){ transition->record,
									      .to = now->state,
									      .insns = now->insns };
			now->insns = 0;
		}
		token = transition->rest ? now->last_ip & token_forms->masks[transition->rest] : 0;
	}
	return true;
}

/* Take the next PAD or token, if its packet ends by @end. False if a match cannot have it. */
static __always_inline bool take_next(struct match_walk *walk, const u8 *end)
{
	struct position *now = &walk->now;
	u64 token;

	/* One at the start may be the rest of a packet, part of whose bits wait for a TIP. */
	if (now->tnt == TNT_EMPTY && now->at < end && long_tnt_at(now->at) &&
	    (now->at == walk->first || !state__is_waiting(now->state))) {
		now->tnt = long_tnt_at(now->at);
		now->long_tnt = now->at;
		now->at += LONG_TNT_SIZE;
	}
	if (now->at > end)
		return false;
	if (now->tnt != TNT_EMPTY && !state__is_waiting(now->state))
		return take_token(walk, token__from_tnt(&now->tnt));
	if (now->at == end)
		return false;
	if (!*now->at)
		return ++now->at;
	token = token__read(&now->at, &now->last_ip);
	return token && now->at <= end && (u8)token <= TOKEN_TIP && take_token(walk, token);
}

static void start(struct match_walk *walk, const struct match_key *key)
{
	struct position *now = &walk->now;

	walk->first = key->bytes;
	*now = (struct position){
		.at = key->bytes,
		.long_tnt = key->bytes,
		.tnt = TNT_EMPTY,
		.last_ip = token__of((u64)key->high_ip << 16, ANY_CODE),
		.state = key->state,
		.depth = MATCH_RETURNS,
		.lowest = MATCH_RETURNS,
	};
	memcpy(now->stack, key->returns, sizeof(key->returns));
}

void match__build(const struct flow *flow, struct match *match, struct call_record *list)
{
	struct match_walk walk = { .cache = flow->worker->transitions, .flow = flow, .list = list };
	const u8 *bytes = match->key.bytes;
	const u8 *end = bytes + bytes_before_mtc(bytes);
	struct position last;

	start(&walk, &match->key);
	do
		last = walk.now;
	while (take_next(&walk, end));
	match->size = last.at - bytes;
	match->tnt_left = tnt__count(last.tnt);
	match->tnt_at = last.long_tnt - bytes;
	match->next = last.state;
	match->last_ip = last.last_ip;
	match->pops = MATCH_RETURNS - last.lowest;
	match->nr_pushes = last.depth - last.lowest;
	memcpy(match->pushes, &last.stack[last.lowest], sizeof(match->pushes));
	match->insns = last.insns;
	match->list_head = last.nr_records ? last.nr_records << 8 | RECORD_LIST : 0;
}

void match__flush(const struct transition_cache *transitions, struct match *match)
{
	struct match_walk walk = { .cache = transitions, .count = match->count };
	const u8 *end = match->key.bytes + match->size;

	start(&walk, &match->key);
	while (walk.now.at < end || tnt__count(walk.now.tnt) > match->tnt_left)
		take_next(&walk, end);
	match->count = 0;
}
