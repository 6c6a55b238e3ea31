// SPDX-License-Identifier: GPL-2.0
/*
 * The fast path. The next packet's type is unpredictable, so branching on it is slow, and each
 * lookup depends on the result of the previous one. The loop therefore runs the same branch-free
 * code for every packet, and interleaves several flows: each flow prefetches its next transition,
 * which loads while the other flows run.
 */
#include "flow/internal.h"
#include "flow/fast_state.h"

/* Everything is inlined into one copy of the loop for each kind of trace and of sink. */
#define hot static __always_inline

/* Branch-free @value ?: @otherwise. The compiler would emit a branch. */
hot size_t or_else(size_t value, size_t otherwise)
{
	asm("test %0, %0\n\tcmovz %1, %0" : "+r"(value) : "rm"(otherwise) : "cc");
	return value;
}

/* A CPU without TZCNT executes it as BSF, which leaves a zero unchanged. That is also safe. */
hot size_t count_pads(const u8 *p)
{
	u64 word = load_le64(p);

	asm("tzcnt %0, %0" : "+r"(word) : : "cc");
	return word / 8;
}

/* The stack has spare room above its top, so copy the transition's pushes unconditionally. */
hot size_t take(struct fast_state *fast, struct transition *transition, size_t *depth)
{
	size_t before = *depth;

	*depth += transition->depth_change;
	transition->count++;
	memcpy(&fast->stack[before], transition->pushes, sizeof(transition->pushes));
	return or_else(transition->next, fast->stack[*depth]);
}

/*
 * Consume the CYC at the start of @word and return its size. Returns 0 if there is none, or if
 * fast_state__read() must handle it.
 */
hot size_t read_cyc(struct clock *clock, u32 word)
{
	static const struct {
		u32 odd; /* the bit that says that a third byte follows */
		u16 high;
		u8 low;
		u8 size;
	} forms[8] = {
		[OPCODE_CYC] = { 0, 0, 0x1f, 1 },
		[OPCODE_CYC | OPCODE_CYC_EXP] = { 0x100, 0xfe0, 0x1f, 2 },
	};
	const typeof(*forms) *form = &forms[word & 7];

	/* With erratum SKD007, an OVF may replace the second byte. */
	if (unlikely((word & form->odd) || (u16)(word >> 8) == (OPCODE_OVF << 8 | OPCODE_EXTENDED)))
		return 0;
	clock__on_cyc(clock, (word >> 3 & form->low) | (word >> 4 & form->high));
	return form->size;
}

hot u64 take_packet(struct fast_state *fast, const struct token_forms *forms, const u8 **at,
		    size_t form)
{
	fast->last_ip ^= (fast->last_ip ^ load_le64(*at)) & forms->updates[form];
	*at += forms->sizes[form];
	return fast->last_ip & forms->masks[form];
}

/* Read the token after a transition with @rest. Returns 0 if fast_state__read() must do it. */
hot u64 read_token(struct fast_state *fast, const struct token_forms *forms, size_t rest,
		   bool has_cyc)
{
	const u8 *p = fast->at;
	u64 token;

	__builtin_prefetch(p + 256);
	if (unlikely(p >= fast->limit))
		return 0;
	p += count_pads(p);
	if (has_cyc)
		p += read_cyc(&fast->flow->context.clock, load_le64(p) & -(u32)!rest);
	token = take_packet(fast, forms, &p, or_else(rest, *p));
	fast->at = p;
	return token;
}

/* Skip a PAD or an MTC, the most common packets that read_token() does not handle. */
hot bool pass_filler(struct fast_state *fast)
{
	const u8 *p = fast->at;

	if (p >= fast->limit)
		return false;
	if (!*p)
		fast->at++;
	else if (*p == OPCODE_MTC && flow__take_mtc(fast->flow, p[1], fast->last_tick))
		fast->at += MTC_SIZE;
	return fast->at != p;
}

hot bool fits(const struct fast_state *fast, const struct transition *transition, u32 state,
	      u64 token, size_t depth)
{
	return transition->token == token && transition->state == state &&
	       depth + transition->depth_change <= fast->room;
}

