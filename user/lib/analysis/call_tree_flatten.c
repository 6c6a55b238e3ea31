// SPDX-License-Identifier: GPL-2.0
/* From a call tree to a profile's arrays. The tree's depth is bounded, so these may recurse. */
#include <string.h>
#include "analysis/call_tree.h"

struct flattener {
	struct profile *profile;
	VEC(const struct tree_node *) pending; /* a stack of lists of siblings */
	int err;
};

static void push(struct flattener *flat, const struct tree_node *node)
{
	flat->err = flat->err ?: vec_add(&flat->pending, node);
}

/* Push the callees of @node, and return what it cost by itself and at its sites. */
static struct cost push_callees(struct flattener *flat, const struct tree_node *node)
{
	struct cost self = node->self;

	for (const struct tree_node *child = node->child; child; child = child->sibling) {
		if (child->entry)
			push(flat, child);
		else
			cost__add(&self, push_callees(flat, child));
	}
	return self;
}

static int compare_ranks(const void *left, const void *right)
{
	const struct tree_node *const *a = left, *const *b = right;

	return ascending((*a)->entry->rank, (*b)->entry->rank);
}

/* Make one node of pending ones @first to @end, and return its total. */
static struct cost merge(struct flattener *flat, size_t first, size_t end, struct call_node merged)
{
	size_t at = flat->profile->nodes.len, callees = flat->pending.len, last;

	if (!vec_push(&flat->profile->nodes)) {
		flat->err = -ENOMEM;
		return merged.total;
	}
	for (size_t i = first; i < end; i++) {
		const struct tree_node *node = flat->pending.items[i];

		merged.calls += node->calls;
		cost__add(&merged.self, push_callees(flat, node));
	}
	merged.total = merged.self;
	last = flat->pending.len;
	if (last > callees)
		qsort(flat->pending.items + callees, last - callees, sizeof(void *), compare_ranks);
	for (size_t i = callees, next = i; i < last && !flat->err; i = next) {
		const struct function_entry *entry = flat->pending.items[i]->entry;
		struct call_node callee = { entry->index, merged.depth + 1, .parent = at };

		while (next < last && flat->pending.items[next]->entry == entry)
			next++;
		cost__add(&merged.total, merge(flat, i, next, callee));
	}
	flat->pending.len = callees;
	merged.end = flat->profile->nodes.len;
	flat->profile->nodes.items[at] = merged;
	return merged.total;
}

static const struct site *site_of(const struct tree_node *node)
{
	return node->entry ? NULL : node->key;
}

/* Add what is at and below @node to the calls and lines, and return its total. */
static struct cost sum_lines(struct flattener *flat, const struct tree_node *node)
{
	const struct site *site = site_of(node),
			  *from = node->parent ? site_of(node->parent) : NULL;
	u32 unused = 0, *active = site	      ? &site->row->active :
				  node->entry ? &node->entry->active :
						&unused;
	struct cost total = node->self;

	++*active;
	for (const struct tree_node *child = node->child; child; child = child->sibling)
		cost__add(&total, sum_lines(flat, child));
	--*active;
	if (site) {
		site->row->self.time += node->self.time;
		cost__add(&site->row->total, *active ? (struct cost){} : total);
	} else if (node->entry && (from || (node->parent && node->parent->entry))) {
		const struct profile_call call = {
			.caller = (from ? from->entry : node->parent->entry)->index,
			.callee = node->entry->index,
			.file = from ? string_pool__add(&flat->profile->strings, from->file) : NULL,
			.line = from ? from->line : 0,
			.calls = node->calls,
			.total = *active ? (struct cost){} : total,
			.address = from ? from->address : 0,
		};

		flat->err = flat->err ?: vec_add(&flat->profile->calls, call);
	}
	return total;
}

static void list_line_nodes(struct flattener *flat, const struct tree_node *node,
			    struct line_node own)
{
	const struct site *site = node->parent ? site_of(node) : NULL;

	if (site) {
		own.file = string_pool__add(&flat->profile->strings, site->file);
		own.line = site->line;
	} else if (node->entry) {
		own = (struct line_node){ .function = node->entry->index, .depth = own.depth + 1 };
	}
	own.calls = node->calls;
	own.self = node->self;
	flat->err = flat->err ?: vec_add(&flat->profile->line_nodes, own);
	/* A reader of the list takes the last node of each depth for the caller. */
	for (const struct tree_node *child = node->child; child; child = child->sibling)
		if (child->entry)
			list_line_nodes(flat, child, own);
	for (const struct tree_node *child = node->child; child; child = child->sibling)
		if (!child->entry)
			list_line_nodes(flat, child, own);
}

static void add_thread(struct flattener *flat, const struct tree_root *root)
{
	struct profile *profile = flat->profile;
	const struct profile_thread thread = { string_pool__add(&profile->strings, root->comm),
					       root->pid, root->tid, profile->nodes.len };
	bool ran = false;

	vec_for_each(top, &root->tops)
		ran |= !!(*top)->child;
	if (!ran)
		return;
	flat->err = vec_add(&profile->threads, thread);
	flat->pending.len = 0;
	vec_for_each(top, &root->tops) {
		push(flat, *top);
		if (profile__has(profile, PROFILE_LINES))
			sum_lines(flat, *top);
		if (profile__has(profile, PROFILE_LINE_TOTALS))
			list_line_nodes(flat, *top,
					(struct line_node){ .function = profile->threads.len - 1 });
	}
	merge(flat, 0, flat->pending.len,
	      (struct call_node){ .index = profile->threads.len - 1, .parent = thread.node });
}

static int compare_roots(const void *left, const void *right)
{
	const struct tree_root *a = *(struct tree_root *const *)left,
			       *b = *(struct tree_root *const *)right;

	return strcmp(a->comm, b->comm)		 ?:
		       ascending(a->tid, b->tid) ?:
		       ascending((uintptr_t)a->tops.items[0], (uintptr_t)b->tops.items[0]);
}

static int compare_names(const void *left, const void *right)
{
	const struct function_entry *const *a = left, *const *b = right;

	return function__compare_ids(&(*a)->function, &(*b)->function);
}

int call_tree__flatten(struct call_tree *tree, struct profile *profile)
{
	struct flattener flat = { profile, .err = tree->out_of_memory ? -ENOMEM : 0 };
	struct catalog *catalog = tree->catalog;

	vec_sort(&catalog->entries, compare_names);
	vec_for_each(entry, &catalog->entries)
		(*entry)->rank = entry - catalog->entries.items;
	vec_sort(&tree->roots, compare_roots);
	vec_for_each(root, &tree->roots)
		if (!flat.err)
			add_thread(&flat, *root);
	vec_free(&flat.pending);
	profile->truncated = tree->truncated;
	profile->folded = tree->folded;
	if (!flat.err && !profile__has(profile, PROFILE_LINES))
		flat.err = profile__sum_calls(profile);
	return flat.err ?: profile__sum_functions(profile);
}
