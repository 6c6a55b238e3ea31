// SPDX-License-Identifier: GPL-2.0
/*
 * Switches between stacks. The trace shows only the address at which a stack is resumed, and
 * coroutines that wait in the same function all have the same one. The choice among them is a guess
 * until a return reaches a caller that they do not share.
 */
#include <string.h>
#include "callstack/internal.h"

/* Past these limits the oldest suspended stacks are dropped; they resume with unknown callers. */
#define MAX_SUSPENDED	     1024
#define MAX_SUSPENDED_FRAMES (2UL * STACK_MAX_DEPTH)
/* A stack is resumed in one of this many frames at its top. */
#define SWITCH_DEPTH 16
#define MAX_SCORE    16

static struct suspended_stack take_suspended(struct stacks *stacks,
					     struct suspended_stack *suspended)
{
	struct suspended_stack taken = *suspended;

	stacks->suspended.len--;
	stacks->suspended_frames -= taken.depth;
	memmove(suspended, suspended + 1,
		(stacks->suspended.items + stacks->suspended.len - suspended) * sizeof(*suspended));
	return taken;
}

/* Keep the frames of @stack, with the @nr_more frames of @more on top. */
static void keep(struct stacks *stacks, const struct stack *stack, const struct frame *more,
		 u32 nr_more)
{
	struct suspended_stack kept = { .depth = stack->depth + nr_more,
					.pid = stack->pid,
					.tid = stack->tid };

	while (stacks->suspended.len == MAX_SUSPENDED ||
	       (stacks->suspended.len &&
		stacks->suspended_frames + kept.depth > MAX_SUSPENDED_FRAMES)) {
		free(take_suspended(stacks, stacks->suspended.items).frames);
		stacks->dropped_suspended = true;
	}
	kept.frames = calloc(kept.depth, sizeof(struct frame));
	for (u32 i = 0; kept.frames && i < kept.depth; i++) {
		kept.frames[i] = i < stack->depth ? stack->frames[i] : more[i - stack->depth];
		kept.frames[i].flags |= FRAME_WAS_RESUMED;
		kept.signature = mix_key(kept.signature, kept.frames[i].ret);
	}
	if (kept.frames && !vec_add(&stacks->suspended, kept)) {
		stacks->suspended_frames += kept.depth;
		return;
	}
	free(kept.frames);
	stacks->out_of_memory = true;
}

static void suspend_with(struct stacks *stacks, struct stack *stack, const struct frame *more,
			 u32 nr_more)
{
	bool kept = stack->depth && !(stack->frames->flags & FRAME_IS_TRANSIENT);

	if (kept)
		keep(stacks, stack, more, nr_more);
	stack__cut(stacks, stack, 0, kept ? LEAVE_SUSPENDED : LEAVE_UNWOUND);
}

void stack__suspend(struct stacks *stacks, struct stack *stack)
{
	suspend_with(stacks, stack, NULL, 0);
}

/* Whether the step is a return from a frame that was resumed, so perhaps on the wrong stack. */
static bool leaves_resumed_frame(const struct transfer *transfer)
{
	const struct block *block = transfer->step->block;

	return block && block->kind == INSN_RET && !is_kernel_ip(block->ip) &&
	       !block->switches_stack && transfer->stack->depth &&
	       (stack__top(transfer->stack)->flags & FRAME_WAS_RESUMED);
}

void transfer__new_stack(const struct transfer *transfer)
{
	bool start = code_point__is_start(&transfer->to);

	transfer->stacks->guesses += !start && (leaves_resumed_frame(transfer) ||
						transfer->stacks->dropped_suspended);
	stack__suspend(transfer->stacks, transfer->stack);
	transfer__begin_stack(transfer, ENTER_NEW, start ? FRAME_IS_COROUTINE : FRAME_JUMPED_IN);
}

/*
 * A per-thread trace stops in one part of the scheduler and resumes in another. The callers of that
 * are unknown, until a return leads into a function that both have in common.
 */