hot struct fast_state *run_interleaved(struct fast_state *fast, bool has_cyc)
{
	const struct transition_cache *cache = fast->flow->worker->transitions;
	const struct token_forms *forms = &token_forms[cache->has_switches];
	char *transitions = (char *)cache->transitions;
	size_t mask = cache->mask;

	/* Keep the compiler from recomputing each table's address in every iteration. */
	asm("" : "+r"(forms));
	for (;; fast = fast->next) {
		struct transition *transition = (struct transition *)(transitions + fast->slot);
		size_t depth = fast->depth, state, rest;
		u64 token;

		if (unlikely(!fits(fast, transition, fast->state, fast->token, depth))) {
			transition = fast_state__find(fast);
			if (!transition)
				return fast;
			transitions = (char *)cache->transitions;
			mask = cache->mask;
			depth = fast->depth;
		}
		rest = transition->rest;
		state = take(fast, transition, &depth);
		fast->depth = depth;
		fast->state = state;

		token = read_token(fast, forms, rest, has_cyc);
		while (unlikely(!token) && !transition->rest && pass_filler(fast))
			token = read_token(fast, forms, 0, has_cyc);
		if (likely(token)) {
			fast->token = token;
			fast->slot = transition__hash(state, token) & mask;
		} else if (!fast_state__read(fast, transition->rest)) {
			return fast;
		}
		__builtin_prefetch(transitions + fast->slot);
	}
}

/* As read_token(), with a branch for each kind of packet. */
hot u64 read_token_branching(struct fast_state *fast, const struct token_forms *forms,
			     const u8 **at)
{
	for (const u8 *p = *at; likely(p < fast->limit); p = *at) {
		if (!(*p & 1) && *p > OPCODE_EXTENDED) {
			*at = p + 1;
			return *p >> 1;
		}
		if (likely(forms->masks[*p]))
			return take_packet(fast, forms, at, *p);
		if (!*p)
			*at += packet__count_pads(p);
		else if (*p == OPCODE_MTC)
			*at += flow__take_mtc(fast->flow, p[1], fast->last_tick) ? MTC_SIZE : 0;
		else
			*at += read_cyc(&fast->flow->context.clock, load_le64(p));
		if (*at == p)
			break;
	}
	return 0;
}

/* Report a transition's @call_event to the sink. @token selected it, and @state is its result. */
hot void call_event(const struct transition_cache *cache, const struct flow *flow, u32 call_event,
		    u32 state, u64 token)
{
	const struct block *block = state__block(cache, call_event),
			   *target = state__block(cache, state);
	bool returned = state__phase(state) == PHASE_RETURNED;
	struct sink *sink = cache->worker->sink;

	/*
	 * Build a separate step in each case: copying a struct that was just written would stall.
	 */
	if (likely(state__phase(call_event) <= CALL_EVENT_TAKEN)) {
		const struct step step = step__through(block,
						       state__phase(call_event) == CALL_EVENT_TAKEN,
						       target->ip + (target->size & -returned),
						       returned ? NULL : target);

		sink->call_event(sink, &flow->context, &step);
	} else if (state__phase(call_event) == CALL_EVENT_OUT) {
		const struct step step = step__out(block, token__ip(token));

		sink->call_event(sink, &flow->context, &step);
	} else {
		const struct step step = {
			.target = block, .to = block->ip, .kind = STEP_BEGIN, .timed = true
		};

		sink->call_event(sink, &flow->context, &step);
	}
}

hot void put_back(struct fast_state *fast, u32 state, size_t depth, const u8 *at)
{
	fast->state = state;
	fast->depth = depth;
	fast->at = at;
}

/* With a single flow nothing hides the lookup latency, so branch prediction is faster. */
hot struct fast_state *run_single(struct fast_state *fast, bool call_events)
{
	const struct transition_cache *cache = fast->flow->worker->transitions;
	const struct token_forms *forms = &token_forms[cache->has_switches];
	size_t state = fast->state, depth = fast->depth;
	const u8 *at = fast->at;
	u64 token = fast->token;

	for (;;) {
		struct transition *transition = transition_cache__home(cache, state, token);

		if (unlikely(!fits(fast, transition, state, token, depth))) {
			put_back(fast, state, depth, at);
			fast->token = token;
			transition = fast_state__find(fast);
			if (!transition)
				return fast;
			depth = fast->depth;
		}
		state = take(fast, transition, &depth);
		if (call_events) {
			fast->flow->context.insns += transition->insns;
			if (transition->call_event)
				call_event(cache, fast->flow, transition->call_event, state, token);
		}

		token = transition->rest ? fast->last_ip & forms->masks[transition->rest] :
					   read_token_branching(fast, forms, &at);
		if (unlikely(!token)) {
			put_back(fast, state, depth, at);
			if (!fast_state__read(fast, 0))
				return fast;
			token = fast->token;
			at = fast->at;
		}
	}
}

struct fast_state *fast_path__run(struct fast_state *fast)
{
	const struct transition_cache *cache = fast->flow->worker->transitions;

	if (fast->next != fast)
		return cache->has_cyc ? run_interleaved(fast, true) : run_interleaved(fast, false);
	return cache->detail == DETAIL_CALLS ? run_single(fast, true) : run_single(fast, false);
}
