// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot has the newest trace of each CPU, which reaches back less far on a busy one. A thread
 * that has moved may so have old trace on one CPU, and none for its first part on the next. Neither
 * stream shows that, but the context switches do.
 */
#include "image/tasks.h"
#include "util/sorted_vec.h"

/* Part of a thread's turn on a CPU, which either has trace or has none. */
struct run {
	struct resumption time;
	struct cpu *cpu;
	bool traced;
	bool overwritten; /* it has no trace, and its CPU has later trace */
};

struct runs {
	VEC(struct run) all;
	int err;
};

static void add_run(struct runs *runs, struct cpu *cpu, struct resumption time, bool traced,
		    bool overwritten)
{
	if (time.start < time.end && !runs->err)
		runs->err = vec_add(&runs->all, ((struct run){ time, cpu, traced, overwritten }));
}

/* @period to @end are those of @cpu, by their start. They may overlap. */
static void split_turns(struct runs *runs, struct cpu *cpu, const struct traced_period *period,
			const struct traced_period *end)
{
	vec_for_each(turn, &cpu->turns) {
		u64 until = turn + 1 < cpu->turns.items + cpu->turns.len ? turn[1].time :
									   TIME_NEVER;
		u64 at = turn->time;

		while (!turn->leaves && turn->tid > 0 && at < until) {
			bool traced;
			u64 next;

			while (period < end && period->end <= at)
				period++;
			traced = period < end && period->start <= at;
			next = MIN(until, period == end ? until :
					  traced	? period->end :
							  period->start);
			/* Before a complete period, there was no trace to lose. */
			if (traced || period == end || !period->complete)
				add_run(runs, cpu,
					(struct resumption){ traced ? at : MAX(at, turn->running),
							     next, turn->tid },
					traced, !traced && period != end);
			at = next;
		}
	}
}

static int compare_periods(const void *left, const void *right)
{
	const struct traced_period *a = left, *b = right;

	return ascending(a->cpu, b->cpu) ?: ascending(a->start, b->start);
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return ascending(a->time.tid, b->time.tid) ?: ascending(a->time.start, b->time.start);
}

static void list_runs(struct runs *runs, struct tasks *tasks, const struct traced_period *periods,
		      size_t count)
{
	struct cpu *cpu;

	for (size_t cursor = 0; (cpu = map__next(&tasks->cpus, &cursor));) {
		const struct traced_period *first = periods, *end;

		while (first < periods + count && first->cpu != cpu->number)
			first++;
		for (end = first; end < periods + count && end->cpu == cpu->number;)
			end++;
		cpu->resumptions.len = 0;
		split_turns(runs, cpu, first, end);
	}
	vec_sort(&runs->all, compare_runs);
}

int tasks__find_gaps(struct tasks *tasks, struct traced_period *periods, size_t count)
{
	struct runs runs = {};
	s32 traced_tid = -1;
	struct cpu *cpu;

	qsort(periods, count, sizeof(*periods), compare_periods);
	list_runs(&runs, tasks, periods, count);
	map__free(&tasks->overwritten, NULL);
	vec_for_each(run, &runs.all) {
		if (run->overwritten && run->time.start && !runs.err)
			runs.err = map__put(&tasks->overwritten, (u32)run->time.tid,
					    (void *)(uintptr_t)run->time.start);
		if (!run->traced)
			continue;
		if (run->time.tid == traced_tid && !run[-1].traced && !runs.err)
			runs.err = vec_add(&run->cpu->resumptions, run->time);
		traced_tid = run->time.tid;
	}
	for (size_t cursor = 0; (cpu = map__next(&tasks->cpus, &cursor));)
		vec_sort(&cpu->resumptions, sorted_vec__compare);
	vec_free(&runs.all);
	return runs.err;
}

void cpu__find_gap(const struct cpu *cpu, u64 time, struct task *task)
{
	size_t rank = sorted_vec_rank(&cpu->resumptions, time);
	const struct resumption *all = cpu->resumptions.items;

	if (rank && all[rank - 1].tid == task->tid && time < all[rank - 1].end)
		task->gap = all[rank - 1].start;
	if (rank < cpu->resumptions.len)
		task->until = MIN(task->until, all[rank].start);
}
