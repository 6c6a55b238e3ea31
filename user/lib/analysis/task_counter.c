// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "analysis/task_counter.h"

struct task_count {
	char comm[16];
	s32 pid;
	u64 instructions;
};

struct task_stream {
	const struct flow_context *context;
	struct task_count *task;
	u64 insns; /* @context->insns at the last call */
};

static bool is_task(const struct task_count *count, const struct task *task)
{
	return count->pid == task->pid &&
	       !strncmp(count->comm, task->comm, sizeof(count->comm) - 1);
}

static void *add(struct task_counter *counter, struct map *map, u64 key, size_t size)
{
	void *value = calloc(1, size);

	if (value && !map__put(map, key, value))
		return value;
	free(value);
	counter->out_of_memory = true;
	return NULL;
}

static struct task_count *find_task(struct task_counter *counter, const struct task *task)
{
	u64 key = mix_string((u32)task->pid, task->comm);
	struct task_count *count;

	for (; (count = map__get(&counter->tasks, key)); key++)
		if (is_task(count, task))
			return count;
	count = add(counter, &counter->tasks, key, sizeof(*count));
	if (count) {
		count->pid = task->pid;
		snprintf(count->comm, sizeof(count->comm), "%s", task->comm);
	}
	return count;
}

void task_counter__add(struct task_counter *counter, const struct flow_context *context,
		       bool counted)
{
	struct task_stream *stream = counter->stream;

	if (!stream || stream->context != context) {
		stream = map__get(&counter->streams, (uintptr_t)context) ?:
				 add(counter, &counter->streams, (uintptr_t)context,
				     sizeof(*stream));
		if (!stream)
			return;
		stream->context = context;
		counter->stream = stream;
	}
	if (!stream->task || !is_task(stream->task, &context->task))
		stream->task = find_task(counter, &context->task);
	if (stream->task && counted)
		stream->task->instructions += context->insns - stream->insns;
	stream->insns = context->insns;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct profile_task *a = left, *b = right;

	return strcmp(a->comm, b->comm) ?: ascending(a->pid, b->pid);
}

int task_counter__list(struct task_counter *counter, struct profile *profile)
{
	const struct task_count *count;
	struct task_stream *stream;

	for (size_t cursor = 0; (stream = map__next(&counter->streams, &cursor));) {
		if (stream->task)
			stream->task->instructions += stream->context->insns - stream->insns;
		stream->insns = stream->context->insns;
	}
	for (size_t cursor = 0; (count = map__next(&counter->tasks, &cursor));) {
		const struct profile_task task = { string_pool__add(&profile->strings, count->comm),
						   count->pid, 1, count->instructions };

		if (task.instructions && vec_add(&profile->tasks, task))
			return -ENOMEM;
	}
	vec_sort(&profile->tasks, compare_tasks);
	return counter->out_of_memory ? -ENOMEM : 0;
}

void task_counter__free(struct task_counter *counter)
{
	map__free(&counter->tasks, free);
	map__free(&counter->streams, free);
}
