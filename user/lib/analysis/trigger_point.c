// SPDX-License-Identifier: GPL-2.0
#include "analysis/trigger_point.h"
#include "analysis/typical_call.h"

/* A signal finds a thread just after a SYSCALL or an INT3, or else where it was interrupted. */
#define LONGEST_TRAP 2

struct trigger_search {
	struct analysis analysis;
	const struct trigger_mark *mark;
	const struct machine *machine;
	struct trigger_point *point;
	struct stacks *stacks;
	struct typical_search typical;
	struct map exits; /* how many each thread has made */
	bool exact; /* the chosen exit is at the trigger's address */
};

static bool exits_user_mode(const struct step *step)
{
	return (step->block || step->kind == STEP_INTERRUPT) && !is_kernel_ip(step->from) &&
	       (step->ends || is_kernel_ip(step->to));
}

static void consider(struct trigger_search *search, const struct flow_context *context,
		     const struct step *step, const struct stack *stack)
{
	const struct trigger_mark *mark = search->mark;
	bool exact = mark->ip - step->from <= (mark->kind == TRIGGER_CRASH ? LONGEST_TRAP : 0);
	uintptr_t number = (uintptr_t)map__get(&search->exits, (u32)stack->tid) + 1;

	if (map__put(&search->exits, (u32)stack->tid, (void *)number))
		search->analysis.counts.out_of_memory = true;
	/* The trace's clock can be behind, never ahead, so prefer an exit at the right address. */
	if (!(mark->flags & MARK_FROZEN) &&
	    (clock__time(&context->clock) > mark->time || (search->exact && !exact)))
		return;
	search->exact = exact;
	*search->point =
		(struct trigger_point){ .pid = stack->pid, .tid = stack->tid, .exit = number };
	if (mark->kind == TRIGGER_SLOW)
		search->point->call = call_id__of(stack, mark);
}

/* A thread that spins may not enter the kernel in all of the trace before a snapshot on demand. */
static void note_running(struct trigger_search *search, const struct flow_context *context)
{
	u64 time = clock__time(&context->clock);

	if (context->task.tid <= 0 || time > search->mark->time ||
	    time < machine__overwritten(search->machine, context->task.tid))
		return;
	search->point->pid = context->task.pid;
	search->point->tid = context->task.tid;
}

/* It looks at the stack as it is before the step. */
static void on_call_event(struct sink *sink, const struct flow_context *context,
			  const struct step *step)
{
	struct trigger_search *search = container_of(sink, struct trigger_search, analysis.sink);
	s32 wanted = search->mark->tid;
	const struct stack *stack;

	if (clock__time(&context->clock) < search->mark->since)
		return;
	stack = exits_user_mode(step) ? stacks__current(search->stacks, context) : NULL;
	if (stack && (wanted < 0 || stack->tid == wanted))
		consider(search, context, step, stack);
	if (wanted < 0 && !search->point->exit)
		note_running(search, context);
	stacks__call_event(search->stacks, context, step);
	search->analysis.counts.out_of_memory |= stacks__out_of_memory(search->stacks);
}

static void on_step(struct sink *sink, const struct flow_context *context __maybe_unused,
		    const struct step *step, u64 times)
{
	counts__add_step(&container_of(sink, struct analysis, sink)->counts, step, times);
}

static void free_search(struct analysis *analysis)
{
	struct trigger_search *search = container_of(analysis, struct trigger_search, analysis);

	stacks__free(search->stacks);
	typical_search__free(&search->typical);
	map__free(&search->exits, NULL);
	free(search);
}

int trigger_search__new(struct analysis **analysis, struct source *source,
			struct trigger_point *point, struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_search };
	const struct trigger_mark *mark = source__mark(source);
	struct trigger_search *search;
	int err;

	if (!mark)
		return error__set(
			error, ENODATA,
			"the trace is not a snapshot that a trigger took; read it with 'rtit history' or 'rtit profile'");
	err = analysis__need_branches(source__config(source), error);
	search = err ? NULL : malloc(sizeof(*search));
	if (!search)
		return err ?: error__no_memory(error);
	*point = (struct trigger_point){ .pid = mark->pid, .tid = mark->tid };
	*search = (struct trigger_search){
		.analysis = { &ops, DETAIL_CALLS,
			      .sink = { .step = on_step, .call_event = on_call_event } },
		.mark = mark,
		.machine = source__machine(source),
		.point = point,
	};
	typical_search__init(&search->typical, mark);
	search->stacks = stacks__new(mark->kind == TRIGGER_SLOW ? &search->typical.hooks : NULL,
				     source__machine(source));
	if (!search->stacks) {
		free(search);
		return error__no_memory(error);
	}
	search->analysis.stacks = search->stacks;
	*analysis = &search->analysis;
	return 0;
}

void trigger_search__finish(struct analysis *analysis)
{
	struct trigger_search *search = container_of(analysis, struct trigger_search, analysis);
	struct trigger_point *point = search->point;

	point->other_calls = typical_search__choose(&search->typical, &point->call,
						    &point->typical);
	analysis->counts.out_of_memory |= search->typical.out_of_memory;
}

/* Only intel_pt, which cannot freeze, leaves trace from before a pause, with nothing to mark it. */
bool cutoff__admits(struct cutoff *cutoff, const struct flow_context *context,
		    const struct step *step)
{
	const struct trigger_mark *mark = cutoff->mark;
	u64 time;

	if (!mark)
		return true;
	if (!cutoff->point.exit || context->task.tid != cutoff->point.tid) {
		if (mark->flags & MARK_FROZEN)
			return true;
		time = clock__time(&context->clock);
		return time >= mark->since && time <= mark->time;
	}
	if (cutoff__is_reached(cutoff) || clock__time(&context->clock) < mark->since)
		return false;
	cutoff->exits += exits_user_mode(step);
	return true;
}