void transfer__switch_in_kernel(const struct transfer *transfer)
{
	stack__suspend(transfer->stacks, transfer->stack);
	transfer__begin_stack(transfer, ENTER_RESUMED, FRAME_JUMPED_IN);
}

/* A thread's stack in the kernel is its own. */
static bool may_resume(const struct transfer *transfer, const struct suspended_stack *suspended)
{
	return suspended->pid == transfer->stack->pid &&
	       (!is_kernel_ip(suspended->frames[suspended->depth - 1].entry) ||
		suspended->tid == transfer->stack->tid);
}

/* A way to find the target in a suspended stack. Returns how many frames remain, or 0. */
typedef u32 stack_search(const struct transfer *transfer, const struct suspended_stack *suspended);

static u32 find_call(const struct transfer *transfer, const struct suspended_stack *suspended,
		     u32 most)
{
	u32 index = frames__find_return(suspended->frames, suspended->depth, most, transfer->to.ip);

	return index == NOWHERE ? 0 : index;
}

static u32 in_last_call(const struct transfer *transfer, const struct suspended_stack *suspended)
{
	u32 most = 1;

	while (most < suspended->depth &&
	       suspended->frames[suspended->depth - most].kind == FRAME_TAIL)
		most++;
	return find_call(transfer, suspended, most);
}

static u32 in_recent_call(const struct transfer *transfer, const struct suspended_stack *suspended)
{
	return find_call(transfer, suspended, SWITCH_DEPTH);
}

static u32 in_any_call(const struct transfer *transfer, const struct suspended_stack *suspended)
{
	return find_call(transfer, suspended, suspended->depth);
}

static u32 in_recent_function(const struct transfer *transfer,
			      const struct suspended_stack *suspended)
{
	u32 skipped = suspended->depth - MIN(suspended->depth, SWITCH_DEPTH);
	u32 index = frames__find_function(suspended->frames + skipped, suspended->depth - skipped,
					  &transfer->to, return_bit(transfer->to.ip));

	return index == NOWHERE ? 0 : skipped + index + 1;
}

/* Of the @depth frames of @chosen, mark the first whose return would rule out @other. */
static void mark_difference(struct suspended_stack *chosen, u32 depth,
			    const struct suspended_stack *other, u32 other_depth)
{
	while (depth && other_depth &&
	       chosen->frames[depth - 1].ret == other->frames[other_depth - 1].ret) {
		depth--;
		other_depth--;
	}
	if (depth)
		chosen->frames[depth - 1].flags |= FRAME_IS_GUESSED;
}

static struct suspended_stack *last_left(const struct transfer *transfer)
{
	for (size_t i = transfer->stacks->suspended.len; i--;) {
		struct suspended_stack *last = &transfer->stacks->suspended.items[i];

		if (last->tid == transfer->stack->tid && may_resume(transfer, last))
			return last;
	}
	return NULL;
}

/*
 * A runtime may leave a stack to schedule another, or only to do something for it, such as to grow
 * it. This is positive if the function at the top of @left has mostly done the second.
 */
static s8 *comeback_score(const struct transfer *transfer, const struct suspended_stack *left)
{
	u64 key = mix_key(0, left->frames[left->depth - 1].entry);

	return &transfer->stacks->comebacks[key % ARRAY_SIZE(transfer->stacks->comebacks)];
}

/* Of the stacks that @search finds, the likeliest: the oldest, since schedulers tend to be fair. */
static struct suspended_stack *choose(const struct transfer *transfer, stack_search *search,
				      u32 *depth)
{
	const struct stack *stack = transfer->stack;
	bool in_runtime = stack->depth && (stack->frames->flags & FRAME_IS_TRANSIENT);
	struct suspended_stack *left = in_runtime ? last_left(transfer) : NULL, *chosen = NULL;
	s8 *score = left ? comeback_score(transfer, left) : NULL;
	u32 in_left = left ? search(transfer, left) : 0;
	bool unique = true;

	if (in_left && *score > 0) {
		chosen = left;
		*depth = in_left;
	}
	vec_for_each(candidate, &transfer->stacks->suspended) {
		u32 found;

		if (!may_resume(transfer, candidate) || candidate == chosen)
			continue;
		if (chosen && chosen->signature == candidate->signature) {
			unique = false;
			continue;
		}
		found = search(transfer, candidate);
		if (found && chosen) {
			unique = false;
			mark_difference(chosen, *depth, candidate, found);
		} else if (found) {
			chosen = candidate;
			*depth = found;
		}
	}
	if (chosen && left && (unique || !in_left))
		*score = MAX(-MAX_SCORE, MIN(MAX_SCORE, *score + (in_left ? 1 : -1)));
	return chosen;
}

