// SPDX-License-Identifier: GPL-2.0
/*
 * overhead: how much slower a program runs while it is traced, for the report. Each figure is the
 * best of several runs, and the tracing modes are interleaved.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/support.h"

#define RUNS	    5
#define AUX_PAGES   1024
#define MIN_SECONDS 0.1

enum method {
	UNTRACED,
	SNAPSHOT,
	STREAM,
	LOSSLESS,
	WAYS
};

static const char *const names[WAYS] = { "untraced", "snapshot", "stream", "lossless" };

struct result {
	double seconds;
	uint64_t bytes;
};

/* Only calls and conditional branches: close to the worst case for a real program. */
static void compute(const struct target *target)
{
	double start = now();

	fib((long)target->steps);
	*target->progress = (uint64_t)((now() - start) * 1e9);
}

static struct capture *attach(enum method way, pid_t pid)
{
	struct perf_event_attr attr = way == LOSSLESS ? lossless_attr() : trace_attr();
	struct capture *capture = capture_new(event_open(&attr, pid, -1, -1, 0));

	if (capture_map_aux(capture, AUX_PAGES, way == SNAPSHOT))
		die("cannot map the AUX area: %m");
	capture_enable(capture);
	return capture;
}

/* The reader throws the trace away, so that only the driver and the processor are measured. */
static struct result run(enum method way, long n)
{
	struct target target = target_spawn(compute, 1, n);
	struct capture *capture = way == UNTRACED ? NULL : attach(way, target.pid);
	struct pollfd fds[] = { { target.pidfd, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct result result = {};

	if (capture && way >= STREAM)
		fds[1].fd = capture->fd;
	target_release(&target);
	while (poll(fds, 2, -1) > 0 && !fds[0].revents && capture) {
		capture->control->data_tail = capture->control->data_head;
		capture->control->aux_tail = capture->control->aux_head;
	}
	target_reap(&target);
	result.seconds = (double)*target.progress / 1e9;
	if (capture) {
		result.bytes = capture->control->aux_head;
		capture_free(capture);
	}
	return result;
}

int main(void)
{
	const char *missing = driver_missing();
	struct perf_event_attr lossless;
	struct result best[WAYS] = {};
	enum method ways;
	long n = 20;

	if (missing)
		die("%s", missing);
	lossless = lossless_attr();
	ways = event_try(&lossless, 0, -1) == -EOPNOTSUPP ? LOSSLESS : WAYS;
	while (run(UNTRACED, n).seconds < MIN_SECONDS)
		n++;
	for (unsigned int i = 0; i < RUNS * ways; i++) {
		struct result result = run(i % ways, n);

		if (i < ways || result.seconds < best[i % ways].seconds)
			best[i % ways] = result;
	}

	printf("fib(%ld) without optimisation, best of %d runs\n", n, RUNS);
	for (enum method way = UNTRACED; way < WAYS; way++) {
		printf("%-9s", names[way]);
		if (way >= ways) {
			puts(" refused: this kernel does not export task_work_add");
			continue;
		}
		printf(" %8.3f s %+7.1f %%", best[way].seconds,
		       100 * (best[way].seconds / best[UNTRACED].seconds - 1));
		if (way >= STREAM)
			printf(" %8.1f MB/s", (double)best[way].bytes / 1e6 / best[way].seconds);
		putchar('\n');
	}
	return 0;
}
