// SPDX-License-Identifier: GPL-2.0
#include "analysis/profiler.h"
#include "analysis/runs.h"
#include "analysis/stack_counter.h"
#include "callstack/summary.h"

#define NEEDS_RUNS (PROFILE_LINES | PROFILE_INLINED | PROFILE_COVERAGE | PROFILE_BLOCKS)

struct function_count {
	struct object *object;
	const struct symbol *symbol;
	u64 calls;
	s64 arrivals; /* as in struct function_entry */
	u64 instructions;
};

/* What one decoding thread has counted. */
struct profile_sink {
	struct sink sink;
	struct stack_counter *stack_counter;
	struct summarizer *summarizer; /* or NULL */
	struct counts counts;
	struct map functions;
	struct map runs;
	bool counts_runs;
	struct profile_sink *next;
};

struct profiler {
	struct analysis analysis;
	struct profiler_options options;
	struct profile_sink *sinks;
	struct catalog catalog;
	struct stack_counter stack_counter; /* zeroed without stacks */
};

static struct profiler *profiler_of(struct analysis *analysis)
{
	return container_of(analysis, struct profiler, analysis);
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
	counts__add_step(&container_of(sink, struct profile_sink, sink)->counts, step, times);
}

static void count_functions(struct sink *sink, const struct flow_context *context,
			    const struct step *step, u64 times)
{
	struct profile_sink *own = container_of(sink, struct profile_sink, sink);

	count_totals(sink, context, step, times);
	if (step->insns)
		count(own, step->block, 0, 0, step->insns * times);
	if (enters_function(step)) {
		bool near = step->kind == STEP_BRANCH && !insn_is_far(step->block->kind);

		count(own, step->target, near ? times : 0, near ? 0 : times, 0);
	}
	/* A function that is interrupted at its first instruction is entered again on resuming. */
	if (step->kind == STEP_INTERRUPT && begins_function(context__block_at(context, step->from)))
		count(own, context__block_at(context, step->from), 0, -(s64)times, 0);
	if (own->counts_runs && step->insns && runs__add_step(&own->runs, step, times))
		own->counts.out_of_memory = true;
}

static void follow_step(struct sink *sink, const struct flow_context *context,
			const struct step *step, u64 times)
{
	count_functions(sink, context, step, times);
	stacks__step(container_of(sink, struct profile_sink, sink)->stack_counter->stacks, context,
		     step);
}

static void on_call_event(struct sink *sink, const struct flow_context *context,
			  const struct step *step)
{
	stack_counter__call_event(container_of(sink, struct profile_sink, sink)->stack_counter,
				  context, step);
}

static void summarize(struct sink *sink, struct call_log *log)
{
	summarizer__run(container_of(sink, struct profile_sink, sink)->summarizer, log);
}

static bool take_summary(struct sink *sink, struct flow_context *context,
			 const struct call_log *log, const struct log_summary *summary)
{
	return stack_counter__take_summary(
		container_of(sink, struct profile_sink, sink)->stack_counter, context, log,
		summary);
}

static struct sink *new_sink(struct analysis *analysis)
{
	struct profiler *profiler = profiler_of(analysis);
	struct profile_sink *own = malloc(sizeof(*own));

	if (!own)
		return NULL;
	*own = (struct profile_sink){
		.sink = { profiler->options.flags ? count_functions : count_totals, on_call_event,
			  .take_summary = take_summary },
		.stack_counter = &profiler->stack_counter,
		.counts_runs = profiler->options.flags & NEEDS_RUNS,
		.next = profiler->sinks,
	};
	if (analysis->detail == DETAIL_STEPS)
		own->sink.step = follow_step;
	if (analysis->detail == DETAIL_CALLS && stack_counter__takes_summaries(own->stack_counter))
		own->summarizer = summarizer__new();
	own->sink.summarize = own->summarizer ? summarize : NULL;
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
	struct stacks *stacks = profiler_of(analysis)->stack_counter.stacks;

