// SPDX-License-Identifier: GPL-2.0
#include "analysis/annotation.h"
#include "analysis/profile_sink.h"
#include "analysis/profiler.h"
#include "profile/groups.h"

#define NEEDS_RUNS (PROFILE_LINES | PROFILE_INLINED | PROFILE_COVERAGE | PROFILE_BLOCKS)

struct profiler {
	struct analysis analysis;
	struct profiler_options options;
	struct profile_plan plan;
	struct profile_sink *sinks;
	struct catalog catalog;
	struct machine *machine;
	/* Each is zeroed unless the plan has it. */
	struct stack_counter stack_counter;
	struct task_counter task_counter;
	struct selector selector;
};

static struct profiler *profiler_of(struct analysis *analysis)
{
	return container_of(analysis, struct profiler, analysis);
}

static struct sink *new_sink(struct analysis *analysis)
{
	struct profiler *profiler = profiler_of(analysis);
	struct profile_sink *own = profile_sink__new(&profiler->plan);

	if (!own)
		return NULL;
	own->next = profiler->sinks;
	profiler->sinks = own;
	return &own->sink;
}

static void collect(struct analysis *analysis, struct counts *sum)
{
	for (const struct profile_sink *own = profiler_of(analysis)->sinks; own; own = own->next)
		counts__merge(sum, &own->counts);
}

static void lose_stacks(struct analysis *analysis)
{
	struct profiler *profiler = profiler_of(analysis);

	if (profiler->stack_counter.stacks)
		stacks__lose(profiler->stack_counter.stacks);
	if (profiler->selector.stacks)
		stacks__lose(profiler->selector.stacks);
}

/* Sum what the decoding threads have counted, in the catalog and in @runs. */
static int sum_sinks(struct profiler *profiler, bool with_runs, struct runs *runs)
{
	struct map sum = {};
	int err = 0;

	catalog__reset(&profiler->catalog);
	for (const struct profile_sink *own = profiler->sinks; own && !err; own = own->next) {
		err = profile_sink__add_functions(own, &profiler->catalog);
		if (!err && with_runs)
			err = runs__merge(&sum, &own->runs);
	}
	err = err ?: runs__list(runs, &sum);
	map__free(&sum, free);
	if (!err && (profiler->options.flags & (PROFILE_LINES | PROFILE_INLINED)))
		err = runs__count_lines(runs, &profiler->catalog);
	return err;
}

static bool needs_time(const struct profiler_options *options)
{
	return (options->flags & (PROFILE_BY_TIME | PROFILE_DURATIONS)) && !options->monotonic;
}

static bool chooses_time(const struct profiler_options *options)
{
	return options->narrowing && options->narrowing->times.len;
}

static int no_time(struct rtit_error *error)
{
	return error__set(
		error, ENODATA,
		"the trace has no timing packets; take it without tsc=0, or ask only for instructions");
}

/* The functions must be listed before all that refers to them, and after the last is added. */
static int list_counts(struct profiler *profiler, struct runs *runs, struct profile *profile)
{
	bool instructions = profile__has(profile, PROFILE_INSTRUCTIONS);
	struct catalog *catalog = &profiler->catalog;
	int err = sum_sinks(profiler, profile->flags & NEEDS_RUNS, runs) ?:
			  stack_counter__add_slow_call(&profiler->stack_counter);

	if (!err && instructions)
		err = runs__add_targets(runs, catalog);
	err = err ?: catalog__list_functions(catalog, profile);
	if (!err && profile__has(profile, PROFILE_STACKS))
		err = stack_counter__flatten(&profiler->stack_counter, profile);
	if (!err && profile__has(profile, PROFILE_LINES))
		err = catalog__list_lines(catalog, profile);
	if (!err && instructions)
		err = runs__list_instructions(runs, catalog, profile);
	if (!err && profiler->plan.task_counter)
		err = task_counter__list(&profiler->task_counter, profile);
	return err;
}

static int finish_narrowing(struct profiler *profiler, struct profile *profile)
{
	const struct selector *selector = &profiler->selector;

	for (const struct profile_sink *own = profiler->sinks; own; own = own->next)
		profile->left_out += own->left_out;
	if (selector->stacks)
		profile->too_deep = stacks__too_deep(selector->stacks);
	if (selector->stacks && stacks__out_of_memory(selector->stacks))
		return -ENOMEM;
	if (selector->partial_calls &&
	    totals__add_problem(
		    &profile->totals, PROBLEM_AMBIGUOUS_STACK, NULL,
		    "the trace begins within a call of the chosen function, so what ran before control returned to it is not counted",
		    selector->partial_calls))
		return -ENOMEM;
	return narrowing__finish(profiler->plan.narrowing, &selector->under, profile);
}

static int fill_profile(struct profiler *profiler, struct runs *runs, struct profile *profile,
			struct rtit_error *error)
{
	const char *name = profiler->options.object;
	const struct object *object = NULL;
	int err = 0;

	if (list_counts(profiler, runs, profile) ||
	    (profiler->plan.narrowing && finish_narrowing(profiler, profile)))
		return error__no_memory(error);
	if ((profile->totals.instructions || profile->left_out) &&
	    ((needs_time(&profiler->options) && !profile->ended) ||
	     (chooses_time(&profiler->options) && !profiler->selector.began)))
		return no_time(error);
	if (profile__has(profile, PROFILE_BLOCKS) || name)
		err = runs__choose_object(runs, name, &object, error);
	if (!err && profile__has(profile, PROFILE_BLOCKS) &&
	    runs__list_blocks(runs, object, profile))
		return error__no_memory(error);
	if (!err && profile__has(profile, PROFILE_COVERAGE))
		err = coverage__list(profile, runs, name, &profiler->catalog, error);
	return err ?: profile->strings.out_of_memory ? error__no_memory(error) : 0;
}

