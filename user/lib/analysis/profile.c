// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/gather.h"
#include "analysis/profile.h"
#include "analysis/tree.h"
#include "source/open.h"

/* What one decoding thread has counted of one function. */
struct count {
	struct object *object;
	const struct symbol *symbol;
	u64 calls;
	s64 arrivals;
	u64 instructions;
};

/* What one decoding thread has counted. */
struct tally {
	struct sink sink;
	struct tree *tree;
	struct totals totals;
	struct map functions;
	struct map runs;
	bool counts_runs;
	struct tally *next;
};

struct profile {
	struct source *source;
	struct pipeline *pipeline;
	struct profile_options options;
	enum flow_detail detail;
	struct tally *tallies;
	struct catalog catalog;
	struct tree *tree; /* NULL without stacks */
};

static void count(struct tally *tally, const struct block *block, u64 calls, s64 arrivals,
		  u64 instructions)
{
	u64 key = (uintptr_t)function_key(block->object, block->symbol);
	struct count *sum = map__get(&tally->functions, key);

	if (sum) {
		sum->calls += calls;
		sum->arrivals += arrivals;
		sum->instructions += instructions;
		return;
	}
	sum = malloc(sizeof(*sum));
	if (sum && !map__put(&tally->functions, key, sum)) {
		*sum = (struct count){ block->object, block->symbol, calls, arrivals,
				       instructions };
		return;
	}
	free(sum);
	tally->totals.out_of_memory = true;
}

static bool begins_function(const struct block *block)
{
	return block && block->symbol && block->address == block->symbol->start;
}

/*
 * A tail call, or a call through the PLT, ends in a jump. A signal handler, or a function that is
 * called from outside the filters, is entered where tracing begins or the kernel returns.
 */
static bool enters_function(const struct step *step)
{
	const struct block *from = step->block, *to = step->target;

	if (step->kind == STEP_BEGIN || step->kind == STEP_INTERRUPT)
		return begins_function(to);
	if (step->kind != STEP_BRANCH || !to || from->kind == INSN_RET)
		return false;
	if (block__pushes(from))
		return true;
	return begins_function(to) && (insn_is_far(from->kind) || !block__same_function(from, to));
}

static void count_totals(struct sink *sink, const struct flow *flow __maybe_unused,
			 const struct step *step, u64 times)
{
	totals__add_step(&container_of(sink, struct tally, sink)->totals, step, times);
}

static void count_functions(struct sink *sink, const struct flow *flow, const struct step *step,
			    u64 times)
{
	struct tally *tally = container_of(sink, struct tally, sink);

	count_totals(sink, flow, step, times);
	if (step->insns)
		count(tally, step->block, 0, 0, step->insns * times);
	if (enters_function(step)) {
		bool near = step->kind == STEP_BRANCH && !insn_is_far(step->block->kind);

		count(tally, step->target, near ? times : 0, near ? 0 : times, 0);
	}
	/* What is interrupted at its first instruction will seem to arrive there once more. */
	if (step->kind == STEP_INTERRUPT && begins_function(flow__block_at(flow, step->from)))
		count(tally, flow__block_at(flow, step->from), 0, -(s64)times, 0);
	if (tally->counts_runs && step->insns && runs__add_step(&tally->runs, step, times))
		tally->totals.out_of_memory = true;
}

static void follow_step(struct sink *sink, const struct flow *flow, const struct step *step,
			u64 times)
{
	count_functions(sink, flow, step, times);
	stacks__step(container_of(sink, struct tally, sink)->tree->stacks, flow, step);
}

static void cross(struct sink *sink, const struct flow *flow, const struct step *step)
{
	tree__cross(container_of(sink, struct tally, sink)->tree, flow, step);
}

static struct sink *new_tally(void *context)
{
	struct profile *profile = context;
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	if (profile->detail == DETAIL_STEPS)
		tally->sink.step = follow_step;
	else
		tally->sink.step = profile->options.functions ? count_functions : count_totals;
	tally->sink.cross = cross;
	tally->tree = profile->tree;
	tally->counts_runs = profile->options.code;
	tally->next = profile->tallies;
	profile->tallies = tally;
	return &tally->sink;
}

static void lose_stacks(void *context)
{
	struct profile *profile = context;

	if (profile->tree)
		stacks__lose(profile->tree->stacks);
}

static enum flow_detail detail_for(const struct profile_options *options)
{
	if (options->stacks)
		return options->line_totals || options->inlined ? DETAIL_STEPS : DETAIL_CALLS;
	return options->functions ? DETAIL_EDGES : DETAIL_TOTALS;
}

int profile__new(struct profile **result, struct source *source,
		 const struct profile_options *options, struct rtit_error *error)
{
	struct profile *profile = calloc(1, sizeof(*profile));
	const struct pipeline_options decoding = {
		.detail = detail_for(options),
		.threads = options->threads,
		.plain = options->plain,
		.new_sink = new_tally,
		.paused = lose_stacks,
		.context = profile,
	};
	int err;

	if (!profile)
		return error__no_memory(error);
	profile->source = source;
	profile->options = *options;
	profile->options.code |= options->lines || options->inlined || options->coverage ||
				 options->one_object;
	profile->detail = decoding.detail;
	profile->catalog.inlined = options->inlined;
	if (options->stacks)
		profile->tree = tree__new(options, &profile->catalog, source__machine(source));
	err = options->stacks && !profile->tree ?
		      error__no_memory(error) :
		      pipeline__new(&profile->pipeline, source, &decoding, error);
	if (err)
		profile__free(profile);
	else
		*result = profile;
	return err;
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	pipeline__free(profile->pipeline);
	for (struct tally *tally = profile->tallies, *next; tally; tally = next) {
		next = tally->next;
		totals__free(&tally->totals);
		map__free(&tally->functions, free);
		map__free(&tally->runs, free);
		free(tally);
	}
	tree__free(profile->tree);
	catalog__free(&profile->catalog);
	free(profile);
}

