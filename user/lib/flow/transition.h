/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transition cache is a state machine that is built on demand. transition_cache.c keeps the
 * table of transitions, transition_builder.c fills it and fast_path.c reads it.
 */
#ifndef RTIT_FLOW_TRANSITION_H
#define RTIT_FLOW_TRANSITION_H

#include "flow/match.h"
#include "flow/transition_cache.h"

#define TRANSITION_MAX_PUSHES 2

/*
 * A state is a block index in the high bits and a phase in the low byte. Values between PHASE_AT
 * and PHASE_RETURNED are TNT bits, with their stop bit, that wait for that block's deferred TIP.
 */
enum phase {
	PHASE_AT = TNT_EMPTY,
	PHASE_RETURNED = RECORD_TO_END, /* to the end of the block, which is a call */
	PHASE_OFF, /* the block turned tracing off */
};

/* A special next state: use the one on top of the return stack. */
#define STATE_POPPED 0

/* The result of consuming a token in a state. */
struct transition {
	u64 token; /* 0 marks a free slot */
	u32 state;
	u32 next;
	union {
		u32 pushes[TRANSITION_MAX_PUSHES];
		/* At DETAIL_CALLS, where each call ends a transition. */
		struct {
			u32 push;
			u32 record; /* the head of its call event's record, or 0 */
		};
	};
	u32 count;
	u16 rest; /* TOKEN_REST plus a code if the token was not fully consumed, else 0 */
	s8 depth_change;
	u8 insns; /* at DETAIL_CALLS */
};

struct transition_cache {
	struct transition *transitions;
	const struct block *blocks;
	size_t mask; /* of a slot's offset in bytes */
	size_t nr_transitions;
	size_t unflushed; /* bytes of trace */
	u64 clears;
	struct match_cache matches;
	struct flow_worker *worker;
	enum flow_detail detail;
	bool no_retcomp;
	bool has_cyc; /* a CYC has been seen in the trace */
	bool has_switches; /* it was seen that another thread may be running at a TIP.PGE */
};

static inline u32 state__of(const struct transition_cache *cache, const struct block *block,
			    unsigned int phase)
{
	return (u32)(block - cache->blocks) << 8 | phase;
}

static inline const struct block *state__block(const struct transition_cache *cache, u32 state)
{
	return &cache->blocks[state >> 8];
}

static inline unsigned int state__phase(u32 state)
{
	return (u8)state;
}

/* Whether TNT bits wait for a deferred TIP. */
static inline bool state__is_waiting(u32 state)
{
	return state__phase(state) > PHASE_AT && state__phase(state) < PHASE_RETURNED;
}

/* The unmasked offset of a transition's home slot. Takes 32-bit numbers or vectors of them. */
#define TRANSITION_HASH(state, token) (((state) + (token)) * 0x9e3779b1U >> 7)

static inline size_t transition__hash(u32 state, u64 token)
{
	return TRANSITION_HASH(state, (u32)token);
}

static inline struct transition *transition_cache__home(const struct transition_cache *cache,
							u64 state, u64 token)
{
	return (struct transition *)((char *)cache->transitions +
				     (transition__hash(state, token) & cache->mask));
}

/* The slot that holds a transition, or the free slot where it would go. */
static inline struct transition *transition_cache__slot(const struct transition_cache *cache,
							u32 state, u64 token)
{
	for (size_t offset = transition__hash(state, token);; offset += sizeof(struct transition)) {
		struct transition *slot =
			(struct transition *)((char *)cache->transitions + (offset & cache->mask));

		if (!slot->token || (slot->token == token && slot->state == state))
			return slot;
	}
}

/*
 * Find a transition, or build it in @flow's view. Returns NULL for a special case that needs the
 * reference path. This may move or drop any other transition.
 */
struct transition *transition_cache__get(const struct flow *flow, u32 state, u64 token);
/* Record that @size more bytes of trace have been counted in transitions. */
void transition_cache__account(struct transition_cache *cache, size_t size);

/* Fill in @transition, which has its state and token. Returns false if it cannot be cached. */
bool transition__build(const struct flow *flow, struct transition *transition);
/* Report the steps of @transition to the sink, as taken @transition->count times. */
void transition__report(const struct transition_cache *cache, const struct transition *transition);

#endif