	if (stacks)
		stacks__lose(stacks);
}

static int add_functions(struct catalog *catalog, const struct profile_sink *own)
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

/* Sum what the decoding threads have counted, in the catalog and in @runs. */
static int sum_sinks(struct profiler *profiler, struct runs *runs)
{
	struct map sum = {};
	int err = 0;

	catalog__reset(&profiler->catalog);
	for (const struct profile_sink *own = profiler->sinks; own && !err; own = own->next)
		err = add_functions(&profiler->catalog, own) ?: runs__merge(&sum, &own->runs);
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

static int no_time(struct rtit_error *error)
{
	return error__set(
		error, ENODATA,
		"the trace has no timing packets; take it without tsc=0, or ask only for instructions");
}

static int fill_profile(struct profiler *profiler, struct runs *runs, struct profile *profile,
			struct rtit_error *error)
{
	const char *name = profiler->options.object;
	struct catalog *catalog = &profiler->catalog;
	const struct object *object = NULL;
	int err = 0;

	if (sum_sinks(profiler, runs) || stack_counter__add_slow_call(&profiler->stack_counter) ||
	    catalog__list_functions(catalog, profile) ||
	    (profile__has(profile, PROFILE_STACKS) &&
	     stack_counter__flatten(&profiler->stack_counter, profile)) ||
	    (profile__has(profile, PROFILE_LINES) && catalog__list_lines(catalog, profile)))
		return error__no_memory(error);
	if (needs_time(&profiler->options) && !profile->ended && profile->totals.instructions)
		return no_time(error);
	if (profile__has(profile, PROFILE_BLOCKS) || name)
		err = runs__choose_object(runs, name, &object, error);
	if (!err && profile__has(profile, PROFILE_BLOCKS) &&
	    runs__list_blocks(runs, object, profile))
		return error__no_memory(error);
	if (!err && profile__has(profile, PROFILE_COVERAGE))
		err = coverage__list(profile, runs, name, catalog, error);
	return err ?: profile->strings.out_of_memory ? error__no_memory(error) : 0;
}

static int make_profile(struct analysis *analysis, struct profile *profile,
			struct rtit_error *error)
{
	struct runs runs = {};
	int err;

	profile->flags = profiler_of(analysis)->options.flags;
	err = fill_profile(profiler_of(analysis), &runs, profile, error);
	vec_free(&runs);
	return err;
}

static void free_profiler(struct analysis *analysis)
{
	struct profiler *profiler = profiler_of(analysis);

	for (struct profile_sink *own = profiler->sinks, *next; own; own = next) {
		next = own->next;
		counts__free(&own->counts);
		map__free(&own->functions, free);
		map__free(&own->runs, free);
		free(own->summarizer);
		free(own);
	}
	stack_counter__free(&profiler->stack_counter);
	catalog__free(&profiler->catalog);
	free(profiler);
}

static enum flow_detail detail_for(unsigned int flags)
{
	if (flags & PROFILE_STACKS)
		return flags & (PROFILE_LINE_TOTALS | PROFILE_INLINED) ? DETAIL_STEPS :
									 DETAIL_CALLS;
	return flags ? DETAIL_EDGES : DETAIL_TOTALS;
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
	if (needs_time(options) && config->time.mult && !config->tsc)
		return no_time(error);
	profiler = malloc(sizeof(*profiler));
	if (!profiler)
		return error__no_memory(error);
	*profiler = (struct profiler){
		.analysis = { .ops = &ops, .detail = detail_for(options->flags) },
		.options = *options,
		.catalog.inlined = options->flags & PROFILE_INLINED,
	};
	if ((options->flags & PROFILE_STACKS) &&
	    stack_counter__init(&profiler->stack_counter, options->flags, options->monotonic,
				&profiler->catalog, source)) {
		free_profiler(&profiler->analysis);
		return error__no_memory(error);
	}
	profiler->analysis.stacks = profiler->stack_counter.stacks;
	*analysis = &profiler->analysis;
	return 0;
}
