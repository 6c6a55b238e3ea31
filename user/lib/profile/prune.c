// SPDX-License-Identifier: GPL-2.0
#include "profile/prune.h"

#define REMOVED UINT32_MAX

struct pruner {
	struct profile *profile;
	u32 *functions; /* first whether each is needed, and then its new index or REMOVED */
	u32 *threads; /* the new index of each, or REMOVED */
	u32 *nodes; /* first whether each is needed, and then how many before it are */
};

/* Keep the items of @v for which @keep, an expression of @it, is true. */
#define vec_filter(it, v, keep)                            \
	do {                                               \
		size_t kept_ = 0;                          \
		vec_for_each(it, v)                        \
			if (keep)                          \
				(v)->items[kept_++] = *it; \
		(v)->len = kept_;                          \
	} while (0)

static bool is_empty(u64 calls, struct cost self, struct cost total)
{
	return !calls && !self.instructions && !total.instructions && !total.time;
}

static void mark_nodes(const struct pruner *pruner)
{
	const struct profile *profile = pruner->profile;
	const struct call_node *nodes = profile->nodes.items;

	for (u32 i = 0; i < profile->nodes.len; i++)
		pruner->nodes[i] = !is_empty(nodes[i].calls, nodes[i].self, nodes[i].total);
	for (u32 i = profile->nodes.len; i--;) {
		pruner->nodes[nodes[i].parent] |= pruner->nodes[i];
		if (nodes[i].depth)
			pruner->functions[nodes[i].index] |= pruner->nodes[i];
	}
}

static void number_functions(const struct pruner *pruner)
{
	struct profile *profile = pruner->profile;
	u32 kept = 0;

	vec_for_each(line, &profile->lines)
		pruner->functions[line->function] = true;
	vec_for_each(jump, &profile->jumps)
		pruner->functions[jump->to_function] = true;
	vec_for_each(function, &profile->functions) {
		u32 *index = &pruner->functions[function - profile->functions.items];

		if (!*index && is_empty(function->calls, function->self, function->total)) {
			*index = REMOVED;
			continue;
		}
		*index = kept;
		profile->functions.items[kept++] = *function;
	}
	profile->functions.len = kept;
}

static void move_nodes(const struct pruner *pruner)
{
	struct profile *profile = pruner->profile;
	u32 count = profile->nodes.len, *places = pruner->nodes, kept = 0, threads = 0;

	for (u32 i = 0; i <= count; i++) {
		bool needed = places[i];

		places[i] = kept;
		kept += needed;
	}
	for (u32 i = 0; i < count; i++) {
		struct call_node node = profile->nodes.items[i];
		bool needed = places[i] != places[i + 1];

		if (!node.depth)
			pruner->threads[node.index] = needed ? threads : REMOVED;
		if (!needed)
			continue;
		if (!node.depth) {
			profile->threads.items[threads] = profile->threads.items[node.index];
			profile->threads.items[threads++].node = places[i];
		}
		node.index = (node.depth ? pruner->functions : pruner->threads)[node.index];
		node.parent = places[node.parent];
		node.end = places[node.end];
		profile->nodes.items[places[i]] = node;
	}
	profile->nodes.len = kept;
	profile->threads.len = threads;
}

static bool renumber(const u32 *indices, u32 *index)
{
	*index = indices[*index];
	return *index != REMOVED;
}

static bool keeps_line_node(const struct pruner *pruner, struct line_node *node, u32 *removed_depth)
{
	if (node->depth > *removed_depth)
		return false;
	*removed_depth = REMOVED;
	if (renumber(node->depth ? pruner->functions : pruner->threads, &node->function))
		return true;
	*removed_depth = node->depth;
	return false;
}

static void prune(const struct pruner *pruner)
{
	struct profile *profile = pruner->profile;
	const u32 *functions = pruner->functions;
	u32 removed_depth = REMOVED;

	vec_filter(line, &profile->lines, !is_empty(line->calls, line->self, line->total));
	mark_nodes(pruner);
	number_functions(pruner);
	move_nodes(pruner);
	vec_filter(line, &profile->lines, renumber(functions, &line->function));
	vec_filter(call, &profile->calls,
		   !is_empty(call->calls, call->total, call->total) &&
			   renumber(functions, &call->caller) &&
			   renumber(functions, &call->callee));
	vec_filter(insn, &profile->instructions, renumber(functions, &insn->function));
	vec_filter(jump, &profile->jumps,
		   renumber(functions, &jump->function) && renumber(functions, &jump->to_function));
	vec_filter(node, &profile->line_nodes, keeps_line_node(pruner, node, &removed_depth));
}

int profile__prune(struct profile *profile)
{
	const struct pruner pruner = {
		profile,
		calloc(profile->functions.len + 1, sizeof(u32)),
		calloc(profile->threads.len + 1, sizeof(u32)),
		calloc(profile->nodes.len + 1, sizeof(u32)),
	};
	int err = pruner.functions && pruner.threads && pruner.nodes ? 0 : -ENOMEM;

	if (!err)
		prune(&pruner);
	free(pruner.functions);
	free(pruner.threads);
	free(pruner.nodes);
	return err;
}
