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
#include "util/time_range.h"

#define GZIP_WINDOW  (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

/* What Pyroscope accepts by default. The size is that before compression. */
#define SCRAPE_MAX_SAMPLES 16000
#define SCRAPE_MAX_BYTES   (4UL << 20)
/* The shares below which stacks are folded, as they are tried. */
#define FIRST_SHARE 1e-7
#define SHARE_STEP  1.25

struct encoder {
	FILE *out; /* NULL to find out only whether it fits in a scrape */
	const struct profile *profile;
	double least_share; /* a stack with less of the instructions and of the time is folded */
	struct cost whole;
	size_t nr_samples;
	size_t nr_bytes;
	z_stream stream;
	u8 *packed;
	size_t room;
	s64 nr_strings;
	char **labels;
	struct map
		mappings; /* each of these four has the ID or the index of what has been written */
	struct map files;
	struct map functions;
	struct map locations;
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

	encoder->nr_bytes += size;
	encoder->nr_samples += part->n_sample;
	if (!encoder->out) {
		if (encoder->nr_bytes > SCRAPE_MAX_BYTES ||
		    encoder->nr_samples > SCRAPE_MAX_SAMPLES)
			encoder->err = encoder->err ?: -E2BIG;
		return;
	}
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

static Pprof__ValueType put_type(struct encoder *encoder, const char *name, const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

	type.type = put_string(encoder, name);
	type.unit = put_string(encoder, unit);
	PUT_ONE(encoder, sample_type, &type);
	return type;
}

static void put_comment(struct encoder *encoder, const char *text)
{
	Pprof__Profile note = PPROF__PROFILE__INIT;

	note.has_comment = true;
	note.comment = put_string(encoder, text);
	put(encoder, &note);
}

static void put_comments(struct encoder *encoder)
{
	char *warnings = text__warnings_string(encoder->profile), *rest = warnings, *line;
	char folded[160];

	while ((line = strsep(&rest, "\n")) && *line)
		put_comment(encoder, line);
	encoder->err = warnings ? encoder->err : -ENOMEM;
	free(warnings);
	if (!encoder->least_share)
		return;
	snprintf(
		folded, sizeof(folded),
		"stacks with less than %.2g%% of the instructions and of the time are folded into their callers; the totals are unchanged",
		100 * encoder->least_share);
	put_comment(encoder, folded);
}

static void put_head(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	Pprof__Profile head = PPROF__PROFILE__INIT;
	struct timespec end = profile->recorded;
	Pprof__ValueType instructions, time;

	put_string(encoder, "");
	put_type(encoder, "calls", "count");
	instructions = put_type(encoder, "instructions", "count");
	time = put_type(encoder, "time", "nanoseconds");
	head.has_default_sample_type = true;
	head.default_sample_type = profile__has(profile, PROFILE_BY_TIME) ? time.type :
									    instructions.type;
	head.period_type = &instructions;
	head.has_period = true;
	head.period = 1;
	head.has_duration_nanos = true;
	head.duration_nanos = profile->totals.elapsed_time ?: profile->ended - profile->began;
	if (!end.tv_sec)
		clock_gettime(CLOCK_REALTIME, &end);
	head.has_time_nanos = true;
	head.time_nanos = (s64)difference(end.tv_sec * NS_PER_S + end.tv_nsec, head.duration_nanos);
	put(encoder, &head);
	put_comments(encoder);
}

/* Give @key the next ID of @ids, and return that. */
static u64 new_id(struct encoder *encoder, struct map *ids, u64 key)
{
	uintptr_t id = ids->len + 1;

	encoder->err = encoder->err ?: map__put(ids, key, (void *)id);
	return id;
}

static u64 known_id(const struct map *ids, u64 key)
{
	return (uintptr_t)map__get(ids, key);
}

static u64 put_mapping(struct encoder *encoder, const struct function *function)
{
	bool lines = encoder->profile->line_nodes.len;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id = known_id(&encoder->mappings, (uintptr_t)function->object);
	if (mapping.id)
		return mapping.id;
	mapping.id = new_id(encoder, &encoder->mappings, (uintptr_t)function->object);
	mapping.filename = put_string(encoder, function__object(function));
	mapping.has_functions = true;
	mapping.has_has_filenames = lines;
	mapping.has_filenames = lines;
	mapping.has_has_line_numbers = lines;
	mapping.has_line_numbers = lines;
	PUT_ONE(encoder, mapping, &mapping);
	return mapping.id;
}

static u64 put_file(struct encoder *encoder, const char *file)
{
	uintptr_t index = file ? known_id(&encoder->files, (uintptr_t)file) : 0;

	if (file && !index) {
		index = put_string(encoder, file);
		encoder->err = encoder->err ?:
				       map__put(&encoder->files, (uintptr_t)file, (void *)index);
	}
	return index;
}

/* A line has no file of its own, so a function has a record for each file that it has lines in. */
static u64 put_function(struct encoder *encoder, const struct line_node *node)
{
	const struct function *function = &encoder->profile->functions.items[node->function];
	Pprof__Function record = PPROF__FUNCTION__INIT;
	u64 file = put_file(encoder, node->file), key = file << 32 | node->function;

	record.id = known_id(&encoder->functions, key);
	if (record.id)
		return record.id;
	record.id = new_id(encoder, &encoder->functions, key);
	record.name = put_string(encoder, encoder->labels[node->function]);
	/* pprof cuts angle brackets out of a name that equals its system name. */
	if (function->symbol && strcmp(function->symbol, function->name))
		record.system_name = put_string(encoder, function->symbol);
	record.has_filename = file;
	record.filename = (s64)file;
	PUT_ONE(encoder, function, &record);
	return record.id;
}

static u64 put_location(struct encoder *encoder, const struct line_node *node)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;
	u64 key;

