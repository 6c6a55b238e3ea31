// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "export/escape.h"
#include "rtit/top_table.h"

#define MIX UINT64_C(0x9e3779b97f4a7c15)

static void free_function(void *item)
{
	struct top_function *function = item;

	free(function->name);
	free(function->object);
	free(function);
}

static struct top_function *function_in(struct top_table *table, u64 key, const char *name,
					const char *object)
{
	struct top_function *function = map__get(&table->functions, key);

	if (function)
		return function;
	function = calloc(1, sizeof(*function));
	if (!function)
		return NULL;
	function->key = key;
	function->name = escape__terminal(name);
	function->object = escape__terminal(basename(object));
	if (function->name && function->object && !map__put(&table->functions, key, function))
		return function;
	free_function(function);
	return NULL;
}

static u64 edge_key(const struct top_function *caller, const struct top_function *callee)
{
	return caller->key * MIX + callee->key;
}

static int add_edge(struct top_table *table, const struct top_function *caller,
		    const struct top_function *callee, u64 calls, struct cost total)
{
	struct top_edge *edge = map__get(&table->edges, edge_key(caller, callee));

	if (!edge) {
		edge = calloc(1, sizeof(*edge));
		if (!edge || map__put(&table->edges, edge_key(caller, callee), edge)) {
			free(edge);
			return -ENOMEM;
		}
		edge->caller = caller;
		edge->callee = callee;
	}
	edge->counts.all[TOP_CALLS] += calls;
	edge->counts.all[TOP_INSTRUCTIONS] += total.instructions;
	edge->counts.all[TOP_TOTAL_TIME] += total.time;
	return 0;
}

static struct top_function *reported(struct top_table *table, const struct report *report,
				     u32 index)
{
	const struct function *function = &report->functions.items[index];

	return function_in(table, (uintptr_t)function->key, function->name,
			   function__object(function));
}

int top_table__from_report(struct top_table *table, const struct report *report)
{
	int err = 0;

	table->sum.all[TOP_CALLS] = report->totals.calls;
	table->sum.all[TOP_INSTRUCTIONS] = report->totals.instructions;
	table->errors = report->totals.errors;
	table->overflows = report->totals.overflows;
	table->gaps = report->totals.gaps;
	table->coverage = source_status__coverage(&report->totals.status);
	table->lacks_processes = report->totals.status.omissions.count;
	table->has_stacks = report->options.stacks;
	for (size_t i = 0; i < report->functions.len; i++) {
		const struct function *from = &report->functions.items[i];
		struct top_function *to = reported(table, report, i);

		if (!to)
			return -ENOMEM;
		to->counts.all[TOP_CALLS] = from->calls;
		to->counts.all[TOP_INSTRUCTIONS] = from->self_instructions;
		to->counts.all[TOP_SELF_TIME] = from->self_time;
		to->counts.all[TOP_TOTAL_TIME] = from->total_time;
	}
	vec_for_each(call, &report->calls)
		err = err   ?:
			      add_edge(table, reported(table, report, call->caller),
				       reported(table, report, call->callee), call->calls,
				       call->total);
	return err;
}

static u64 number_in(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

static u64 hash_text(u64 hash, const char *text)
{
	do
		hash = (hash ^ (u8)*text) * MIX;
	while (*text++);
	return hash;
}

/* rtitd's JSON tells functions apart only by their names and objects. */
static struct top_function *named(struct top_table *table, const json_t *item)
{
	const char *name = json_string_value(json_object_get(item, "name")) ?: "";
	const char *object = json_string_value(json_object_get(item, "object")) ?: "";

	return function_in(table, hash_text(hash_text(0, name), object), name, object);
}

struct tree_node {
	const struct top_function *function; /* NULL in a thread's node */
	const struct tree_node *parent;
};

static bool is_recursive(const struct tree_node *node)
{
	for (const struct tree_node *above = node->parent; above; above = above->parent)
		if (above->function == node->function)
			return true;
	return false;
}

static int add_tree(struct top_table *table, const json_t *tree)
{
	struct tree_node *nodes = calloc(json_array_size(tree) + 1, sizeof(*nodes));
	int err = nodes ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < json_array_size(tree); i++) {
		const json_t *item = json_array_get(tree, i);
		struct cost total = { number_in(item, "total_instructions"),
				      number_in(item, "total_time_ns") };
		struct tree_node *node = &nodes[i];

		if (!json_is_integer(json_object_get(item, "parent")) ||
		    number_in(item, "parent") >= i)
			continue;
		*node = (struct tree_node){ named(table, item), &nodes[number_in(item, "parent")] };
		if (!node->function)
			err = -ENOMEM;
		else if (node->parent->function)
			err = add_edge(table, node->parent->function, node->function,
				       number_in(item, "calls"),
				       is_recursive(node) ? (struct cost){} : total);
	}
	free(nodes);
	return err;
}

static bool has_problem(const json_t *profile, const char *kind)
{
	const json_t *problems = json_object_get(profile, "problems");

	for (size_t i = 0; i < json_array_size(problems); i++) {
		const json_t *found = json_object_get(json_array_get(problems, i), "kind");

		if (!strcmp(json_string_value(found) ?: "", kind))
			return true;
	}
	return false;
}

int top_table__from_json(struct top_table *table, const json_t *profile)
{
	static const char *const fields[NR_TOP_COLUMNS] = { "calls", "self_instructions",
							    "self_time_ns", "total_time_ns" };
	const json_t *functions = json_object_get(profile, "functions");

	table->sum.all[TOP_CALLS] = number_in(profile, "calls");
	table->sum.all[TOP_INSTRUCTIONS] = number_in(profile, "instructions");
	table->errors = number_in(profile, "errors");
	table->overflows = number_in(profile, "overflows");
	table->gaps = number_in(profile, "gaps");
	table->coverage = json_object_get(profile, "coverage") ?
				  json_number_value(json_object_get(profile, "coverage")) :
				  1;
	table->lacks_processes = has_problem(profile, "untraced_process");
	table->has_stacks = json_object_get(profile, "stacks_truncated");
	for (size_t i = 0; i < json_array_size(functions); i++) {
		const json_t *item = json_array_get(functions, i);
		struct top_function *function = named(table, item);

		if (!function)
			return -ENOMEM;
		for (int column = 0; column < NR_TOP_COLUMNS; column++)
			function->counts.all[column] += number_in(item, fields[column]);
	}
	return add_tree(table, json_object_get(profile, "tree"));
}

static void compare(struct top_counts *counts, const struct top_counts *before)
{
	for (int i = 0; i < NR_TOP_COLUMNS; i++)
		counts->recent[i] = counts->all[i] -
				    MIN(counts->all[i], before ? before->all[i] : 0);
}

void top_table__compare(struct top_table *table, const struct top_table *before)
{
	struct top_function *function;
	struct top_edge *edge;

	table->interval_ms = before->time_ms ? table->time_ms - before->time_ms : 0;
	compare(&table->sum, &before->sum);
	for (size_t cursor = 0; (function = map__next(&table->functions, &cursor));) {
		const struct top_function *old = map__get(&before->functions, function->key);

		compare(&function->counts, old ? &old->counts : NULL);
	}
	for (size_t cursor = 0; (edge = map__next(&table->edges, &cursor));) {
		const struct top_edge *old = map__get(&before->edges,
						      edge_key(edge->caller, edge->callee));

		compare(&edge->counts, old ? &old->counts : NULL);
	}
}

void top_table__free(struct top_table *table)
{
	map__free(&table->functions, free_function);
	map__free(&table->edges, free);
	*table = (struct top_table){};
}
