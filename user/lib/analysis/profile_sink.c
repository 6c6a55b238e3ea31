// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile_sink.h"
#include "analysis/runs.h"
#include "callstack/summary.h"

struct function_count {
	struct object *object;
	const struct symbol *symbol;
	u64 calls;
	s64 arrivals; /* as in struct function_entry */
	u64 instructions;
};

static struct profile_sink *sink_of(struct sink *sink)
{
	return container_of(sink, struct profile_sink, sink);
}

static void count(struct profile_sink *own, const struct block *block, u64 calls, s64 arrivals,
		  u64 instructions)
{
	u64 key = (uintptr_t)function_key(block->object, block->symbol);
	struct function_count *sum = map__get(&own->functions, key);

	if (sum) {
		sum->calls += calls;
		sum->arrivals += arrivals;
		sum->instructions += instructions;
		return;
	}
	sum = malloc(sizeof(*sum));
	if (sum && !map__put(&own->functions, key, sum)) {
		*sum = (struct function_count){ block->object, block->symbol, calls, arrivals,
						instructions };
		return;
	}
	free(sum);
	own->counts.out_of_memory = true;
}

static bool begins_function(const struct block *block)
{
	return block && block->symbol && block->address == block->symbol->start;
}

/*
 * A tail call, or a call through the PLT, ends in a jump, and one through a retpoline in a return.
 * A signal handler, or a function that is called from outside the filters, is entered where tracing
 * begins or the kernel returns.
 */
static bool enters_function(const struct step *step)
{
	const struct block *from = step->block, *to = step->target;

	if (step->kind == STEP_BEGIN || step->kind == STEP_INTERRUPT)
		return begins_function(to);
	if (step->kind != STEP_BRANCH || !to || step->compressed || from->thunk)
		return false;
	/* A label may follow a call, and whether that call's return is compressed is chance. */
	if (from->kind == INSN_RET && to->symbol && to->symbol->is_label)
		return false;
	if (block__pushes(from))
		return !to->symbol || begins_function(to) || !block__same_function(from, to);
	return begins_function(to) && (insn_is_far(from->kind) || !block__same_function(from, to));
}

static void count_totals(struct sink *sink, const struct flow_context *context __maybe_unused,
			 const struct step *step, u64 times)
{
	counts__add_step(&sink_of(sink)->counts, step, times);
}

/* Cycles that come with no instruction wait for the next that has a time. */
static u64 take_cycles(struct profile_sink *own, const struct flow_context *context,
		       const struct step *step)
{
	uintptr_t counted;

	if (!own->plan.cycles || !step->timed || !step->insns)
		return 0;
	counted = (uintptr_t)map__get(&own->cycles, (uintptr_t)context) ?: 1;
	if (counted != context->cycles + 1 &&
	    map__put(&own->cycles, (uintptr_t)context, (void *)(uintptr_t)(context->cycles + 1)))
		own->counts.out_of_memory = true;
	return context->cycles + 1 - counted;
}

static void count_instructions(struct profile_sink *own, const struct flow_context *context,
			       const struct step *step, u64 times)
{
	counts__add_step(&own->counts, step, times);
	if (!step->insns)
		return;
	count(own, step->block, 0, 0, step->insns * times);
	if (own->plan.runs &&
	    runs__add_step(&own->runs, step, times, take_cycles(own, context, step)))
		own->counts.out_of_memory = true;
}

static void count_entry(struct profile_sink *own, const struct step *step, u64 times)
{
	bool near;

	if (!enters_function(step))
		return;
	near = step->kind == STEP_BRANCH && !insn_is_far(step->block->kind);
	count(own, step->target, near ? times : 0, near ? 0 : times, 0);
}

/* A function that is interrupted at its first instruction is entered again on resuming. */
static const struct block *interrupted_entry(const struct flow_context *context,
					     const struct step *step)
{
	const struct block *block = step->kind == STEP_INTERRUPT ?
					    context__block_at(context, step->from) :
					    NULL;

	return begins_function(block) ? block : NULL;
}

static void count_functions(struct sink *sink, const struct flow_context *context,
			    const struct step *step, u64 times)
{
	const struct block *interrupted = interrupted_entry(context, step);
	struct profile_sink *own = sink_of(sink);

	count_instructions(own, context, step, times);
	count_entry(own, step, times);
	if (interrupted)
		count(own, interrupted, 0, -(s64)times, 0);
}