	line.function_id = put_function(encoder, node);
	key = line.function_id << 32 | node->line;
	location.id = known_id(&encoder->locations, key);
	if (location.id)
		return location.id;
	line.has_line = node->line;
	line.line = node->line;
	location.id = new_id(encoder, &encoder->locations, key);
	location.mapping_id = put_mapping(encoder,
					  &encoder->profile->functions.items[node->function]);
	location.line = &line;
	PUT_ONE(encoder, location, &location);
	return location.id;
}

/* From the windows that were traced, estimate the whole time. */
static s64 scale(const struct profile *profile, u64 value)
{
	double coverage = totals__coverage(&profile->totals);

	return coverage > 0 && coverage < 1 ? (s64)((double)value / coverage + 0.5) : (s64)value;
}

static bool is_folded(const struct encoder *encoder, const struct call_node *node)
{
	double least = encoder->least_share;

	return (double)node->total.instructions <
		       least * (double)MAX(encoder->whole.instructions, 1) &&
	       (double)node->total.time < least * (double)MAX(encoder->whole.time, 1);
}

/* Add to @sum all that is folded among the siblings that lie from @first to @end. */
static void add_folded(const struct encoder *encoder, u32 first, u32 end, struct line_node *sum)
{
	const struct call_node *nodes = encoder->profile->nodes.items;

	for (u32 child = first; encoder->least_share && child < end; child = nodes[child].end) {
		for (u32 i = child; i < nodes[child].end && is_folded(encoder, &nodes[child]);
		     i++) {
			sum->calls += nodes[i].calls;
			cost__add(&sum->self, nodes[i].self);
		}
	}
}

/*
 * Get the next node from *@index on that is not folded. The nodes are those of lines if the profile
 * has them, and else those of functions.
 */
static bool next_node(const struct encoder *encoder, u32 *index, struct line_node *node)
{
	const struct profile *profile = encoder->profile;
	const struct call_node *call;

	if (profile->line_nodes.len) {
		if (*index == profile->line_nodes.len)
			return false;
		*node = profile->line_nodes.items[(*index)++];
		return true;
	}
	while (*index < profile->nodes.len && is_folded(encoder, &profile->nodes.items[*index]))
		*index = profile->nodes.items[*index].end;
	if (*index == profile->nodes.len)
		return false;
	call = &profile->nodes.items[(*index)++];
	*node = (struct line_node){ call->index, call->depth, NULL, 0, call->calls, call->self };
	add_folded(encoder, *index, call->end, node);
	return true;
}

