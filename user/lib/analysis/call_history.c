// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/call_history.h"
#include "analysis/last_rows.h"
#include "analysis/loop_folder.h"

/* When this many rows are held, the older half is written. */
#define MAX_HELD_ROWS 131072

enum frame_display {
	FRAME_HIDDEN,
	FRAME_PENDING, /* it gets its row only if something within it does */
	FRAME_SHOWN,
};

/* What is kept for each frame. */
struct open_call {
	struct code_location function;
	const struct site *line; /* that ran last */
	u64 time; /* when it was entered or resumed */
	u8 display;
	bool resumed;
	bool chosen; /* it is within a call that --function asks for */
	bool own; /* it is no system library's */
	bool is_interrupt;
};

struct history_thread {
	struct loop_folder folder;
	VEC(struct open_call) calls;
	size_t settled; /* none of the calls below this is pending */
	u64 time; /* of its last step */
	u32 index;
	bool chosen;
};

struct call_history {
	struct analysis analysis;
	struct stack_hooks hooks;
	const struct call_history_options *options;
	struct row_writer *writer;
	struct cutoff cutoff;
	struct stacks *stacks;
	const struct flow_context *context; /* of the step that is being taken */
	struct catalog catalog;
	struct function_filter filter;
	VEC(struct history_thread *) threads;
	struct history_rows sorted;
	u64 from; /* @options->time on the clock of the trace, once that has started */
	u64 to;
	u64 serial;
	size_t held;
	bool started;
	int err;
};

static struct call_history *history_of(struct stack_hooks *hooks)
{
	return container_of(hooks, struct call_history, hooks);
}

static int compare_rows(const void *left, const void *right)
{
	const struct history_row *a = left, *b = right;

	return ascending(a->order, b->order) ?: ascending(a->serial, b->serial);
}

/* Write the oldest @count of the rows that all threads hold. */
static void write_rows(struct call_history *history, size_t count)
{
	struct history_rows *sorted = &history->sorted;
	struct history_row last;

	sorted->len = 0;
	vec_for_each(thread, &history->threads)
		vec_for_each(row, &(*thread)->folder.rows)
			history->err = history->err ?: vec_add(sorted, *row);
	if (history->err || !count)
		return;
	if (history->threads.len > 1)
		vec_sort(sorted, compare_rows);
	for (size_t i = 0; i < count; i++)
		history->writer->write(history->writer, &sorted->items[i]);
	last = sorted->items[count - 1];
	vec_for_each(thread, &history->threads) {
		struct loop_folder *folder = &(*thread)->folder;
		size_t written = 0;

		while (written < folder->rows.len &&
		       compare_rows(&folder->rows.items[written], &last) <= 0)
			written++;
		loop_folder__take(folder, written);
	}
	history->held -= count;
}

static void add_row(struct call_history *history, const struct stack *stack, struct history_row row,
		    u64 key)
{
	struct history_thread *thread = stack->data;
	struct loop_folder *folder = &thread->folder;

	if (history->err)
		return;
	row.tid = stack->tid;
	row.thread = thread->index;
	row.serial = history->serial++;
	history->held -= folder->rows.len;
	if (row.kind == ROW_CALL || row.kind == ROW_FOUND)
		history->err = loop_folder__enter(folder, &row, key);
	else if (row.kind == ROW_RETURN)
		history->err = loop_folder__leave(folder, &row);
	else
		history->err = loop_folder__add(folder, &row, key);
	history->held += folder->rows.len;
	if (history->held > MAX_HELD_ROWS)
		write_rows(history, history->held / 2);
}

static void show_pending(struct call_history *history, const struct stack *stack)
{
	struct history_thread *thread = stack->data;

	for (; thread->settled < thread->calls.len; thread->settled++) {
		struct open_call *call = &thread->calls.items[thread->settled];
		const struct frame *frame = &stack->frames[thread->settled];
		bool seen = frame->called || !frame->object ||
			    (!frame->symbol && frame->kind != FRAME_BASE);

		if (call->display != FRAME_PENDING)
			continue;
		call->display = FRAME_SHOWN;
		add_row(history, stack,
			(struct history_row){ call->time, TIME_NEVER, .function = call->function,
					      .kind = seen && !call->resumed ? ROW_CALL :
									       ROW_FOUND },
			mix_key((uintptr_t)call->function.object, call->function.address));
	}
}

