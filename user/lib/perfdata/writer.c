// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "perfdata/features.h"
#include "perfdata/writer.h"
#include "util/file.h"

#define BUFFER_SIZE BIT(20)

static void fail(struct writer *writer, int errnum)
{
	writer->errnum = writer->errnum ?: errnum;
}

static void flush(struct writer *writer)
{
	if (!writer->errnum)
		fail(writer,
		     -file__write_all(writer->destination.fd, writer->buffer, writer->buffered));
	writer->buffered = 0;
}

static void put(struct writer *writer, const void *data, size_t size)
{
	writer->position += size;
	while (size) {
		size_t part = MIN(size, BUFFER_SIZE - writer->buffered);

		memcpy(writer->buffer + writer->buffered, data, part);
		writer->buffered += part;
		data = (const u8 *)data + part;
		size -= part;
		if (writer->buffered == BUFFER_SIZE)
			flush(writer);
	}
}

static size_t total_size(const struct iovec *pieces, size_t count)
{
	size_t size = 0;

	while (count--)
		size += pieces[count].iov_len;
	return roundup(size, PERF_ALIGNMENT);
}

static void put_padded(struct writer *writer, const struct iovec *pieces, size_t count)
{
	u64 end = writer->position + total_size(pieces, count), zeros = 0;

	for (size_t i = 0; i < count; i++)
		put(writer, pieces[i].iov_base, pieces[i].iov_len);
	put(writer, &zeros, end - writer->position);
}

/* A record whose body is a fixed part and then a part of any size. */
static void put_record(struct writer *writer, u32 type, const void *fixed, size_t fixed_size,
		       const void *rest, size_t rest_size)
{
	struct perf_event_header header = { .type = type };
	struct iovec pieces[] = {
		{ &header, sizeof(header) },
		{ (void *)fixed, fixed_size },
		{ (void *)rest, rest_size },
	};
	size_t size = total_size(pieces, ARRAY_SIZE(pieces));

	if (size > PERF_MAX_RECORD_SIZE)
		fail(writer, EMSGSIZE);
	header.size = size;
	put_padded(writer, pieces, ARRAY_SIZE(pieces));
}

void writer__add_note(struct writer *writer, enum note_kind kind, const void *data, size_t size)
{
	struct note_header note = { .version = NOTE_VERSION, .kind = kind, .size = size };
	u8 padded[EVENT_TYPE_MIN_SIZE - sizeof(struct perf_event_header) - sizeof(note)] = {};

	memcpy(note.magic, NOTE_MAGIC, sizeof(note.magic));
	if (size < sizeof(padded)) {
		data = size ? memcpy(padded, data, size) : padded;
		size = sizeof(padded);
	}
	put_record(writer, PERF_RECORD_HEADER_EVENT_TYPE, &note, sizeof(note), data, size);
}

static void put_pipe_start(struct writer *writer)
{
	writer->header.start.size = sizeof(writer->header.start);
	put(writer, &writer->header.start, sizeof(writer->header.start));
	vec_for_each(event, &writer->meta->events.all)
		put_record(writer, PERF_RECORD_HEADER_ATTR, &(*event)->attr, sizeof((*event)->attr),
			   (*event)->ids.items, (*event)->ids.len * sizeof(u64));
	for (u64 rest = EARLY_FEATURES; rest; rest &= rest - 1) {
		u64 feature = __builtin_ctzll(rest);
		size_t size;
		char *bytes = features__make(writer, feature, &size);

		if (!bytes)
			fail(writer, ENOMEM);
		else
			put_record(writer, PERF_RECORD_HEADER_FEATURE, &feature, sizeof(feature),
				   bytes, size);
		free(bytes);
	}
}

/* The header, the events, their IDs, and then the records. */
static void put_file_start(struct writer *writer)
{
	const struct events *events = &writer->meta->events;
	struct perf_file_header *header = &writer->header;
	struct perf_file_section ids;

	header->start.size = sizeof(*header);
	header->attr_size = sizeof(struct perf_event_attr) + sizeof(ids);
	header->attrs.offset = sizeof(*header);
	header->attrs.size = events->all.len * header->attr_size;
	ids.offset = header->attrs.offset + header->attrs.size;
	header->data.offset = ids.offset;
	vec_for_each(event, &events->all)
		header->data.offset += (*event)->ids.len * sizeof(u64);

	put(writer, header, sizeof(*header));
	vec_for_each(event, &events->all) {
		ids.size = (*event)->ids.len * sizeof(u64);
		put(writer, &(*event)->attr, sizeof((*event)->attr));
		put(writer, &ids, sizeof(ids));
		ids.offset += ids.size;
	}
	vec_for_each(event, &events->all)
		put(writer, (*event)->ids.items, (*event)->ids.len * sizeof(u64));
}

