// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "analysis/call_tree.h"
#include "util/pages.h"

/* Each node may get a "[truncated]" child after the tree is full. */
#define POOL_SIZE   ((2UL * CALL_TREE_MAX_NODES + 16) * sizeof(struct tree_node))
#define MAX_ROOTS   16384
#define MAX_DEPTH   1536
#define FIRST_SHIFT (64 - 12)

_Static_assert(MAX_DEPTH + CALL_TREE_FOLD_DEPTH + 4 < PROFILE_MAX_DEPTH, "with attached callers");

static const char truncated[] = "[truncated]";

static void hash(struct call_tree *tree, struct tree_node *node)
{
	struct tree_node **bucket = call_tree__bucket(tree, node->parent, node->key);

	/* The oldest nodes tend to be the busiest, so they stay in front. */
	while (*bucket)
		bucket = &(*bucket)->chain;
	*bucket = node;
	node->chain = NULL;
}

static void grow_buckets(struct call_tree *tree)
{
	struct tree_node **buckets = calloc(BIT(64 - tree->shift + 1), sizeof(*buckets));

	if (!buckets)
		return;
	free(tree->buckets);
	tree->buckets = buckets;
	tree->shift--;
	for (struct tree_node *node = tree->nodes; node < tree->nodes + tree->nr_nodes; node++)
		if (node->parent)
			hash(tree, node);
}

struct tree_node *call_tree__new_top(struct call_tree *tree)
{
	struct tree_node *node;

	if (2UL * tree->nr_nodes >= BIT(64 - tree->shift) && tree->nr_nodes < CALL_TREE_MAX_NODES)
		grow_buckets(tree);
	node = &tree->nodes[tree->nr_nodes++];
	node->counted_in = node;
	return node;
}

static void attach(struct call_tree *tree, struct tree_node *node, struct tree_node *parent,
		   const void *key, struct function_entry *entry)
{
	node->key = key;
	node->entry = entry;
	node->parent = parent;
	node->depth = parent->depth + 1;
	hash(tree, node);
	if (node->counted_in == node) {
		node->sibling = parent->child;
		parent->child = node;
	}
}

/* @entry is NULL for a site. */
static struct tree_node *add_child(struct call_tree *tree, struct tree_node *parent,
				   const void *key, struct function_entry *entry)
{
	struct tree_node *node, *same = NULL;

	if (tree->nr_nodes >= CALL_TREE_MAX_NODES || parent->depth >= MAX_DEPTH ||
	    parent->key == truncated) {
		tree->truncated = true;
		node = parent->key == truncated ? parent : call_tree__find(tree, parent, truncated);
		if (node)
			return node;
		key = truncated;
		entry = catalog__named(tree->catalog, NULL, truncated);
	} else if (entry && parent->depth >= CALL_TREE_FOLD_DEPTH) {
		for (same = parent; same && same->key != key;)
			same = same->parent;
	}
	node = call_tree__new_top(tree);
	node->counted_in = same ?: node;
	tree->folded |= !!same;
	attach(tree, node, parent, key, entry);
	return node->counted_in;
}

static struct tree_node *child_for(struct call_tree *tree, struct tree_node *parent,
				   const void *key, struct function_entry *entry)
{
	return call_tree__find(tree, parent, key) ?: add_child(tree, parent, key, entry);
}

struct tree_node *call_tree__child(struct call_tree *tree, struct tree_node *parent,
				   const struct frame *frame)
{
	struct function_entry *entry = catalog__frame(tree->catalog, frame);

	tree->out_of_memory |= !entry;
	return entry ? child_for(tree, parent, frame_key(frame), entry) : parent;
}

struct tree_node *call_tree__named_child(struct call_tree *tree, struct tree_node *parent,
					 const char *name)
{
	struct function_entry *entry = catalog__named(tree->catalog, NULL, name);

	tree->out_of_memory |= !entry;
	return entry ? child_for(tree, parent, entry->key, entry) : parent;
}

struct tree_node *call_tree__site(struct call_tree *tree, struct tree_node *node,
				  const struct site *site, bool lines)
{
	tree->out_of_memory |= !site;
	if (site && site->outer)
		node = child_for(tree, call_tree__site(tree, node, site->outer, lines),
				 site->entry->key, site->entry);
	return site && lines ? child_for(tree, node, site, NULL) : node;
}

bool call_tree__is_truncated(const struct tree_node *node)
{
	return node->key == truncated;
}

void call_tree__attach(struct call_tree *tree, struct tree_node *top, struct tree_node *parent,
		       struct function_entry *entry)
{
	tree->out_of_memory |= !entry;
	if (entry)
		attach(tree, top, parent, entry->key, entry);
}

static struct tree_root *add_root(struct call_tree *tree, const char *comm)
{
	struct tree_root *root = calloc(1, sizeof(*root));

	if (!root || vec_add(&tree->roots, root)) {
		free(root);
		return NULL;
	}
	snprintf(root->comm, sizeof(root->comm), "%s", comm);
	root->pid = -1;
	root->tid = -1;
	return vec_add(&root->tops, call_tree__new_top(tree)) ? NULL : root;
}

static bool has_room_for_root(struct call_tree *tree)
{
	bool room = tree->roots.len < MAX_ROOTS && tree->nr_nodes < CALL_TREE_MAX_NODES;

	tree->truncated |= !room;
	return room;
}

struct tree_root *call_tree__root_named(struct call_tree *tree, const char *comm)
{
	u64 key = mix_string(0, comm);
	struct tree_root *root;

	for (; (root = map__get(&tree->roots_by_name, key)); key++)
		if (!strcmp(root->comm, comm))
			return root;
	if (comm != truncated && !has_room_for_root(tree))
		return call_tree__root_named(tree, truncated);
	root = add_root(tree, comm);
	return root && !map__put(&tree->roots_by_name, key, root) ? root : NULL;
}

struct tree_root *call_tree__new_root(struct call_tree *tree, const char *comm)
{
	return has_room_for_root(tree) ? add_root(tree, comm) :
					 call_tree__root_named(tree, truncated);
}

int call_tree__init(struct call_tree *tree, struct catalog *catalog)
{
	*tree = (struct call_tree){
		.buckets = calloc(BIT(64 - FIRST_SHIFT), sizeof(struct tree_node *)),
		.shift = FIRST_SHIFT,
		.nodes = pages__alloc(POOL_SIZE),
		.catalog = catalog,
	};
	return tree->buckets && tree->nodes ? 0 : -ENOMEM;
}

void call_tree__free(struct call_tree *tree)
{
	vec_for_each(root, &tree->roots) {
		vec_free(&(*root)->tops);
		free(*root);
	}
	vec_free(&tree->roots);
	map__free(&tree->roots_by_name, NULL);
	pages__free(tree->nodes, POOL_SIZE);
	free(tree->buckets);
}
