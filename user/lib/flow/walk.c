// SPDX-License-Identifier: GPL-2.0
/* Follows the code, a block at a time, as far as the trace allows. */
#include "flow/internal.h"

/* Detects a cycle in a sequence of addresses within a few iterations (Brent's algorithm). */
struct loop_guard {
	u64 mark;
	u64 seen;
};

static bool is_looping(struct loop_guard *guard, u64 ip)
{
	if (guard->seen && ip == guard->mark)
		return true;
	guard->seen++;
	if (powerof2(guard->seen))
		guard->mark = ip;
	return false;
}

static void fail(struct flow *flow, enum flow_error error)
{
	report__error(flow, error, FLOW_LOST);
}

/* Retry after a miss, because the clock may be slightly behind the mmap record for @ip. */
static const struct block *look_up(struct flow *flow, u64 ip)
{
	const struct block *block = flow__block_at(flow, ip);

	if (block)
		return block;
	flow->locate(flow, LOCATE_MISSING, ip);
	return flow__block_at(flow, ip);
}

static inline const struct block *successor(struct flow *flow, const struct block *block,
					    bool taken)
{
	return block__next(flow->worker->blocks, flow__view(flow, block->ip), block, taken);
}

/* Why there is no block at the flow's IP. */
static enum flow_error why_no_block(const struct flow *flow)
{
	u8 bytes[INSN_MAX_SIZE] = {};
	size_t size = insn__fetch(flow__view(flow, flow->ip), flow->ip, bytes, sizeof(bytes));
	struct insn insn;

	/* If more bytes would complete the instruction, they are the code that is missing. */
	return insn__decode(context__mode(&flow->context), flow->ip, bytes, sizeof(bytes), &insn) ||
			       !size ?
		       FLOW_NO_CODE :
		       FLOW_UNKNOWN_INSN;
}

const struct block *walk__block(struct flow *flow)
{
	if (!flow->block)
		flow->block = look_up(flow, flow->ip);
	if (!flow->block)
		fail(flow, why_no_block(flow));
	return flow->block;
}

static inline void push_return(struct flow *flow, u64 ip)
{
	if (flow->depth == RETURN_STACK_ROOM) {
		memmove(flow->stack, flow->stack + RETURN_STACK_ROOM - RETURN_STACK_DEPTH,
			RETURN_STACK_DEPTH * sizeof(*flow->stack));
		flow->depth = RETURN_STACK_DEPTH;
	}
	flow->stack[flow->depth++] = ip;
}

void walk__push_return(struct flow *flow, u64 ip)
{
	if (!flow->context.config->no_retcomp)
		push_return(flow, ip);
}

static inline void track_returns(struct flow *flow, const struct block *block)
{
	if (flow->context.config->no_retcomp)
		return;
	if (block->kind == INSN_RET && flow->depth)
		flow->depth--;
	if (block__pushes(block))
		push_return(flow, block__end(block));
}

static __always_inline void finish(struct flow *flow, struct step *step)
{
	if (step->block && step->kind == STEP_BRANCH)
		track_returns(flow, step->block);
	flow->ip = step->ends && !step->to ? step->from : step->to;
	flow->block = step->target;
	if (step->ends)
		flow->state = FLOW_OFF;
	report__step(flow, step);
	if (unlikely(step->to == flow->switch_ip) && step->to && flow->detail > DETAIL_EDGES) {
		flow->locate(flow, LOCATE_SWITCH, 0);
		flow__check_gap(flow);
	}
}

/* Run all of @block, whose successors are in the code. */
static __always_inline void run(struct flow *flow, const struct block *block, bool taken)
{
	const struct block *next = successor(flow, block, taken);
	struct step step = step__through(block, taken, taken ? block->target : block__end(block),
					 next);

	finish(flow, &step);
}

/* The kernel emulated this branch, so if it is a call, its return is not compressed. */
static void run_emulated(struct flow *flow, const struct block *block, bool taken)
{
	run(flow, block, taken);
	if (block__pushes(block) && !flow->context.config->no_retcomp)
		flow->depth--;
}

