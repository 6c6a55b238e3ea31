// SPDX-License-Identifier: GPL-2.0
/* Every index and depth is checked, since the exporters trust a profile. */
#include <string.h>
#include "profile/json.h"

/* The JSON has no blocks and no coverage. */
#define NEVER_WRITTEN (PROFILE_BLOCKS | PROFILE_COVERAGE)

struct json_reader {
	struct profile *profile;
	struct map by_name; /* the first function of each name and object */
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

static s32 id_in(const json_t *object, const char *member)
{
	const json_t *value = json_object_get(object, member);

	return value ? (s32)json_integer_value(value) : -1;
}

static bool flag_in(const json_t *object, const char *member)
{
	return json_is_true(json_object_get(object, member));
}

/* NULL if it is absent, null or empty. */
static const char *text_in(const json_t *object, const char *member)
{
	const char *text = json_string_value(json_object_get(object, member));

	return text && *text ? text : NULL;
}

static const char *required_text(struct json_reader *reader, const json_t *object,
				 const char *member)
{
	if (!json_is_string(json_object_get(object, member)))
		reject(reader, member);
	return text_in(object, member) ?: "";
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
						       text_in(item, "object"),
						       required_text(reader, item, "message"),
						       count_in(reader, item, "count"));
}

static void read_function(struct json_reader *reader, const json_t *item)
{
	const json_t *durations = json_object_get(item, "durations");
	const char *address = text_in(item, "address");
	struct function function = {
		.name = required_text(reader, item, "name"),
		.object = text_in(item, "object"),
		.address = address ? strtoull(address, NULL, 16) : 0,
		.inlined = flag_in(item, "inlined"),
		.file = text_in(item, "file"),
		.line = count_in(reader, item, "line"),
		.durations = { count_in(reader, durations, "count"),
			       count_in(reader, durations, "min_ns"),
			       count_in(reader, durations, "median_ns"),
			       count_in(reader, durations, "p99_ns"),
			       count_in(reader, durations, "max_ns"),
			       count_in(reader, durations, "slowest_began_ns"),
			       id_in(durations, "slowest_tid") },
	};
	u64 key = mix_string(mix_string(0, function.name), function.object);
	uintptr_t namesake = (uintptr_t)map__get(&reader->by_name, key);

	/* Version 0.1.0 wrote no addresses. */
	if (address || (function.object && !function.inlined && strcmp(function.name, "[unknown]")))
		function.symbol = text_in(item, "symbol") ?: function.name;
	read_costs(reader, item, &function.calls, &function.self, &function.total);
	if (namesake && reader->by_name_only) {
		struct function *first = &reader->profile->functions.items[namesake - 1];

		first->calls += function.calls;
		cost__add(&first->self, function.self);
		cost__add(&first->total, function.total);
		return;
	}
	reader->out_of_memory |= !!profile__add_function(reader->profile, &function);
	if (!namesake)
		reader->out_of_memory |= !!map__put(&reader->by_name, key,
						    (void *)reader->profile->functions.len);
}

/* Version 0.1.0 wrote only the function's name, in @name_member, and its object. */
static u32 function_of(struct json_reader *reader, const json_t *item, const char *name_member)
{
	u64 key = mix_string(mix_string(0, text_in(item, name_member)), text_in(item, "object"));
	u64 index = json_object_get(item, "function_index") ?
			    count_in(reader, item, "function_index") :
			    (uintptr_t)map__get(&reader->by_name, key) - 1;

	if (index >= reader->profile->functions.len)
		reject(reader, "function_index");
	return index;
}

static void read_line(struct json_reader *reader, const json_t *item)
{
	struct profile *profile = reader->profile;
	struct profile_line line = {
		.file = string_pool__add(&profile->strings, text_in(item, "file")),
		.line = count_in(reader, item, "line"),
		.function = function_of(reader, item, "function"),
	};

	read_costs(reader, item, &line.calls, &line.self, &line.total);
	line.total.instructions = MAX(line.total.instructions, line.self.instructions);
	reader->out_of_memory |= !!vec_add(&profile->lines, line);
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
		id_in(item, "pid"),
		id_in(item, "tid"),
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

static void read_list(struct json_reader *reader, const json_t *json, const char *member,
		      void (*read_item)(struct json_reader *reader, const json_t *item))
{
	const json_t *list = json_object_get(json, member);

	if (list && !json_is_array(list))
		reject(reader, member);
	for (size_t i = 0; i < json_array_size(list) && !has_failed(reader); i++)
		read_item(reader, json_array_get(list, i));
}

static unsigned int read_flags(const json_t *json)
{
	const json_t *contents = json_object_get(json, "contents");
	unsigned int flags = PROFILE_FUNCTIONS;

	for (size_t i = 0; i < json_array_size(contents); i++)
		for (size_t bit = 0; bit < NR_PROFILE_FLAGS; bit++)
			if (!strcmp(json_string_value(json_array_get(contents, i)) ?: "",
				    profile_flag_names[bit]))
				flags |= BIT(bit);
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
		.flags = read_flags(json),
		.totals = { COUNT(instructions), COUNT(branches), COUNT(calls), COUNT(returns),
			    COUNT(errors), COUNT(overflows), COUNT(gaps), COUNT(trace_bytes),
			    COUNT(skipped_bytes), .held_time = count_in(reader, json, "held_ns"),
			    .covered_time = count_in(reader, json, "covered_ns"),
			    .elapsed_time = count_in(reader, json, "elapsed_ns"),
			    .budgeted = json_object_get(json, "elapsed_ns"),
			    .partial = flag_in(json, "partial") },
		.began = count_in(reader, json, "began_ns"),
		.ended = count_in(reader, json, "ended_ns"),
		.too_deep = count_in(reader, json, "stacks_too_deep"),
		.truncated = flag_in(json, json_object_get(json, "tree_full") ? "tree_full" :
										"stacks_truncated"),
		.folded = flag_in(json, "recursion_folded"),
	};
	if (!json_object_get(json, "instructions"))
		reject(reader, "instructions");
	if (!json_object_get(json, "functions"))
		reject(reader, "functions");
}

int profile__read_json(struct profile *profile, const json_t *json, struct rtit_error *error)
{
	struct json_reader reader = { .profile = profile,
				      .by_name_only = !json_object_get(json, "contents") };

	read_head(&reader, json);
	read_list(&reader, json, "problems", read_problem);
	read_list(&reader, json, "functions", read_function);
	read_list(&reader, json, "lines", read_line);
	read_list(&reader, json, "tree", read_node);
	map__free(&reader.by_name, NULL);
	if (!has_failed(&reader)) {
		close_nodes(profile, UINT64_MAX);
		reader.out_of_memory = profile__sum_calls(profile) ||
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
