// SPDX-License-Identifier: GPL-2.0
/* Walks one transition: first to build it, and later to turn its count back into steps. */
#include "flow/internal.h"
#include "flow/transition.h"

#define TRANSITION_MAX_BLOCKS 64
#define MAX_LOOKAHEAD	      4096

struct builder {
	const struct transition_cache *cache;
	const struct flow *flow; /* NULL when reporting, since every block is then known */
	const struct transition *known; /* the transition being reported, or NULL */
	struct transition *transition;
	u64 left; /* the token's code, or its unconsumed TNT bits; TNT_EMPTY once done */
	u64 to; /* the token's IP */
	const struct block *calls[TRANSITION_MAX_PUSHES];
	unsigned int nr_calls;
	unsigned int insns;
};

/* Building and reporting each get their own copy, without the code that only the other needs. */
#define inlined_twice static __always_inline

inlined_twice const struct view *view_of(const struct builder *builder)
{
	return builder->known ? NULL : flow__view(builder->flow, builder->flow->ip);
}

inlined_twice const struct block *next_of(const struct builder *builder, const struct block *block,
					  bool taken)
{
	return block__next(builder->cache->worker->blocks, view_of(builder), block, taken);
}

/* Whether reaching @ip may change the thread or the view, which needs the reference path. */
inlined_twice bool is_special(const struct builder *builder, u64 ip)
{
	const struct flow *flow = builder->flow;

	return !builder->known && (is_kernel_ip(ip) != is_kernel_ip(flow->ip) ||
				   (ip == flow->switch_ip && flow->detail == DETAIL_CALLS));
}

/* The block at the token's IP. */
inlined_twice const struct block *target_of(const struct builder *builder)
{
	if (builder->known)
		return state__block(builder->cache, builder->known->next);
	return is_special(builder, builder->to) ? NULL : flow__block_at(builder->flow, builder->to);
}

/* Add @step to the transition. Returns true if it is a call event, which ends the transition. */
inlined_twice bool pass(struct builder *builder, const struct step *step)
{
	struct sink *sink = builder->cache->worker->sink;
	u8 kind;

	if (builder->known)
		sink->step(sink, NULL, step, builder->known->count);
	builder->insns += step->insns;
	if (step->block && block__pushes(step->block) && !builder->cache->no_retcomp)
		builder->calls[builder->nr_calls++] = step->block;
	if (builder->cache->detail != DETAIL_CALLS || !step__is_call_event(step))
		return false;
	if (!step->block)
		kind = RECORD_BEGIN;
	else
		kind = step->ends ? RECORD_OUT :
				    record_kind_of(step->block, step->kind == STEP_BRANCH);
	builder->transition->record = state__of(builder->cache, step->block ?: step->target, kind);
	return true;
}

inlined_twice void pop(struct builder *builder)
{
	if (builder->nr_calls)
		builder->nr_calls--;
	else if (!builder->cache->no_retcomp)
		builder->transition->depth_change = -1;
}

/* Whether @block ends with the branch that a TIP or TIP.PGD is for. */
inlined_twice bool is_last(const struct builder *builder, const struct block *block)
{
	if (builder->left <= TOKEN_TIP)
		return builder->left == TOKEN_TIP && insn_needs_trace(block->kind);
	if (builder->known)
		return !builder->known->rest &&
		       block->ip == state__block(builder->cache, builder->known->next)->ip;
	return block__can_leave(block, builder->to, view_of(builder),
				builder->flow->packets.errata);
}

inlined_twice bool end_with(struct builder *builder, const struct block *block)
{
	const struct block *target = NULL;
	struct step step;

	/* This may be the system call of a trampoline, called from a NOP before @block. */
	if (builder->left > TOKEN_TIP && !builder->known && view_of(builder)->has_trampoline)
		return false;
	if (builder->left == TOKEN_TIP) {
		target = block->kind == INSN_JCC || insn_is_far(block->kind) ? NULL :
									       target_of(builder);
		if (!target)
			return false;
	}
	step = target ? step__through(block, true, builder->to, target) :
			step__out(block, builder->to);
	pass(builder, &step);
	if (block->kind == INSN_RET)
		pop(builder);
	builder->transition->next = state__of(builder->cache, target ?: block,
					      target ? PHASE_AT : PHASE_OFF);
	builder->left = TNT_EMPTY;
	return true;
}