static bool is_in_time(const struct call_history *history, u64 time)
{
	return time >= history->from && time <= history->to;
}

static struct code_location function_of(const struct call_history *history,
					const struct frame *frame)
{
	if (frame->symbol)
		return (struct code_location){ frame->object, frame->symbol, frame->symbol->start,
					       0 };
	if (frame->kind == FRAME_UNTRACED || frame->kind == FRAME_HELD)
		return (struct code_location){};
	return view__location(context__view(history->context, frame->entry), frame->entry);
}

/* The resolver of a lazy binding takes time, so it is shown unless libraries are folded. */
static bool only_forwards(const struct call_history *history, const struct frame *frame)
{
	const char *suffix = frame->symbol ? strrchr(frame->symbol->name, '@') : NULL;

	return (suffix && !strcmp(suffix, "@plt")) ||
	       (frame__is_binding(frame) && (!frame->symbol || history->options->fold_libraries));
}

static void enter(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		  enum enter_reason reason)
{
	struct call_history *history = history_of(hooks);
	struct history_thread *thread = stack->data;
	const struct open_call *caller;
	struct open_call call;

	if (!history->started) {
		history->started = true;
		history->from = time_bound__resolve(history->options->time.from, stack->time);
		history->to = time_bound__resolve(history->options->time.to, stack->time);
	}
	if (history->err || !thread->chosen)
		return;
	thread->time = stack->time;
	caller = thread->calls.len ? &thread->calls.items[thread->calls.len - 1] : NULL;
	call = (struct open_call){
		function_of(history, frame),
		.time = stack->time,
		.resumed = reason == ENTER_RESUMED,
		.chosen = (caller && caller->chosen) ||
			  function_filter__has_symbol(&history->filter, frame->symbol),
		.own = frame->object && !object__is_system(frame->object),
		.is_interrupt = frame->kind == FRAME_UNTRACED && frame->ret == frame->call_site,
	};
	if (call.chosen && !only_forwards(history, frame) && frame->kind != FRAME_HELD &&
	    (!history->options->fold_libraries || call.own || !caller || caller->own ||
	     !caller->chosen))
		call.display = FRAME_PENDING;
	history->err = vec_add(&thread->calls, call);
	if (!history->err && call.display && !call.is_interrupt && is_in_time(history, stack->time))
		show_pending(history, stack);
}

static void leave(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
		  enum leave_reason reason)
{
	struct call_history *history = history_of(hooks);
	struct history_thread *thread = stack->data;
	const struct open_call *call;
	bool seen;

	if (history->err || !thread->chosen)
		return;
	call = &thread->calls.items[thread->calls.len - 1];
	seen = reason < LEAVE_LOST && is_in_time(history, stack->time);
	if (seen && call->display == FRAME_PENDING && !call->is_interrupt)
		show_pending(history, stack);
	if (seen && call->display == FRAME_SHOWN)
		add_row(history, stack,
			(struct history_row){
				stack->time,
				frame->called && stack->time ? stack->time - frame->time :
							       TIME_NEVER,
				.function = call->function, .kind = ROW_RETURN, .reason = reason },
			0);
	else if (call->display == FRAME_SHOWN && !history->err)
		loop_folder__abandon(&thread->folder);
	thread->calls.len--;
	thread->settled = MIN(thread->settled, thread->calls.len);
	thread->time = stack->time;
}

