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

#define ANY_CODE 0xff

struct fast_state {
	struct fast_state *next; /* in a ring */
	const u8 *at; /* the next byte */
	const u8 *limit; /* from here on, only fast_state__read() may read */
	u64 last_ip; /* as a token with ANY_CODE */
	u64 token; /* the next one to consume; 0 if not read yet */
	size_t slot; /* the offset of the transition's home slot */
	u32 state;
	size_t depth;
	size_t room; /* how deep @stack may get */
	/* In the fast path, flow->ip is stale and only tells user mode from kernel mode. */
	struct flow *flow;

	const u8 *first;
	const u8 *end;
	u64 tnt; /* what is left of a long TNT */
	u64 last_tick;
	u32 stack[RETURN_STACK_ROOM + TRANSITION_MAX_PUSHES]; /* the calls since entry */
};

#define NR_FORMS (TOKEN_REST + NR_TOKEN_CODES)

/* How to make a token, indexed by a packet's first byte or by a transition's @rest. */
struct token_forms {
	u64 sizes[NR_FORMS];
	u64 updates[NR_FORMS]; /* the bits of the last IP that it replaces */
	u64 masks[NR_FORMS]; /* last IP & mask is the token; 0 if fast_state__read() is needed */
};

/* Indexed by transition_cache.has_switches. */
extern struct token_forms token_forms[2];

/* Whether @flow can enter the fast path, with @size bytes of trace left. */
bool flow__can_enter_fast_path(const struct flow *flow, size_t size);
/* Returns true if it entered and has a token. Either way, @fast->at is the next byte. */
bool fast_state__enter(struct fast_state *fast, struct flow *flow, const u8 *bytes, size_t size);

/*
 * Out-of-line helpers of the fast path: read the next token after a transition with @rest, and find
 * the transition for that token. If either fails, the flow has left the fast path.
 */
bool fast_state__read(struct fast_state *fast, unsigned int rest);
struct transition *fast_state__find(struct fast_state *fast);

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

/*
 * fast_path_avx2.c: decode an array of INTERLEAVE_SIZE fast states, while AVX2 is usable and every
 * state that leaves the fast path can reenter it. Returns the index of one that could not, or -1.
 * The others may be left without a token.
 */
int fast_path__run_avx2(struct fast_state *states,
			bool (*reenter)(struct fast_state *states, unsigned int index));

#endif
