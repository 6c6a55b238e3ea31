// SPDX-License-Identifier: GPL-2.0
/* Every index and depth is checked, since the exporters trust a profile. */
#include <string.h>
#include "profile/json.h"
#include "util/parse.h"

/* The JSON has no blocks, coverage or instructions. */
#define NEVER_WRITTEN (PROFILE_BLOCKS | PROFILE_COVERAGE | PROFILE_INSTRUCTIONS)

/* An item of "functions": the one function or the parts that it gave, in the order of reading. */
struct row {
	u32 first;
	u32 count;
};

struct json_reader {
	struct profile *profile;
	VEC(struct row) rows;
	u32 *moved_to; /* from that order to the profile's */
	struct map by_name; /* the first row of each name and object, plus one */
	const char *bad_member; /* the first that was wrong */
	bool by_name_only; /* version 0.1.0 wrote nothing else to tell functions apart */
	bool out_of_memory;
};

static void reject(struct json_reader *reader, const char *member)
{
	reader->bad_member = reader->bad_member ?: member;
}

static bool has_failed(const struct json_reader *reader)
{
	return reader->bad_member || reader->out_of_memory;
}

/* 0 if it is absent. */
static u64 count_in(struct json_reader *reader, const json_t *object, const char *member)
{
	const json_t *value = json_object_get(object, member);

	if (value && (!json_is_integer(value) || json_integer_value(value) < 0))
		reject(reader, member);
	return json_integer_value(value);
}

static u32 line_in(struct json_reader *reader, const json_t *object)
{
	const json_t *value = json_object_get(object, "line");
	json_int_t line = json_integer_value(value);

	/* It is written as a signed number. */
	if (value && (!json_is_integer(value) || line < INT32_MIN || line > UINT32_MAX))
		reject(reader, "line");
	return line;
}

/* -1 if it is absent. */
static s32 id_in(struct json_reader *reader, const json_t *object, const char *member)
{
	const json_t *value = json_object_get(object, member);
	json_int_t id = value ? json_integer_value(value) : -1;

	if (value && (!json_is_integer(value) || id != (s32)id))
		reject(reader, member);
	return (s32)id;
}

static bool flag_in(struct json_reader *reader, const json_t *object, const char *member)
{
	const json_t *value = json_object_get(object, member);

	if (value && !json_is_boolean(value))
		reject(reader, member);
	return json_is_true(value);
}

/* NULL if it is absent, null or empty. */
static const char *text_in(struct json_reader *reader, const json_t *object, const char *member)
{
	const json_t *value = json_object_get(object, member);
	const char *text = json_string_value(value);

	if (value && !text && !json_is_null(value))
		reject(reader, member);
	return text && *text ? text : NULL;
}

static const char *required_text(struct json_reader *reader, const json_t *object,
				 const char *member)
{
	if (!json_is_string(json_object_get(object, member)))
		reject(reader, member);
	return text_in(reader, object, member) ?: "";
}

static void read_costs(struct json_reader *reader, const json_t *item, u64 *calls,
		       struct cost *self, struct cost *total)
{
	*calls = count_in(reader, item, "calls");
	self->instructions = count_in(reader, item, "self_instructions");
	self->time = count_in(reader, item, "self_time_ns");
	total->instructions = count_in(reader, item, "total_instructions");
	total->time = count_in(reader, item, "total_time_ns");
}

static void read_problem(struct json_reader *reader, const json_t *item)
{
	reader->out_of_memory |= !!totals__add_problem(&reader->profile->totals,
						       required_text(reader, item, "kind"),
						       text_in(reader, item, "object"),
						       required_text(reader, item, "message"),
						       count_in(reader, item, "count"));
}

static void read_list(struct json_reader *reader, const json_t *json, const char *member,
		      void (*read_item)(struct json_reader *reader, const json_t *item))
{
	const json_t *list = json_object_get(json, member);

	if (list && !json_is_array(list))
		reject(reader, member);
	for (size_t i = 0; i < json_array_size(list) && !has_failed(reader); i++) {
		if (json_is_object(json_array_get(list, i)))
			read_item(reader, json_array_get(list, i));
		else
			reject(reader, member);
	}
}

