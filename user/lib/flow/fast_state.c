// SPDX-License-Identifier: GPL-2.0
/* Entering and leaving the fast path, and the packets that are too rare to handle inline. */
#include "flow/internal.h"
#include "flow/fast_state.h"

/* Without credit, a flow goes this far without matches, and that earns this much. */
#define UNMATCHED_SIZE	 16384
#define UNMATCHED_CREDIT (16 * MISS_COST)

static u64 last_tick_of(const struct flow *flow)
{
	return clock__ticks_before(&flow->context.clock, MIN(flow->until_tsc, flow->limit_tsc));
}

/*
 * Consume the PADs, MTC or CYC at @p and return their size. Returns 0 for any other packet, or if
 * the reference path must handle it.
 */
static inline size_t read_filler(struct flow *flow, const u8 *p, u64 last_tick)
{
	struct clock *clock = &flow->context.clock;

	if (!p[0])
		return packet__count_pads(p);
	if (p[0] == OPCODE_MTC)
		return flow__take_mtc(flow, p[1], last_tick) ? MTC_SIZE : 0;
	if ((p[0] & OPCODE_CYC) != OPCODE_CYC)
		return 0;
	flow->worker->transitions->has_cyc = true;
	if (!(p[0] & OPCODE_CYC_EXP)) {
		clock__on_cyc(clock, p[0] >> 3);
		return 1;
	}
	/* Give up if there is a third byte, or possibly the OVF of erratum SKD007. */
	if ((p[1] & 1) || (p[1] == OPCODE_EXTENDED && p[2] == OPCODE_OVF))
		return 0;
	clock__on_cyc(clock, p[0] >> 3 | (p[1] >> 1) << 5);
	return 2;
}

static inline const u8 *skip_filler(struct flow *flow, const u8 *p, const u8 *end, u64 last_tick)
{
	for (size_t taken = 1; p < end && taken; p += taken)
		taken = read_filler(flow, p, last_tick);
	return p;
}

size_t flow__skip_filler(struct flow *flow, const u8 *bytes, size_t size)
{
	const u8 *end = bytes + size - MIN(size, FAST_MARGIN);

	return skip_filler(flow, bytes, end, last_tick_of(flow)) - bytes;
}

static u64 tnt__join(u64 older, u64 newer)
{
	return older << tnt__count(newer) | (newer ^ BIT(tnt__count(newer)));
}

static void leave_fast_path(struct fast_state *fast)
{
	struct flow *flow = fast->flow;
	struct transition_cache *cache = flow->worker->transitions;
	const struct block *block = state__block(cache, fast->state);
	unsigned int phase = state__phase(fast->state);

	for (size_t i = 0; i < fast->depth; i++)
		flow->stack[flow->depth++] =
			block__end(state__block(cache, fast->stack[MATCH_RETURNS + i]));
	flow->ip = phase == PHASE_RETURNED ? block__end(block) : block->ip;
	flow->block = phase < PHASE_RETURNED ? block : NULL;
	flow->state = phase == PHASE_OFF ? FLOW_OFF : FLOW_ON;
	flow->last_ip = token__ip(fast->last_ip);
	flow->tnt = state__is_waiting(fast->state) ? tnt__join(phase, fast->tnt) : TNT_EMPTY;
	transition_cache__account(cache, fast->at - fast->first);
}

/* Leave the fast path, and pass the current token to the packet handlers. */
static void pass_to_reference_path(struct fast_state *fast)
{
	static packet_handler *const handlers[] = { branches__tip, branches__pge, branches__pgd,
						    branches__pgd };
	u8 code = fast->token;
	struct packet packet = { .payload = token__ip(fast->token) };

	leave_fast_path(fast);
	if (code < TOKEN_TIP) {
		packet.payload = state__is_waiting(fast->state) ? code : tnt__join(code, fast->tnt);
		branches__tnt(fast->flow, &packet);
	} else {
		packet.detail = code == TOKEN_PGD_BARE ? 0 : IP_BYTES_FULL;
		handlers[code - TOKEN_TIP](fast->flow, &packet);
	}
}

static bool set_token(struct fast_state *fast, u64 token)
{
	const struct transition_cache *cache = fast->flow->worker->transitions;

	fast->token = token;
	fast->slot = transition__hash(fast->state, token) & cache->mask;
	fast->limit = fast->tnt == TNT_EMPTY ? MIN(fast->end, fast->unmatched) : NULL;
	__builtin_prefetch((const char *)cache->transitions + fast->slot);
	return true;
}

/* Consume the packet at @fast->at and return its token, or return 0 if it is not a token. */
static u64 read_token(struct fast_state *fast)
{
	if ((*fast->at & OPCODE_IP_MASK) == OPCODE_TIP_PGE && flow__may_have_switched(fast->flow))
		return 0;
	return token__read(&fast->at, &fast->last_ip);
}

static bool can_match_in_tnt(const struct fast_state *fast)
{
	return fast->at >= fast->unmatched && fast->at + MATCH_SIZE < fast->end;
}

/* The key begins with a long TNT of the bits that are left, as if that were before @fast->at. */
static bool set_key_in_tnt(struct fast_state *fast)
{
	u64 packet = fast->tnt << 16 | OPCODE_LONG_TNT << 8 | OPCODE_EXTENDED;

	match_key__set_vectors(&fast->key, _mm_set_epi64x(load_le64(fast->at), packet),
			       load_vector(fast->at + sizeof(u64)));
	fast_state__set_key(fast, &fast->flow->worker->transitions->matches);
	return true;
}