/* @sample has its locations and labels. */
static void put_sample(struct encoder *encoder, Pprof__Sample sample, const struct line_node *node)
{
	const struct profile *profile = encoder->profile;
	s64 values[] = { scale(profile, node->calls), scale(profile, node->self.instructions),
			 scale(profile, node->self.time) };

	sample.value = values;
	sample.n_value = ARRAY_SIZE(values);
	if (values[0] || values[1] || values[2])
		PUT_ONE(encoder, sample, &sample);
}

/* One sample for what is folded and has no caller. It is the last, so its IDs need no keys. */
static void put_without_caller(struct encoder *encoder, const struct line_node *sum)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	function.id = encoder->functions.len + 1;
	function.name = put_string(encoder, "[folded]");
	PUT_ONE(encoder, function, &function);
	line.function_id = function.id;
	location.id = encoder->locations.len + 1;
	location.mapping_id = put_mapping(encoder, &(struct function){});
	location.line = &line;
	PUT_ONE(encoder, location, &location);
	sample.location_id = &location.id;
	sample.n_location_id = 1;
	put_sample(encoder, sample, sum);
}

/* @locations has room for any stack, and is filled from its end, since the leaf comes first. */
static void put_samples(struct encoder *encoder, u64 *locations)
{
	Pprof__Label name = PPROF__LABEL__INIT, tid = PPROF__LABEL__INIT,
		     *labels[] = { &name, &tid };
	const struct profile *profile = encoder->profile;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct line_node node, without_caller = {};

	name.key = put_string(encoder, "thread");
	name.has_str = true;
	tid.key = put_string(encoder, "tid");
	tid.has_num = true;
	sample.label = labels;
	sample.n_label = profile__has(profile, PROFILE_THREADS) ? 2 : 1;
	add_folded(encoder, 0, profile->nodes.len, &without_caller);
	for (u32 i = 0; !encoder->err && next_node(encoder, &i, &node);) {
		if (!node.depth) {
			name.str = put_string(encoder, profile->threads.items[node.function].comm);
			tid.num = profile->threads.items[node.function].tid;
			without_caller.calls += node.calls;
			cost__add(&without_caller.self, node.self);
			continue;
		}
		sample.location_id = locations + PROFILE_MAX_DEPTH - node.depth;
		sample.location_id[0] = put_location(encoder, &node);
		sample.n_location_id = node.depth;
		put_sample(encoder, sample, &node);
	}
	if (encoder->least_share)
		put_without_caller(encoder, &without_caller);
}

/* pprof takes the first mapping for the program. */
static void put_program(struct encoder *encoder)
{
	vec_for_each(function, &encoder->profile->functions) {
		if (function__object(function)[0] == '/' &&
		    !strstr(basename(function->object), ".so")) {
			put_mapping(encoder, function);
			return;
		}
	}
}

static int encode(FILE *out, const struct profile *profile, char **labels, double least_share)
{
	struct encoder encoder = { out, profile, least_share, profile__whole(profile),
				   .labels = labels };
	u64 *locations = calloc(PROFILE_MAX_DEPTH, sizeof(*locations));

	if (labels && locations &&
	    deflateInit2(&encoder.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) == Z_OK) {
		put_head(&encoder);
		put_program(&encoder);
		put_samples(&encoder, locations);
		if (out)
			compress_bytes(&encoder, 0, Z_FINISH);
		deflateEnd(&encoder.stream);
	} else {
		encoder.err = -ENOMEM;
	}
	map__free(&encoder.mappings, NULL);
	map__free(&encoder.files, NULL);
	map__free(&encoder.functions, NULL);
	map__free(&encoder.locations, NULL);
	free(encoder.packed);
	free(locations);
	return encoder.err;
}

int pprof__print(FILE *out, const struct profile *profile)
{
	char **labels = text__labels(profile);
	int err = encode(out, profile, labels, 0);

	text__free_labels(labels);
	return err;
}

int pprof__print_scrape(FILE *out, const struct profile *profile)
{
	char **labels = text__labels(profile);
	double share = 0;
	int err;

	while (share <= 1 && encode(NULL, profile, labels, share) == -E2BIG)
		share = share ? share * SHARE_STEP : FIRST_SHARE;
	err = encode(out, profile, labels, share);
	text__free_labels(labels);
	return err;
}
