// SPDX-License-Identifier: GPL-2.0
/*
 * The fast path. Each turn of a flow consumes a match or, where the trace has none, one packet. The
 * next packet's type is unpredictable, so every packet takes the same branch-free code. Each lookup
 * depends on the result of the previous one, so the loop interleaves several flows: each prefetches
 * its next match or transition, which loads while the other flows run.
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
	memcpy(&fast->stack[MATCH_RETURNS + before], transition->pushes,
	       sizeof(transition->pushes));
	return or_else(transition->next, fast->stack[MATCH_RETURNS + *depth]);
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

	__builtin_prefetch(p + TRACE_PREFETCH);
	if (unlikely(p >= fast->limit))
		return 0;
	p += count_pads(p);
	if (has_cyc)
		p += read_cyc(&fast->flow->context.clock, load_le64(p) & -(u32)!rest);
	token = take_packet(fast, forms, &p, or_else(rest, *p));
	fast->at = p;
	return token;
}

hot bool pass_mtc(struct fast_state *fast, bool logs)
{
	if (*fast->at != OPCODE_MTC || !flow__take_mtc(fast->flow, fast->at[1], fast->last_tick))
		return false;
	fast->at += MTC_SIZE;
	if (logs)
		call_log__set_time(fast->log, &fast->flow->context.clock);
	return true;
}

hot void log_transition(struct fast_state *fast, const struct transition *transition, bool has_cyc)
{
	struct call_log *log = fast->log;

	if (has_cyc && transition->record)
		call_log__set_time(log, &fast->flow->context.clock);
	if (unlikely((u8)fast->token == TOKEN_PGD) && (u8)transition->record == RECORD_OUT)
		call_log__add_value(log, RECORD_ADDRESS, token__ip(fast->token));
	log->insns += transition->insns;
	call_log__add(log, transition->record, fast->state);
}

/* Each of these two returns false if the flow has left the fast path. */
hot bool take_transition(struct fast_state *fast, const struct transition_cache *cache,
			 const struct token_forms *forms, bool has_cyc, bool logs)
{
	struct transition *transition = (void *)((char *)cache->transitions + fast->slot);
	size_t depth = fast->depth, state, rest;
	u64 token;

	if (unlikely(transition->token != fast->token || transition->state != fast->state ||
		     depth + transition->depth_change > fast->room)) {
		transition = fast_state__find(fast);
		if (!transition)
			return false;
		depth = fast->depth;
	}
	rest = transition->rest;
	state = take(fast, transition, &depth);
	fast->depth = depth;
	fast->state = state;
	if (logs)
		log_transition(fast, transition, has_cyc);

	token = read_token(fast, forms, rest, has_cyc);
	if (unlikely(!token) && !rest && fast->at < fast->limit && pass_mtc(fast, logs))
		token = read_token(fast, forms, 0, has_cyc);
	if (unlikely(!token))
		return fast_state__read(fast, rest);
	fast->token = token;
	fast->slot = transition__hash(state, token) & cache->mask;
	__builtin_prefetch((char *)cache->transitions + fast->slot);
	return true;
}

hot bool take_match(struct fast_state *fast, struct match_cache *matches, bool logs)
{
	struct match *match = match_cache__home(matches, fast->hash);

	if (unlikely(!match_key__equal(&match->key, &fast->key)))
		match = match_cache__get(fast->flow, &fast->key, fast->hash);
	if (unlikely(!match || !match->size || fast->depth + MATCH_CALLS > fast->room))
		return fast_state__miss(fast, match);
	match->count++;
	matches->credit++;
	fast->depth -= match->pops;
	memcpy(&fast->stack[MATCH_RETURNS + fast->depth], match->pushes, sizeof(match->pushes));
	fast->depth += match->nr_pushes;
	fast->state = match->next;
	fast->last_ip = match->last_ip;
	fast->at += match->size;
	if (logs) {
		call_log__add_list(fast->log, match->list_head, match->list);
		fast->log->insns += match->insns;
		__builtin_prefetch((char *)fast->log->at + TRACE_PREFETCH / 2);
	}
	if (unlikely(match->tnt_left || fast->tnt != TNT_EMPTY))
		return fast_state__split_tnt(fast, match);
	pass_mtc(fast, logs);
	if (unlikely(!fast_state__can_match(fast)))
		return fast_state__read(fast, 0);
	match_key__set_bytes(&fast->key, fast->at);
	fast_state__set_key(fast, matches);
	return true;
}

bool fast_path__take_match(struct fast_state *fast)
{
	return take_match(fast, &fast->flow->worker->transitions->matches, fast->log);
}

hot struct fast_state *run(struct fast_state *fast, bool has_cyc, bool logs)
{
	struct transition_cache *cache = fast->flow->worker->transitions;
	const struct token_forms *forms = &token_forms[cache->has_switches];

	/* Keep the compiler from recomputing each table's address in every iteration. */
	asm("" : "+r"(forms));
	while (fast->token != TOKEN_KEY ? take_transition(fast, cache, forms, has_cyc, logs) :
					  take_match(fast, &cache->matches, logs))
		fast = fast->next;
	return fast;
}

struct fast_state *fast_path__run(struct fast_state *fast)
{
	if (fast->flow->worker->transitions->has_cyc)
		return fast->log ? run(fast, true, true) : run(fast, true, false);
	return fast->log ? run(fast, false, true) : run(fast, false, false);
}