static int make_profile(struct analysis *analysis, struct profile *profile,
			struct rtit_error *error)
{
	struct runs runs = {};
	int err;

	profile->flags = profiler_of(analysis)->options.flags;
	profile->recorded = machine__recording_time(profiler_of(analysis)->machine);
	err = fill_profile(profiler_of(analysis), &runs, profile, error);
	vec_free(&runs);
	return err;
}

int profiler__annotate(struct analysis *analysis,
		       bool (*is_wanted)(const struct function *function, void *context),
		       void *context, struct annotation *annotation)
{
	struct profiler *profiler = profiler_of(analysis);
	const struct function_entry *last = NULL;
	struct runs runs = {};
	int err = sum_sinks(profiler, true, &runs);
	bool wanted = false;
	size_t kept = 0;

	for (size_t i = 0; !err && i < runs.len; i++) {
		const struct function_entry *entry = catalog__function(&profiler->catalog,
								       runs.items[i].object,
								       runs.items[i].symbol);

		if (entry != last)
			wanted = entry && is_wanted(&entry->function, context);
		last = entry;
		err = entry ? 0 : -ENOMEM;
		if (wanted)
			runs.items[kept++] = runs.items[i];
	}
	runs.len = kept;
	annotation->has_cycles = profiler->plan.cycles;
	annotation->recorded = machine__recording_time(profiler->machine);
	err = err ?: annotation__fill(annotation, &runs, &profiler->catalog);
	vec_free(&runs);
	return err;
}

static void free_profiler(struct analysis *analysis)
{
	struct profiler *profiler = profiler_of(analysis);

	for (struct profile_sink *own = profiler->sinks, *next; own; own = next) {
		next = own->next;
		profile_sink__free(own);
	}
	stack_counter__free(&profiler->stack_counter);
	task_counter__free(&profiler->task_counter);
	selector__free(&profiler->selector);
	catalog__free(&profiler->catalog);
	free(profiler);
}

static enum flow_detail detail_for(const struct profile_plan *plan, unsigned int flags)
{
	bool in_order = flags & (PROFILE_STACKS | PROFILE_TASKS);

	if (plan->cycles ||
	    (plan->narrowing && (in_order || narrowing__needs_order(plan->narrowing))) ||
	    ((flags & PROFILE_STACKS) && (flags & (PROFILE_LINE_TOTALS | PROFILE_INLINED))))
		return DETAIL_STEPS;
	if (in_order)
		return DETAIL_CALLS;
	return flags ? DETAIL_EDGES : DETAIL_TOTALS;
}

static int make_plan(struct profiler *profiler, struct source *source)
{
	const struct profiler_options *options = &profiler->options;
	struct profile_plan *plan = &profiler->plan;

	plan->runs = options->annotates || (options->flags & NEEDS_RUNS);
	plan->cycles = options->cycles && source__config(source)->cyc;
	if (options->narrowing && !narrowing__is_empty(options->narrowing))
		plan->narrowing = options->narrowing;
	plan->detail = detail_for(plan, options->flags);
	if (options->flags & PROFILE_TASKS)
		plan->task_counter = &profiler->task_counter;
	if (plan->narrowing && plan->detail == DETAIL_STEPS) {
		plan->selector = &profiler->selector;
		if (selector__init(plan->selector, plan->narrowing, profiler->machine))
			return -ENOMEM;
	}
	if (!(options->flags & PROFILE_STACKS))
		return 0;
	plan->stack_counter = &profiler->stack_counter;
	if (stack_counter__init(plan->stack_counter, options->flags, options->monotonic,
				&profiler->catalog, source))
		return -ENOMEM;
	if (plan->selector)
		stack_counter__narrow(plan->stack_counter, plan->selector);
	return 0;
}

int profiler__new(struct analysis **analysis, struct source *source,
		  const struct profiler_options *options, struct rtit_error *error)
{
	static const struct analysis_ops ops = {
		.new_sink = new_sink,
		.collect = collect,
		.paused = lose_stacks,
		.profile = make_profile,
		.free = free_profiler,
	};
	const struct trace_config *config = source__config(source);
	int err = analysis__need_branches(config, error);
	struct profiler *profiler;

	if (err)
		return err;
	/* Bare packets come with no configuration; fill_profile() checks those. */
	if ((needs_time(options) || chooses_time(options)) && config->time.mult && !config->tsc)
		return no_time(error);
	profiler = malloc(sizeof(*profiler));
	if (!profiler)
		return error__no_memory(error);
	*profiler = (struct profiler){
		.analysis.ops = &ops,
		.options = *options,
		.catalog.inlined = options->flags & PROFILE_INLINED,
		.catalog.call_addresses = options->flags & PROFILE_INSTRUCTIONS,
		.machine = source__machine(source),
	};
	if (make_plan(profiler, source)) {
		free_profiler(&profiler->analysis);
		return error__no_memory(error);
	}
	profiler->analysis.detail = profiler->plan.detail;
	profiler->analysis.stacks = profiler->stack_counter.stacks ?: profiler->selector.stacks;
	*analysis = &profiler->analysis;
	return 0;
}
