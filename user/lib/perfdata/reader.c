// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include "packet/packet.h"
#include "perfdata/reader.h"

#define UNPACKED_SIZE  (4 * (size_t)PERF_MAX_RECORD_SIZE)
#define MAX_TRACE_SIZE BIT(32) /* after one record */

static void set_fault(struct reader *reader, enum reader_fault fault, u64 position)
{
	reader->fault = fault;
	reader->fault_position = position;
}

static int end_with(struct reader *reader, enum reader_fault fault)
{
	/* A killed recorder may leave garbage after the data that it completed. */
	if (reader->fault == FAULT_UNFINISHED) {
		if (reader->record_position < reader->sure_end)
			fault = MAX(fault, FAULT_CUT);
		else if (reader->sure_end || fault == FAULT_CUT)
			fault = FAULT_NONE;
	}
	if (fault > reader->fault)
		set_fault(reader, fault, reader->record_position);
	reader->ended = true;
	reader->lost_trace = fault != FAULT_NONE || reader->fault == FAULT_UNFINISHED;
	return 0;
}

void reader__damaged(struct reader *reader)
{
	end_with(reader, FAULT_DAMAGED);
}

void reader__explain(const struct reader *reader, struct rtit_error *text)
{
	const struct input *input = &reader->input;

	if (input->errnum)
		error__format(text, "%s was not read to its end: %s", input->name,
			      strerror(input->errnum));
	else if (reader->fault == FAULT_UNFINISHED)
		error__format(
			text,
			"%s is unfinished: its recorder was killed, ran out of disk or is still running, so the end of the trace is missing",
			input->name);
	else if (reader->fault == FAULT_CUT)
		error__format(text,
			      "%s is truncated after %" PRIu64 " bytes; copy or record it again",
			      input->name, input->position + (input->size - input->next));
	else
		error__format(text,
			      "%s is damaged at byte %" PRIu64
			      ", where a size or type is impossible; copy or record it again",
			      input->name, reader->fault_position);
}

static int fail(struct reader *reader, enum reader_fault fault, struct rtit_error *error)
{
	set_fault(reader, fault, reader->record_position);
	reader__explain(reader, error);
	return -EBADMSG;
}

static struct cursor section(const struct reader *reader, u64 offset, u64 size)
{
	struct cursor file = { .at = reader->input.bytes, .left = reader->input.size };

	cursor__take(&file, offset);
	return cursor__split(&file, size);
}

static struct cursor next_section(const struct reader *reader, struct cursor *table)
{
	struct perf_file_section place = cursor__get(table, struct perf_file_section);

	return section(reader, table->overrun ? UINT64_MAX : place.offset, place.size);
}

static int read_events(struct reader *reader, const struct perf_file_header *header,
		       struct rtit_error *error)
{
	struct cursor attrs = section(reader, header->attrs.offset, header->attrs.size);
	size_t id_bytes = 0;
	int err = 0;

	reader->record_position = offsetof(struct perf_file_header, attrs);
	if (attrs.overrun)
		return fail(reader, FAULT_CUT, error);
	while (!err && attrs.left) {
		struct cursor attr =
			cursor__split(&attrs, header->attr_size - sizeof(struct perf_file_section));
		struct cursor ids = next_section(reader, &attrs);

		/*
		 * Limit the total, or overlapping sections could make a small file arbitrarily
		 * expensive.
		 */
		id_bytes += ids.left;
		err = id_bytes > reader->input.size ? -EBADMSG :
						      meta__add_event(&reader->meta, attr, ids);
	}
	if (err == -ENOMEM)
		return error__no_memory(error);
	return err ? fail(reader, FAULT_DAMAGED, error) : 0;
}

/* The features are optional for decoding, so a fault here does not stop the reading. */
static int read_features(struct reader *reader, u64 features)
{
	struct cursor table =
		section(reader, reader->end,
			__builtin_popcountll(features) * sizeof(struct perf_file_section));

	for (; features; features &= features - 1) {
		struct cursor data = next_section(reader, &table);
		int err;

		if (data.overrun) {
			reader->fault = FAULT_CUT;
			break;
		}
		err = meta__read_feature(&reader->meta, __builtin_ctzll(features), data);
		if (err == -ENOMEM)
			return err;
		if (err)
			set_fault(reader, FAULT_DAMAGED, data.at - reader->input.bytes);
	}
	return 0;
}