/* A transition may stop early only if no endless loop follows, which would hang the fast path. */
inlined_twice bool leads_to_trace(const struct builder *builder, const struct block *block)
{
	for (int n = 0; block && n < MAX_LOOKAHEAD; n++) {
		if (insn_needs_trace(block->kind) || is_last(builder, block))
			return true;
		block = next_of(builder, block, insn_is_branch(block->kind));
	}
	return false;
}

inlined_twice bool has_room(const struct builder *builder, const struct block *block)
{
	if (builder->cache->detail == DETAIL_CALLS)
		return builder->insns + block->insns <= UINT8_MAX;
	return builder->nr_calls < TRANSITION_MAX_PUSHES || !block__pushes(block);
}

/*
 * Consume the token starting at @block, and stop right after its last bit, because an interrupt may
 * come next. Returns false for anything that walk.c would report as an error or must handle.
 */
inlined_twice bool follow(struct builder *builder, const struct block *block)
{
	bool has_call_event = false;

	for (int n = 0; n < TRANSITION_MAX_BLOCKS && !has_call_event &&
			builder->left != TNT_EMPTY && has_room(builder, block);
	     n++) {
		bool taken = insn_is_branch(block->kind);
		const struct block *next, *from = block;
		struct step step;

		if (is_last(builder, block))
			return end_with(builder, block);
		if (block->kind == INSN_JCC) {
			taken = tnt__take(&builder->left, 1) & 1;
		} else if (block->kind == INSN_RET && !builder->cache->no_retcomp) {
			if (!(tnt__take(&builder->left, 1) & 1))
				return false;
			from = builder->nr_calls ? builder->calls[builder->nr_calls - 1] : NULL;
			pop(builder);
		} else if (insn_needs_trace(block->kind)) {
			builder->transition->next = state__of(builder->cache, block, builder->left);
			builder->left = TNT_EMPTY;
			return true;
		}
		/*
		 * A return goes to the end of the calling block, if the call is in this transition.
		 */
		next = from ? next_of(builder, from, taken && block->kind != INSN_RET) : NULL;
		if (from && (!next || is_special(builder, next->ip)))
			return false;
		step = step__through(block, taken, next ? next->ip : 0, next);
		step.compressed = block->kind == INSN_RET;
		has_call_event = pass(builder, &step);
		if (!next) {
			builder->transition->next = STATE_POPPED;
			return true;
		}
		block = next;
	}
	builder->transition->next = state__of(builder->cache, block, PHASE_AT);
	return builder->known || builder->left == TNT_EMPTY || leads_to_trace(builder, block);
}

inlined_twice bool begin(struct builder *builder)
{
	const struct step step = {
		.target = target_of(builder),
		.to = builder->to,
		.kind = STEP_BEGIN,
	};

	if (!step.target)
		return false;
	pass(builder, &step);
	builder->transition->next = state__of(builder->cache, step.target, PHASE_AT);
	builder->left = TNT_EMPTY;
	return true;
}

inlined_twice bool walk(struct builder *builder)
{
	const struct transition *transition = builder->transition;
	const struct block *block = state__block(builder->cache, transition->state);
	unsigned int phase = state__phase(transition->state);

	builder->left = (u8)transition->token;
	builder->to = token__ip(transition->token);
	if (phase == PHASE_OFF || builder->left == TOKEN_PGE)
		return phase == PHASE_OFF && builder->left == TOKEN_PGE && begin(builder);
	if (phase == PHASE_RETURNED)
		block = next_of(builder, block, false);
	if (phase == PHASE_AT || phase == PHASE_RETURNED)
		return block && follow(builder, block);
	if (builder->left != TOKEN_TIP || !end_with(builder, block))
		return false;
	builder->left = phase;
	return true;
}

bool transition__build(const struct flow *flow, struct transition *transition)
{
	struct builder builder = { .cache = flow->worker->transitions,
				   .flow = flow,
				   .transition = transition };

	if (!walk(&builder))
		return false;
	transition->rest = builder.left == TNT_EMPTY ? 0 : TOKEN_REST + builder.left;
	transition->insns = builder.insns;
	for (unsigned int i = 0; i < builder.nr_calls; i++)
		transition->pushes[i] = state__of(builder.cache, builder.calls[i], PHASE_RETURNED);
	transition->depth_change += builder.nr_calls;
	return true;
}

__attribute__((__nonnull__)) void transition__report(const struct transition_cache *cache,
						     const struct transition *transition)
{
	struct transition again = { .token = transition->token, .state = transition->state };
	struct builder builder = { .cache = cache, .known = transition, .transition = &again };

	walk(&builder);
}
