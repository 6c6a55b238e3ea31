// SPDX-License-Identifier: GPL-2.0
#include "analysis/tail_plan.h"
#include "clock/clock.h"
#include "packet/packet.h"

/* The trace from the first PSB of a span up to that of a later one. */
struct segment {
	u64 start; /* its time */
	u64 end;
	u64 size;
	size_t span; /* the number of its first, in its stream */
	size_t offset; /* in that span */
	const struct planned_stream *stream;
	bool chosen;
};

struct planned_stream {
	VEC(struct segment) segments; /* the first is all that comes before any PSB */
	size_t nr_spans; /* so far, in the survey or the filter */
	size_t current; /* the filter's segment */
	s32 cpu;
	s32 tid;
};

static struct planned_stream *stream_of(struct tail_plan *plan, const struct span *span)
{
	struct planned_stream *stream;

	if (span->stream < plan->streams.len)
		return plan->streams.items[span->stream];
	stream = calloc(1, sizeof(*stream));
	if (!stream || vec_add(&plan->streams, stream)) {
		free(stream);
		return NULL;
	}
	stream->cpu = span->cpu;
	stream->tid = span->tid;
	return vec_add(&stream->segments, (struct segment){ .end = TIME_NEVER, .stream = stream }) ?
		       NULL :
		       stream;
}

static int survey_span(struct tail_plan *plan, const struct trace_config *config,
		       const struct span *span)
{
	struct planned_stream *stream = stream_of(plan, span);
	struct segment next = { .end = TIME_NEVER, .stream = stream }, *last;
	bool found = false;

	if (!stream)
		return -ENOMEM;
	last = &stream->segments.items[stream->segments.len - 1];
	next.span = stream->nr_spans++;
	if (span->size)
		next.offset = packet__find_psb(span->data, span->size, &found);
	if (found)
		next.start = psb__time(config, span->reference_tsc, span->data + next.offset,
				       span->size - next.offset);
	plan->usable &= span->tid == stream->tid && (!next.start || next.start >= last->start);
	last->size += next.start ? next.offset : span->size;
	if (!next.start)
		return 0;
	last->end = next.start;
	next.size = span->size - next.offset;
	return vec_add(&stream->segments, next);
}

static void narrow(struct span_filter *filter, const struct span *span, size_t *from, size_t *to)
{
	const struct tail_plan *plan = container_of(filter, struct tail_plan, filter);
	struct planned_stream *stream = span->stream < plan->streams.len ?
						plan->streams.items[span->stream] :
						NULL;
	const struct segment *head, *tail;
	size_t number;

	/* The recording has grown since the survey. */
	if (!stream)
		return;
	number = stream->nr_spans++;
	head = &stream->segments.items[stream->current];
	if (stream->current + 1 < stream->segments.len && head[1].span == number)
		stream->current++;
	tail = &stream->segments.items[stream->current];
	if (!head->chosen)
		*from = head == tail ? *to : MIN(tail->offset, *to);
	if (!tail->chosen)
		*to = head == tail ? 0 : MIN(tail->offset, *to);
}

int tail_plan__survey(struct tail_plan *plan, struct source *source, struct rtit_error *error)
{
	const struct trace_config *config = source__config(source);
	struct round round = {};
	int err = 0;

	plan->filter.narrow = narrow;
	plan->usable = config->tsc && config->time.mult;
	while (!err && plan->usable && !round.last) {
		err = source__next(source, -1, &round, error);
		for (size_t i = 0; i < round.nr_spans; i++) {
			if (!err && survey_span(plan, config, &round.spans[i]))
				err = error__no_memory(error);
			source__release(source, &round.spans[i]);
		}
	}
	return err;
}

struct chooser {
	struct tail_plan *plan;
	const struct machine *machine;
	const struct tail_request *request;
	bool out_of_memory;
};

static struct planned_thread *thread_of(struct chooser *chooser, const struct task *task)
{
	const struct tail_request *request = chooser->request;
	struct map *threads = &chooser->plan->threads;
	struct planned_thread *thread = map__get(threads, (u32)task->tid);

