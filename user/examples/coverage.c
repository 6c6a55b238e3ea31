// SPDX-License-Identifier: GPL-2.0
/*
 * coverage CODE ADDRESS TRACE...: keep a bitmap of edges over many traces of one program, as a
 * fuzzer does. CODE is an ELF file or plain code, which was loaded at ADDRESS, and each TRACE has
 * bare packets. Build with: cc coverage.c -lrtit
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <rtit.h>

#define MAP_BITS 16

static uint64_t hits[1 << MAP_BITS];
/* Of all traces so far. Bit N is set if an edge was taken from 2^N to 2^(N+1) - 1 times. */
static uint8_t bitmap[1 << MAP_BITS];

static int count_edge(const struct rtit_event *event, void *path)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;

	if (event->type == RTIT_EVENT_EDGE)
		hits[(event->from * odd + event->to) * odd >> (64 - MAP_BITS)] += event->count;
	else
		warnx("%s: %s", (const char *)path, event->message);
	return 0;
}

/* Move the hits to the bitmap. A fuzzer keeps the input if any of them is new. */
static void report(const char *path, int exact)
{
	unsigned int edges = 0, fresh = 0;

	for (size_t i = 0; i < sizeof(bitmap); i++) {
		uint8_t bit;

		if (!hits[i])
			continue;
		bit = hits[i] > 127 ? 128 : 1 << (63 - __builtin_clzll(hits[i]));
		edges++;
		fresh += !(bitmap[i] & bit);
		bitmap[i] |= bit;
		hits[i] = 0;
	}
	printf("%s: %u edges, %u new%s\n", path, edges, fresh, exact ? "" : " (incomplete)");
}

/* In a fuzzer, this is the buffer that the processor has just written. */
static struct iovec map_trace(const char *path)
{
	int fd = open(path, O_RDONLY);
	struct iovec trace = { NULL, fd < 0 ? 0 : lseek(fd, 0, SEEK_END) };

	trace.iov_base = mmap(NULL, trace.iov_len, PROT_READ, MAP_PRIVATE, fd, 0);
	if (trace.iov_base == MAP_FAILED)
		errx(1, "cannot map %s", path);
	close(fd);
	return trace;
}

int main(int argc, char **argv)
{
	struct rtit_totals totals = { .size = sizeof(totals) };
	struct rtit_source *source;
	struct rtit_error error;
	uint64_t address;
	int err;

	if (argc < 4)
		errx(2, "usage: coverage CODE ADDRESS TRACE...");
	address = strtoull(argv[2], NULL, 0);
	err = rtit_source__open_memory(&source, NULL, &error);
	if (!err)
		err = rtit_source__add_elf(source, argv[1], address, &error);
	if (err == -ENOEXEC)
		err = rtit_source__add_code(source, argv[1], 0, 0, address, &error);

	for (char **path = argv + 3; *path && !err; path++) {
		struct iovec trace = map_trace(*path);

		err = rtit_source__set_trace(source, &trace, 1, &error);
		if (!err)
			err = rtit_source__edges(source, count_edge, *path, &totals, &error);
		if (!err)
			report(*path, (int)totals.exact);
		munmap(trace.iov_base, trace.iov_len);
	}
	rtit_source__close(source);
	if (err)
		errx(1, "%s", error.message);
	return 0;
}
