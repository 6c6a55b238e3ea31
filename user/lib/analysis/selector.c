// SPDX-License-Identifier: GPL-2.0
#include "analysis/selector.h"

static struct selector *selector_of(struct stack_hooks *hooks)
{
	return container_of(hooks, struct selector, hooks);
}

static void on_enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		     enum enter_reason reason)
{
	struct selector *selector = selector_of(hooks);

	if (stack->data || !frame->symbol ||
	    !function_filter__has_symbol(&selector->under, frame->symbol))
		return;
	stack->data = (void *)(uintptr_t)stack->depth;
	selector->partial_calls += reason == ENTER_CALLER;
}

static void on_leave(struct stack_hooks *hooks __maybe_unused, struct stack *stack,
		     struct frame *frame __maybe_unused, enum leave_reason reason __maybe_unused)
{
	if ((uintptr_t)stack->data == stack->depth)
		stack->data = NULL;
}

/* The engine may have corrected the stack, to hold the function that ran. */
static void on_ran(struct stack_hooks *hooks, struct stack *stack,
		   const struct step *step __maybe_unused)
{
	selector_of(hooks)->selection.outermost = (uintptr_t)stack->data - 1;
}

int selector__init(struct selector *selector, const struct narrowing *narrowing,
		   const struct machine *machine)
{
	*selector = (struct selector){
		.narrowing = narrowing,
		.under.names = narrowing->under,
		.functions.names = narrowing->functions,
		.hooks = { .enter = on_enter, .leave = on_leave, .ran = on_ran },
		.stacks = narrowing->under.len ? stacks__new(&selector->hooks, machine) : NULL,
		.in_thread = true,
	};
	return narrowing->under.len && !selector->stacks ? -ENOMEM : 0;
}

void selector__free(struct selector *selector)
{
	stacks__free(selector->stacks);
	function_filter__free(&selector->under);
	function_filter__free(&selector->functions);
	map__free(&selector->objects, NULL);
}

bool selector__has_code(struct selector *selector, const struct object *object,
			const struct symbol *symbol)
{
	return narrowing__has_object(selector->narrowing, object ? object__name(object) : NULL,
				     &selector->objects) &&
	       function_filter__has_symbol(&selector->functions, symbol);
}

static bool has_block(struct selector *selector, const struct block *block)
{
	return selector__has_code(selector, block ? block->object : NULL,
				  block ? block->symbol : NULL);
}

static u64 resolve(const struct selector *selector, struct time_bound bound)
{
	return time_bound__resolve(bound, selector->began);
}

bool selector__has_time(const struct selector *selector, u64 time)
{
	vec_for_each(range, &selector->narrowing->times)
		if (time >= resolve(selector, range->from) && time <= resolve(selector, range->to))
			return true;
	return !selector->narrowing->times.len;
}

/* The ranges may overlap, and are in no order. */
u64 selector__overlap(const struct selector *selector, u64 from, u64 to)
{
	u64 sum = 0;

	if (!selector->narrowing->times.len)
		return difference(to, from);
	while (from < to) {
		u64 start = to, end = to;

		vec_for_each(range, &selector->narrowing->times) {
			u64 first = MAX(resolve(selector, range->from), from);
			u64 last = MIN(resolve(selector, range->to), to);

			if (first < last && first < start) {
				start = first;
				end = last;
			}
		}
		sum += end - start;
		from = end;
	}
	return sum;
}

static void follow_context(struct selector *selector, const struct flow_context *context,
			   const struct step *step)
{
	bool changed = selector->context != context || selector->tid != context->task.tid;

	if (selector->narrowing->times.len && (changed || selector->timings != context->timings)) {
		selector->timings = context->timings;
		selector->time = clock__time(&context->clock);
	}
	if (!selector->began && (step->insns || step->kind >= STEP_BEGIN))
		selector->began = selector->time;
	if (!changed)
		return;
	selector->context = context;
	selector->tid = context->task.tid;
	selector->in_thread = id_list__admits(&selector->narrowing->tids, selector->tid);
	selector->stack = NULL;
}

/* Returns whether a chosen caller is on the stack after the step. */
static bool follow_stack(struct selector *selector, const struct flow_context *context,
			 const struct step *step)
{
	if (!selector->stack)
		selector->stack = stacks__current(selector->stacks, context);
	if (!selector->stack)
		return false;
	on_ran(&selector->hooks, selector->stack, step);
	if (step__is_call_event(step))
		stacks__step(selector->stacks, context, step);
	return selector->stack->data;
}

void selector__step(struct selector *selector, const struct flow_context *context,
		    const struct step *step)
{
	struct selection *selection = &selector->selection;
	bool now = true, under = true;

	if (narrowing__needs_order(selector->narrowing)) {
		follow_context(selector, context, step);
		now = selector__has_time(selector, selector->time);
	}
	if (selector->stacks)
		under = follow_stack(selector, context, step);
	selection->place = selector->in_thread && selection->outermost != UINT32_MAX &&
			   has_block(selector, step->block);
	selection->ran = selection->place && now;
	selection->entry = selector->in_thread && under && now && has_block(selector, step->target);
}
