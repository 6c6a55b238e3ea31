// SPDX-License-Identifier: GPL-2.0
/* Sums over a report, and the difference of two. */
#include <string.h>
#include "analysis/gather.h"

void report__free(struct report *report)
{
	totals__free(&report->totals);
	vec_free(&report->functions);
	vec_free(&report->nodes);
	vec_free(&report->threads);
	vec_free(&report->calls);
	vec_free(&report->lines);
	vec_free(&report->runs);
	vec_free(&report->coverage);
}

const char *function__object(const struct function *function)
{
	return function->object ? object__name(function->object) : "";
}

const char *report__name(const struct report *report, const struct call_node *node)
{
	return node->depth ? report->functions.items[node->index].name :
			     report->threads.items[node->index].comm;
}

struct share *report__shares(const struct report *report, u32 first, u32 end)
{
	struct share *shares = calloc(report->functions.len + 1, sizeof(*shares));

	for (u32 i = 0; shares && i < report->functions.len; i++)
		shares[i].function = i;
	/* A function is active up to the end of its outermost node. */
	for (u32 i = first; shares && i < end; i++) {
		const struct call_node *node = &report->nodes.items[i];
		struct share *share = &shares[node->depth ? node->index : report->functions.len];

		share->calls += node->calls;
		cost__add(&share->self, node->self);
		if (i >= share->active) {
			cost__add(&share->total, node->total);
			share->active = node->end;
		}
	}
	return shares;
}

int report__add_up(struct report *report)
{
	struct share *shares = report__shares(report, 0, report->nodes.len);

	if (!shares)
		return -ENOMEM;
	for (size_t i = 0; i < report->functions.len; i++) {
		struct function *function = &report->functions.items[i];

		/* Where the tree is truncated, it has less than the function's own. */
		function->total_instructions = MAX(shares[i].total.instructions,
						   function->self_instructions);
		function->self_time = shares[i].self.time;
		function->total_time = shares[i].total.time;
	}
	free(shares);
	return 0;
}

int function__compare_names(const struct function *a, const struct function *b)
{
	return strcmp(a->name, b->name)					?:
		       strcmp(function__object(a), function__object(b)) ?:
		       ascending(a->symbol ? a->symbol->start : 0,
				 b->symbol ? b->symbol->start : 0);
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->self_instructions != b->self_instructions)
		return ascending(b->self_instructions, a->self_instructions);
	return ascending(b->calls, a->calls) ?: function__compare_names(a, b);
}

int report__order_functions(struct report *report, struct map *by_key)
{
	vec_sort(&report->functions, compare_functions);
	vec_for_each(function, &report->functions)
		if (map__put(by_key, (uintptr_t)function->key, function))
			return -ENOMEM;
	return 0;
}

u32 report__index(const struct report *report, const struct map *by_key, const void *key)
{
	return (struct function *)map__get(by_key, (uintptr_t)key) - report->functions.items;
}

int report_call__compare(const void *left, const void *right)
{
	const struct report_call *a = left, *b = right;

	return ascending(a->caller, b->caller)	       ?:
		       ascending(a->callee, b->callee) ?:
		       strcmp(a->file ?: "", b->file ?: "") ?:
		       ascending(a->line, b->line);
}

static void take(u64 *from, u64 amount)
{
	*from -= MIN(*from, amount);
}

static void take_cost(struct cost *from, struct cost amount)
{
	take(&from->instructions, amount.instructions);
	take(&from->time, amount.time);
}