	if (thread || threads->len == request->most_threads ||
	    !id_list__admits(request->tids, task->tid) ||
	    (request->pid >= 0 && task->pid != request->pid))
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || map__put(threads, (u32)task->tid, thread)) {
		chooser->out_of_memory = true;
		free(thread);
		return NULL;
	}
	thread->pid = task->pid;
	thread->tid = task->tid;
	return thread;
}

/*
 * A segment is chosen if any thread that ran in it lacks trace. Each is credited with a share by
 * its time, which in a CPU's first and last segment is unknown. A second visit applies the choice.
 */
static void visit_threads(struct chooser *chooser, struct segment *segment, bool applies)
{
	const struct planned_stream *stream = segment->stream;
	u64 end = MIN(segment->end, chooser->request->to);
	bool bounded = segment->start && segment->end != TIME_NEVER;
	struct planned_thread *thread;
	struct task task;

	for (u64 time = segment->start; time <= end && time != TIME_NEVER;
	     time = MAX(task.until, time + 1)) {
		if (stream->tid >= 0)
			machine__task(chooser->machine, stream->tid, time, &task);
		else
			machine__task_on_cpu(chooser->machine, stream->cpu, time, &task);
		thread = thread_of(chooser, &task);
		if (!thread)
			continue;
		thread->last = MAX(thread->last, time);
		if (!applies)
			segment->chosen |= thread->since < MIN(task.until, end) &&
					   thread->bytes < (double)chooser->request->bytes;
		else if (!segment->chosen)
			thread->since = MAX(thread->since, MIN(task.until, end));
		else if (bounded)
			thread->bytes += (double)segment->size *
					 (double)(MIN(task.until, end) - time) /
					 (double)(segment->end - segment->start + 1);
	}
}

/* A thread may have run at the very end of a segment, so those that end last come first. */
static int by_end(const void *left, const void *right)
{
	const struct segment *const *a = left, *const *b = right;

	return ascending((*b)->end, (*a)->end) ?: ascending((*b)->start, (*a)->start);
}

int tail_plan__choose(struct tail_plan *plan, const struct machine *machine,
		      const struct tail_request *request)
{
	struct chooser chooser = { plan, machine, request, false };
	VEC(struct segment *) all = {};

	map__free(&plan->threads, free);
	vec_for_each(stream, &plan->streams) {
		(*stream)->nr_spans = 0;
		(*stream)->current = 0;
		vec_for_each(segment, &(*stream)->segments) {
			segment->chosen = false;
			if (segment->size && segment->start <= request->to &&
			    segment->end >= request->from)
				chooser.out_of_memory |= !!vec_add(&all, segment);
		}
	}
	vec_sort(&all, by_end);
	vec_for_each(segment, &all) {
		visit_threads(&chooser, *segment, false);
		visit_threads(&chooser, *segment, true);
	}
	vec_free(&all);
	return chooser.out_of_memory ? -ENOMEM : 0;
}

s32 tail_plan__last_process(const struct tail_plan *plan)
{
	const struct planned_thread *thread, *last = NULL;
	bool several = false;

	for (size_t cursor = 0; (thread = map__next(&plan->threads, &cursor));) {
		if (thread->pid <= 0)
			continue;
		several |= last && last->pid != thread->pid;
		if (!last || thread->last > last->last)
			last = thread;
	}
	return several ? last->pid : -1;
}

u64 tail_plan__since(const struct tail_plan *plan, s32 tid)
{
	const struct planned_thread *thread = plan ? map__get(&plan->threads, (u32)tid) : NULL;

	return thread ? thread->since : plan ? TIME_NEVER : 0;
}

void tail_plan__free(struct tail_plan *plan)
{
	vec_for_each(stream, &plan->streams) {
		vec_free(&(*stream)->segments);
		free(*stream);
	}
	vec_free(&plan->streams);
	map__free(&plan->threads, free);
}