/* All but its symbol. Its strings are @item's. */
static struct function function_in(struct json_reader *reader, const json_t *item)
{
	const json_t *durations = json_object_get(item, "durations");
	const char *address = text_in(reader, item, "address");
	struct function function = {
		.name = required_text(reader, item, "name"),
		.object = text_in(reader, item, "object"),
		.inlined = flag_in(reader, item, "inlined"),
		.file = text_in(reader, item, "file"),
		.line = line_in(reader, item),
		.durations = { count_in(reader, durations, "count"),
			       count_in(reader, durations, "min_ns"),
			       count_in(reader, durations, "median_ns"),
			       count_in(reader, durations, "p99_ns"),
			       count_in(reader, durations, "max_ns"),
			       count_in(reader, durations, "slowest_began_ns"),
			       id_in(reader, durations, "slowest_tid") },
	};

	if (address && !parse__number(address, &function.address))
		reject(reader, "address");
	if (durations && !json_is_object(durations) && !json_is_null(durations))
		reject(reader, "durations");
	read_costs(reader, item, &function.calls, &function.self, &function.total);
	return function;
}

static void read_part(struct json_reader *reader, const json_t *item)
{
	struct function part = function_in(reader, item);

	if (!part.object || !text_in(reader, item, "address"))
		reject(reader, "parts");
	part.unnamed = strcmp(part.name, UNKNOWN_NAME) != 0;
	reader->out_of_memory |= !!profile__add_function(reader->profile, &part);
}

static void read_parts(struct json_reader *reader, const json_t *item, const struct function *sum)
{
	struct profile *profile = reader->profile;
	const struct unnamed_sum known = { string_pool__add(&profile->strings, sum->object),
					   sum->total, sum->durations };
	size_t first = profile->functions.len;
	u64 calls = 0, instructions = 0;

	read_list(reader, item, "parts", read_part);
	for (size_t i = first; i < profile->functions.len; i++) {
		const struct function *part = &profile->functions.items[i];

		if (part->object != known.object || part->inlined)
			reject(reader, "parts");
		calls += part->calls;
		instructions += part->self.instructions;
	}
	if (!reader->out_of_memory &&
	    (first == profile->functions.len || !function__lacks_name(sum) || calls != sum->calls ||
	     instructions != sum->self.instructions))
		reject(reader, "parts");
	reader->out_of_memory |= !!vec_add(&profile->unnamed_sums, known);
}

static void read_function(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	struct function function = function_in(reader, item);
	u64 key = mix_string(mix_string(0, function.name), function.object);
	uintptr_t namesake = (uintptr_t)map__get(&reader->by_name, key);
	struct row row = { profile->functions.len, 0 };

	/* That is an annotation, which has only some of the functions. */
	if (json_object_get(item, "code"))
		reject(reader, "functions");
	/* Version 0.1.0 wrote no addresses. */
	if (text_in(reader, item, "address") ||
	    (function.object && !function.inlined && strcmp(function.name, UNKNOWN_NAME))) {
		function.symbol = text_in(reader, item, "symbol") ?: function.name;
		function.signature = text_in(reader, item, "signature");
	}
	if (namesake && reader->by_name_only) {
		struct function *first =
			&profile->functions.items[reader->rows.items[namesake - 1].first];

		first->calls += function.calls;
		cost__add(&first->self, function.self);
		cost__add(&first->total, function.total);
		return;
	}
	if (json_object_get(item, "parts"))
		read_parts(reader, item, &function);
	else
		reader->out_of_memory |= !!profile__add_function(profile, &function);
	row.count = profile->functions.len - row.first;
	reader->out_of_memory |= !!vec_add(&reader->rows, row);
	if (!namesake && !has_failed(reader))
		reader->out_of_memory |= !!map__put(&reader->by_name, key,
						    (void *)reader->rows.len);
}

static int compare_functions(const void *left, const void *right, void *functions)
{
	u32 a = *(const u32 *)left, b = *(const u32 *)right;
	const struct function *list = functions;

	return function__compare(&list[a], &list[b]) ?: ascending(a, b);
}

/* The parts of a row came together, and belong among the other functions. */
static void sort_functions(struct json_reader *reader)
{
	struct profile *profile = reader->profile;
	size_t count = profile->functions.len;
	struct function *sorted = calloc(count + 1, sizeof(*sorted));
	u32 *order = calloc(count + 1, sizeof(*order));

	reader->moved_to = calloc(count + 1, sizeof(*reader->moved_to));
	if (!sorted || !order || !reader->moved_to) {
		reader->out_of_memory = true;
		goto out;
	}
	for (u32 i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_functions, profile->functions.items);
	for (u32 i = 0; i < count; i++) {
		sorted[i] = profile->functions.items[order[i]];
		reader->moved_to[order[i]] = i;
	}
	for (u32 i = 0; i < count; i++)
		profile->functions.items[i] = sorted[i];
out:
	free(order);
	free(sorted);
}

