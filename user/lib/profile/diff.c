// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/diff_match.h"

/* A node of an input. */
struct pending_node {
	u32 function; /* in the sides */
	u32 node;
	enum side side;
};

struct tree_merger {
	const struct matching *matching;
	VEC(struct pending_node) pending; /* a stack of lists of siblings */
	int err;
};

/* Version 0.1.0 put a program's entry point above the dynamic linker's, and not beside it. */
static bool is_misplaced_entry(const struct profile *input, const struct call_node *node)
{
	const struct function *entry, *linker;

	if (node->depth != 2)
		return false;
	entry = &input->functions.items[node->index];
	linker = &input->functions.items[input->nodes.items[node->parent].index];
	return !strcmp(linker->name, "_dl_start_user") && entry->object &&
	       entry->object != linker->object && !strstr(basename(entry->object), ".so");
}

static void push(struct tree_merger *merger, enum side side, u32 node)
{
	const struct call_node *nodes = merger->matching->diff->inputs[side]->nodes.items;
	const struct pending_node pending = { merger->matching->functions[side][nodes[node].index],
					      node, side };

	merger->err = merger->err ?: vec_add(&merger->pending, pending);
}

/* Push the callees of @from, and return what it cost by itself, or in other parts of itself. */
static struct cost push_callees(struct tree_merger *merger, struct pending_node from)
{
	const struct profile *input = merger->matching->diff->inputs[from.side];
	const struct call_node *nodes = input->nodes.items, *node = &nodes[from.node];
	struct cost self = node->self;

	for (u32 i = from.node + 1; !node->depth && i < node->end; i++)
		if (is_misplaced_entry(input, &nodes[i]))
			push(merger, from.side, i);
	for (u32 i = from.node + 1; i < node->end; i = nodes[i].end) {
		const struct pending_node callee = {
			merger->matching->functions[from.side][nodes[i].index], i, from.side
		};

		if (node->depth && callee.function == from.function &&
		    nodes[i].index != node->index)
			cost__add(&self, push_callees(merger, callee));
		else if (!is_misplaced_entry(input, &nodes[i]))
			push(merger, from.side, i);
	}
	return self;
}

static int compare_pending(const void *left, const void *right)
{
	const struct pending_node *a = left, *b = right;

	return ascending(a->function, b->function);
}

/* Add a node to each side for the pending ones from @first to @end. */
static void merge(struct tree_merger *merger, size_t first, size_t end, struct call_node place)
{
	struct diff *diff = merger->matching->diff;
	size_t at = diff->sides[NEW].nodes.len, callees = merger->pending.len, last;

	for_each_side(side)
		merger->err = merger->err ?: vec_add(&diff->sides[side].nodes, place);
	for (size_t i = first; i < end && !merger->err; i++) {
		const struct pending_node from = merger->pending.items[i];
		struct call_node *node = &diff->sides[from.side].nodes.items[at];

		node->calls += diff->inputs[from.side]->nodes.items[from.node].calls;
		cost__add(&node->self, push_callees(merger, from));
	}
	last = merger->pending.len;
	if (last > callees)
		qsort(merger->pending.items + callees, last - callees, sizeof(struct pending_node),
		      compare_pending);
	for (size_t i = callees, next = i; i < last && !merger->err; i = next) {
		u32 function = merger->pending.items[i].function;

		while (next < last && merger->pending.items[next].function == function)
			next++;
		merge(merger, i, next,
		      (struct call_node){ function, place.depth + 1, .parent = at });
	}
	merger->pending.len = callees;
	if (merger->err)
		return;
	for_each_side(side) {
		struct call_node *nodes = diff->sides[side].nodes.items;

		nodes[at].end = diff->sides[side].nodes.len;
		cost__add(&nodes[at].total, nodes[at].self);
		if (place.depth)
			cost__add(&nodes[place.parent].total, nodes[at].total);
	}
}

/* The threads of two runs may differ in name and in number, so they count as one. */
static int merge_trees(const struct matching *matching)
{
	struct tree_merger merger = { .matching = matching };
	struct diff *diff = matching->diff;

	for_each_side(side) {
		const struct profile_thread all = { "all threads", -1, -1, 0 };

		merger.err = merger.err ?: vec_add(&diff->sides[side].threads, all);
		vec_for_each(thread, &diff->inputs[side]->threads) {
			const struct pending_node root = { 0, thread->node, side };

			merger.err = merger.err ?: vec_add(&merger.pending, root);
		}
	}
	merge(&merger, 0, merger.pending.len, (struct call_node){});
	vec_free(&merger.pending);
	for_each_side(side)
		merger.err = merger.err ?: profile__sum_functions(&diff->sides[side]);
	return merger.err;
}

static int start_side(struct matching *matching, enum side side, unsigned int flags)
{
	const struct profile *input = matching->diff->inputs[side];
	struct profile *result = &matching->diff->sides[side];

	*result = (struct profile){
		.flags = flags,
		.left_out = input->left_out,
		.began = input->began,
		.ended = input->ended,
		.too_deep = input->too_deep,
		.truncated = input->truncated,
		.folded = input->folded,
	};
	result->narrowed = string_pool__add(&result->strings, input->narrowed);
	matching->functions[side] = calloc(input->functions.len + 1, sizeof(u32));
	return matching->functions[side] ? totals__merge(&result->totals, &input->totals) : -ENOMEM;
}

int diff__new(struct diff *diff, const struct profile *old, const struct profile *new,
	      unsigned int flags)
{
	struct matching matching = { .diff = diff };
	int err;

	*diff = (struct diff){ .inputs = { old, new } };
	err = start_side(&matching, OLD, flags) ?: start_side(&matching, NEW, flags);
	err = err ?: matching__pair_objects(&matching) ?: matching__pair_functions(&matching);
	if (!err && (flags & PROFILE_LINES))
		err = matching__pair_lines(&matching);
	if (!err && (flags & PROFILE_TREE))
		err = merge_trees(&matching);
	for_each_side(side) {
		if (matching.strings.out_of_memory || diff->sides[side].strings.out_of_memory)
			err = -ENOMEM;
		map__free(&matching.objects[side], NULL);
		free(matching.functions[side]);
	}
	vec_for_each(pair, &matching.pairs)
		free(*pair);
	vec_free(&matching.pairs);
	string_pool__free(&matching.strings);
	return err;
}

void diff__free(struct diff *diff)
{
	for_each_side(side)
		profile__free(&diff->sides[side]);
	vec_free(&diff->summed_objects);
}
