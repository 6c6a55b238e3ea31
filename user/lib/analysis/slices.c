// SPDX-License-Identifier: GPL-2.0
/*
 * A slice's beginning is written only once it, or one within it, has ended and lasted long enough.
 * So nothing is held but the stacks, unless there is a bound on the number of slices.
 */
#include <string.h>
#include "analysis/catalog.h"
#include "analysis/slice_limiter.h"

#define NO_SLICE UINT32_MAX

struct open_slice {
	u64 began;
	const struct site *inlined; /* the first line that ran in it; NULL for a frame's slice */
	u32 frame; /* the index of its frame, or of the one that it is inlined in */
};

/* What is kept for each thread. */
struct thread_track {
	struct limited_track held;
	VEC(struct open_slice) open;
	u64 now; /* when it last entered, left or ran anything */
	u32 first; /* the outermost open slice that is asked for, or NO_SLICE */
	u32 begun; /* from there up to this one, their beginnings are written */
	bool described;
};

struct slices {
	struct analysis analysis;
	struct stack_hooks hooks;
	struct slices_options options;
	struct slice_writer *writer;
	u64 from; /* @options.time on the clock of the trace, once that has started */
	u64 to;
	struct stacks *stacks;
	struct catalog catalog;
	struct function_filter filter;
	struct slice_limiter limiter;
	VEC(struct thread_track *) threads; /* those that are described, while events may be held */
	u32 nr_tracks;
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

static void emit(struct slices *slices, struct thread_track *thread, struct slice_event event)
{
	event.track = &thread->held.track;
	if (!thread->described) {
		if (slices->options.max_slices && !vec_push(&slices->threads)) {
			slices->out_of_memory = true;
			return;
		}
		if (slices->options.max_slices)
			slices->threads.items[slices->threads.len - 1] = thread;
		thread->described = true;
		slices->writer->track(slices->writer, event.track);
	}
	if (slices->options.max_slices) {
		slices->out_of_memory |= !!slice_limiter__add(&slices->limiter, &event);
		return;
	}
	slices->summary.written += event.kind == SLICE_END;
	slices->writer->event(slices->writer, &event);
}

static void start(struct slices *slices, const struct stack *stack)
{
	slices->started = true;
	slices->summary.timed = stack->time;
	slices->summary.began = now_of(stack);
	slices->from = time_bound__resolve(slices->options.time.from, now_of(stack));
	slices->to = time_bound__resolve(slices->options.time.to, now_of(stack));
}

static void open_slice(struct slices *slices, struct thread_track *thread,
		       const struct site *inlined, u32 frame, const struct symbol *symbol)
{
	if (vec_add(&thread->open,
		    (struct open_slice){ MAX(thread->now, slices->from), inlined, frame })) {
		slices->out_of_memory = true;
	} else if (thread->first == NO_SLICE &&
		   function_filter__has_symbol(&slices->filter, symbol)) {
		thread->first = thread->open.len - 1;
		thread->begun = thread->first;
	}
}

/* Write the beginnings that have been waiting. */
static void begin_all(struct slices *slices, const struct stack *stack, struct thread_track *thread)
{
	size_t end = MIN(thread->open.len, thread->first + SLICES_MAX_DEPTH);

	for (; thread->begun < end; thread->begun++) {
		const struct open_slice *slice = &thread->open.items[thread->begun];
		const struct function_entry *entry =
			slice->inlined ?
				slice->inlined->entry :
				catalog__frame(&slices->catalog, &stack->frames[slice->frame]);

		slices->out_of_memory |= !entry;
		if (entry)
			emit(slices, thread,
			     (struct slice_event){ .time = slice->began,
						   .function = &entry->function,
						   .kind = SLICE_BEGIN });
	}
}

static void close_slice(struct slices *slices, const struct stack *stack,
			struct thread_track *thread)
{
	u32 index = thread->open.len - 1;
	u64 began = thread->open.items[index].began, ended = MIN(thread->now, slices->to);

