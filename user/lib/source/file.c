// SPDX-License-Identifier: GPL-2.0
/*
 * A perf.data source. A file is scanned once for its sideband and the locations of its trace, which
 * is then returned oldest first. A pipe's trace is returned as it arrives, with a short delay.
 */
#include <sys/stat.h>
#include "perfdata/reader.h"
#include "source/ordered_events.h"
#include "source/internal.h"

/*
 * A batch is one pass of the recorder over all its rings, ended by FINISHED_ROUND. The sideband for
 * a chunk may be in the next batch, and only the batch after that proves that no older sideband is
 * still to come.
 */
#define BATCHES_BEHIND 3

struct file_source {
	struct source source;
	struct reader reader;
	struct ordered_events events;
	u64 newest[BATCHES_BEHIND + 1]; /* the newest timestamp at the end of each recent batch */
	struct span_filter *filter; /* or NULL */
	size_t files_told;
	bool ready; /* the machine is set up, so sideband can be applied */
	bool ended;
};

static int add_trace(struct file_source *file, struct record *record)
{
	struct perf_auxtrace aux = cursor__get(&record->body, struct perf_auxtrace);
	const struct meta *meta = &file->reader.meta;
	struct chunk chunk = {
		.offset = aux.offset,
		.reference_tsc = aux.reference,
		.latest_tsc = aux.reference,
		.time = meta->snapshot ? tsc_to_time(&meta->time, aux.reference) : 0,
		.cpu = aux.cpu,
		.tid = aux.tid,
		.padded = true,
		.snapshot = meta->snapshot,
	};
	struct cursor trace;
	int err;

	if (record->body.overrun || aux.offset > INT64_MAX)
		return -EBADMSG;
	err = reader__trace(&file->reader, aux.size, &trace, &chunk.copy);
	chunk.data = trace.at;
	chunk.size = err ? 0 : trace.left;
	return ordered_events__add_chunk(&file->events, &chunk) ?: err;
}

/* In a pipe, a build ID comes just before the first record that needs it. */
static int apply_sideband(struct file_source *file, u64 time, struct rtit_error *error)
{
	const struct meta *meta = &file->reader.meta;

	if (!file->ready)
		return 0;
	while (file->files_told < meta->files.len) {
		const struct known_file *known = &meta->files.items[file->files_told++];

		if (machine__expect_build_id(file->source.machine, known->path, &known->build_id))
			return error__no_memory(error);
	}
	return ordered_events__apply(&file->events, time, error);
}

static int end_batch(struct file_source *file, struct rtit_error *error)
{
	memmove(file->newest + 1, file->newest, BATCHES_BEHIND * sizeof(*file->newest));
	file->newest[0] = file->events.newest;
	file->events.batch++;
	return apply_sideband(file, file->newest[1], error);
}

/* Read one record, and return its type, or 0 at the end. */
static int read_record(struct file_source *file, struct rtit_error *error)
{
	struct record record;
	int err = reader__next(&file->reader, &record);

	if (err <= 0)
		return err ? error__no_memory(error) : 0;
	if (record.type == PERF_RECORD_FINISHED_ROUND)
		return end_batch(file, error) ?: (int)record.type;
	if (record.type == PERF_RECORD_AUXTRACE)
		err = add_trace(file, &record);
	else
		err = ordered_events__add_record(&file->events, &record);
	if (err == -ENOMEM)
		return error__no_memory(error);
	if (err)
		reader__damaged(&file->reader);
	return record.type;
}

static int end_reading(struct file_source *file, struct rtit_error *error)
{
	const struct reader *reader = &file->reader;

	file->ended = true;
	if (reader->fault != FAULT_NONE) {
		reader__explain(reader, &file->source.warning);
		file->source.incomplete = reader->fault != FAULT_UNFINISHED;
		file->source.status.doubt = file->source.warning;
	}
	/* If there is no trace at all, fail: an empty result would mislead. */
	if (file->source.incomplete && !file->events.latest) {
		reader__explain(reader, error);
		file->source.warning.message[0] = '\0';
		return -EBADMSG;
	}
	if (reader->lost_trace && ordered_events__lose_end(&file->events))
		return error__no_memory(error);
	return apply_sideband(file, TIME_NEVER, error);
}

/* Read a file to its end, or a pipe to the end of a batch. */
static int read_on(struct file_source *file, int timeout_ms, struct rtit_error *error)
{
	struct input *input = &file->reader.input;

	while (!file->ended && input__wait(input, timeout_ms)) {
		int type = read_record(file, error);

		if (type <= 0)
			return type ?: end_reading(file, error);
		if (type == PERF_RECORD_FINISHED_ROUND && !input->mapped && !file->source.stopped)
			break;
	}
	return 0;
}

/* A span that is a copy is freed by its address, so it can only lose its end. */
static void filter_span(struct file_source *file, struct span *span)
{
	size_t from = 0, to = span->size;

	file->filter->narrow(file->filter, span, &from, &to);
	if (!span->size || (!from && to == span->size))
		return;
	if (from >= to)
		source__release(&file->source, span);
	else if (!input__has(&file->reader.input, span->data))
		from = 0;
	span->size = from < to ? to - from : 0;
	if (from || !span->size) {
		span->data += from;
		span->offset += from;
		span->lost = false;
		span->restart = true;
	}
}