/* Version 0.1.0 wrote only the function's name, in @name_member, and its object. */
static u32 function_of(struct json_reader *reader, const json_t *item, const char *name_member)
{
	u64 key = mix_string(mix_string(0, text_in(reader, item, name_member)),
			     text_in(reader, item, "object"));
	u64 index = json_object_get(item, "function_index") ?
			    count_in(reader, item, "function_index") :
			    (uintptr_t)map__get(&reader->by_name, key) - 1;
	u64 part = count_in(reader, item, "part_index");
	const struct row *row;

	if (index >= reader->rows.len) {
		reject(reader, "function_index");
		return 0;
	}
	row = &reader->rows.items[index];
	if (part >= row->count || (row->count > 1 && !json_object_get(item, "part_index"))) {
		reject(reader, "part_index");
		return 0;
	}
	return reader->moved_to[row->first + part];
}

static void read_one_line(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	struct profile_line line = {
		.file = string_pool__add(&profile->strings, text_in(reader, item, "file")),
		.line = line_in(reader, item),
		.function = function_of(reader, item, "function"),
	};

	read_costs(reader, item, &line.calls, &line.self, &line.total);
	line.total.instructions = MAX(line.total.instructions, line.self.instructions);
	reader->out_of_memory |= !!vec_add(&profile->lines, line);
}

static void read_line(struct json_reader *reader, const json_t *item)
{
	if (json_object_get(item, "parts"))
		read_list(reader, item, "parts", read_one_line);
	else
		read_one_line(reader, item);
}

/* An item of "commands" or of "processes". */
static void read_task(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	const struct profile_task task = {
		string_pool__add(&profile->strings, required_text(reader, item, "name")),
		id_in(reader, item, "pid"),
		count_in(reader, item, "processes") ?: 1,
		count_in(reader, item, "instructions"),
	};

	reader->out_of_memory |= !!vec_add(&profile->tasks, task);
}

/* Set the end of the last node, and of its ancestors below @parent. Returns whether that is one. */
static bool close_nodes(struct profile *profile, u64 parent)
{
	for (u32 i = profile->nodes.len - 1; profile->nodes.len;) {
		struct call_node *node = &profile->nodes.items[i];

		if (i == parent)
			return true;
		node->end = profile->nodes.len;
		if (!node->depth)
			break;
		i = node->parent;
	}
	return false;
}

static void read_thread(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	const struct profile_thread thread = {
		string_pool__add(&profile->strings, required_text(reader, item, "name")),
		id_in(reader, item, "pid"),
		id_in(reader, item, "tid"),
		profile->nodes.len,
	};

	close_nodes(profile, UINT64_MAX);
	reader->out_of_memory |= !!vec_add(&profile->threads, thread);
}

static void read_node(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	struct call_node node = { .index = profile->threads.len, .parent = profile->nodes.len };

	if (json_is_null(json_object_get(item, "parent"))) {
		read_thread(reader, item);
	} else if (close_nodes(profile, count_in(reader, item, "parent"))) {
		node.parent = count_in(reader, item, "parent");
		node.depth = profile->nodes.items[node.parent].depth + 1;
		node.index = function_of(reader, item, "name");
	} else {
		reject(reader, "parent");
	}
	if (node.depth > PROFILE_MAX_DEPTH)
		reject(reader, "parent");
	read_costs(reader, item, &node.calls, &node.self, &node.total);
	reader->out_of_memory |= !!vec_add(&profile->nodes, node);
}

static unsigned int read_flags(struct json_reader *reader, const json_t *json)
{
	const json_t *contents = json_object_get(json, "contents");
	unsigned int flags = PROFILE_FUNCTIONS;

	for (size_t i = 0; i < json_array_size(contents); i++)
		for (size_t bit = 0; bit < NR_PROFILE_FLAGS; bit++)
			if (!strcmp(json_string_value(json_array_get(contents, i)) ?: "",
				    profile_flag_names[bit]))
				flags |= BIT(bit);
	if (contents && !json_is_array(contents))
		reject(reader, "contents");
	if (contents)
		return flags & ~NEVER_WRITTEN;
	/* Version 0.1.0 wrote no list of contents. */
	return flags | (json_object_get(json, "stacks_truncated") ? PROFILE_STACKS : 0) |
	       (json_object_get(json, "tree") ? PROFILE_TREE : 0) |
	       (json_object_get(json, "lines") ? PROFILE_LINES : 0);
}

