// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "analysis/call_chain.h"
#include "analysis/window.h"

/* Streams are decoded only about in order of time. */
#define DISORDER_NS NS_PER_S

struct stream_state {
	u64 time; /* of its last step */
	u64 lost_since; /* if the flow is lost */
	s32 cpu;
	bool lost;
};

struct window_collector {
	struct analysis analysis;
	const struct window_options *options;
	struct machine *machine;
	struct cutoff cutoff;
	struct stacks *stacks; /* only for a crash */
	struct window window; /* until the end, with the threads of all processes */
	struct map threads; /* by ID */
	struct map streams; /* by the address of their context */
	struct thread_window *thread; /* these three are of the last step */
	const struct flow_context *context;
	struct stream_state *stream;
	struct map modes; /* the processes that are not 64-bit ones */
	u64 from; /* @options->time on the clock of the trace, once that has started */
	u64 to;
	u64 now;
	u64 began; /* or TIME_NEVER */
	u64 since; /* from the plan, for the thread @since_tid */
	s32 since_tid;
	bool out_of_memory;
};

static void drop_blocks(struct thread_window *thread, size_t count, enum window_start why)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		thread->instructions -= __builtin_popcountll(thread->blocks.items[i].starts);
	thread->blocks.len -= count;
	memmove(thread->blocks.items, thread->blocks.items + count,
		thread->blocks.len * sizeof(*thread->blocks.items));
	thread->start = why;
}

static void keep_last(struct thread_window *thread, u64 instructions)
{
	struct window_block *first = thread->blocks.items;
	u64 excess = difference(thread->instructions, instructions);
	size_t whole = 0;

	for (; excess && excess >= (u64)__builtin_popcountll(first[whole].starts); whole++)
		excess -= __builtin_popcountll(first[whole].starts);
	drop_blocks(thread, whole, START_AT_LIMIT);
	for (; excess; excess--, thread->instructions--) {
		first->starts &= first->starts - 1;
		thread->start = START_AT_LIMIT;
	}
}

static int by_last_run(const void *left, const void *right)
{
	const struct thread_window *const *a = left, *const *b = right;

	return ascending((*b)->time, (*a)->time) ?: ascending((*a)->tid, (*b)->tid);
}

static void free_thread(struct window_collector *collector, struct thread_window *thread)
{
	map__remove(&collector->threads, (u32)thread->tid);
	vec_free(&thread->blocks);
	free(thread);
}

static void keep_recent_threads(struct window_collector *collector)
{
	struct window *window = &collector->window;

	vec_sort(&window->threads, by_last_run);
	for (; window->threads.len > WINDOW_MAX_THREADS; window->left_out++)
		free_thread(collector, window->threads.items[--window->threads.len]);
}

