// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>
#include "export/script_event.h"
#include "replay.h"
#include "session/session.h"
#include "source/internal.h"

#define SWITCHES 50

struct replay {
	struct source source;
	VEC(struct span) spans;
	size_t given;
	size_t per_round; /* 0 for all at once */
};

static int replay_next(struct source *source, int timeout_ms __maybe_unused, struct round *round,
		       struct rtit_error *error __maybe_unused)
{
	struct replay *replay = container_of(source, struct replay, source);

	round->spans = replay->spans.items + replay->given;
	round->nr_spans = MIN(replay->spans.len - replay->given, replay->per_round ?: SIZE_MAX);
	replay->given += round->nr_spans;
	round->last = replay->given == replay->spans.len;
	return 0;
}

/* Each span is a copy of its own, so that a read past its end does not find the right bytes. */
static void replay_release(struct source *source __maybe_unused, const struct span *span)
{
	explicit_bzero((void *)span->data, span->size);
	free((void *)span->data);
}

static void replay_close(struct source *source)
{
	vec_free(&container_of(source, struct replay, source)->spans);
}

static const struct source_ops replay_ops = {
	.size = sizeof(struct replay),
	.next = replay_next,
	.release = replay_release,
	.close = replay_close,
};

struct source *replay__new(const struct trace_config *config)
{
	struct rtit_error error;
	struct source *source = source__new(&replay_ops, &(struct machine_options){}, &error);

	if (!source)
		errx(1, "%s", error.message);
	source->config = *config;
	return source;
}

void replay__map(struct source *source, const struct bytes *code, u64 base)
{
	int fd = memfd_create("code", 0);
	struct rtit_error error;
	char path[32];

	if (fd < 0 || write(fd, code->all.items, code->all.len) != (ssize_t)code->all.len)
		err(1, "memfd");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (machine__add_raw(source->machine, path, 0, UINT64_MAX, base, &error))
		errx(1, "%s", error.message);
	close(fd);
}

void replay__add(struct source *source, const struct span *like, const struct bytes *trace,
		 unsigned int seed)
{
	struct replay *replay = container_of(source, struct replay, source);
	struct span next = *like;
	bool cuts = seed;

	replay->per_round = cuts ? 1 + seed % 7 : 0;
	for (size_t at = 0; at < trace->all.len; at += next.size) {
		size_t most = cuts ? 1U + rand_r(&seed) % (rand_r(&seed) % 4 ? 3 : 200) : SIZE_MAX;
		struct span *span = vec_push(&replay->spans);
		u8 *copy;

		next.size = MIN(trace->all.len - at, most);
		copy = malloc(next.size);
		if (!span || !copy)
			errx(1, "out of memory");
		next.data = memcpy(copy, trace->all.items + at, next.size);
		next.offset = like->offset + at;
		*span = next;
		next.lost = false;
		next.restart = false;
	}
}

struct source *replay__simple(const struct trace_config *config, const struct bytes *code,
			      const struct bytes *trace, unsigned int seed)
{
	struct source *source = replay__new(config);

	replay__map(source, code, CODE_BASE);
	replay__add(source, &(struct span){ .cpu = -1, .tid = -1 }, trace, seed);
	return source;
}

struct source *replay__on_cpus(const struct trace_config *config, const struct bytes *code,
			       const struct bytes *trace, unsigned int nr_cpus, unsigned int seed)
{
	struct source *source = replay__new(config);
	/* A simulated processor's TSC is 0x1000 for each byte of trace. */
	u64 end = 0x1000 * (trace->all.len + 1), mean = end / SWITCHES;
	bool switches = seed;

	source->config.time.mult = 1;
	if (code)
		replay__map(source, code, CODE_BASE);
	for (s32 cpu = 0; cpu < (s32)nr_cpus; cpu++) {
		for (u64 time = 1; switches && time < end; time += 1 + rand_r(&seed) % (2 * mean)) {
			s32 tid = 100 + 3 * cpu + rand_r(&seed) % 3;
			const struct sideband event = {
				SIDEBAND_SWITCH_IN, time, cpu, tid, tid, {}
			};

			if (machine__apply(source->machine, &event, NULL))
				errx(1, "out of memory");
		}
		replay__add(source, &(struct span){ .stream = cpu, .cpu = cpu, .tid = -1 }, trace,
			    0);
	}
	return source;
}

struct printer {
	struct itrace_reader reader;
	FILE *out;
	bool times;
};

static void print_address(FILE *out, u64 ip)
{
	if (ip)
		fprintf(out, "%" PRIx64, ip);
}

static void print_sample(struct itrace_reader *reader, const struct itrace_sample *sample)
{
	struct printer *printer = container_of(reader, struct printer, reader);
	const struct flow_event *event = sample->event;
	FILE *out = printer->out;

	if (ftell(out))
		fputc(' ', out);
	if (event && event->kind == EVENT_ERROR) {
		fprintf(out, "!%s", flow_error__name(event->detail));
		return;
	}
	if (event)
		fprintf(out, "%s(%" PRIx64 ")", script__event_name(event->kind), event->payload);
	print_address(out, sample->ip);
	if (sample->kind == ITRACE_BRANCH) {
		fputc(sample->flags & (FLAG_ASYNC | FLAG_ABORT) ? '~' : '>', out);
		print_address(out, sample->to);
		fputs(sample->flags & FLAG_END ? "|" : "", out);
	}
	if (printer->times)
		fprintf(out, "@%" PRIx64, sample->time);
	if (printer->times && sample->context->task.tid >= 0)
		fprintf(out, "/%d", sample->context->task.tid);
}

const char *replay__decode(struct source *source, const char *letters, bool times)
{
	static char *text;
	struct printer printer = { .reader.sample = print_sample, .times = times };
	struct itrace_options options;
	struct session session = { .source = source };
	struct analysis *itrace = NULL;
	struct rtit_error error;
	size_t size;

	free(text);
	printer.out = open_memstream(&text, &size);
	if (itrace_options__parse(&options, letters, &error) ||
	    itrace__new(&itrace, source, &options, &printer.reader, &error) ||
	    session__start(&session, itrace, &error) || session__run(&session, NULL, NULL, &error))
		errx(1, "%s", error.message);
	session__close(&session);
	fclose(printer.out);
	return text;
}