static void read_head(struct json_reader *reader, const json_t *json)
{
#define COUNT(field) .field = count_in(reader, json, #field)
	*reader->profile = (struct profile){
		.flags = read_flags(reader, json),
		.totals = { COUNT(instructions), COUNT(branches), COUNT(calls), COUNT(returns),
			    COUNT(errors), COUNT(overflows), COUNT(gaps), COUNT(trace_bytes),
			    COUNT(skipped_bytes), .held_time = count_in(reader, json, "held_ns"),
			    .covered_time = count_in(reader, json, "covered_ns"),
			    .elapsed_time = count_in(reader, json, "elapsed_ns"),
			    .budgeted = json_object_get(json, "elapsed_ns"),
			    .partial = flag_in(reader, json, "partial") },
		.began = count_in(reader, json, "began_ns"),
		.ended = count_in(reader, json, "ended_ns"),
		.too_deep = count_in(reader, json, "stacks_too_deep"),
		.truncated = flag_in(reader, json,
				     json_object_get(json, "tree_full") ? "tree_full" :
									  "stacks_truncated"),
		.folded = flag_in(reader, json, "recursion_folded"),
		.left_out = count_in(reader, json, "left_out_instructions"),
		.percent_limit = json_number_value(json_object_get(json, "percent_limit")),
	};
	reader->profile->narrowed = string_pool__add(&reader->profile->strings,
						     text_in(reader, json, "narrowed"));
	/* Neither list gives the other. */
	if (profile__has(reader->profile, PROFILE_COMMANDS))
		reader->profile->flags &= ~PROFILE_PROCESSES;
	if (!(reader->profile->percent_limit >= 0 && reader->profile->percent_limit <= 100))
		reject(reader, "percent_limit");
	if (!json_object_get(json, "instructions"))
		reject(reader, "instructions");
	if (!json_object_get(json, "functions"))
		reject(reader, "functions");
}

/* Sums and differences of the counts are signed, so they must leave room for that. */
static void check_sums(struct json_reader *reader)
{
	s64 calls = 0, instructions = 0, time = 0;

	vec_for_each(function, &reader->profile->functions) {
		if (__builtin_add_overflow(calls, function->calls, &calls))
			reject(reader, "calls");
		if (__builtin_add_overflow(instructions, function->self.instructions,
					   &instructions))
			reject(reader, "self_instructions");
		if (__builtin_add_overflow(time, function->self.time, &time))
			reject(reader, "self_time_ns");
	}
}

/* A later version may have reasons for doubt that this one cannot read. */
static void read_exact(struct json_reader *reader, const json_t *json)
{
	static const char message[] = "the profile says that it is not exact";
	struct totals *totals = &reader->profile->totals;

	if (json_object_get(json, "exact") && !flag_in(reader, json, "exact") &&
	    profile__is_exact(reader->profile))
		reader->out_of_memory |= !!totals__add_problem(totals, PROBLEM_CAPTURE, NULL,
							       message, 1);
}

int profile__read_json(struct profile *profile, const json_t *json, struct rtit_error *error)
{
	struct json_reader reader = { .profile = profile,
				      .by_name_only = !json_object_get(json, "contents") };

	read_head(&reader, json);
	read_list(&reader, json, "problems", read_problem);
	read_list(&reader, json, "functions", read_function);
	read_exact(&reader, json);
	check_sums(&reader);
	sort_functions(&reader);
	read_list(&reader, json, "lines", read_line);
	read_list(&reader, json, "tree", read_node);
	read_list(&reader, json, profile__has(profile, PROFILE_COMMANDS) ? "commands" : "processes",
		  read_task);
	map__free(&reader.by_name, NULL);
	vec_free(&reader.rows);
	free(reader.moved_to);
	if (!has_failed(&reader)) {
		close_nodes(profile, UINT64_MAX);
		reader.out_of_memory = profile__sum_calls(profile) ||
				       profile__label_functions(profile) ||
				       profile->strings.out_of_memory;
	}
	if (!has_failed(&reader))
		return 0;
	profile__free(profile);
	if (!reader.bad_member)
		return error__no_memory(error);
	return error__set(error, EBADMSG, "not a profile from rtit: \"%s\" is missing or wrong",
			  reader.bad_member);
}
