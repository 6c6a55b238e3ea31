// SPDX-License-Identifier: GPL-2.0
/*
 * A slice's beginning is written only once it, or one within it, has ended and lasted long enough.
 * So nothing is held but the stacks, unless there is a bound on the number of slices.
 */
#include <string.h>
#include "analysis/catalog.h"
#include "analysis/sieve.h"
#include "analysis/stack.h"
#include "source/open.h"

#define NO_FRAME UINT32_MAX

/* What is kept for each thread. A frame's data is the time at which its slice began. */
struct strand {
	struct sieve_track held;
	u32 first; /* the outermost frame that is asked for, or NO_FRAME */
	u32 begun; /* from there up to this one, their beginnings are written */
	bool described;
};

struct slices {
	struct sink sink;
	struct stack_hooks hooks;
	struct slices_options options;
	struct slice_writer *writer;
	struct source *source;
	struct pipeline *pipeline;
	struct stacks *stacks;
	struct catalog catalog;
	struct map verdicts; /* by a symbol: &chosen or &passed_over */
	struct sieve sieve;
	VEC(struct strand *) strands; /* those that are described, while events may be held */
	u32 nr_tracks;
	struct totals totals;
	struct slices_summary summary;
	bool started;
	bool finishing;
	bool out_of_memory;
};

static struct slices *slices_of(struct stack_hooks *hooks)
{
	return container_of(hooks, struct slices, hooks);
}

static u64 now_of(const struct stack *stack)
{
	return stack->time ?: stack->insns;
}

/* @shown is a symbol's name: "f" also stands for "f@@VERSION" and for copies such as "f.isra.0". */
static bool goes_by(const char *shown, const char *name)
{
	const char *rest = shown + strlen(name);

	if (strncmp(shown, name, strlen(name)))
		return false;
	return !*rest || *rest == '.' || (*rest == '@' && strcmp(rest, "@plt"));
}

static bool is_chosen(struct slices *slices, const struct frame *frame)
{
	static char chosen, passed_over;
	char *verdict;

	if (!slices->options.nr_functions || !frame->symbol)
		return !slices->options.nr_functions;
	verdict = map__get(&slices->verdicts, (uintptr_t)frame->symbol);
	if (verdict)
		return verdict == &chosen;
	verdict = &passed_over;
	for (size_t i = 0; i < slices->options.nr_functions; i++)
		if (goes_by(frame->symbol->name, slices->options.functions[i]) ||
		    goes_by(frame__name(frame), slices->options.functions[i]))
			verdict = &chosen;
	slices->out_of_memory |= !!map__put(&slices->verdicts, (uintptr_t)frame->symbol, verdict);
	return verdict == &chosen;
}

static void emit(struct slices *slices, struct strand *strand, struct slice_event event)
{
	event.track = &strand->held.track;
	if (!strand->described) {
		if (slices->options.most && !vec_push(&slices->strands)) {
			slices->out_of_memory = true;
			return;
		}
		if (slices->options.most)
			slices->strands.items[slices->strands.len - 1] = strand;
		strand->described = true;
		slices->writer->track(slices->writer, event.track);
	}
	if (slices->options.most) {
		slices->out_of_memory |= !!sieve__add(&slices->sieve, &event);
		return;
	}
	slices->summary.written += event.kind == SLICE_END;
	slices->writer->event(slices->writer, &event);
}

static void start(struct slices *slices, const struct stack *stack)
{
	struct moment *moments[] = { &slices->options.from, &slices->options.to };

	slices->started = true;
	slices->summary.timed = stack->time;
	slices->summary.began = now_of(stack);
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++)
		if (moments[i]->relative)
			moments[i]->ns += now_of(stack);
}

static void enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		  enum enter_reason reason __maybe_unused)
{
	struct slices *slices = slices_of(hooks);
	struct strand *strand = stack->data;

	if (unlikely(!slices->started))
		start(slices, stack);
	frame->data = (void *)(uintptr_t)MAX(now_of(stack), slices->options.from.ns);
	if (strand && strand->first == NO_FRAME && is_chosen(slices, frame)) {
		strand->first = stack->depth - 1;
		strand->begun = strand->first;
	}
}

/* Write the beginnings that have been waiting. */
static void begin_all(struct slices *slices, const struct stack *stack, struct strand *strand)
{
	for (; strand->begun < stack->depth; strand->begun++) {
		const struct frame *frame = &stack->frames[strand->begun];
		const struct routine *routine =
			frame->object ?
				catalog__function(&slices->catalog, frame->object, frame->symbol) :
				catalog__named(&slices->catalog, NULL, frame__name(frame));

		slices->out_of_memory |= !routine;
		if (routine)
			emit(slices, strand,
			     (struct slice_event){ .time = (uintptr_t)frame->data,
						   .function = &routine->function,
						   .kind = SLICE_BEGIN });
	}
}

static void leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		  enum leave_reason reason __maybe_unused)
{
	struct slices *slices = slices_of(hooks);
	u64 began = (uintptr_t)frame->data, ended = MIN(now_of(stack), slices->options.to.ns);
	struct strand *strand = stack->data;
	u32 index = stack->depth - 1;

	slices->summary.ended = MAX(slices->summary.ended, now_of(stack));
	if (!strand || strand->first == NO_FRAME)
		return;
	slices->summary.slices += began <= ended;
	if (began <= ended && ended - began >= slices->sieve.min_duration)
		begin_all(slices, stack, strand);
	if (strand->begun > index) {
		emit(slices, strand,
		     (struct slice_event){
			     .time = ended, .value = ended - began, .kind = SLICE_END });
		strand->begun = index;
	}
	if (strand->first == index)
		strand->first = NO_FRAME;
}