void walk__arrive(struct flow *flow, struct step *step)
{
	enum emulated emulated = EMULATED_NOTHING;

	step->timed = true;
	events__apply_mode(flow, step);
	if (step->kind >= STEP_BEGIN ||
	    (is_kernel_ip(step->from) && !is_kernel_ip(step->to) && !step->ends)) {
		flow__enter(flow);
		if (!step->ends && !is_kernel_ip(step->to)) {
			returns__enter_user(flow, step->to);
			emulated = uprobe__resume(flow, step);
		}
	} else if (!is_kernel_ip(step->from) && (step->ends || is_kernel_ip(step->to))) {
		uprobe__leave(flow, step);
		if (!step->ends)
			returns__leave_user(flow, step);
	}
	if (!step->ends)
		step->target = look_up(flow, step->to);
	finish(flow, step);
	if (emulated >= EMULATED_NOT_TAKEN && flow->block)
		run_emulated(flow, flow->block, emulated == EMULATED_TAKEN);
	else if (emulated == EMULATED_PLAIN && flow->context.user.has_trampoline)
		trampoline__pass_nop(flow);
}

const struct block *walk__to_branch(struct flow *flow)
{
	struct loop_guard guard = {};
	const struct block *block;

	while ((block = walk__block(flow)) && !insn_needs_trace(block->kind)) {
		if (is_looping(&guard, block->ip)) {
			fail(flow, FLOW_ENDLESS_LOOP);
			return NULL;
		}
		run(flow, block, insn_is_branch(block->kind));
	}
	return block;
}

/* NULL if the way ends in missing code, or in a loop. Reports nothing. */
const struct block *walk__scan(struct flow *flow, block_test *test, u64 value)
{
	const struct block *block = flow->block ?: look_up(flow, flow->ip);
	struct loop_guard guard = {};

	flow->block = block;
	while (block && !test(flow, block, value) && !insn_needs_trace(block->kind)) {
		bool taken = insn_is_branch(block->kind);

		if (is_looping(&guard, block->ip))
			return NULL;
		block = successor(flow, block, taken) ?:
				look_up(flow, taken ? block->target : block__end(block));
	}
	return block;
}

/* The same, but NULL unless the block passes @test. */
static const struct block *look_ahead(struct flow *flow, block_test *test, u64 value)
{
	const struct block *block = walk__scan(flow, test, value);

	return block && (!insn_needs_trace(block->kind) || test(flow, block, value)) ? block : NULL;
}

/* Run up to the start of @goal, which look_ahead() found. */
static bool run_to(struct flow *flow, const struct block *goal)
{
	struct loop_guard guard = {};

	while (flow->ip != goal->ip) {
		const struct block *block = walk__block(flow);

		if (!block)
			return false;
		/* This happens only if the view changed during the walk. */
		if (insn_needs_trace(block->kind) || is_looping(&guard, block->ip)) {
			fail(flow, FLOW_MISMATCH);
			return false;
		}
		run(flow, block, insn_is_branch(block->kind));
	}
	return true;
}

/* @ip need not be readable: an interrupt there may be the fault that maps it. */
static bool leads_to(struct flow *flow, const struct block *block, u64 ip)
{
	if (block__starts_at(block, ip))
		return true;
	if (insn_needs_trace(block->kind))
		return block->kind == INSN_INT && flow__has(flow, ERRATUM_FUP_NLIP) &&
		       block__end(block) == ip;
	return ip == (insn_is_branch(block->kind) ? block->target : block__end(block));
}

bool walk__can_reach(struct flow *flow, u64 ip)
{
	return flow->tnt == TNT_EMPTY && (flow->ip == ip || look_ahead(flow, leads_to, ip));
}