static int open_file_form(struct reader *reader, struct rtit_error *error)
{
	struct perf_file_header header;
	struct cursor start;
	int err = input__map(&reader->input, error);

	if (err)
		return err;
	start = section(reader, 0, sizeof(header));
	header = cursor__get(&start, struct perf_file_header);
	if (start.overrun || header.data.offset > reader->input.size)
		return fail(reader, FAULT_CUT, error);
	err = read_events(reader, &header, error);
	if (err)
		return err;
	input__skip(&reader->input, header.data.offset);

	/*
	 * perf sets data.size at the end. rtit updates it as it goes, and sets the features at the
	 * end.
	 */
	if (!header.data.size || !header.features[0]) {
		reader->fault = FAULT_UNFINISHED;
		reader->sure_end = header.data.size ? header.data.offset + header.data.size : 0;
		return 0;
	}
	if (__builtin_add_overflow(header.data.offset, header.data.size, &reader->end))
		return fail(reader, FAULT_DAMAGED, error);
	reader->lacks_trace = !(header.features[0] & BIT(HEADER_AUXTRACE));
	return read_features(reader, header.features[0]) ? error__no_memory(error) : 0;
}

static int not_perf_data(struct input *input, struct rtit_error *error)
{
	size_t size = input__peek(input, INPUT_WINDOW);
	bool found;

	packet__find_psb(input__at(input), size, &found);
	if (found)
		return error__set(
			error, EINVAL,
			"%s is not a perf.data, but looks like bare PT packets; " SAY_OPEN_RAW,
			input->name);
	return error__set(
		error, EINVAL,
		"%s is not a perf.data; name a trace that 'rtit record' or 'perf record' wrote, unpacked if it was compressed since",
		input->name);
}

/* If the input is an archive, go on with its perf.data. */
static int open_archive(struct reader *reader, struct rtit_error *error)
{
	struct input *input = &reader->input;
	size_t size = input__peek(input, sizeof(struct skippable_frame) + strlen(ARCHIVE_MAGIC));
	int err, fd;

	if (!archive__is_one(input__at(input), size))
		return 0;
	err = input__map(input, error) ?:
		      archive__open(&reader->archive, input->fd, input->name, error);
	if (err)
		return err;
	if (!reader->kcore_dir &&
	    archive__find(reader->archive, MEMBER_KCORE, &(struct build_id){})) {
		reader->kcore_dir = strdup(input->name);
		if (!reader->kcore_dir)
			return error__no_memory(error);
	}
	fd = archive__unpack_data(reader->archive, error);
	return fd < 0 ? fd : input__replace(input, fd, error);
}

static int open_data(struct reader *reader, const char *path, int wake_fd, struct rtit_error *error)
{
	struct input *input = &reader->input;
	struct perf_pipe_header header = {};
	int err = input__open(input, path, wake_fd, error) ?: open_archive(reader, error);
	size_t size;

	if (err)
		return err;
	size = input__peek(input, sizeof(header));
	memcpy(&header, input__at(input), size);
	if (memcmp(header.magic, PERF_MAGIC, MIN(size, PERF_MAGIC_SIZE)) != 0)
		return not_perf_data(input, error);
	if (size < sizeof(header))
		return fail(reader, FAULT_CUT, error);
	if (header.size == sizeof(header)) {
		input__skip(input, sizeof(header));
		return 0;
	}
	reader->record_position = offsetof(struct perf_pipe_header, size);
	if (header.size < sizeof(struct perf_file_header) || header.size > PERF_MAX_RECORD_SIZE)
		return fail(reader, FAULT_DAMAGED, error);
	return open_file_form(reader, error);
}

static char *join(const char *dir, const char *name)
{
	char *path;

	return asprintf(&path, "%s/%s", dir, name) < 0 ? NULL : path;
}

int reader__open(struct reader *reader, const char *path, int wake_fd, struct rtit_error *error)
{
	struct stat status;
	char *data;
	int err;

	*reader = (struct reader){ .end = UINT64_MAX };
	if (!strcmp(path, "-") || stat(path, &status) || !S_ISDIR(status.st_mode))
		return open_data(reader, path, wake_fd, error);

	data = join(path, PERF_DIR_DATA);
	reader->kcore_dir = join(path, PERF_DIR_KCORE);
	if (!data || !reader->kcore_dir)
		err = error__no_memory(error);
	else if (access(data, F_OK) && errno == ENOENT)
		err = error__set(error, EISDIR,
				 "%s is a directory with no file '" PERF_DIR_DATA
				 "', so it is not a perf.data; name the trace itself",
				 path);
	else
		err = open_data(reader, data, wake_fd, error);
	free(data);
	if (!err && access(reader->kcore_dir, F_OK)) {
		free(reader->kcore_dir);
		reader->kcore_dir = NULL;
	}
	return err;
}

/* The size of the record at @bytes, or 0 if its header is invalid. */
static size_t record_size(const u8 *bytes)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	if (header.size < sizeof(header) || !header.type || header.type >= PERF_RECORD_LIMIT)
		return 0;
	return header.size;
}

static int next_stored(struct reader *reader, struct record *record)
{
	struct input *input = &reader->input;
	size_t size = sizeof(struct perf_event_header), got;

	if (input->position == reader->end)
		return end_with(reader, FAULT_NONE);
	reader->record_position = input->position;
	got = input__peek(input, size);
	if (!got && reader->end == UINT64_MAX && !input->errnum)
		return end_with(reader, FAULT_NONE);
	if (got < size)
		return end_with(reader, FAULT_CUT);
	size = record_size(input__at(input));
	if (!size || size > reader->end - input->position)
		return end_with(reader, FAULT_DAMAGED);
	if (input__peek(input, size) < size)
		return end_with(reader, FAULT_CUT);
	*record = record__at(input__at(input));
	record->lasting = input->mapped;
	input__skip(input, size);
	return 1;
}

