// SPDX-License-Identifier: GPL-2.0
/*
 * What a fuzzer pays for each trace. It cuts a trace at its PSBs into different ones of SIZE bytes,
 * and decodes each from memory in several ways. Each way has two rounds, of which the first also
 * decodes the code.
 *
 * usage: small_traces TRACE CODE ADDRESS SIZE
 */
#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include "rtit.h"
#include "util/types.h"

#define MAX_TRACES 1024

static struct iovec traces[MAX_TRACES];
static size_t nr_traces;
static const char *code;
static u64 address;
static u8 bitmap[1 << 16];

static struct rtit_source *source;
static struct rtit_error error;
static struct pt_image *image;

static void check(int err)
{
	if (err)
		errx(1, "%s", error.message);
}

static int count(const struct rtit_event *event, void *context __maybe_unused)
{
	bitmap[(u16)(event->from * 31 ^ event->to)] += event->count ?: 1;
	return 0;
}

static void open_source(void)
{
	rtit_source__close(source);
	check(rtit_source__open_memory(&source, NULL, &error));
	check(rtit_source__add_code(source, code, 0, 0, address, &error));
}

static void read_edges(const struct iovec *trace)
{
	check(rtit_source__set_trace(source, trace, 1, &error));
	check(rtit_source__edges(source, count, NULL, NULL, &error));
}

static void read_branches(const struct iovec *trace)
{
	check(rtit_source__set_trace(source, trace, 1, &error));
	check(rtit_source__events(source, RTIT_READ_BRANCHES, count, NULL, NULL, &error));
}

static void read_edges_afresh(const struct iovec *trace)
{
	open_source();
	read_edges(trace);
}

/* Its blocks end at each call and jump, as edges need, and its image keeps their cache. */
static void read_with_libipt(const struct iovec *trace)
{
	struct pt_config config = { .size = sizeof(config), .begin = trace->iov_base };
	struct pt_block_decoder *decoder;
	struct pt_block block;
	struct pt_event event;

	config.end = config.begin + trace->iov_len;
	config.flags.variant.block.end_on_call = 1;
	config.flags.variant.block.end_on_jump = 1;
	decoder = pt_blk_alloc_decoder(&config);
	if (!decoder || pt_blk_set_image(decoder, image) < 0)
		errx(1, "libipt could not start");
	for (int status = pt_blk_sync_forward(decoder); status >= 0;) {
		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_blk_next(decoder, &block, sizeof(block));
		bitmap[(u16)block.ip]++;
	}
	pt_blk_free_decoder(decoder);
}

static double microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void measure(const char *name, void (*decode)(const struct iovec *trace))
{
	open_source();
	printf("%-28s", name);
	for (int round = 0; round < 2; round++) {
		double start = microseconds();

		for (size_t i = 0; i < nr_traces; i++)
			decode(&traces[i]);
		printf(" %9.1f", (microseconds() - start) / (double)nr_traces);
	}
	putchar('\n');
}

static void cut(const char *path, size_t size)
{
	static const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";
	int fd = open(path, O_RDONLY);
	off_t length = lseek(fd, 0, SEEK_END);
	u8 *at = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0),
	   *end = at + length;

	if (at == MAP_FAILED)
		err(1, "%s", path);
	while (nr_traces < MAX_TRACES && (at = memmem(at, end - at, psb, strlen(psb))) &&
	       (size_t)(end - at) >= size) {
		traces[nr_traces++] = (struct iovec){ at, size };
		at += size;
	}
	if (!nr_traces)
		errx(1, "%s is shorter than that", path);
}

int main(int argc, char **argv)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);

	if (argc != 5)
		errx(2, "usage: small_traces TRACE CODE ADDRESS SIZE");
	code = argv[2];
	address = strtoull(argv[3], NULL, 0);
	cut(argv[1], strtoull(argv[4], NULL, 0));
	image = pt_image_alloc(NULL);
	if (pt_iscache_set_limit(cache, UINT64_MAX) < 0 ||
	    pt_image_add_cached(image, cache,
				pt_iscache_add_file(cache, code, 0, UINT32_MAX, address), NULL) < 0)
		errx(1, "libipt cannot load %s", code);
	printf("%zu traces; microseconds for each, in two rounds\n", nr_traces);
	measure("edges", read_edges);
	measure("branches", read_branches);
	measure("edges, with a new source", read_edges_afresh);
	measure("libipt's blocks", read_with_libipt);
	return 0;
}
