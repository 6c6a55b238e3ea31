/* SPDX-License-Identifier: GPL-2.0 */
/* A call tree under construction: a node for each chain of callers that has occurred. */
#ifndef RTIT_ANALYSIS_CALL_TREE_H
#define RTIT_ANALYSIS_CALL_TREE_H

#include "analysis/catalog.h"

/* Beyond this many nodes, new chains count for a "[truncated]" child of their caller. */
#define CALL_TREE_MAX_NODES (1U << 20)
/* From this depth on, a recursive call counts for the nearest node of the same function. */
#define CALL_TREE_FOLD_DEPTH 1024

/*
 * A function or, where lines are wanted, a site in the function above it. A function's callees are
 * then children of its sites.
 */
struct tree_node {
	const void *key; /* of the function, or the site */
	struct tree_node *parent;
	struct tree_node *chain; /* in its hash bucket */
	struct tree_node *counted_in; /* itself, or in a folded recursion, an ancestor */
	struct cost self;
	u64 calls;
	struct tree_node *child;
	struct tree_node *sibling;
	struct function_entry *entry; /* NULL for a site or a top node */
	u32 depth;
};

/* A thread, or all the threads of one name. */
struct tree_root {
	char comm[16];
	s32 pid;
	s32 tid;
	/*
	 * Nodes without a parent, which are merged in the profile. A stack whose callers may be
	 * found later gets one of its own, which can then be attached as the node of the caller.
	 */
	VEC(struct tree_node *) tops;
};

struct call_tree {
	struct tree_node **buckets;
	unsigned int shift; /* a hash's bucket is its top bits */
	struct tree_node *nodes;
	u32 nr_nodes;
	struct catalog *catalog;
	VEC(struct tree_root *) roots;
	struct map roots_by_name;
	bool truncated;
	bool folded;
	bool out_of_memory;
};

/* Returns 0 or -ENOMEM. Free @tree in either case. */
int call_tree__init(struct call_tree *tree, struct catalog *catalog);
void call_tree__free(struct call_tree *tree);

static inline struct tree_node **call_tree__bucket(const struct call_tree *tree,
						   const struct tree_node *parent, const void *key)
{
	u64 mixed = (uintptr_t)key + ((uintptr_t)parent << 20);

	return &tree->buckets[mixed * UINT64_C(0x9e3779b97f4a7c15) >> tree->shift];
}

static inline bool call_tree__has(const struct call_tree *tree, const void *node)
{
	return (uintptr_t)node - (uintptr_t)tree->nodes < tree->nr_nodes * sizeof(*tree->nodes);
}

/* The child of @parent that has @key, or NULL. */
static inline struct tree_node *call_tree__find(const struct call_tree *tree,
						const struct tree_node *parent, const void *key)
{
	struct tree_node *node = *call_tree__bucket(tree, parent, key);

	while (node && unlikely(node->key != key || node->parent != parent))
		node = node->chain;
	return node ? node->counted_in : NULL;
}

/* The child of @parent for the function of @frame. These add nodes as needed, and never fail. */
struct tree_node *call_tree__child(struct call_tree *tree, struct tree_node *parent,
				   const struct frame *frame);
/* The same for a pseudo-function. @name is as for catalog__named(). */
struct tree_node *call_tree__named_child(struct call_tree *tree, struct tree_node *parent,
					 const char *name);
/* Below a function's @node: that of the inlined function at @site and, with @lines, of the line. */
struct tree_node *call_tree__site(struct call_tree *tree, struct tree_node *node,
				  const struct site *site, bool lines);
bool call_tree__is_truncated(const struct tree_node *node);

/* A node without a parent. Callers bound their number by @tree->nr_nodes. */
struct tree_node *call_tree__new_top(struct call_tree *tree);
/* Turn @top into a node of the function @entry, below @parent. */
void call_tree__attach(struct call_tree *tree, struct tree_node *top, struct tree_node *parent,
		       struct function_entry *entry);

/* These give "[truncated]" once the tree is full, and NULL on ENOMEM. */
struct tree_root *call_tree__new_root(struct call_tree *tree, const char *comm);
struct tree_root *call_tree__root_named(struct call_tree *tree, const char *comm);

/*
 * call_tree_flatten.c: add the nodes, threads and calls to @profile, which has the catalog's
 * functions, and the totals of lines to the catalog. Returns 0 or -ENOMEM.
 */
int call_tree__flatten(struct call_tree *tree, struct profile *profile);

#endif