static void ran(struct stack_hooks *hooks, struct stack *stack, const struct step *step)
{
	struct call_history *history = history_of(hooks);
	struct history_thread *thread = stack->data;
	const struct block *block = step->block;
	struct open_call *call;
	u64 time;

	if (history->err || !thread->calls.len)
		return;
	call = &thread->calls.items[thread->calls.len - 1];
	time = thread->time;
	thread->time = stack->time;
	if (!call->display || !is_in_time(history, time) ||
	    (history->options->fold_libraries && !call->own))
		return;
	for (u64 starts = step__starts(step); starts; starts &= starts - 1) {
		const struct site *site = catalog__site(&history->catalog, block->object,
							block->symbol,
							block->address + __builtin_ctzll(starts));

		if (!site)
			history->err = -ENOMEM;
		if (!site || !site->file || site == call->line)
			continue;
		call->line = site;
		show_pending(history, stack);
		add_row(history, stack,
			(struct history_row){ time, TIME_NEVER, .line = site, .kind = ROW_LINE },
			(uintptr_t)site);
	}
}

static void on_event(struct stack_hooks *hooks, struct stack *stack, const struct flow_event *event)
{
	struct call_history *history = history_of(hooks);
	const struct history_thread *thread = stack->data;

	if (!history->err && thread->chosen && event->kind == EVENT_ERROR &&
	    !flow_error__is_notice(event->detail) && history->started &&
	    is_in_time(history, stack->time))
		add_row(history, stack,
			(struct history_row){ stack->time, TIME_NEVER, .gap = event->detail,
					      .kind = ROW_GAP },
			~history->serial);
}

static void named(struct stack_hooks *hooks, struct stack *stack)
{
	struct call_history *history = history_of(hooks);
	struct history_thread *thread = stack->data ? NULL : calloc(1, sizeof(*thread));

	if (stack->data)
		return;
	if (!thread || vec_add(&history->threads, thread)) {
		history->err = -ENOMEM;
		free(thread);
		return;
	}
	thread->index = history->threads.len - 1;
	thread->chosen = id_list__admits(&history->options->tids, stack->tid);
	stack->data = thread;
}

static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times)
{
	struct call_history *history = container_of(sink, struct call_history, analysis.sink);

	counts__add_step(&history->analysis.counts, step, times);
	history->context = context;
	if (!history->options->lines && !step__is_call_event(step))
		return;
	if (!cutoff__admits(&history->cutoff, context, step))
		return;
	if (history->options->lines)
		stacks__step(history->stacks, context, step);
	else
		stacks__call_event(history->stacks, context, step);
}

static void free_history(struct analysis *analysis)
{
	struct call_history *history = container_of(analysis, struct call_history, analysis);

	stacks__free(history->stacks);
	vec_for_each(thread, &history->threads) {
		loop_folder__free(&(*thread)->folder);
		vec_free(&(*thread)->calls);
		free(*thread);
	}
	vec_free(&history->threads);
	vec_free(&history->sorted);
	function_filter__free(&history->filter);
	catalog__free(&history->catalog);
	free(history);
}

/* Only at DETAIL_STEPS do the threads come in the order of time. */
int call_history__new(struct call_history **result, struct analysis **analysis,
		      struct source *source, const struct call_history_options *options,
		      const struct cutoff *cutoff, struct row_writer *writer,
		      struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_history };
	int err = analysis__need_branches(source__config(source), error);
	struct call_history *history = err ? NULL : malloc(sizeof(*history));

	if (!history)
		return err ?: error__no_memory(error);
	*history = (struct call_history){
		.analysis = { &ops, DETAIL_STEPS, .sink.step = on_step },
		.hooks = { enter, leave, named, NULL, on_event, ran },
		.options = options,
		.writer = writer,
		.cutoff = *cutoff,
		.stacks = stacks__new(&history->hooks, source__machine(source)),
		.filter.names = options->functions,
	};
	if (!history->stacks) {
		free(history);
		return error__no_memory(error);
	}
	history->analysis.stacks = history->stacks;
	*result = history;
	*analysis = &history->analysis;
	return 0;
}

int call_history__finish(struct call_history *history)
{
	write_rows(history, history->held);
	return history->err ?: stacks__out_of_memory(history->stacks) ? -ENOMEM : 0;
}