/* Returns 0 when the current compressed record has no more. */
static int next_unpacked(struct reader *reader, struct record *record)
{
	ZSTD_outBuffer *out = &reader->unpacked;

	while (out->dst) {
		const u8 *at = (u8 *)out->dst + reader->unpacked_next;
		size_t left = out->pos - reader->unpacked_next;
		size_t size = sizeof(struct perf_event_header);

		if (left >= size)
			size = record_size(at);
		if (!size)
			return end_with(reader, FAULT_DAMAGED);
		if (left >= size) {
			*record = record__at(at);
			reader->unpacked_next += size;
			/* Only the kernel's records are compressed. */
			return record->type < PERF_RECORD_HEADER_ATTR ?
				       1 :
				       end_with(reader, FAULT_DAMAGED);
		}
		if (!reader->zstd_busy)
			break;
		memmove(out->dst, at, left);
		out->pos = left;
		reader->unpacked_next = 0;
		if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, out, &reader->packed)))
			return end_with(reader, FAULT_DAMAGED);
		reader->zstd_busy = reader->packed.pos < reader->packed.size ||
				    out->pos == out->size;
	}
	return 0;
}

static int start_unpacking(struct reader *reader, struct record *record)
{
	struct cursor body = record->body;

	if (!reader->zstd) {
		reader->zstd = ZSTD_createDStream();
		reader->unpacked = (ZSTD_outBuffer){ malloc(UNPACKED_SIZE), UNPACKED_SIZE, 0 };
	}
	if (!reader->zstd || !reader->unpacked.dst)
		return -ENOMEM;
	if (record->type == PERF_RECORD_COMPRESSED2)
		body = cursor__split(&record->body, cursor__get(&record->body, u64));
	reader->packed = (ZSTD_inBuffer){ body.at, body.left, 0 };
	reader->zstd_busy = true;
	return body.overrun ? -EBADMSG : 0;
}

/* Tracepoint formats follow their record, as trace does. */
static int skip_tracing_data(struct reader *reader, struct record *record)
{
	struct cursor data;
	void *copy;
	int err = reader__trace(reader, cursor__get(&record->body, u32), &data, &copy);

	free(copy);
	return err;
}

static int digest(struct reader *reader, struct record *record)
{
	if (record->type == PERF_RECORD_COMPRESSED || record->type == PERF_RECORD_COMPRESSED2)
		return start_unpacking(reader, record);
	if (record->type == PERF_RECORD_HEADER_TRACING_DATA)
		return skip_tracing_data(reader, record);
	return meta__read_record(&reader->meta, record);
}

int reader__next(struct reader *reader, struct record *record)
{
	int err;

	if (reader->ended)
		return 0;
	if (next_unpacked(reader, record))
		return 1;
	if (reader->ended || !next_stored(reader, record))
		return 0;
	err = digest(reader, record);
	if (err == -EBADMSG)
		return end_with(reader, FAULT_DAMAGED);
	return err ?: 1;
}

/* Grow the buffer as data arrives, instead of trusting @size. */
static int copy_from_pipe(struct input *input, u64 size, struct cursor *trace, void **copy)
{
	size_t room = 0, got;

	while ((got = input__peek(input, size - trace->left))) {
		if (got > room - trace->left) {
			void *bigger;

			room = 2 * room + got;
			bigger = realloc(*copy, room);
			if (!bigger)
				return -ENOMEM;
			*copy = bigger;
		}
		memcpy((u8 *)*copy + trace->left, input__at(input), got);
		input__skip(input, got);
		trace->at = *copy;
		trace->left += got;
	}
	return 0;
}

int reader__trace(struct reader *reader, u64 size, struct cursor *trace, void **copy)
{
	struct input *input = &reader->input;
	int err = 0;

	*trace = (struct cursor){};
	*copy = NULL;
	if (size > reader->end - input->position || size > MAX_TRACE_SIZE)
		return end_with(reader, FAULT_DAMAGED);
	if (input->mapped) {
		*trace = (struct cursor){ .at = input__at(input),
					  .left = input__peek(input, size) };
		input__skip(input, trace->left);
	} else {
		err = copy_from_pipe(input, size, trace, copy);
	}
	if (!err && trace->left < size)
		end_with(reader, FAULT_CUT);
	return err;
}

void reader__close(struct reader *reader)
{
	ZSTD_freeDStream(reader->zstd);
	free(reader->unpacked.dst);
	free(reader->kcore_dir);
	meta__free(&reader->meta);
	archive__close(reader->archive);
	input__close(&reader->input);
}
