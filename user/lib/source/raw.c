// SPDX-License-Identifier: GPL-2.0
/* A file of bare packets: one stream, and no sideband. */
#include "packet/packet.h"
#include "perfdata/format.h"
#include "perfdata/input.h"
#include "source/internal.h"

struct raw_source {
	struct source source;
	struct input input;
	size_t position;
	struct span spans[STORED_ROUND_SIZE / MAX_SPAN_SIZE];
};

static int raw_next(struct source *source, int timeout_ms __maybe_unused, struct round *round,
		    struct rtit_error *error __maybe_unused)
{
	struct raw_source *raw = container_of(source, struct raw_source, source);
	size_t end = raw->input.size;

	source->stored = true;
	round->spans = raw->spans;
	while (raw->position < end && round->nr_spans < ARRAY_SIZE(raw->spans)) {
		size_t size = MIN(end - raw->position, MAX_SPAN_SIZE);

		raw->spans[round->nr_spans++] = (struct span){
			.data = raw->input.bytes + raw->position,
			.size = size,
			.offset = raw->position,
			.cpu = -1,
			.tid = -1,
		};
		raw->position += size;
	}
	round->left = end - raw->position;
	round->last = raw->position == end;
	return 0;
}

static void raw_release(struct source *source, const struct span *span)
{
	input__drop(&container_of(source, struct raw_source, source)->input, span->data,
		    span->size);
}

static void raw_close(struct source *source)
{
	input__close(&container_of(source, struct raw_source, source)->input);
}

static const struct source_ops raw_ops = {
	.size = sizeof(struct raw_source),
	.next = raw_next,
	.release = raw_release,
	.close = raw_close,
};

static int check_packets(const struct input *input, struct rtit_error *error)
{
	bool found;

	if (input->size >= PERF_MAGIC_SIZE && !memcmp(input->bytes, PERF_MAGIC, PERF_MAGIC_SIZE))
		return error__set(error, EINVAL,
				  "%s is a perf.data, not bare packets; " SAY_OPEN_FILE,
				  input->name);
	packet__find_psb(input->bytes, input->size, &found);
	if (!found)
		return error__set(
			error, EINVAL,
			"%s has no PSB packet, so it is not a PT trace or is truncated; name a file of bare packets",
			input->name);
	return 0;
}

int source__open_raw(struct source **source, const char *path, const struct cpu_model *cpu,
		     const char *symfs, struct rtit_error *error)
{
	struct machine_options options = { .symfs = symfs };
	struct raw_source *raw = source__new(&raw_ops, &options, error);
	int err;

	if (!raw)
		return -ENOMEM;
	/* The trace configuration is unknown, so assume that anything may have been traced. */
	raw->source.config = (struct trace_config){ .cpu = *cpu, .kernel = true };
	err = input__open(&raw->input, path, raw->source.wake_fd, error);
	if (!err)
		err = input__map(&raw->input, error) ?: check_packets(&raw->input, error);
	return source__opened(source, &raw->source, err);
}
