/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow stays in the fast path while its packets are TNT, TIP, TIP.PGD, TIP.PGE, MTC, CYC and PAD,
 * and nothing else is pending. On leaving, the flow has the state that the reference path (the
 * packet handlers) would have produced. The tests check that both give the same results.
 */
#ifndef RTIT_FLOW_FAST_STATE_H
#define RTIT_FLOW_FAST_STATE_H

#include "flow/transition.h"

/* The fast path reads whole words without bounds checks, so it stops this far from the end. */
#define FAST_MARGIN 24
/* How many bytes ahead the trace is prefetched. */
#define TRACE_PREFETCH 256

/* In place of a token: look up the key of a match. */
#define TOKEN_KEY TNT_EMPTY

struct fast_state {
	struct fast_state *next; /* in a ring */
	const u8 *at; /* the next byte */
	const u8 *limit; /* from here on, only fast_state__read() may read tokens */
	u64 last_ip; /* as a token with ANY_CODE */
	u64 token; /* the next one to consume, or TOKEN_KEY; 0 if not read yet */
	size_t slot; /* the offset of the transition's home slot */
	u32 state;
	size_t depth;
	size_t room; /* how deep the return stack may get */
	/* In the fast path, flow->ip is stale and only tells user mode from kernel mode. */
	struct flow *flow;
	struct call_log *log;

	const u8 *first;
	const u8 *end;
	const u8 *unmatched; /* no match is tried before this byte */
	u64 tnt; /* what is left of a long TNT */
	u64 last_tick;
	u64 hash; /* of @key */
	struct match_key key;
	/* RETURN_NONE or RETURN_UNKNOWN, MATCH_RETURNS times, and then the calls since entry. */
	u32 stack[MATCH_RETURNS + RETURN_STACK_ROOM + MATCH_CALLS];
};

/* Whether @flow can enter the fast path, with @size bytes of trace left. */
bool flow__can_enter_fast_path(const struct flow *flow, size_t size);
/* Returns true if it entered. Either way, @fast->at is the next byte. */
bool fast_state__enter(struct fast_state *fast, struct flow *flow, const u8 *bytes, size_t size);

/*
 * Out-of-line helpers of the fast path: get the next token or key after a transition with @rest,
 * find the transition for that token, and go on with tokens after the key had @match, which may be
 * NULL. If one fails, the flow has left the fast path.
 */
bool fast_state__read(struct fast_state *fast, unsigned int rest);
struct transition *fast_state__find(struct fast_state *fast);
bool fast_state__miss(struct fast_state *fast, const struct match *match);
/* The same as fast_state__read(), after a match that began or ended within a long TNT. */
bool fast_state__split_tnt(struct fast_state *fast, const struct match *match);

/* Whether a match may begin at the next byte: a PAD, a short TNT or a TIP, far from the end. */
static inline bool fast_state__can_match(const struct fast_state *fast)
{
	return fast->at + MATCH_SIZE < fast->end && token_forms->after_packet[*fast->at] &&
	       *fast->at != OPCODE_EXTENDED;
}

/* Complete the key, which has its bytes. */
static __always_inline void fast_state__set_key(struct fast_state *fast,
						const struct match_cache *matches)
{
	const char *home;

	memcpy(fast->key.returns, &fast->stack[fast->depth], sizeof(fast->key.returns));
	fast->key.state = fast->state;
	fast->key.high_ip = fast->last_ip >> 24;
	fast->token = TOKEN_KEY;
	fast->hash = match_key__hash(&fast->key);
	home = (const char *)match_cache__home(matches, fast->hash);
	__builtin_prefetch(home);
	__builtin_prefetch(home + sizeof(struct match) / 2);
	__builtin_prefetch(fast->at + TRACE_PREFETCH);
}

/*
 * Returns false if the MTC would advance the clock to @last_tick, which needs the reference path.
 */
static inline bool flow__take_mtc(struct flow *flow, u8 payload, u64 last_tick)
{
	if (unlikely(flow->context.clock.ticks + clock__ticks_to(&flow->context.clock, payload) >=
		     last_tick))
		return false;
	clock__on_mtc(&flow->context.clock, payload);
	return true;
}

/* Consume the PADs, MTCs and CYCs at @bytes, and return their size. */
size_t flow__skip_filler(struct flow *flow, const u8 *bytes, size_t size);

/* fast_path.c: decode a ring of fast states in turn until one leaves the fast path. Returns it. */
struct fast_state *fast_path__run(struct fast_state *fast);
/* Take one turn of @fast, which has a key. Returns false if it left the fast path. */
bool fast_path__take_match(struct fast_state *fast);

/*
 * fast_path_avx2.c: decode an array of INTERLEAVE_SIZE fast states, while AVX2 is usable and faster
 * and every state that leaves the fast path can reenter it. Returns the index of one that could
 * not, or -1. The others may be left without a token.
 */
int fast_path__run_avx2(struct fast_state *states,
			bool (*reenter)(struct fast_state *states, unsigned int index));

#endif