static void count_selected(struct sink *sink, const struct flow_context *context,
			   const struct step *step, u64 times)
{
	const struct block *interrupted = interrupted_entry(context, step);
	struct profile_sink *own = sink_of(sink);
	struct selector *selector = own->plan.selector;

	selector__step(selector, context, step);
	if (selector->selection.ran) {
		count_instructions(own, context, step, times);
	} else {
		take_cycles(own, context, step);
		own->left_out += step->insns * times;
		if (step->nr_events)
			counts__add_events(&own->counts, step);
	}
	if (selector->selection.entry)
		count_entry(own, step, times);
	if (interrupted && selector->in_thread && selector->selection.outermost != UINT32_MAX &&
	    selector__has_time(selector, selector->time) &&
	    selector__has_code(selector, interrupted->object, interrupted->symbol))
		count(own, interrupted, 0, -(s64)times, 0);
}

static void follow_step(struct sink *sink, const struct flow_context *context,
			const struct step *step, u64 times)
{
	const struct profile_plan *plan = &sink_of(sink)->plan;

	(plan->selector ? count_selected : count_functions)(sink, context, step, times);
	if (plan->task_counter)
		task_counter__add(plan->task_counter, context,
				  !plan->selector || plan->selector->selection.ran);
	if (plan->stack_counter)
		stacks__step(plan->stack_counter->stacks, context, step);
}

static void on_call_event(struct sink *sink, const struct flow_context *context,
			  const struct step *step)
{
	stack_counter__call_event(sink_of(sink)->plan.stack_counter, context, step);
}

static void on_task_event(struct sink *sink, const struct flow_context *context,
			  const struct step *step)
{
	task_counter__add(sink_of(sink)->plan.task_counter, context, true);
	if (sink_of(sink)->plan.stack_counter)
		on_call_event(sink, context, step);
}

static void summarize(struct sink *sink, struct call_log *log)
{
	summarizer__run(sink_of(sink)->summarizer, log);
}

static bool take_summary(struct sink *sink, struct flow_context *context,
			 const struct call_log *log, const struct log_summary *summary)
{
	return stack_counter__take_summary(sink_of(sink)->plan.stack_counter, context, log,
					   summary);
}

struct profile_sink *profile_sink__new(const struct profile_plan *plan)
{
	struct profile_sink *own = malloc(sizeof(*own));

	if (!own)
		return NULL;
	*own = (struct profile_sink){
		.sink = { count_functions, plan->task_counter ? on_task_event : on_call_event,
			  .take_summary = take_summary },
		.plan = *plan,
	};
	if (plan->detail == DETAIL_TOTALS) {
		own->sink.step = count_totals;
	} else if (plan->detail == DETAIL_STEPS) {
		own->sink.step = follow_step;
	} else if (plan->narrowing) {
		/* It follows no stacks, so this cannot fail. */
		selector__init(&own->own_selector, plan->narrowing, NULL);
		own->plan.selector = &own->own_selector;
		own->sink.step = count_selected;
	}
	if (plan->detail == DETAIL_CALLS && !plan->task_counter &&
	    stack_counter__takes_summaries(plan->stack_counter))
		own->summarizer = summarizer__new();
	own->sink.summarize = own->summarizer ? summarize : NULL;
	return own;
}

void profile_sink__free(struct profile_sink *own)
{
	counts__free(&own->counts);
	map__free(&own->functions, free);
	map__free(&own->runs, free);
	map__free(&own->cycles, NULL);
	selector__free(&own->own_selector);
	free(own->summarizer);
	free(own);
}

int profile_sink__add_functions(const struct profile_sink *own, struct catalog *catalog)
{
	const struct function_count *part;

	for (size_t cursor = 0; (part = map__next(&own->functions, &cursor));) {
		struct function_entry *entry = catalog__function(catalog, part->object,
								 part->symbol);

		if (!entry)
			return -ENOMEM;
		entry->function.calls += part->calls;
		entry->arrivals += part->arrivals;
		if (!catalog->inlined)
			entry->function.self.instructions += part->instructions;
	}
	return 0;
}
