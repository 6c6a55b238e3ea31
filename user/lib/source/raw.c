// SPDX-License-Identifier: GPL-2.0
/* Bare packets, in a file or in memory: one stream, and no sideband. */
#include "packet/packet.h"
#include "perfdata/format.h"
#include "perfdata/input.h"
#include "source/internal.h"
#include "util/vec.h"

struct raw_source {
	struct source source;
	struct input input; /* only for a file */
	VEC(struct iovec) parts; /* none is empty; each shrinks as it is handed out */
	size_t next_part;
	u64 position;
	u64 size;
	struct span spans[STORED_ROUND_SIZE / MAX_SPAN_SIZE];
};

static struct raw_source *to_raw(struct source *source)
{
	return container_of(source, struct raw_source, source);
}

static int raw_next(struct source *source, int timeout_ms __maybe_unused, struct round *round,
		    struct rtit_error *error __maybe_unused)
{
	struct raw_source *raw = to_raw(source);

	source->stored = true;
	round->spans = raw->spans;
	while (raw->position < raw->size && round->nr_spans < ARRAY_SIZE(raw->spans)) {
		struct iovec *part = &raw->parts.items[raw->next_part];
		size_t size = MIN(part->iov_len, MAX_SPAN_SIZE);

		raw->spans[round->nr_spans++] = (struct span){
			.data = part->iov_base,
			.size = size,
			.offset = raw->position,
			.cpu = -1,
			.tid = -1,
		};
		raw->position += size;
		*part = (struct iovec){ (u8 *)part->iov_base + size, part->iov_len - size };
		raw->next_part += !part->iov_len;
	}
	round->left = raw->size - raw->position;
	round->last = !round->left;
	return 0;
}

static void file_release(struct source *source, const struct span *span)
{
	input__drop(&to_raw(source)->input, span->data, span->size);
}

static void memory_release(struct source *source __maybe_unused,
			   const struct span *span __maybe_unused)
{
}

static void memory_close(struct source *source)
{
	vec_free(&to_raw(source)->parts);
}

static void file_close(struct source *source)
{
	memory_close(source);
	input__close(&to_raw(source)->input);
}

static const struct source_ops file_ops = {
	.size = sizeof(struct raw_source),
	.next = raw_next,
	.release = file_release,
	.close = file_close,
};

static const struct source_ops memory_ops = {
	.size = sizeof(struct raw_source),
	.next = raw_next,
	.release = memory_release,
	.close = memory_close,
};

static struct raw_source *new_raw(const struct source_ops *ops, const struct cpu_model *cpu,
				  const char *symfs, struct rtit_error *error)
{
	struct raw_source *raw = source__new(ops, &(struct machine_options){ .symfs = symfs },
					     error);

	/* The trace configuration is unknown, so assume that anything may have been traced. */
	if (raw)
		raw->source.config = (struct trace_config){ .cpu = *cpu, .kernel = true };
	return raw;
}

static int set_parts(struct raw_source *raw, const struct iovec *parts, size_t count,
		     struct rtit_error *error)
{
	raw->parts.len = 0;
	raw->next_part = 0;
	raw->position = 0;
	raw->size = 0;
	for (size_t i = 0; i < count; i++) {
		if (parts[i].iov_len && vec_add(&raw->parts, parts[i]))
			return error__no_memory(error);
		raw->size += parts[i].iov_len;
	}
	return 0;
}

static bool is_perf_data(const void *bytes, size_t size)
{
	return size >= PERF_MAGIC_SIZE && !memcmp(bytes, PERF_MAGIC, PERF_MAGIC_SIZE);
}

static int check_packets(const struct input *input, struct rtit_error *error)
{
	bool found;

	if (is_perf_data(input->bytes, input->size))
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
	struct raw_source *raw = new_raw(&file_ops, cpu, symfs, error);
	struct input *input;
	int err;

	if (!raw)
		return -ENOMEM;
	input = &raw->input;
	err = input__open(input, path, raw->source.wake_fd, error);
	if (!err)
		err = input__map(input, error) ?: check_packets(input, error);
	if (!err)
		err = set_parts(raw, &(struct iovec){ (void *)input->bytes, input->size }, 1,
				error);
	return source__opened(source, &raw->source, err);
}

int source__open_memory(struct source **source, const struct cpu_model *cpu, const char *symfs,
			struct rtit_error *error)
{
	struct raw_source *raw = new_raw(&memory_ops, cpu, symfs, error);

	return raw ? source__opened(source, &raw->source, 0) : -ENOMEM;
}

int source__set_trace(struct source *source, const struct iovec *parts, size_t count,
		      struct rtit_error *error)
{
	if (count && is_perf_data(parts->iov_base, parts->iov_len))
		return error__set(error, EINVAL,
				  "the trace is a perf.data, not bare packets; " SAY_OPEN_FILE);
	source->stopped = false;
	source->abandoned = false;
	source->incomplete = false;
	source->warning.message[0] = '\0';
	return set_parts(to_raw(source), parts, count, error);
}
