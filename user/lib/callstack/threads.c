// SPDX-License-Identifier: GPL-2.0
/* A stack for each thread, for as long as it lives. */
#include <stdio.h>
#include <string.h>
#include "callstack/internal.h"
#include "image/landing_pads.h"

#define FIRST_ROOM  16
#define FIRST_SWEEP 64

static void ignore_enter(struct stack_hooks *hooks __maybe_unused,
			 struct stack *stack __maybe_unused, struct frame *frame __maybe_unused,
			 enum enter_reason reason __maybe_unused)
{
}

static void ignore_leave(struct stack_hooks *hooks __maybe_unused,
			 struct stack *stack __maybe_unused, struct frame *frame __maybe_unused,
			 enum leave_reason reason __maybe_unused)
{
}

static struct stack_hooks no_hooks = { .enter = ignore_enter, .leave = ignore_leave };
static struct stack_stream no_stream;

struct stacks *stacks__new(struct stack_hooks *hooks, const struct machine *machine)
{
	struct stacks *stacks = malloc(sizeof(*stacks));

	if (stacks)
		*stacks = (struct stacks){
			.stream = &no_stream,
			.hooks = hooks ?: &no_hooks,
			.machine = machine,
			.sweep_at = FIRST_SWEEP,
		};
	return stacks;
}

static void free_stack(struct stack *stack)
{
	free(stack->frames);
	free(stack);
}

void stacks__free(struct stacks *stacks)
{
	if (!stacks)
		return;
	for (struct stack *stack = stacks->all, *next; stack; stack = next) {
		next = stack->next;
		free_stack(stack);
	}
	vec_for_each(suspended, &stacks->suspended)
		free(suspended->frames);
	vec_free(&stacks->suspended);
	map__free(&stacks->landing_pads, landing_pads__free);
	map__free(&stacks->threads, NULL);
	map__free(&stacks->streams, free);
	free(stacks);
}

static void end_thread(struct stacks *stacks, struct stack *stack)
{
	stack__cut(stacks, stack, 0, LEAVE_END);
	if (stacks->hooks->ended)
		stacks->hooks->ended(stacks->hooks, stack);
}

void stacks__lose(struct stacks *stacks)
{
	stacks__catch_up(stacks);
	for (struct stack *stack = stacks->all; stack; stack = stack->next)
		stack__cut(stacks, stack, 0, LEAVE_LOST);
}

void stacks__end(struct stacks *stacks)
{
	while (stacks->all) {
		struct stack *stack = stacks->all;

		end_thread(stacks, stack);
		stacks->all = stack->next;
		free_stack(stack);
	}
	map__free(&stacks->threads, NULL);
	map__free(&stacks->streams, free);
	stacks->stream = &no_stream;
}

/* The machine forgets a thread some time after its death. */
static bool is_dead(const struct stacks *stacks, const struct stack *stack)
{
	struct task task;

	if (stack->tid <= 0 || stack->pid < 0)
		return false;
	machine__task(stacks->machine, stack->tid, stack->time, &task);
	return task.pid < 0;
}

static void sweep(struct stacks *stacks)
{
	struct stack_stream *stream;

	for (size_t cursor = 0; (stream = map__next(&stacks->streams, &cursor));)
		if (stream->stack && is_dead(stacks, stream->stack))
			stream->stack = NULL;
	for (struct stack **link = &stacks->all, *stack; (stack = *link);) {
		if (!is_dead(stacks, stack)) {
			link = &stack->next;
			continue;
		}
		end_thread(stacks, stack);
		*link = stack->next;
		map__remove(&stacks->threads, (u32)stack->tid);
		free_stack(stack);
	}
	stacks->sweep_at = MAX(2 * stacks->threads.len, FIRST_SWEEP);
}

static struct stack *new_stack(struct stacks *stacks, const struct task *task)
{
	struct stack *stack = calloc(1, sizeof(*stack));
	struct frame *frames = calloc(FIRST_ROOM, sizeof(*frames));

	if (stacks->threads.len >= stacks->sweep_at)
		sweep(stacks);
	if (!stack || !frames ||
	    (task->tid > 0 && map__put(&stacks->threads, (u32)task->tid, stack))) {
		free(frames);
		free(stack);
		return NULL;
	}
	*stack = (struct stack){ .frames = frames, .room = FIRST_ROOM, .next = stacks->all };
	stacks->all = stack;
	return stack;
}

static struct stack *stack_for(struct stacks *stacks, struct stack_stream *stream)
{
	const struct task *task = &stream->context->task;
	struct stack *stack = task->tid > 0 ? stacks__find(stacks, task->tid) :
					      stream->unknown_thread;
	bool fresh = !stack;

	stack = stack ?: new_stack(stacks, task);
	if (!stack)
		return NULL;
	if (task->tid <= 0)
		stream->unknown_thread = stack;
	/* The thread ID has been reused by another process. */
	if (!fresh && (stack->tid != task->tid || (stack->pid != task->pid && stack->pid >= 0))) {
		end_thread(stacks, stack);
		stack->data = NULL;
		stack->insns = 0;
		fresh = true;
	}
	stack->cpu = stream->context->cpu;
	if (fresh || stack->pid != task->pid ||
	    strncmp(stack->comm, task->comm, sizeof(stack->comm) - 1)) {
		stack->pid = task->pid;
		stack->tid = task->tid;
		stack->time = MAX(stack->time, clock__time(&stream->context->clock));
		snprintf(stack->comm, sizeof(stack->comm), "%s", task->comm);
		if (stacks->hooks->named)
			stacks->hooks->named(stacks->hooks, stack);
	}
	return stack;
}

static struct stack_stream *find_stream(struct stacks *stacks, const struct flow_context *context)
{
	struct stack_stream *stream = map__get(&stacks->streams, (uintptr_t)context);

	if (stream)
		return stream;
	stream = calloc(1, sizeof(*stream));
	if (stream && !map__put(&stacks->streams, (uintptr_t)context, stream)) {
		stream->context = context;
		return stream;
	}
	free(stream);
	return NULL;
}

/* The per-stream state for @context, with its thread's stack. Returns NULL on ENOMEM. */
struct stack_stream *stacks__stream(struct stacks *stacks, const struct flow_context *context)
{
	struct stack_stream *stream = stacks->stream->context == context ?
					      stacks->stream :
					      find_stream(stacks, context);

	if (stream)
		stream->stack = stack_for(stacks, stream);
	if (!stream || !stream->stack) {
		stacks->out_of_memory = true;
		stacks->stream = &no_stream;
		return NULL;
	}
	stacks->stream = stream;
	return stream;
}

struct stack *stacks__current(struct stacks *stacks, const struct flow_context *context)
{
	struct stack_stream *stream = stacks__stream(stacks, context);

	return stream ? stream->stack : NULL;
}

struct stack *stacks__find(const struct stacks *stacks, s32 tid)
{
	return map__get(&stacks->threads, (u32)tid);
}

struct stack *stacks__next(const struct stacks *stacks, const struct stack *stack)
{
	return stack ? stack->next : stacks->all;
}

bool stacks__out_of_memory(const struct stacks *stacks)
{
	return stacks->out_of_memory;
}

u64 stacks__too_deep(const struct stacks *stacks)
{
	return stacks->too_deep;
}