struct pipeline *profile__pipeline(struct profile *profile)
{
	return profile->pipeline;
}

static int add_functions(struct catalog *catalog, const struct tally *tally)
{
	const struct count *part;

	for (size_t cursor = 0; (part = map__next(&tally->functions, &cursor));) {
		struct routine *routine = catalog__function(catalog, part->object, part->symbol);

		if (!routine)
			return -ENOMEM;
		routine->function.calls += part->calls;
		routine->arrivals += part->arrivals;
		if (!catalog->inlined)
			routine->function.self_instructions += part->instructions;
	}
	return 0;
}

static int add_tallies(struct profile *profile, struct report *report)
{
	struct map runs = {};
	int err = 0;

	catalog__reset(&profile->catalog);
	for (const struct tally *tally = profile->tallies; tally; tally = tally->next) {
		totals__merge(&report->totals, &tally->totals);
		err = err ?: add_functions(&profile->catalog, tally);
		err = err ?: runs__merge(&runs, &tally->runs);
	}
	err = err ?: runs__list(&runs, report);
	map__free(&runs, free);
	if (!err && (profile->options.lines || profile->options.inlined))
		err = runs__spread(report, &profile->catalog);
	return report->totals.out_of_memory ? -ENOMEM : err;
}

static int list_functions(struct report *report, const struct catalog *catalog)
{
	struct routine *routine;
	struct map by_key = {};
	int err;

	for (size_t cursor = 0; (routine = map__next(&catalog->routines, &cursor));) {
		struct function *function = vec_push(&report->functions);

		if (!function)
			return -ENOMEM;
		*function = routine->function;
		/* The trace may end before an interrupted function resumes. */
		function->calls += MAX(routine->arrivals, 0);
		function->durations = histogram__sum_up(routine->durations);
	}
	err = report__order_functions(report, &by_key);
	for (size_t cursor = 0; !err && (routine = map__next(&catalog->routines, &cursor));)
		routine->index = report__index(report, &by_key, routine->function.key);
	map__free(&by_key, NULL);
	return err;
}

static int compare_lines(const void *left, const void *right)
{
	const struct report_line *a = left, *b = right;

	return ascending(a->function, b->function) ?:
		       strcmp(a->file ?: "", b->file ?: "") ?:
		       ascending(a->line, b->line);
}

static int list_lines(struct report *report, const struct catalog *catalog)
{
	const struct site *site;

	for (size_t cursor = 0; (site = map__next(&catalog->sites, &cursor));) {
		struct report_line *line;

		if (!site->self.instructions && !site->total.instructions)
			continue;
		line = vec_push(&report->lines);
		if (!line)
			return -ENOMEM;
		*line = (struct report_line){ site->file,  site->line, site->routine->index,
					      site->calls, site->self, site->total };
		line->total.instructions = MAX(line->total.instructions, line->self.instructions);
	}
	vec_sort(&report->lines, compare_lines);
	return 0;
}

static int gather(struct profile *profile, struct report *report, struct rtit_error *error)
{
	const struct profile_options *options = &profile->options;
	int err = 0;

	if (add_tallies(profile, report) || list_functions(report, &profile->catalog) ||
	    (profile->tree && tree__report(profile->tree, report)) ||
	    (options->lines && list_lines(report, &profile->catalog)))
		return error__no_memory(error);
	if ((options->by_time || options->durations) && !report->ended &&
	    report->totals.instructions && !options->steady)
		return error__set(
			error, ENODATA,
			"the trace has no timing packets; take it without tsc=0, or ask only for instructions");
	if (options->one_object || (options->coverage && options->object))
		err = runs__choose_object(report, error);
	if (!err && options->coverage)
		err = coverage__list(report, &profile->catalog, error);
	return err;
}

void profile__count(struct profile *profile, struct totals *totals)
{
	*totals = (struct totals){ .trace_bytes = pipeline__progress(profile->pipeline).decoded };
	pipeline__harvest(profile->pipeline);
	for (const struct tally *tally = profile->tallies; tally; tally = tally->next)
		totals__merge(totals, &tally->totals);
	totals__free(totals);
	totals__add_source(totals, profile->source);
}

int profile__report(struct profile *profile, struct report *report, struct rtit_error *error)
{
	int err = totals__check_countable(source__config(profile->source), error);

	*report = (struct report){ .options = profile->options };
	if (err)
		return err;
	pipeline__harvest(profile->pipeline);
	err = gather(profile, report, error);
	report->totals.trace_bytes = pipeline__progress(profile->pipeline).decoded;
	totals__add_source(&report->totals, profile->source);
	if (err)
		report__free(report);
	return err;
}