static void subtract_totals(struct totals *totals, const struct totals *earlier)
{
	size_t kept = 0;

	take(&totals->instructions, earlier->instructions);
	take(&totals->branches, earlier->branches);
	take(&totals->calls, earlier->calls);
	take(&totals->returns, earlier->returns);
	take(&totals->errors, earlier->errors);
	take(&totals->overflows, earlier->overflows);
	take(&totals->gaps, earlier->gaps);
	take(&totals->trace_bytes, earlier->trace_bytes);
	take(&totals->skipped_bytes, earlier->skipped_bytes);
	take(&totals->status.held_time, earlier->status.held_time);
	take(&totals->status.duty.covered, earlier->status.duty.covered);
	take(&totals->status.duty.elapsed, earlier->status.duty.elapsed);
	vec_for_each(problem, &totals->problems) {
		vec_for_each(old, &earlier->problems)
			if (old->error == problem->error && old->object == problem->object)
				take(&problem->count, old->count);
		if (problem->count)
			totals->problems.items[kept++] = *problem;
	}
	totals->problems.len = kept;
}

static int subtract_nodes(struct report *report, const struct report *earlier)
{
	struct map by_id = {};
	int err = 0;

	vec_for_each(old, &earlier->nodes)
		err = err ?: map__put(&by_id, old->id, old);
	vec_for_each(node, &report->nodes) {
		const struct call_node *old = map__get(&by_id, node->id);

		if (!old)
			continue;
		take(&node->calls, old->calls);
		take_cost(&node->self, old->self);
		take_cost(&node->total, old->total);
	}
	map__free(&by_id, NULL);
	return err;
}

/* Give @call, whose functions are those of @keys, the indices that they have in @report. */
static void renumber(struct report_call *call, const struct function *keys,
		     const struct report *report, const struct map *by_key)
{
	call->caller = report__index(report, by_key, keys[call->caller].key);
	call->callee = report__index(report, by_key, keys[call->callee].key);
}

static void subtract_calls(struct report *report, const struct report *earlier,
			   const struct map *by_key)
{
	vec_for_each(it, &earlier->calls) {
		struct report_call old = *it, *call;

		renumber(&old, earlier->functions.items, report, by_key);
		call = bsearch(&old, report->calls.items, report->calls.len, sizeof(old),
			       report_call__compare);
		if (call) {
			take(&call->calls, old.calls);
			take_cost(&call->total, old.total);
		}
	}
}

/* The functions have new counts, so their order changes, and every index of one. */
static int reorder(struct report *report, struct map *by_key)
{
	size_t size = report->functions.len * sizeof(struct function);
	struct function *before = malloc(size + 1);
	int err = before ? 0 : -ENOMEM;

	if (!err && size) {
		memcpy(before, report->functions.items, size);
		err = report__order_functions(report, by_key);
	}
	if (!err && size) {
		vec_for_each(node, &report->nodes)
			if (node->depth)
				node->index = report__index(report, by_key,
							    before[node->index].key);
		vec_for_each(call, &report->calls)
			renumber(call, before, report, by_key);
		vec_sort(&report->calls, report_call__compare);
	}
	free(before);
	return err;
}

int report__subtract(struct report *report, const struct report *earlier)
{
	struct map by_key = {};
	int err = 0;

	subtract_totals(&report->totals, &earlier->totals);
	take(&report->too_deep, earlier->too_deep);
	report->began = MAX(report->began, earlier->ended);
	vec_free(&report->lines);
	vec_free(&report->runs);
	vec_free(&report->coverage);
	report->options.durations = false;
	report->options.lines = false;

	vec_for_each(old, &earlier->functions)
		err = err ?: map__put(&by_key, (uintptr_t)old->key, old);
	vec_for_each(function, &report->functions) {
		const struct function *old = map__get(&by_key, (uintptr_t)function->key);

		take(&function->calls, old ? old->calls : 0);
		take(&function->self_instructions, old ? old->self_instructions : 0);
		function->durations = (struct durations){};
	}
	map__free(&by_key, NULL);
	err = err ?: subtract_nodes(report, earlier) ?: reorder(report, &by_key);
	if (!err && report->options.stacks) {
		subtract_calls(report, earlier, &by_key);
		err = report__add_up(report);
	}
	map__free(&by_key, NULL);
	return err;
}