	if (thread->first != NO_SLICE) {
		if (index - thread->first < SLICES_MAX_DEPTH)
			slices->summary.slices += began <= ended;
		else
			slices->summary.below_max_depth += began <= ended;
		if (began <= ended && ended - began >= slices->limiter.min_duration)
			begin_all(slices, stack, thread);
		if (thread->begun > index) {
			emit(slices, thread,
			     (struct slice_event){
				     .time = ended, .value = ended - began, .kind = SLICE_END });
			thread->begun = index;
		}
	}
	if (thread->first == index)
		thread->first = NO_SLICE;
	thread->open.len = index;
}

static void enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		  enum enter_reason reason __maybe_unused)
{
	struct slices *slices = slices_of(hooks);
	struct thread_track *thread = stack->data;

	if (unlikely(!slices->started))
		start(slices, stack);
	if (!thread)
		return;
	thread->now = now_of(stack);
	open_slice(slices, thread, NULL, stack->depth - 1, frame->symbol);
}

static void leave(struct stack_hooks *hooks, struct stack *stack,
		  struct frame *frame __maybe_unused, enum leave_reason reason __maybe_unused)
{
	struct slices *slices = slices_of(hooks);
	struct thread_track *thread = stack->data;

	slices->summary.ended = MAX(slices->summary.ended, now_of(stack));
	if (!thread)
		return;
	thread->now = now_of(stack);
	while (thread->open.len &&
	       thread->open.items[thread->open.len - 1].frame >= stack->depth - 1)
		close_slice(slices, stack, thread);
}

/*
 * Have the slices above @base be those of the functions that hold @site. Returns how many are open.
 */
static size_t follow_site(struct slices *slices, const struct stack *stack,
			  struct thread_track *thread, size_t base, const struct site *site)
{
	const struct site *open;
	size_t index;

	if (!site || !site->outer)
		return base;
	index = follow_site(slices, stack, thread, base, site->outer);
	open = index < thread->open.len ? thread->open.items[index].inlined : NULL;
	if (!open || open->entry != site->entry || open->outer != site->outer) {
		while (thread->open.len > index)
			close_slice(slices, stack, thread);
		open_slice(slices, thread, site, stack->depth - 1,
			   &(struct symbol){ .name = site->entry->function.name });
	}
	return MIN(index + 1, thread->open.len);
}

/* The time since the last step goes to the last instruction of this one. */
static void ran(struct stack_hooks *hooks, struct stack *stack, const struct step *step)
{
	struct slices *slices = slices_of(hooks);
	struct thread_track *thread = stack->data;
	const struct block *block = step->block;
	size_t base = thread ? thread->open.len : 0, kept;
	u64 starts = block->starts;

	while (base && thread->open.items[base - 1].inlined)
		base--;
	for (int i = 0; base && i < step->insns; i++, starts &= starts - 1) {
		const struct site *site = catalog__site(&slices->catalog, block->object,
							block->symbol,
							block->address + __builtin_ctzll(starts));

		slices->out_of_memory |= !site;
		for (kept = follow_site(slices, stack, thread, base, site);
		     thread->open.len > kept;)
			close_slice(slices, stack, thread);
		thread->now += !stack->time;
	}
	if (thread)
		thread->now = now_of(stack);
}

static void on_event(struct stack_hooks *hooks, struct stack *stack, const struct flow_event *event)
{
	struct slices *slices = slices_of(hooks);
	struct slice_event mark = { .time = now_of(stack) };
	struct thread_track *thread = stack->data;

	if (event->kind == EVENT_ERROR) {
		mark.kind = SLICE_GAP;
		mark.value = event->detail;
	} else if (event->kind == EVENT_PTW && thread &&
		   (thread->first != NO_SLICE || !slices->filter.names.len)) {
		mark.kind = SLICE_PTWRITE;
		mark.value = event->payload;
	} else {
		return;
	}
	/* Before the first instruction there may be no time yet; the summary still counts it. */
	if (thread && slices->started && mark.time >= slices->from && mark.time <= slices->to)
		emit(slices, thread, mark);
}

