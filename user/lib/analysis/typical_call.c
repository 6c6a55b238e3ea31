// SPDX-License-Identifier: GPL-2.0
#include "analysis/typical_call.h"

static bool is_watched(struct typical_search *search, const struct frame *frame)
{
	return frame->symbol && function_filter__has_symbol(&search->watched, frame->symbol);
}

/* Only outermost calls count, and none that overlaps the slow call on its own thread. */
static void on_leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum leave_reason reason)
{
	struct typical_search *search = container_of(hooks, struct typical_search, hooks);
	const struct trigger_mark *mark = search->mark;

	if (!frame__is_whole(frame, reason) || !frame->time || !is_watched(search, frame) ||
	    stack->time >= (stack->tid == mark->tid ? mark->start : mark->time))
		return;
	for (const struct frame *below = frame; below > stack->frames;)
		if (is_watched(search, --below))
			return;
	search->out_of_memory |= !!vec_add(
		&search->calls, (struct other_call){ { frame->time, frame->entry, frame->insns,
						       frame->time, frame->symbol->start, true },
						     stack->time - frame->time });
}

static void on_enter(struct stack_hooks *hooks __maybe_unused, struct stack *stack __maybe_unused,
		     struct frame *frame __maybe_unused, enum enter_reason reason __maybe_unused)
{
}

void typical_search__init(struct typical_search *search, const struct trigger_mark *mark)
{
	*search = (struct typical_search){
		.hooks = { .enter = on_enter, .leave = on_leave },
		.mark = mark,
		.name = mark->text,
		.watched.names = { &search->name, 1, 0 },
	};
}

static int compare_durations(const void *left, const void *right)
{
	const struct other_call *a = left, *b = right;

	return ascending(a->duration, b->duration) ?: ascending(a->id.time, b->id.time);
}

u64 typical_search__choose(struct typical_search *search, const struct call_id *slow,
			   struct call_id *id)
{
	size_t kept = 0;

	/*
	 * The trace's clock may be behind the trigger's, so the slow call can seem to be earlier.
	 */
	vec_for_each(call, &search->calls)
		if (call->id.time != slow->time || call->id.insns != slow->insns)
			search->calls.items[kept++] = *call;
	search->calls.len = kept;
	vec_sort(&search->calls, compare_durations);
	if (kept)
		*id = search->calls.items[(kept - 1) / 2].id;
	return kept;
}

void typical_search__free(struct typical_search *search)
{
	function_filter__free(&search->watched);
	vec_free(&search->calls);
}