static struct thread_window *find_thread(struct window_collector *collector,
					 const struct task *task)
{
	struct thread_window *thread = map__get(&collector->threads, (u32)task->tid);

	if (thread)
		return thread;
	if (collector->window.threads.len == 2UL * WINDOW_MAX_THREADS)
		keep_recent_threads(collector);
	thread = calloc(1, sizeof(*thread));
	if (!thread || vec_add(&collector->window.threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->tid = task->tid;
	return map__put(&collector->threads, (u32)task->tid, thread) ? NULL : thread;
}

/* The thread may have run at @time, and there is no trace of that. */
static void lose_at(struct thread_window *thread, u64 time)
{
	size_t before = thread->blocks.len;

	while (before && thread->blocks.items[before - 1].time > time)
		before--;
	if (before == thread->blocks.len)
		thread->interruption = START_AFTER_GAP;
	else
		drop_blocks(thread, before, START_AFTER_GAP);
}

/* The error itself is reported for one thread, but others may have had the CPU meanwhile. */
static void end_loss(struct window_collector *collector, struct stream_state *stream, u64 now)
{
	struct task task;

	stream->lost = false;
	for (u64 time = stream->lost_since; stream->cpu >= 0 && time < now;
	     time = MAX(task.until, time + 1)) {
		struct thread_window *thread;

		machine__task_on_cpu(collector->machine, stream->cpu, time, &task);
		thread = map__get(&collector->threads, (u32)task.tid);
		if (thread)
			lose_at(thread, MIN(task.until, now) - 1);
	}
}

static bool loses_flow(const struct step *step)
{
	for (unsigned int i = 0; i < step->nr_events; i++)
		if (step->events[i].kind == EVENT_ERROR && !step->events[i].in_kernel &&
		    !flow_error__is_notice(step->events[i].detail))
			return true;
	return false;
}

static void follow_stream(struct window_collector *collector, const struct flow_context *context,
			  const struct step *step)
{
	struct stream_state *stream = collector->stream;

	if (context != collector->context) {
		stream = map__get(&collector->streams, (uintptr_t)context);
		if (!stream) {
			stream = calloc(1, sizeof(*stream));
			if (!stream || map__put(&collector->streams, (uintptr_t)context, stream)) {
				collector->out_of_memory = true;
				free(stream);
				return;
			}
			stream->cpu = context->cpu;
		}
		collector->context = context;
		collector->stream = stream;
	}
	if (stream->lost && (step->block || step->to))
		end_loss(collector, stream, collector->now);
	if (step->block || step->to)
		stream->time = collector->now;
	/* A gap that a snapshot has for one thread is none for its CPU. */
	if (step->nr_events && !stream->lost && stream->time && loses_flow(step) &&
	    !(context->task.gap && !step->block && step->events->detail == FLOW_LOST_TRACE)) {
		stream->lost = true;
		stream->lost_since = stream->time;
	}
}

static void add_block(struct window_collector *collector, struct thread_window *thread,
		      const struct step *step)
{
	const struct block *block = step->block;

	if (thread->interruption)
		drop_blocks(thread, thread->blocks.len, thread->interruption);
	thread->interruption = START_OF_TRACE;
	collector->out_of_memory |= !!vec_add(&thread->blocks,
					      (struct window_block){ block->ip, step__starts(step),
								     collector->now, block->object,
								     block->address });
	thread->instructions += collector->out_of_memory ? 0 : step->insns;
	thread->since_stray += thread->since_stray ? step->insns : 0;
	if (thread->instructions > 2 * collector->options->instructions)
		keep_last(thread, collector->options->instructions);
	thread->next_ip = 0;
	if (step->kind == STEP_BRANCH && insn_is_far(block->kind))
		thread->next_ip = block__end(block);
	else if (step->kind == STEP_INTERRUPT || step->kind == STEP_ABORT)
		thread->next_ip = step->from;
	else if (step->ends)
		thread->interruption = START_AFTER_FILTER;
}

static void follow_thread(struct window_collector *collector, const struct flow_context *context,
			  const struct step *step)
{
	struct thread_window *thread = collector->thread;

	if (!thread || thread->tid != context->task.tid)
		thread = find_thread(collector, &context->task);
	collector->thread = thread;
	if (!thread) {
		collector->out_of_memory = true;
		return;
	}
	if (!step->block || !thread->time) {
		thread->pid = context->task.pid;
		snprintf(thread->comm, sizeof(thread->comm), "%s", context->task.comm);
	}
	thread->time = collector->now ?: 1;
	if (step->block && step->insns && !is_kernel_ip(step->block->ip))
		add_block(collector, thread, step);
	if (step->nr_events && loses_flow(step)) {
		thread->interruption = START_AFTER_GAP;
		thread->next_ip = 0;
	}
	if (step->to && !is_kernel_ip(step->to) && !thread->interruption)
		thread->next_ip = step->to;
	if (context__mode(context) == MODE_32 && step->block)
		collector->out_of_memory |= !!map__put(&collector->modes, (u32)thread->pid,
						       collector);
}

static void follow_stack(struct window_collector *collector, const struct flow_context *context,
			 const struct step *step)
{
	const struct stack *stack = stacks__find(collector->stacks, context->task.tid);

	if (stack && collector->thread && step__is_stray_return(step, context, stack))
		collector->thread->since_stray = 1;
	stacks__call_event(collector->stacks, context, step);
}

static bool is_chosen(struct window_collector *collector, const struct task *task)
{
	const struct trigger_mark *mark = collector->cutoff.mark;

	if (task->tid != collector->since_tid) {
		collector->since_tid = task->tid;
		collector->since = tail_plan__since(collector->options->plan, task->tid);
	}
	if (collector->since && collector->now <= collector->since)
		return false;
	if (collector->options->tids.ids.len)
		return id_list__admits(&collector->options->tids, task->tid);
	return !mark || mark->pid < 0 || mark->pid == task->pid;
}

static void on_step(struct sink *sink, const struct flow_context *context, const struct step *step,
		    u64 times)
{
	struct window_collector *collector = container_of(sink, struct window_collector,
							  analysis.sink);

	counts__add_step(&collector->analysis.counts, step, times);
	if (step->timed || context != collector->context)
		collector->now = clock__time(&context->clock);
	if (collector->began == TIME_NEVER && step->block) {
		collector->began = collector->now;
		collector->from = time_bound__resolve(collector->options->time.from,
						      collector->now);
		collector->to = time_bound__resolve(collector->options->time.to, collector->now);
	}
	if (collector->out_of_memory || !cutoff__admits(&collector->cutoff, context, step) ||
	    collector->now > collector->to)
		return;
	follow_stream(collector, context, step);
	if (collector->now < collector->from || !is_chosen(collector, &context->task))
		return;
	follow_thread(collector, context, step);
	if (collector->stacks && context->task.tid == collector->cutoff.mark->tid &&
	    step__is_call_event(step))
		follow_stack(collector, context, step);
}

static void free_collector(struct analysis *analysis)
{
	struct window_collector *collector = container_of(analysis, struct window_collector,
							  analysis);

	vec_for_each(thread, &collector->window.threads)
		free_thread(collector, *thread);
	vec_free(&collector->window.threads);
	map__free(&collector->threads, NULL);
	map__free(&collector->streams, free);
	map__free(&collector->modes, NULL);
	stacks__free(collector->stacks);
	free(collector);
}

int window_collector__new(struct window_collector **result, struct analysis **analysis,
			  struct source *source, const struct window_options *options,
			  const struct cutoff *cutoff, struct rtit_error *error)
{
	static const struct analysis_ops ops = { .free = free_collector };
	bool crash = cutoff->mark && cutoff->mark->kind == TRIGGER_CRASH;
	int err = analysis__need_branches(source__config(source), error);
	struct window_collector *collector = err ? NULL : malloc(sizeof(*collector));

	if (!collector)
		return err ?: error__no_memory(error);
	*collector = (struct window_collector){
		.analysis = { &ops, DETAIL_STEPS, .sink.step = on_step },
		.options = options,
		.machine = source__machine(source),
		.cutoff = *cutoff,
		.stacks = crash ? stacks__new(NULL, source__machine(source)) : NULL,
		.to = TIME_NEVER,
		.began = TIME_NEVER,
		.since_tid = INT32_MIN,
	};
	if (crash && !collector->stacks) {
		free(collector);
		return error__no_memory(error);
	}
	machine__keep_history(collector->machine);
	*result = collector;
	*analysis = &collector->analysis;
	return 0;
}

u64 window_collector__began(const struct window_collector *collector)
{
	return collector->began;
}

bool window_collector__is_done(const struct window_collector *collector)
{
	return difference(collector->now, collector->to) > DISORDER_NS;
}

static void drop_replaced_code(struct thread_window *thread, const struct view *view)
{
	for (size_t i = thread->blocks.len; i; i--) {
		const struct window_block *block = &thread->blocks.items[i - 1];
		struct code code;

		view__executed_code(view, block->ip, &code);
		if (code.object != block->object || code.address != block->address) {
			drop_blocks(thread, i, START_AFTER_CHANGE);
			return;
		}
	}
}

/* Put the threads in order, and drop those that are of other processes or have no instruction. */
static void choose_process(struct window_collector *collector)
{
	const struct trigger_mark *mark = collector->cutoff.mark;
	struct thread_window *first = mark ? map__get(&collector->threads, (u32)mark->tid) : NULL;
	struct window *window = &collector->window;
	size_t kept = 0;
	u64 time = 0;
	s32 pid;

	window->at_trigger = first && first->blocks.len && collector->to >= mark->time;
	vec_for_each(thread, &window->threads) {
		time = MAX(time, (*thread)->time);
		if (collector->to == TIME_NEVER &&
		    machine__overwritten(collector->machine, (*thread)->tid) > (*thread)->time)
			(*thread)->interruption = START_AFTER_GAP;
		if (!(*thread)->blocks.len)
			(*thread)->time = 0;
	}
	if (first && first->blocks.len)
		first->time = TIME_NEVER;
	keep_recent_threads(collector);
	pid = window->threads.items[0]->pid;
	machine__user_view(collector->machine, pid, time > 1 ? time : TIME_NEVER - 1,
			   &window->view);
	window->mode = map__get(&collector->modes, (u32)pid) ? MODE_32 : MODE_64;
	vec_for_each(it, &window->threads) {
		struct thread_window *thread = *it;

		keep_last(thread, collector->options->instructions);
		if (thread->pid == pid)
			drop_replaced_code(thread, &window->view);
		else
			window->other_processes = true;
		if (thread->pid == pid && thread->blocks.len)
			window->threads.items[kept++] = thread;
		else
			free_thread(collector, thread);
	}
	window->threads.len = kept;
}

const struct window *window_collector__finish(struct window_collector *collector)
{
	const struct trigger_mark *mark = collector->cutoff.mark;
	struct stream_state *stream;

	for (size_t cursor = 0; (stream = map__next(&collector->streams, &cursor));)
		if (stream->lost)
			end_loss(collector, stream,
				 MIN(collector->to, mark ? mark->time : TIME_NEVER));
	if (collector->window.threads.len)
		choose_process(collector);
	return collector->out_of_memory ? NULL : &collector->window;
}

bool window_collector__needs_more(const struct window_collector *collector)
{
	const struct window_options *options = collector->options;
	const struct window *window = &collector->window;
	const struct planned_thread *planned;

	for (size_t cursor = 0;
	     options->plan && (planned = map__next(&options->plan->threads, &cursor));) {
		const struct thread_window *thread = map__get(&collector->threads,
							      (u32)planned->tid);

		if (!planned->since ||
		    (window->threads.len && planned->pid != window->threads.items[0]->pid))
			continue;
		if (!thread || (thread->start == START_OF_TRACE &&
				thread->instructions < options->instructions))
			return true;
	}
	return false;
}