/* Push @count frames of @suspended, which is then freed, and leave all but @depth of them. */
static void restore(const struct transfer *transfer, struct suspended_stack suspended, u32 count,
		    u32 depth, enum leave_reason reason)
{
	for (u32 i = 0; i < count; i++)
		transfer__resume_frame(transfer, &suspended.frames[i]);
	stack__cut(transfer->stacks, transfer->stack, depth, reason);
	if (transfer->stack->depth)
		stack__top(transfer->stack)->returns |= return_bit(transfer->to.ip);
	free(suspended.frames);
}

bool transfer__resume_call(const struct transfer *transfer)
{
	struct stacks *stacks = transfer->stacks;
	bool late = leaves_resumed_frame(transfer);
	struct suspended_stack *chosen, taken;
	u32 depth, count;

	chosen = choose(transfer, in_last_call, &depth) ?:
			 choose(transfer, late ? in_any_call : in_recent_call, &depth);
	if (!chosen)
		return false;
	taken = take_suspended(stacks, chosen);
	for (count = depth + 1; count < taken.depth && taken.frames[count].kind == FRAME_TAIL;)
		count++;
	/*
	 * If the returning function is not at the top of the stack that it belongs to, that stack
	 * has been running for a while. The frames above belong to the stack that was not.
	 */
	if (count < taken.depth && transfer->stack->depth &&
	    taken.frames[count - 1].symbol == stack__top(transfer->stack)->symbol) {
		late = true;
		suspend_with(stacks, transfer->stack, taken.frames + count, taken.depth - count);
	} else {
		count = taken.depth;
		stack__suspend(stacks, transfer->stack);
	}
	stacks->guesses += late;
	restore(transfer, taken, count, depth, LEAVE_RETURN);
	return true;
}

static void resume_at(const struct transfer *transfer, struct suspended_stack *chosen, u32 depth)
{
	struct suspended_stack taken = take_suspended(transfer->stacks, chosen);

	stack__suspend(transfer->stacks, transfer->stack);
	restore(transfer, taken, taken.depth, depth, LEAVE_UNWOUND);
}

bool transfer__resume_function(const struct transfer *transfer)
{
	u32 depth;
	struct suspended_stack *chosen = choose(transfer, in_recent_function, &depth);

	if (chosen)
		resume_at(transfer, chosen, depth);
	return chosen;
}

bool transfer__resume_last(const struct transfer *transfer, u64 returns)
{
	struct suspended_stack *last = last_left(transfer);
	u32 index = last ? frames__find_function(last->frames, last->depth, &transfer->to,
						 returns) :
			   NOWHERE;

	if (index == NOWHERE)
		return false;
	frames__mark_rivals(last->frames, index, &transfer->to, returns);
	resume_at(transfer, last, index + 1);
	return true;
}

static u64 count_guessed(const struct frame *frames, u32 depth)
{
	while (depth--)
		if (frames[depth].flags & FRAME_IS_GUESSED)
			return 1;
	return 0;
}

u64 stacks__guesses(const struct stacks *stacks)
{
	u64 guesses = stacks->guesses;

	for (const struct stack *stack = stacks->all; stack; stack = stack->next)
		guesses += count_guessed(stack->frames, stack->depth);
	vec_for_each(suspended, &stacks->suspended)
		guesses += count_guessed(suspended->frames, suspended->depth);
	return guesses;
}
