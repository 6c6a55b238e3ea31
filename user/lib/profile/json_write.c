// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "profile/json.h"
#include "util/escape.h"

const char *const profile_flag_names[NR_PROFILE_FLAGS] = {
	"functions", "lines",	     "inlined", "coverage",    "blocks",
	"stacks",    "durations",    "threads", "line_totals", "tree",
	"by_time",   "instructions", "objects", "commands",    "processes",
};

/* Append @item, or free @array and return NULL if either could not be made. */
static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

/* Add the members of @more to @object, or free that and return NULL. */
static json_t *extend(json_t *object, json_t *more)
{
	if (!json_object_update_new(object, more))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *string_or_null(const char *text)
{
	return text ? escape__json(text) : json_null();
}

static json_t *problems_json(const struct totals *totals)
{
	json_t *problems = json_array();

	vec_for_each(problem, &totals->problems)
		problems = append(problems, json_pack("{ss so sI so}", "kind", problem->kind,
						      "object", string_or_null(problem->object),
						      "count", (json_int_t)problem->count,
						      "message", escape__json(problem->message)));
	return problems;
}

static json_t *totals_json(const struct profile *profile)
{
#define COUNT(field) #field, (json_int_t)totals->field
	const struct totals *totals = &profile->totals;
	json_t *json = json_pack("{sb sI sI sI sI sI sI sI sI sI sI sf sb so}", "exact",
				 profile__is_exact(profile), COUNT(instructions), COUNT(branches),
				 COUNT(calls), COUNT(returns), COUNT(errors), COUNT(overflows),
				 COUNT(gaps), COUNT(trace_bytes), COUNT(skipped_bytes), "held_ns",
				 (json_int_t)totals->held_time, "coverage",
				 totals__coverage(totals), "partial", totals->partial, "problems",
				 problems_json(totals));

	if (!totals->budgeted)
		return json;
	return extend(json, json_pack("{sI sI}", "covered_ns", (json_int_t)totals->covered_time,
				      "elapsed_ns", (json_int_t)totals->elapsed_time));
}

static json_t *costs_json(struct cost self, struct cost total)
{
	return json_pack("{sI sI sI sI}", "self_instructions", (json_int_t)self.instructions,
			 "total_instructions", (json_int_t)total.instructions, "self_time_ns",
			 (json_int_t)self.time, "total_time_ns", (json_int_t)total.time);
}

static json_t *durations_json(const struct durations *durations)
{
#define NS(field) #field "_ns", (json_int_t)durations->field
	if (!durations->count)
		return json_null();
	return json_pack("{sI sI sI sI sI sI si}", "count", (json_int_t)durations->count, NS(min),
			 NS(median), NS(p99), NS(max), NS(slowest_began), "slowest_tid",
			 durations->slowest_tid);
}

static json_t *name_json(const struct profile *profile, u32 index, u64 calls)
{
	const struct function *function = &profile->functions.items[index];
	json_t *json = json_pack("{so so sI}", "name", escape__json(function->name), "object",
				 escape__json(function__object(function)), "calls",
				 (json_int_t)calls);

	if (profile__has(profile, PROFILE_INLINED))
		json = extend(json, json_pack("{sb}", "inlined", function->inlined));
	return json;
}

static json_t *self_json(struct cost self)
{
	return json_pack("{sI}", "self_instructions", (json_int_t)self.instructions);
}

/* A string, since a kernel address is too large for many JSON readers. */
static json_t *symbol_json(const struct function *function)
{
	json_t *json = json_pack("{so}", "address", json_sprintf("0x%" PRIx64, function->address));

	if (!strcmp(function->symbol, function->name))
		return json;
	return extend(json, json_pack("{so}", "symbol", escape__json(function->symbol)));
}

static json_t *function_json(const struct profile *profile, size_t index)
{
	const struct function *function = &profile->functions.items[index];
	json_t *json = extend(name_json(profile, index, function->calls),
			      profile__has(profile, PROFILE_STACKS) ?
				      costs_json(function->self, function->total) :
				      self_json(function->self));

	if (profile__has(profile, PROFILE_DURATIONS))
		json = extend(json,
			      json_pack("{so}", "durations", durations_json(&function->durations)));
	if (function->symbol)
		json = extend(json, symbol_json(function));
	if (function->file)
		json = extend(json, json_pack("{so si}", "file", escape__json(function->file),
					      "line", function->line));
	return json;
}

static json_t *thread_json(const struct profile *profile, size_t index)
{
	const struct profile_thread *thread = &profile->threads.items[index];
	const struct call_node *root = &profile->nodes.items[thread->node];
	struct share *shares = profile__shares(profile, thread->node, root->end);
	json_t *functions = shares ? json_array() : NULL;

	for (size_t i = 0; functions && i < profile->functions.len; i++)
		if (shares[i].calls || shares[i].total.instructions || shares[i].total.time)
			functions = append(functions,
					   extend(name_json(profile, i, shares[i].calls),
						  costs_json(shares[i].self, shares[i].total)));
	free(shares);
	return json_pack("{so, si, si, sI, sI, so}", "name", escape__json(thread->comm), "pid",
			 thread->pid, "tid", thread->tid, "instructions",
			 (json_int_t)root->total.instructions, "time_ns",
			 (json_int_t)root->total.time, "functions", functions);
}

static json_t *index_json(u32 function)
{
	return json_pack("{si}", "function_index", function);
}

static json_t *line_json(const struct profile *profile, size_t index)
{
	const struct profile_line *line = &profile->lines.items[index];
	const struct function *function = &profile->functions.items[line->function];
	json_t *json = json_pack("{so, si, so, so, sI}", "file", string_or_null(line->file), "line",
				 line->line, "function", escape__json(function->name), "object",
				 escape__json(function__object(function)), "calls",
				 (json_int_t)line->calls);

	json = extend(json, profile__has(profile, PROFILE_LINE_TOTALS) ?
				    costs_json(line->self, line->total) :
				    self_json(line->self));
	return extend(json, index_json(line->function));
}

static json_t *node_json(const struct profile *profile, size_t index)
{
	const struct call_node *node = &profile->nodes.items[index];
	const struct profile_thread *thread = node->depth ? NULL :
							    &profile->threads.items[node->index];
	json_t *json = thread ? json_pack("{so}", "name", escape__json(thread->comm)) :
				name_json(profile, node->index, node->calls);

	json = extend(json, json_pack("{so}", "parent",
				      thread ? json_null() : json_integer(node->parent)));
	json = extend(json, costs_json(node->self, node->total));
	return extend(json, thread ? json_pack("{si si}", "pid", thread->pid, "tid", thread->tid) :
				     index_json(node->index));
}

static json_t *head_json(const struct profile *profile)
{
	json_t *json = totals_json(profile), *contents = json_array();

	for (size_t i = 0; i < NR_PROFILE_FLAGS; i++)
		if (profile__has(profile, BIT(i)))
			contents = append(contents, json_string(profile_flag_names[i]));
	if (profile__has(profile, PROFILE_STACKS))
		json = extend(json,
			      json_pack("{sb sI sb, sb sI sI}", "stacks_truncated",
					profile->truncated || profile->folded || profile->too_deep,
					"stacks_too_deep", (json_int_t)profile->too_deep,
					"tree_full", profile->truncated, "recursion_folded",
					profile->folded, "began_ns", (json_int_t)profile->began,
					"ended_ns", (json_int_t)profile->ended));
	return extend(json, json_pack("{so}", "contents", contents));
}

static int print(FILE *out, json_t *json)
{
	if (!json)
		return -ENOMEM;
	json_dumpf(json, out, JSON_INDENT(2));
	fputc('\n', out);
	json_decref(json);
	return 0;
}

int profile__write_json_totals(FILE *out, const struct profile *profile)
{
	return print(out, totals_json(profile));
}

/* One more member of the result. It may be large, so each item is written as it is made. */
static int print_list(FILE *out, const struct profile *profile, const char *name, size_t count,
		      json_t *(*item_json)(const struct profile *profile, size_t index))
{
	fprintf(out, ",\n  \"%s\": [", name);
	for (size_t i = 0; i < count; i++) {
		json_t *item = item_json(profile, i);

		if (!item)
			return -ENOMEM;
		fputs(i ? ",\n    " : "\n    ", out);
		json_dumpf(item, out, 0);
		json_decref(item);
	}
	fputs("\n  ]", out);
	return 0;
}

int profile__write_json(FILE *out, const struct profile *profile)
{
	json_t *json = head_json(profile);
	char *head = json_dumps(json, JSON_INDENT(2));
	int err;

	json_decref(json);
	if (!head)
		return -ENOMEM;
	fwrite(head, 1, strlen(head) - strlen("\n}"), out);
	free(head);

	err = print_list(out, profile, "functions", profile->functions.len, function_json);
	if (!err && profile__has(profile, PROFILE_THREADS))
		err = print_list(out, profile, "threads", profile->threads.len, thread_json);
	if (!err && profile__has(profile, PROFILE_LINES))
		err = print_list(out, profile, "lines", profile->lines.len, line_json);
	if (!err && (profile->flags & (PROFILE_TREE | PROFILE_THREADS)))
		err = print_list(out, profile, "tree", profile->nodes.len, node_json);
	fputs("\n}\n", out);
	return err;
}
