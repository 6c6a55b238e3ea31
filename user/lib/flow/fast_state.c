// SPDX-License-Identifier: GPL-2.0
/* Entering and leaving the fast path, and the packets that are too rare to handle inline. */
#include "flow/internal.h"
#include "flow/fast_state.h"

struct token_forms token_forms[2];

static void set_form(unsigned int index, u8 code, u8 size)
{
	bool has_ip = code >= TOKEN_TIP && code != TOKEN_PGD_BARE;

	for (int has_switches = 0; has_switches <= (code != TOKEN_PGE); has_switches++) {
		struct token_forms *forms = &token_forms[has_switches];

		forms->sizes[index] = size;
		forms->updates[index] = size ? BIT(8 * size) - 1 - ANY_CODE : 0;
		forms->masks[index] = token__of(has_ip ? UINT64_MAX : 0, code);
	}
}

static void __attribute__((constructor)) fill_token_forms(void)
{
	for (unsigned int code = TNT_EMPTY + 1; code < NR_TOKEN_CODES; code++) {
		set_form(TOKEN_REST + code, code, 0);
		if (code < TOKEN_TIP)
			set_form(code << 1, code, 1);
	}
	for (unsigned int ip_bytes = 1; ip_bytes <= 3; ip_bytes++) {
		set_form(ip_bytes << 5 | OPCODE_TIP, TOKEN_TIP, 1 + 2 * ip_bytes);
		set_form(ip_bytes << 5 | OPCODE_TIP_PGE, TOKEN_PGE, 1 + 2 * ip_bytes);
		set_form(ip_bytes << 5 | OPCODE_TIP_PGD, TOKEN_PGD, 1 + 2 * ip_bytes);
	}
	set_form(OPCODE_TIP_PGD, TOKEN_PGD_BARE, 1);
}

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

size_t flow__skip_filler(struct flow *flow, const u8 *bytes, size_t size)
{
	u64 last_tick = last_tick_of(flow);
	size_t at = 0;

	for (size_t taken = 1; at + FAST_MARGIN < size && taken; at += taken)
		taken = read_filler(flow, bytes + at, last_tick);
	return at;
}

static u64 tnt__join(u64 older, u64 newer)
{
	return older << tnt__count(newer) | (newer ^ BIT(tnt__count(newer)));
}

static bool is_waiting(const struct fast_state *fast)
{
	return state__phase(fast->state) > PHASE_AT && state__phase(fast->state) < PHASE_RETURNED;
}

static void leave_fast_path(struct fast_state *fast)
{
	struct flow *flow = fast->flow;
	struct transition_cache *cache = flow->worker->transitions;
	const struct block *block = state__block(cache, fast->state);
	unsigned int phase = state__phase(fast->state);

	for (size_t i = 0; i < fast->depth; i++)
		flow->stack[flow->depth++] = block__end(state__block(cache, fast->stack[i]));
	flow->ip = phase == PHASE_RETURNED ? block__end(block) : block->ip;
	flow->block = phase < PHASE_RETURNED ? block : NULL;
	flow->state = phase == PHASE_OFF ? FLOW_OFF : FLOW_ON;
	flow->last_ip = token__ip(fast->last_ip);
	flow->tnt = is_waiting(fast) ? tnt__join(phase, fast->tnt) : TNT_EMPTY;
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
		packet.payload = is_waiting(fast) ? code : tnt__join(code, fast->tnt);
		branches__tnt(fast->flow, &packet);
	} else {
		packet.detail = code == TOKEN_PGD_BARE ? 0 : IP_BYTES_FULL;
		handlers[code - TOKEN_TIP](fast->flow, &packet);
	}
}

static bool set_token(struct fast_state *fast, u64 token)
{
	fast->token = token;
	fast->slot = transition__hash(fast->state, token) & fast->flow->worker->transitions->mask;
	fast->limit = fast->tnt == TNT_EMPTY ? fast->end : NULL;
	return true;
}

/* Consume the packet at @fast->at and return its token, or return 0 if it is not a token. */
static u64 read_token(struct fast_state *fast)
{
	const u8 *p = fast->at;
	/* Treat a full IP as a sign-extended one if it fits in a token. */
	bool whole = p[0] >> 5 == IP_BYTES_FULL && (p[0] & 1) && token__can_hold(load_le64(p + 1));
	unsigned int form = whole ? 3 << 5 | (p[0] & OPCODE_IP_MASK) : p[0];
	u64 mask = token_forms->masks[form];

	if (!mask || ((u8)mask == TOKEN_PGE && flow__may_have_switched(fast->flow)))
		return 0;
	fast->at += token_forms->sizes[form] + 2 * whole;
	fast->last_ip ^= (fast->last_ip ^ load_le64(p)) & token_forms->updates[form];
	return fast->last_ip & mask;
}

bool fast_state__read(struct fast_state *fast, unsigned int rest)
{
	if (rest)
		return set_token(fast, fast->last_ip & token_forms->masks[rest]);
	for (;;) {
		const u8 *p = fast->at;
		u64 token;

		if (fast->tnt != TNT_EMPTY && !is_waiting(fast))
			return set_token(fast, tnt__take(&fast->tnt, MIN(tnt__count(fast->tnt),
									 TRANSITION_MAX_BITS)));
		if (p >= fast->end)
			break;
		token = read_token(fast);
		if (token)
			return set_token(fast, token);
		if (p[0] == OPCODE_EXTENDED && p[1] == OPCODE_LONG_TNT) {
			if (load_le64(p) >> 16 <= TNT_EMPTY || is_waiting(fast))
				break;
			fast->tnt = load_le64(p) >> 16;
			fast->at += 8;
			continue;
		}
		fast->at += read_filler(fast->flow, p, fast->last_tick);
		if (fast->at == p)
			break;
	}
	leave_fast_path(fast);
	return false;
}

struct transition *fast_state__find(struct fast_state *fast)
{
	struct flow *flow = fast->flow;
	struct transition *transition;

	if (!fast->token && !fast_state__read(fast, 0))
		return NULL;
	transition = transition_cache__get(flow, fast->state, fast->token);
	/* An uncompressed return does not need its call, which may predate the fast path. */
	if (transition && transition->depth_change < 0 && !fast->depth &&
	    transition->next != STATE_POPPED) {
		flow->depth -= !!flow->depth;
		fast->room = RETURN_STACK_ROOM - flow->depth;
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
	fast->first = bytes;
	fast->end = bytes + size - FAST_MARGIN;
	fast->last_ip = token__of(flow->last_ip, ANY_CODE);
	fast->state = state__of(cache, block, PHASE_AT);
	fast->depth = 0;
	fast->room = RETURN_STACK_ROOM - flow->depth;
	fast->tnt = TNT_EMPTY;
	fast->last_tick = last_tick_of(flow);
	return fast_state__read(fast, 0);
}