static void put_auxtrace_info(struct writer *writer, const struct meta *meta)
{
	size_t length = meta->filter ? strlen(meta->filter) : 0;
	size_t padded = length ? roundup(length + 1, PERF_ALIGNMENT) : 0;
	u64 event_trace = meta->event_trace;
	struct {
		u64 type;
		u64 values[INTEL_PT_NR_VALUES];
	} info = {
		.type = PERF_AUXTRACE_INTEL_PT,
		.values = {
			[INTEL_PT_PMU_TYPE] = meta->pmu_type,
			[INTEL_PT_TIME_SHIFT] = meta->time.shift,
			[INTEL_PT_TIME_MULT] = meta->time.mult,
			[INTEL_PT_TIME_ZERO] = meta->time.zero,
			[INTEL_PT_CAP_USER_TIME_ZERO] = !!meta->time.mult,
			[INTEL_PT_TSC_BIT] = PT_CONFIG_TSC_EN,
			[INTEL_PT_NORETCOMP_BIT] = PT_CONFIG_DIS_RETC,
			[INTEL_PT_HAVE_SCHED_SWITCH] = meta->switches,
			[INTEL_PT_SNAPSHOT_MODE] = meta->snapshot,
			[INTEL_PT_PER_CPU_MMAPS] = meta->per_cpu,
			[INTEL_PT_MTC_BIT] = PT_CONFIG_MTC_EN,
			[INTEL_PT_MTC_FREQ_BITS] = PT_CONFIG_MTC_FREQ,
			[INTEL_PT_TSC_CTC_N] = meta->pmu_info.x86_tsc_to_art_numerator,
			[INTEL_PT_TSC_CTC_D] = meta->pmu_info.x86_tsc_to_art_denominator,
			[INTEL_PT_CYC_BIT] = PT_CONFIG_CYC_EN,
			[INTEL_PT_MAX_NONTURBO_RATIO] = meta->pmu_info.x86_tsc_max_nonturbo_ratio,
			[INTEL_PT_FILTER_STR_LEN] = length,
		},
	};
	u8 *rest = calloc(1, padded + sizeof(event_trace));

	if (!rest) {
		fail(writer, ENOMEM);
		return;
	}
	memcpy(rest, meta->filter ?: "", length);
	memcpy(rest + padded, &event_trace, sizeof(event_trace));
	put_record(writer, PERF_RECORD_AUXTRACE_INFO, &info, sizeof(info), rest,
		   padded + sizeof(event_trace));
	free(rest);
}

/* The notes come before AUXTRACE_INFO, at which a reader of a pipe sets up its decoder. */
static void put_meta(struct writer *writer, const struct meta *meta)
{
	u64 conversion[] = { meta->time.shift, meta->time.mult, meta->time.zero };

	vec_for_each(event, &meta->events.all) {
		const char *name = event__name(*event);
		u64 update[] = { PERF_EVENT_UPDATE_NAME,
				 (*event)->ids.len ? (*event)->ids.items[0] : 0 };

		if (update[1])
			put_record(writer, PERF_RECORD_EVENT_UPDATE, update, sizeof(update), name,
				   strlen(name) + 1);
	}
	writer__add_note(writer, NOTE_PMU_INFO, &meta->pmu_info, sizeof(meta->pmu_info));
	writer__add_note(writer, NOTE_MONOTONIC_OFFSET, &meta->monotonic_offset,
			 sizeof(meta->monotonic_offset));
	writer__add_note(writer, NOTE_RECORDING_ID, &meta->recording, sizeof(meta->recording));
	vec_for_each(stack, &meta->stacks)
		writer__add_note(writer, NOTE_STACK, *stack, stack_note__size(*stack));
	if (meta->has_mark)
		writer__add_note(writer, NOTE_MARK, &meta->mark, sizeof(meta->mark));
	if (meta->omissions.count)
		writer__add_note(writer, NOTE_OMISSIONS, &meta->omissions, sizeof(meta->omissions));
	vec_for_each(vdso, &meta->vdsos)
		writer__add_note(writer, NOTE_VDSO, vdso->bytes, vdso->size);
	if (meta->time.mult)
		put_record(writer, PERF_RECORD_TIME_CONV, conversion, sizeof(conversion), NULL, 0);
	put_auxtrace_info(writer, meta);
}

int writer__open(struct writer *writer, const char *path, bool directory, struct meta *meta,
		 struct rtit_error *error)
{
	int err;