bool fast_state__read(struct fast_state *fast, unsigned int rest)
{
	struct flow *flow = fast->flow;

	if (rest)
		return set_token(fast, fast->last_ip & token_forms->masks[rest]);
	for (;;) {
		const u8 *p = fast->at;
		u64 token;

		if (fast->tnt != TNT_EMPTY && !state__is_waiting(fast->state))
			return can_match_in_tnt(fast) ?
				       set_key_in_tnt(fast) :
				       set_token(fast, token__from_tnt(&fast->tnt));
		if (p >= fast->end)
			break;
		p = skip_filler(flow, p, fast->end, fast->last_tick);
		if (fast->log && (p != fast->at || flow->worker->transitions->has_cyc))
			call_log__set_time(fast->log, &flow->context.clock);
		fast->at = p;
		if (fast->tnt != TNT_EMPTY && can_match_in_tnt(fast))
			return set_key_in_tnt(fast);
		if (p >= fast->unmatched && fast->tnt == TNT_EMPTY && fast_state__can_match(fast)) {
			match_key__set_bytes(&fast->key, p);
			fast_state__set_key(fast, &flow->worker->transitions->matches);
			return true;
		}
		token = read_token(fast);
		if (token)
			return set_token(fast, token);
		if (!long_tnt_at(p) || state__is_waiting(fast->state))
			break;
		fast->tnt = long_tnt_at(p);
		fast->at += LONG_TNT_SIZE;
	}
	leave_fast_path(fast);
	return false;
}

bool fast_state__split_tnt(struct fast_state *fast, const struct match *match)
{
	fast->at -= fast->tnt == TNT_EMPTY ? 0 : LONG_TNT_SIZE;
	fast->tnt = TNT_EMPTY;
	if (match->tnt_left) {
		u64 bits = long_tnt_at(match->key.bytes + match->tnt_at);

		fast->tnt = (bits & (BIT(match->tnt_left) - 1)) | BIT(match->tnt_left);
	}
	return fast_state__read(fast, 0);
}

bool fast_state__miss(struct fast_state *fast, const struct match *match)
{
	struct match_cache *matches = &fast->flow->worker->transitions->matches;
	size_t size = match || fast->tnt != TNT_EMPTY ? 1 : MAX(bytes_before_mtc(fast->at), 1);

	matches->credit = MIN(matches->credit, MAX_CREDIT) - (match ? 0 : MISS_COST);
	if (matches->credit < 0) {
		matches->credit += UNMATCHED_CREDIT;
		size = UNMATCHED_SIZE;
	}
	fast->unmatched = fast->at + MIN(size, (size_t)(fast->end - fast->at));
	return fast_state__read(fast, 0);
}

/* Call when the flow's own return stack has changed. */
static void set_older_returns(struct fast_state *fast)
{
	for (int i = 0; i < MATCH_RETURNS; i++)
		fast->stack[i] = fast->flow->depth ? RETURN_UNKNOWN : RETURN_NONE;
	fast->room = RETURN_STACK_ROOM - fast->flow->depth;
}

struct transition *fast_state__find(struct fast_state *fast)
{
	struct flow *flow = fast->flow;
	struct transition *transition;

	while (fast->token <= TOKEN_KEY)
		if (!(fast->token ? fast_path__take_match(fast) : fast_state__read(fast, 0)))
			return NULL;
	transition = transition_cache__get(flow, fast->state, fast->token);
	/* An uncompressed return does not need its call, which may predate the fast path. */
	if (transition && transition->depth_change < 0 && !fast->depth &&
	    transition->next != STATE_POPPED) {
		flow->depth -= !!flow->depth;
		set_older_returns(fast);
		fast->depth = 1;
	}
	if (transition && fast->depth + transition->depth_change <= fast->room)
		return transition;
	pass_to_reference_path(fast);
	return NULL;
}

bool flow__can_enter_fast_path(const struct flow *flow, size_t size)
{
	return flow->state == FLOW_ON && !flow->in_psb && !flow->fresh && size > FAST_MARGIN &&
	       !flow->stuck && !flow->in_trampoline && !flow->transfer && !flow->status_fup &&
	       !flow->nr_events && !flow->due && !flow->packets.bip_size &&
	       flow->tnt == TNT_EMPTY && flow->context.exec == flow->next_exec &&
	       flow->guest == flow->next_guest && block_tag(flow__view(flow, flow->ip), 0) &&
	       token__can_hold(flow->last_ip);
}

bool fast_state__enter(struct fast_state *fast, struct flow *flow, const u8 *bytes, size_t size)
{
	const struct block *block = flow->block ?: flow__block_at(flow, flow->ip);
	struct transition_cache *cache = flow->worker->transitions;

	fast->at = bytes;
	if (!block)
		return false;
	cache->has_switches |= flow->switch_tsc != TIME_NEVER;
	fast->flow = flow;
	fast->log = flow->log;
	if (flow->log)
		call_log__set_context(flow->log, &flow->context);
	fast->first = bytes;
	fast->unmatched = bytes;
	fast->slot = 0;
	fast->end = bytes + size - FAST_MARGIN;
	fast->last_ip = token__of(flow->last_ip, ANY_CODE);
	fast->state = state__of(cache, block, PHASE_AT);
	fast->depth = 0;
	set_older_returns(fast);
	fast->tnt = TNT_EMPTY;
	fast->last_tick = last_tick_of(flow);
	return fast_state__read(fast, 0);
}