static void on_event(struct stack_hooks *hooks, struct stack *stack, const struct flow_event *event)
{
	struct slices *slices = slices_of(hooks);
	struct slice_event mark = { .time = now_of(stack) };
	struct strand *strand = stack->data;

	if (event->kind == EVENT_ERROR) {
		mark.kind = SLICE_GAP;
		mark.value = event->detail;
	} else if (event->kind == EVENT_PTW && strand &&
		   (strand->first != NO_FRAME || !slices->options.nr_functions)) {
		mark.kind = SLICE_PTWRITE;
		mark.value = event->payload;
	} else {
		return;
	}
	/* Before the first instruction there may be no time yet; the summary still counts it. */
	if (strand && slices->started && mark.time >= slices->options.from.ns &&
	    mark.time <= slices->options.to.ns)
		emit(slices, strand, mark);
}

static void named(struct stack_hooks *hooks, struct stack *stack)
{
	struct slices *slices = slices_of(hooks);
	struct strand *strand = stack->data ?: calloc(1, sizeof(*strand));

	slices->out_of_memory |= !strand;
	if (!strand)
		return;
	if (!stack->data) {
		strand->held.track.id = ++slices->nr_tracks;
		strand->first = NO_FRAME;
		stack->data = strand;
	}
	strand->held.track.pid = stack->pid;
	strand->held.track.tid = stack->tid;
	memcpy(strand->held.track.comm, stack->comm, sizeof(stack->comm));
	if (strand->described)
		slices->writer->track(slices->writer, &strand->held.track);
}

static void ended(struct stack_hooks *hooks, struct stack *stack)
{
	struct slices *slices = slices_of(hooks);
	struct strand *strand = stack->data;

	if (strand && strand->described && slices->options.most)
		return;
	/* The threads that last to the end may be asked for by slices__track(). */
	if (strand && strand->described && slices->finishing && vec_push(&slices->strands))
		slices->strands.items[slices->strands.len - 1] = strand;
	else
		free(strand);
}

static void step(struct sink *sink, const struct flow *flow __maybe_unused, const struct step *step,
		 u64 times)
{
	totals__add_step(&container_of(sink, struct slices, sink)->totals, step, times);
}

static void cross(struct sink *sink, const struct flow *flow, const struct step *step)
{
	stacks__cross(container_of(sink, struct slices, sink)->stacks, flow, step);
}

static struct sink *the_sink(void *context)
{
	return &((struct slices *)context)->sink;
}

int slices__new(struct slices **result, struct source *source, const struct slices_options *options,
		struct slice_writer *writer, struct rtit_error *error)
{
	struct slices *slices = malloc(sizeof(*slices));
	const struct pipeline_options decoding = {
		.detail = DETAIL_CALLS,
		.new_sink = the_sink,
		.context = slices,
	};
	int err;

	if (!slices)
		return error__no_memory(error);
	*slices = (struct slices){
		.sink = { step, cross },
		.hooks = { enter, leave, named, ended, on_event, NULL },
		.options = *options,
		.writer = writer,
		.source = source,
		.stacks = stacks__new(&slices->hooks, source__machine(source)),
		.sieve = { .most = options->most, .min_duration = options->min_duration },
	};
	err = slices->stacks ? pipeline__new(&slices->pipeline, source, &decoding, error) :
			       error__no_memory(error);
	if (err)
		slices__free(slices);
	else
		*result = slices;
	return err;
}

void slices__free(struct slices *slices)
{
	if (!slices)
		return;
	pipeline__free(slices->pipeline);
	for (struct stack *stack = NULL;
	     slices->stacks && (stack = stacks__next(slices->stacks, stack));)
		ended(&slices->hooks, stack);
	stacks__free(slices->stacks);
	vec_for_each(strand, &slices->strands)
		free(*strand);
	vec_free(&slices->strands);
	vec_free(&slices->sieve.events);
	map__free(&slices->verdicts, NULL);
	catalog__free(&slices->catalog);
	totals__free(&slices->totals);
	free(slices);
}

struct pipeline *slices__pipeline(struct slices *slices)
{
	return slices->pipeline;
}

int slices__finish(struct slices *slices, struct slices_summary *summary, struct rtit_error *error)
{
	int err = totals__check_countable(source__config(slices->source), error);

	if (err)
		return err;
	slices->finishing = true;
	pipeline__harvest(slices->pipeline);
	stacks__catch_up(slices->stacks);
	stacks__end(slices->stacks);
	if (slices->out_of_memory || stacks__out_of_memory(slices->stacks))
		return error__no_memory(error);
	sieve__drop_short(&slices->sieve);
	vec_for_each(event, &slices->sieve.events)
		slices->writer->event(slices->writer, event);

	slices->totals.trace_bytes = pipeline__progress(slices->pipeline).decoded;
	totals__add_source(&slices->totals, slices->source);
	*summary = slices->summary;
	summary->totals = &slices->totals;
	summary->written += slices->sieve.nr_slices;
	summary->min_duration = slices->sieve.min_duration;
	summary->marks_left_out = slices->sieve.marks_left_out;
	summary->too_deep = stacks__too_deep(slices->stacks);
	return 0;
}

const struct track *slices__track(const struct slices *slices, s32 tid)
{
	const struct track *found = NULL;

	vec_for_each(strand, &slices->strands)
		if ((*strand)->held.track.tid == tid)
			found = &(*strand)->held.track;
	return found;
}