	*writer = (struct writer){ .meta = meta, .buffer = malloc(BUFFER_SIZE) };
	if (!writer->buffer)
		return error__no_memory(error);
	err = destination__open(&writer->destination, path, directory, error);
	if (err)
		return err;
	memcpy(writer->header.start.magic, PERF_MAGIC, PERF_MAGIC_SIZE);
	if (writer->destination.pipe)
		put_pipe_start(writer);
	else
		put_file_start(writer);
	put_meta(writer, meta);
	return 0;
}

/* FNV-1a. A collision only omits a build ID from the header; the MMAP2 record still has it. */
static u64 hash_path(const char *path)
{
	u64 hash = UINT64_C(0xcbf29ce484222325);

	for (; *path; path++)
		hash = (hash ^ (u8)*path) * UINT64_C(0x100000001b3);
	return hash;
}

static void note_build_id(struct writer *writer, const struct perf_event_header *header)
{
	struct record record = record__at(header);
	struct stamp stamp = {};
	struct sideband mmap;
	u64 key;

	if (record__to_sideband(&record, &stamp, &mmap) <= 0 || !mmap.mmap.build_id.size)
		return;
	key = hash_path(mmap.mmap.path);
	if (!map__get(&writer->known_files, key) &&
	    (map__put(&writer->known_files, key, writer) ||
	     meta__add_file(writer->meta, mmap.mmap.path, &mmap.mmap.build_id)))
		fail(writer, ENOMEM);
}

void writer__add_record(struct writer *writer, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_MMAP2)
		note_build_id(writer, record);
	put(writer, record, record->size);
}

void writer__add_trace(struct writer *writer, struct perf_auxtrace aux, const struct iovec *pieces,
		       size_t nr_pieces)
{
	struct perf_file_section entry = { writer->position,
					   sizeof(struct perf_event_header) + sizeof(aux) };

	if (!writer->destination.pipe) {
		struct perf_file_section *slot = vec_push(&writer->index);

		if (slot)
			*slot = entry;
		else
			fail(writer, ENOMEM);
	}
	aux.size = total_size(pieces, nr_pieces);
	put_record(writer, PERF_RECORD_AUXTRACE, &aux, sizeof(aux), NULL, 0);
	put_padded(writer, pieces, nr_pieces);
}

/* Write the buffered data first, and only then the header that covers it. */
static void commit(struct writer *writer)
{
	flush(writer);
	if (!writer->errnum && !writer->destination.pipe &&
	    pwrite(writer->destination.fd, &writer->header, sizeof(writer->header), 0) < 0)
		fail(writer, errno);
}

static int report(const struct writer *writer, const char *name, struct rtit_error *error)
{
	if (writer->errnum == ENOMEM)
		return error__no_memory(error);
	return writer->errnum ? file__write_error(name, writer->errnum, error) : 0;
}

int writer__end_batch(struct writer *writer, struct rtit_error *error)
{
	if (writer->position != writer->batch_start) {
		put_record(writer, PERF_RECORD_FINISHED_ROUND, NULL, 0, NULL, 0);
		writer->batch_start = writer->position;
		writer->header.data.size = writer->position - writer->header.data.offset;
		commit(writer);
	}
	return report(writer, writer->destination.name, error);
}

static void put_features(struct writer *writer)
{
	u64 features = EARLY_FEATURES | LATE_FEATURES;
	struct perf_file_section sections[64];
	char *contents[ARRAY_SIZE(sections)];
	u64 offset = writer->position + __builtin_popcountll(features) * sizeof(*sections);
	size_t count = 0;

	for (u64 rest = features; rest; rest &= rest - 1, count++) {
		size_t size = 0;

		contents[count] = features__make(writer, __builtin_ctzll(rest), &size);
		if (!contents[count])
			fail(writer, ENOMEM);
		sections[count] = (struct perf_file_section){ offset, contents[count] ? size : 0 };
		offset += size;
	}
	put(writer, sections, count * sizeof(*sections));
	for (size_t i = 0; i < count; i++) {
		put(writer, contents[i], sections[i].size);
		free(contents[i]);
	}
	writer->header.features[0] = features;
	commit(writer);
}

int writer__finish(struct writer *writer, struct rtit_error *error)
{
	const char *name = writer->destination.name;

	if (!writer__end_batch(writer, error) && !writer->destination.pipe)
		put_features(writer);
	if (!writer->errnum && writer->destination.temporary) {
		int err;

		if (fsync(writer->destination.fd))
			return file__write_error(name, errno, error);
		err = destination__publish(&writer->destination, error);
		if (err)
			return err;
	}
	fail(writer, -destination__close(&writer->destination));
	return report(writer, name, error);
}

void writer__close(struct writer *writer)
{
	destination__close(&writer->destination);
	map__free(&writer->known_files, NULL);
	vec_free(&writer->index);
	free(writer->buffer);
}