static int file_next(struct source *source, int timeout_ms, struct round *round,
		     struct rtit_error *error)
{
	struct file_source *file = container_of(source, struct file_source, source);
	struct round_limits limits = { .batch = UINT64_MAX, .bytes = UINT64_MAX };
	int err = read_on(file, timeout_ms, error);

	if (err)
		return err;
	source__adopt_stats(source, &file->events);
	limits.ended = file->ended;
	limits.time_watermark = file->newest[BATCHES_BEHIND];
	if (!file->ended)
		limits.batch = file->events.batch - BATCHES_BEHIND;
	source->stored = file->reader.input.mapped;
	if (source->stored)
		limits.bytes = STORED_ROUND_SIZE;
	if (ordered_events__round(&file->events, &limits, round))
		return error__no_memory(error);
	for (size_t i = 0; file->filter && i < round->nr_spans; i++)
		filter_span(file, &file->events.spans.items[i]);
	if (source->stopped && file->ended && !round->last) {
		source__cut_short(source);
		round->time_watermark = TIME_NEVER;
		round->last = true;
	}
	return 0;
}

static void file_release(struct source *source, const struct span *span)
{
	struct file_source *file = container_of(source, struct file_source, source);

	if (!input__drop(&file->reader.input, span->data, span->size))
		free((void *)span->data);
}

static void file_close(struct source *source)
{
	struct file_source *file = container_of(source, struct file_source, source);

	ordered_events__free(&file->events);
	reader__close(&file->reader);
}

static int file_check(const struct source *source, struct rtit_error *error)
{
	return input__check_size(&((const struct file_source *)source)->reader.input, error);
}

static const struct source_ops file_ops = {
	.size = sizeof(struct file_source),
	.next = file_next,
	.release = file_release,
	.close = file_close,
	.check = file_check,
};

static int find_trace(struct file_source *file, struct rtit_error *error)
{
	struct reader *reader = &file->reader;
	int type = -1;

	/* Only a file may have its AUXTRACE_INFO at the end, from perf's --tail-synthesize. */
	while (type && !reader->meta.has_trace && !reader->lacks_trace &&
	       (reader->input.mapped || type != PERF_RECORD_FINISHED_ROUND)) {
		type = read_record(file, error);
		if (type < 0)
			return type;
	}
	if (meta__trace_event(&reader->meta))
		return 0;
	if (reader->lost_trace && file->events.batch == BATCHES_BEHIND) {
		reader__explain(reader, error);
		return -EBADMSG;
	}
	return error__set(
		error, ENODATA,
		"%s holds no Intel PT trace; record one with 'rtit record' or " SAY_PERF_RECORD,
		reader->input.name);
}

static const char *remedy_for_loss(const struct meta *meta)
{
	if (meta->snapshot)
		return "a snapshot keeps only the newest trace of each CPU, "
		       "so use a larger " SAY_RECORDED_AUX_SIZE;
	if (meta__trace_event(meta)->attr.config1 & RTIT_CONFIG1_LOSSLESS)
		return "record with a larger " SAY_RECORDED_BUFFERS;
	return "record " SAY_LOSSLESSLY ", or a larger " SAY_RECORDED_BUFFERS;
}

static int prepare_machine(struct file_source *file, const char *path, struct rtit_error *error)
{
	const struct meta *meta = &file->reader.meta;
	struct machine *machine = file->source.machine;
	struct stat status;

	if (file->reader.archive)
		machine__set_recording_time(machine, archive__recording_time(file->reader.archive));
	else if (file->reader.input.mapped && !fstat(file->reader.input.fd, &status))
		machine__set_recording_time(machine, status.st_mtim);
	file->source.stacks = &meta->stacks;
	if (machine__set_recording(machine, path, &meta->recording, file->reader.archive) ||
	    source__adopt_meta(&file->source, meta))
		return error__no_memory(error);
	machine__set_release(machine, meta->release);
	/* An invalid vDSO image is reported later, if the trace needs it. */
	vec_for_each(vdso, &meta->vdsos)
		if (machine__add_vdso(machine, vdso->bytes, vdso->size) == -ENOMEM)
			return error__no_memory(error);
	if (file->reader.kcore_dir && machine__set_kernel_dir(machine, file->reader.kcore_dir))
		return error__no_memory(error);
	file->source.status.remedy = remedy_for_loss(meta);
	file->ready = true;
	return 0;
}

void source__filter(struct source *source, struct span_filter *filter)
{
	container_of(source, struct file_source, source)->filter = filter;
}

int source__data_fd(const struct source *source)
{
	const struct input *input = &((const struct file_source *)source)->reader.input;

	return source->ops == &file_ops && input->mapped ? input->fd : -1;
}

int source__open_file(struct source **source, const char *path, const char *symfs,
		      struct rtit_error *error)
{
	struct machine_options options = { .symfs = symfs };
	struct file_source *file = source__new(&file_ops, &options, error);
	int err;

	if (!file)
		return -ENOMEM;
	file->events.meta = &file->reader.meta;
	file->events.machine = file->source.machine;
	file->events.batch = BATCHES_BEHIND;
	err = reader__open(&file->reader, path, file->source.wake_fd, error);
	if (!err)
		err = find_trace(file, error) ?: prepare_machine(file, path, error);
	return source__opened(source, &file->source, err);
}