static void named(struct stack_hooks *hooks, struct stack *stack)
{
	struct slices *slices = slices_of(hooks);
	struct thread_track *thread = stack->data ?: calloc(1, sizeof(*thread));

	slices->out_of_memory |= !thread;
	if (!thread)
		return;
	if (!stack->data) {
		thread->held.track.id = ++slices->nr_tracks;
		thread->first = NO_SLICE;
		stack->data = thread;
	}
	thread->held.track.pid = stack->pid;
	thread->held.track.tid = stack->tid;
	memcpy(thread->held.track.comm, stack->comm, sizeof(stack->comm));
	if (thread->described)
		slices->writer->track(slices->writer, &thread->held.track);
}

static void ended(struct stack_hooks *hooks, struct stack *stack)
{
	struct slices *slices = slices_of(hooks);
	struct thread_track *thread = stack->data;

	if (thread)
		vec_free(&thread->open);
	if (thread && thread->described && slices->options.max_slices)
		return;
	/* The threads that last to the end may be asked for by slices__track(). */
	if (thread && thread->described && slices->finishing && vec_push(&slices->threads))
		slices->threads.items[slices->threads.len - 1] = thread;
	else
		free(thread);
}

static void step(struct sink *sink, const struct flow_context *context, const struct step *step,
		 u64 times)
{
	struct slices *slices = container_of(sink, struct slices, analysis.sink);

	counts__add_step(&slices->analysis.counts, step, times);
	if (slices->options.inlined)
		stacks__step(slices->stacks, context, step);
}

static void call_event(struct sink *sink, const struct flow_context *context,
		       const struct step *step)
{
	stacks__call_event(container_of(sink, struct slices, analysis.sink)->stacks, context, step);
}

static void free_slices(struct analysis *analysis)
{
	struct slices *slices = container_of(analysis, struct slices, analysis);

	for (struct stack *stack = NULL; (stack = stacks__next(slices->stacks, stack));)
		ended(&slices->hooks, stack);
	stacks__free(slices->stacks);
	vec_for_each(thread, &slices->threads)
		free(*thread);
	vec_free(&slices->threads);
	vec_free(&slices->limiter.events);
	function_filter__free(&slices->filter);
	catalog__free(&slices->catalog);
	free(slices);
}

int slices__new(struct slices **result, struct analysis **analysis, struct source *source,
		const struct slices_options *options, struct slice_writer *writer,
		struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_slices };
	int err = analysis__need_branches(source__config(source), error);
	struct slices *slices = err ? NULL : malloc(sizeof(*slices));

	if (!slices)
		return err ?: error__no_memory(error);
	*slices = (struct slices){
		.analysis = { &ops, options->inlined ? DETAIL_STEPS : DETAIL_CALLS,
			      .sink = { .step = step, .call_event = call_event } },
		.hooks = { enter, leave, named, ended, on_event, ran },
		.catalog.inlined = options->inlined,
		.filter.names = options->functions,
		.options = *options,
		.writer = writer,
		.stacks = stacks__new(&slices->hooks, source__machine(source)),
		.limiter = { .max_slices = options->max_slices,
			     .min_duration = options->min_duration },
	};
	if (!slices->stacks) {
		free(slices);
		return error__no_memory(error);
	}
	slices->analysis.stacks = slices->stacks;
	*result = slices;
	*analysis = &slices->analysis;
	return 0;
}

int slices__finish(struct slices *slices, struct slices_summary *summary, struct rtit_error *error)
{
	slices->finishing = true;
	stacks__catch_up(slices->stacks);
	stacks__end(slices->stacks);
	if (slices->out_of_memory || stacks__out_of_memory(slices->stacks))
		return error__no_memory(error);
	slice_limiter__drop_short(&slices->limiter);
	vec_for_each(event, &slices->limiter.events)
		slices->writer->event(slices->writer, event);

	*summary = slices->summary;
	summary->written += slices->limiter.nr_slices;
	summary->min_duration = slices->limiter.min_duration;
	summary->marks_left_out = slices->limiter.marks_left_out;
	summary->too_deep = stacks__too_deep(slices->stacks);
	return 0;
}

const struct track *slices__track(const struct slices *slices, s32 tid)
{
	const struct track *found = NULL;

	vec_for_each(thread, &slices->threads)
		if ((*thread)->held.track.tid == tid)
			found = &(*thread)->held.track;
	return found;
}
