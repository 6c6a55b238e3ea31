// SPDX-License-Identifier: GPL-2.0
/*
 * pprof's gzipped protobuf, with names and no addresses. Messages that follow one another merge
 * into one, so each record is written as a Profile of its own, and none is held in memory.
 */
#define ZLIB_CONST
#include <string.h>
#include <zlib.h>
#include "util/escape.h"
#include "export/pprof.pb-c.h"
#include "export/format.h"
#include "util/map.h"

#define GZIP_WINDOW  (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

struct encoder {
	FILE *out;
	const struct profile *profile;
	z_stream stream;
	u8 *packed;
	size_t room;
	s64 nr_strings;
	int err;
};

static void compress_bytes(struct encoder *encoder, size_t size, int flush)
{
	u8 chunk[4096];

	encoder->stream.next_in = encoder->packed;
	encoder->stream.avail_in = size;
	do {
		encoder->stream.next_out = chunk;
		encoder->stream.avail_out = sizeof(chunk);
		deflate(&encoder->stream, flush);
		fwrite(chunk, 1, sizeof(chunk) - encoder->stream.avail_out, encoder->out);
	} while (!encoder->stream.avail_out);
}

static void put(struct encoder *encoder, const Pprof__Profile *part)
{
	size_t size = pprof__profile__get_packed_size(part);

	if (size > encoder->room) {
		free(encoder->packed);
		encoder->packed = malloc(2 * size);
		encoder->room = encoder->packed ? 2 * size : 0;
	}
	if (encoder->packed)
		compress_bytes(encoder, pprof__profile__pack(part, encoder->packed), Z_NO_FLUSH);
	else
		encoder->err = -ENOMEM;
}

/* Write a Profile whose repeated @field has only @item. */
#define PUT_ONE(encoder, field, item)                        \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		typeof(*part_.field) item_ = (item);         \
		part_.n_##field = 1;                         \
		part_.field = &item_;                        \
		put(encoder, &part_);                        \
	} while (0)

/* Returns its index. */
static s64 put_string(struct encoder *encoder, const char *text)
{
	char *safe = escape__terminal(text);

	if (safe)
		PUT_ONE(encoder, string_table, safe);
	else
		encoder->err = -ENOMEM;
	free(safe);
	return encoder->nr_strings++;
}

static s64 put_type(struct encoder *encoder, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = put_string(encoder, name);
	type.unit = put_string(encoder, unit);
	PUT_ONE(encoder, sample_type, &type);
	return type.type;
}

static void put_head(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	char *warnings = text__warnings_string(profile), *rest = warnings, *line;
	Pprof__Profile head = PPROF__PROFILE__INIT;
	s64 instructions, time;

	put_string(encoder, "");
	put_type(encoder, "calls", "count");
	instructions = put_type(encoder, "instructions", "count");
	time = put_type(encoder, "time", "nanoseconds");
	head.has_default_sample_type = true;
	head.default_sample_type = profile__has(profile, PROFILE_BY_TIME) ? time : instructions;
	head.has_duration_nanos = true;
	head.duration_nanos = profile->totals.elapsed_time ?: profile->ended - profile->began;
	put(encoder, &head);

	while ((line = strsep(&rest, "\n")) && *line) {
		Pprof__Profile note = PPROF__PROFILE__INIT;

		note.has_comment = true;
		note.comment = put_string(encoder, line);
		put(encoder, &note);
	}
	encoder->err = warnings ? encoder->err : -ENOMEM;
	free(warnings);
}

/* The ID of the mapping of @function, which is that of the first function in it. */
static u64 put_mapping(struct encoder *encoder, struct map *firsts, struct function *function)
{
	const struct function *first = map__get(firsts, (uintptr_t)function->object);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id = (first ?: function) - encoder->profile->functions.items + 1;
	if (first)
		return mapping.id;
	encoder->err = encoder->err ?: map__put(firsts, (uintptr_t)function->object, function);
	mapping.filename = put_string(encoder, function__object(function));
	mapping.has_functions = true;
	PUT_ONE(encoder, mapping, &mapping);
	return mapping.id;
}

/* Each function has one location, with the same ID. */
static void put_functions(struct encoder *encoder, char **labels)
{
	const struct profile *profile = encoder->profile;
	struct map firsts = {};

	for (size_t i = 0; i < profile->functions.len; i++) {
		struct function *function = &profile->functions.items[i];
		Pprof__Location location = PPROF__LOCATION__INIT;
		Pprof__Function record = PPROF__FUNCTION__INIT;
		Pprof__Line line = PPROF__LINE__INIT;

		record.id = i + 1;
		record.name = put_string(encoder, labels[i]);
		/* pprof cuts angle brackets out of a name that equals its system name. */
		if (function->symbol && strcmp(function->symbol, function->name))
			record.system_name = put_string(encoder, function->symbol);
		PUT_ONE(encoder, function, &record);
		line.function_id = record.id;
		location.id = record.id;
		location.mapping_id = put_mapping(encoder, &firsts, function);
		location.line = &line;
		PUT_ONE(encoder, location, &location);
	}
	map__free(&firsts, NULL);
}

/* From the windows that were traced, estimate the whole time. */
static s64 scale(const struct profile *profile, u64 value)
{
	double coverage = totals__coverage(&profile->totals);

	return coverage > 0 && coverage < 1 ? (s64)((double)value / coverage + 0.5) : (s64)value;
}

/* @locations has room for @deepest, and is filled from its end, since the leaf comes first. */
static void put_samples(struct encoder *encoder, u64 *locations, u32 deepest)
{
	Pprof__Label name = PPROF__LABEL__INIT, tid = PPROF__LABEL__INIT,
		     *labels[] = { &name, &tid };
	const struct profile *profile = encoder->profile;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	name.key = put_string(encoder, "thread");
	name.has_str = true;
	tid.key = put_string(encoder, "tid");
	tid.has_num = true;
	sample.label = labels;
	sample.n_label = profile__has(profile, PROFILE_THREADS) ? 2 : 1;
	vec_for_each(node, &profile->nodes) {
		s64 values[] = { scale(profile, node->calls),
				 scale(profile, node->self.instructions),
				 scale(profile, node->self.time) };

		if (!node->depth) {
			name.str = put_string(encoder, profile__node_name(profile, node));
			tid.num = profile->threads.items[node->index].tid;
			continue;
		}
		sample.location_id = locations + deepest - node->depth;
		sample.location_id[0] = node->index + 1;
		sample.n_location_id = node->depth;
		sample.value = values;
		sample.n_value = ARRAY_SIZE(values);
		if (values[0] || values[1] || values[2])
			PUT_ONE(encoder, sample, &sample);
	}
}

int pprof__print(FILE *out, const struct profile *profile)
{
	struct encoder encoder = { .out = out, .profile = profile };
	char **labels = text__labels(profile);
	u32 deepest = 1;
	u64 *locations;

	vec_for_each(node, &profile->nodes)
		deepest = MAX(deepest, node->depth);
	locations = calloc(deepest, sizeof(*locations));
	if (labels && locations &&
	    deflateInit2(&encoder.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK) {
		put_head(&encoder);
		put_functions(&encoder, labels);
		put_samples(&encoder, locations, deepest);
		compress_bytes(&encoder, 0, Z_FINISH);
		deflateEnd(&encoder.stream);
	} else {
		encoder.err = -ENOMEM;
	}
	free(encoder.packed);
	free(locations);
	text__free_labels(labels);
	return encoder.err;
}
