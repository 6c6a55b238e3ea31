// SPDX-License-Identifier: GPL-2.0
/*
 * overhead: how much slower a program runs while it is traced, for the report. Each figure is the
 * best of several runs, and the tracing modes are interleaved.
 * overhead N: only compute fib(N), for rtit to trace.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/support.h"

#define RUNS	    5
#define AUX_PAGES   1024
#define MIN_SECONDS 0.1

enum method {
	UNTRACED,
	SNAPSHOT,
	UNTIMED,
	STREAM,
	CYCLES,
	LOSSLESS,
	WAYS
};

static const char *const names[WAYS] = { "untraced", "snapshot", "no timing",
					 "default",  "cyc",	 "lossless" };

struct result {
	double seconds;
	uint64_t bytes;
	uint64_t interrupts;
};

/* Only calls and conditional branches: close to the worst case for a real program. */
static void compute(const struct target *target)
{
	double start = now();

	fib((long)target->steps);
	*target->progress = (uint64_t)((now() - start) * 1e9);
}

/* The default timing packets are those of rtit: TSC, and MTC with a period of 3. */
static struct perf_event_attr attr_of(enum method way)
{
	struct perf_event_attr attr = way == LOSSLESS ? lossless_attr() : trace_attr();

	if (cap("mtc") && (cap("mtc_periods") & 1 << 3))
		attr.config |= CONFIG_MTC | 3ULL << CONFIG_MTC_PERIOD;
	if (way == CYCLES)
		attr.config |= CONFIG_CYC;
	if (way == UNTIMED)
		attr.config = 0;
	return attr;
}

/* The ToPA interrupt is an NMI. */
static uint64_t count_nmis(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char *line = NULL, *at = NULL, *end;
	uint64_t sum = 0;
	size_t room;

	while (file && !at && getline(&line, &room, file) > 0)
		at = strstr(line, "NMI:");
	if (!at)
		die("/proc/interrupts has no count of NMIs");
	for (end = at + strlen("NMI:"); end != at; sum += strtoull(at, &end, 10))
		at = end;
	free(line);
	fclose(file);
	return sum;
}

static struct capture *attach(enum method way, pid_t pid)
{
	struct perf_event_attr attr = attr_of(way);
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
	struct result result = { .interrupts = -count_nmis() };

	if (capture && way > SNAPSHOT)
		fds[1].fd = capture->fd;
	target_release(&target);
	while (poll(fds, 2, -1) > 0 && !fds[0].revents && capture) {
		capture->control->data_tail = capture->control->data_head;
		capture->control->aux_tail = capture->control->aux_head;
	}
	target_reap(&target);
	result.interrupts += count_nmis();
	result.seconds = (double)*target.progress / 1e9;
	if (capture) {
		result.bytes = capture->control->aux_head;
		capture_free(capture);
	}
	return result;
}

static void print(enum method way, const struct result *best)
{
	const struct result *result = &best[way];

	printf("%-10s", names[way]);
	if (!result->seconds) {
		printf("refused: %s\n",
		       way == LOSSLESS ? NO_LOSSLESS : "this processor has no CYC");
		return;
	}
	printf("%8.3f s %+7.1f %%", result->seconds,
	       100 * (result->seconds / best[UNTRACED].seconds - 1));
	if (way > SNAPSHOT)
		printf(" %8.1f MB/s %8.0f PMIs/s", (double)result->bytes / 1e6 / result->seconds,
		       (double)result->interrupts / result->seconds);
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct result best[WAYS] = {};
	const char *missing;
	long n = 20;

	if (argc > 1)
		return fib(strtol(argv[1], NULL, 10)) < 0;
	missing = driver_missing();
	if (missing)
		die("%s", missing);
	while (run(UNTRACED, n).seconds < MIN_SECONDS)
		n++;
	for (unsigned int i = 0; i < RUNS * WAYS; i++) {
		struct perf_event_attr attr = attr_of(i % WAYS);
		int err = event_try(&attr, 0, -1);
		struct result result;

		if (err == (i % WAYS == CYCLES ? -EINVAL : -EOPNOTSUPP))
			continue;
		result = run(i % WAYS, n);
		if (i < WAYS || result.seconds < best[i % WAYS].seconds)
			best[i % WAYS] = result;
	}

	printf("fib(%ld) without optimisation, best of %d runs\n", n, RUNS);
	for (enum method way = UNTRACED; way < WAYS; way++)
		print(way, best);
	return 0;
}