bool walk__to(struct flow *flow, u64 ip)
{
	const struct block *goal;
	struct step step;

	if (flow->ip == ip && flow->tnt == TNT_EMPTY)
		return true;
	goal = flow->tnt == TNT_EMPTY ? look_ahead(flow, leads_to, ip) : NULL;
	if (!goal) {
		/* If the only path leads into missing code, all of that path ran. */
		if (flow->tnt == TNT_EMPTY && !walk__scan(flow, leads_to, ip) ?
			    walk__to_branch(flow) :
			    walk__block(flow))
			fail(flow, FLOW_MISMATCH);
		return false;
	}
	if (!run_to(flow, goal))
		return false;
	if (block__starts_at(goal, ip)) {
		step = step__through(goal, false, ip, NULL);
		step.insns = __builtin_popcountll(goal->starts & (BIT(ip - goal->ip) - 1));
		step.from = ip;
	} else {
		bool taken = goal->kind == INSN_JUMP || goal->kind == INSN_CALL;

		step = step__through(goal, taken, ip, NULL);
	}
	step.target = flow__block_at(flow, ip);
	step.timed = false;
	finish(flow, &step);
	return true;
}

static bool ends_with(struct flow *flow __maybe_unused, const struct block *block, u64 kind)
{
	return block->kind == kind;
}

/* If an instruction of @kind comes before any that needs trace, run through it. */
void walk__past(struct flow *flow, enum insn_kind kind)
{
	const struct block *goal = flow->tnt == TNT_EMPTY ? look_ahead(flow, ends_with, kind) :
							    NULL;

	if (goal && run_to(flow, goal))
		run(flow, goal, false);
}

/*
 * Returns false if the next TNT bit is not for this return. The manual says that the TIP of a
 * return is never deferred, but libipt's users have reported traces where it is. So where TIPs may
 * be deferred, a bit that cannot be a compressed return is left for a later branch.
 */
static bool consume_return(struct flow *flow, const struct block *block)
{
	u64 rest = flow->tnt;
	bool taken = tnt__take(&rest, 1) & 1;

	if (taken && flow->depth) {
		u64 to = flow->stack[flow->depth - 1];
		struct step step = step__through(block, true, to, flow__block_at(flow, to));

		flow->tnt = rest;
		step.compressed = true;
		finish(flow, &step);
		return true;
	}
	if (taken && flow->returns_lost)
		report__first_error(flow);
	else if (!flow__has(flow, QUIRK_DEFERS_TIPS))
		fail(flow, FLOW_MISMATCH);
	return false;
}

/* Bits that are left over belong after a branch whose TIP was deferred. */
void walk__consume_tnt(struct flow *flow)
{
	const struct block *block;

	while (flow->tnt != TNT_EMPTY) {
		block = flow->block;
		if (!block || !insn_needs_trace(block->kind))
			block = walk__to_branch(flow);
		if (!block)
			return;
		if (block->kind == INSN_JCC)
			run(flow, block, tnt__take(&flow->tnt, 1) & 1);
		else if (block->kind != INSN_RET || flow->context.config->no_retcomp ||
			 !consume_return(flow, block))
			return;
	}
}

/* A return that waits for a TIP at the end of the trace has more likely met the wrong bit. */
void walk__end(struct flow *flow)
{
	const struct block *block = flow->state == FLOW_ON && flow->tnt != TNT_EMPTY ?
					    flow__block_at(flow, flow->ip) :
					    NULL;

	if (block && block->kind == INSN_RET && !flow->context.config->no_retcomp)
		fail(flow, FLOW_MISMATCH);
}

bool walk__to_tip(struct flow *flow, u64 to)
{
	const struct block *block = walk__to_branch(flow);
	struct step step;

	if (!block)
		return false;
	if (block->kind == INSN_JCC) {
		fail(flow, FLOW_MISMATCH);
		return false;
	}
	step = step__through(block, true, to, NULL);
	walk__arrive(flow, &step);
	walk__consume_tnt(flow);
	return true;
}

static bool can_leave(struct flow *flow, const struct block *block, u64 to)
{
	return block__can_leave(block, to, flow__view(flow, block->ip), flow->packets.errata);
}

/* Run through the instruction that turned tracing off. @to is its target, or 0 if unknown. */
void walk__out(struct flow *flow, u64 to)
{
	const struct block *goal = flow->tnt == TNT_EMPTY ? look_ahead(flow, can_leave, to) : NULL;
	struct step step;

	if (!goal) {
		/* Walk as far as possible first, so that the right error is reported. */
		if (walk__to_branch(flow))
			fail(flow, FLOW_MISMATCH);
	} else if (run_to(flow, goal)) {
		step = step__out(goal, to);
		walk__arrive(flow, &step);
	}
}
