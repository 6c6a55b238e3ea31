// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "analysis/plain.h"
#include "analysis/tree.h"
#include "util/pages.h"

/* Past this many, what would be new goes to a "[truncated]" node, of which each can have one. */
#define MAX_NODES (1U << 20)
#define POOL_SIZE ((2UL * MAX_NODES + 16) * sizeof(struct node))
/* Past this many, stacks no longer get trees of their own. */
#define PLENTY_OF_NODES (MAX_NODES / 8)
#define MAX_ROOTS	16384
/* From here on, a recursive call counts for the nearest node of its function. */
#define FOLD_DEPTH  1024
#define MAX_DEPTH   1536
#define FIRST_SHIFT (64 - 12)

static const char untraced[] = "[untraced]", held[] = "[held]";
static const char unknown[] = "[unknown]", truncated[] = "[truncated]";

/* What is kept for each thread. */
struct climber {
	struct cost mark; /* its instructions and time, as far as they have been counted */
	struct root *root;
	size_t top; /* the index of the one that it is under */
	u32 adoptions; /* callers found so far, which have made its tree deeper */
};

static struct tree *tree_of(struct stack_hooks *hooks)
{
	return container_of(hooks, struct tree, hooks);
}

static inline struct node **bucket_of(const struct tree *tree, const struct node *parent,
				      const void *key)
{
	u64 mixed = (uintptr_t)key + ((uintptr_t)parent << 20);

	return &tree->buckets[mixed * UINT64_C(0x9e3779b97f4a7c15) >> tree->shift];
}

static void hash(struct tree *tree, struct node *node)
{
	struct node **bucket = bucket_of(tree, node->parent, node->key);

	/* The oldest nodes tend to be the busiest, so they stay in front. */
	while (*bucket)
		bucket = &(*bucket)->chain;
	*bucket = node;
	node->chain = NULL;
}

static void grow_buckets(struct tree *tree)
{
	struct node **buckets = calloc(BIT(64 - tree->shift + 1), sizeof(*buckets));

	if (!buckets)
		return;
	free(tree->buckets);
	tree->buckets = buckets;
	tree->shift--;
	for (struct node *node = tree->nodes; node < tree->nodes + tree->nr_nodes; node++)
		if (node->parent)
			hash(tree, node);
}

static struct node *new_node(struct tree *tree)
{
	struct node *node;

	if (2UL * tree->nr_nodes >= BIT(64 - tree->shift) && tree->nr_nodes < MAX_NODES)
		grow_buckets(tree);
	node = &tree->nodes[tree->nr_nodes++];
	node->stand_in = node;
	return node;
}

static void attach(struct tree *tree, struct node *node, struct node *parent, const void *key,
		   struct routine *routine)
{
	node->key = key;
	node->routine = routine;
	node->parent = parent;
	node->depth = parent->depth + 1;
	hash(tree, node);
	if (node->stand_in == node) {
		node->sibling = parent->child;
		parent->child = node;
	}
}

static inline struct node *find(const struct tree *tree, const struct node *parent, const void *key)
{
	struct node *node = *bucket_of(tree, parent, key);

	while (node && unlikely(node->key != key || node->parent != parent))
		node = node->chain;
	return node ? node->stand_in : NULL;
}

/* @routine is NULL for a site. */
static struct node *add_child(struct tree *tree, struct node *parent, const void *key,
			      struct routine *routine)
{
	struct node *node, *same = NULL;

	if (tree->nr_nodes >= MAX_NODES || parent->depth >= MAX_DEPTH || parent->key == truncated) {
		tree->truncated = true;
		node = parent->key == truncated ? parent : find(tree, parent, truncated);
		if (node)
			return node;
		key = truncated;
		routine = catalog__named(tree->catalog, NULL, truncated);
	} else if (routine && parent->depth >= FOLD_DEPTH) {
		for (same = parent; same && same->key != key;)
			same = same->parent;
	}
	node = new_node(tree);
	node->stand_in = same ?: node;
	tree->folded |= !!same;
	attach(tree, node, parent, key, routine);
	return node->stand_in;
}

static inline const void *key_of(const struct frame *frame)
{
	return function_key(frame->object, frame->symbol) ?:
		       (frame->kind == FRAME_UNTRACED ? untraced :
			frame->kind == FRAME_HELD     ? held :
							unknown);
}

static struct routine *routine_of(struct tree *tree, const struct frame *frame)
{
	struct routine *routine =
		frame->object ? catalog__function(tree->catalog, frame->object, frame->symbol) :
				catalog__named(tree->catalog, NULL, key_of(frame));

	tree->out_of_memory |= !routine;
	return routine;
}

static struct node *child_for(struct tree *tree, struct node *parent, const void *key,
			      struct routine *routine)
{
	return find(tree, parent, key) ?: add_child(tree, parent, key, routine);
}

/* The node of @site, below that of the function which holds it. */
static struct node *site_node(struct tree *tree, struct node *node, const struct site *site)
{
	tree->out_of_memory |= !site;
	if (site && site->outer)
		node = child_for(tree, site_node(tree, node, site->outer),
				 site->routine->function.key, site->routine);
	return site && tree->options.lines ? child_for(tree, node, site, NULL) : node;
}

/* The node of the frame at @index, given that of the frame below. */
static struct node *node_for(struct tree *tree, const struct stack *stack, u32 index)
{
	const struct frame *frame = &stack->frames[index];
	const struct climber *climber = stack->data;
	struct node *parent = index ? frame[-1].data : climber->root->tops.items[climber->top];
	struct routine *routine;

	if (tree->has_sites && index && frame->site && frame[-1].object)
		parent = site_node(tree, parent,
				   catalog__site(tree->catalog, frame[-1].object, frame[-1].symbol,
						 frame->site));
	routine = routine_of(tree, frame);
	return routine ? child_for(tree, parent, key_of(frame), routine) : parent;
}

/* Move the whole stack under another top. */
static void rebind(struct tree *tree, struct stack *stack, struct root *root, size_t top)
{
	struct climber *climber = stack->data;

	climber->root = root;
	climber->top = top;
	for (u32 i = 0; i < stack->depth; i++)
		stack->frames[i].data = node_for(tree, stack, i);
}

static inline void charge(struct node *node, const struct stack *stack)
{
	struct climber *climber = stack->data;

	node->self.instructions += stack->insns - climber->mark.instructions;
	node->self.time += stack->time - climber->mark.time;
	climber->mark = (struct cost){ stack->insns, stack->time };
}

static bool may_adopt(const struct tree *tree)
{
	return !tree->options.steady && tree->nr_nodes < PLENTY_OF_NODES;
}

/* The index of a new top of @root, or 0 if there is no memory for more than the first. */
static size_t add_top(struct tree *tree, struct root *root)
{
	struct node **top = vec_push(&root->tops);

	if (!top)
		return 0;
	*top = new_node(tree);
	return root->tops.len - 1;
}

/*
 * A stack that begins in the middle gets a top of its own. When its outermost frame returns, the
 * top becomes the node of the caller, so all that ran before has the right callers after all.
 */
static void enter_outermost(struct tree *tree, struct stack *stack, enum enter_reason reason)
{
	struct climber *climber = stack->data;
	struct routine *routine = routine_of(tree, stack->frames);
	struct node **tops = climber->root->tops.items, *caller;

	climber->mark = (struct cost){ stack->insns, stack->time };
	if (stack->time && (!tree->began || stack->time < tree->began))
		tree->began = stack->time;
	if (!may_adopt(tree) || reason == ENTER_RESUMED) {
		climber->top = 0;
	} else if (reason == ENTER_CALLER && climber->top && routine &&
		   climber->adoptions++ < FOLD_DEPTH) {
		caller = tops[climber->top];
		tops[climber->top] = new_node(tree);
		attach(tree, caller, tops[climber->top], key_of(stack->frames), routine);
	} else {
		climber->top = add_top(tree, climber->root);
		climber->adoptions = 0;
	}
}

static noinline void enter_slowly(struct tree *tree, struct stack *stack, struct frame *frame,
				  enum enter_reason reason)
{
	struct climber *climber = stack->data;
	struct node *node;

	if (stack->depth == 1)
		enter_outermost(tree, stack, reason);
	else
		charge(frame[-1].data, stack);
	if (climber->top && !may_adopt(tree))
		rebind(tree, stack, climber->root, 0);
	node = node_for(tree, stack, stack->depth - 1);
	node->calls += frame->called && reason == ENTER_NEW && node->key != truncated;
	frame->data = node;
}

static __always_inline void enter(struct stack_hooks *hooks, struct stack *stack,
				  struct frame *frame, enum enter_reason reason)
{
	struct tree *tree = tree_of(hooks);
	struct node *node = NULL;

	if (unlikely(!stack->data))
		return;
	if (likely(stack->depth > 1 && !tree->has_sites))
		node = find(tree, frame[-1].data, key_of(frame));
	if (unlikely(!node)) {
		enter_slowly(tree, stack, frame, reason);
		return;
	}
	charge(frame[-1].data, stack);
	node->calls += frame->called && reason == ENTER_NEW;
	frame->data = node;
}

static __always_inline void leave(struct stack_hooks *hooks __maybe_unused, struct stack *stack,
				  struct frame *frame, enum leave_reason reason __maybe_unused)
{
	if (likely(stack->data))
		charge(frame->data, stack);
}

static void leave_timed(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
			enum leave_reason reason)
{
	struct tree *tree = tree_of(hooks);
	const struct node *node = frame->data;
	struct routine *routine;

	leave(hooks, stack, frame, reason);
	if (!stack->data || !frame__is_whole(frame, reason) || !frame->time)
		return;
	routine = node->key == key_of(frame) ? node->routine : routine_of(tree, frame);
	if (routine &&
	    histogram__add(&routine->durations, frame->time, stack->time - frame->time, stack->tid))
		tree->out_of_memory = true;
}

void tree__cross(struct tree *tree, const struct flow *flow, const struct step *step)
{
	static const struct stack_hooks untimed = { .enter = enter, .leave = leave };

	if (tree->options.durations || !stacks__cross_plainly(tree->stacks, flow, step, &untimed))
		stacks__cross(tree->stacks, flow, step);
}

/* Each instruction counts for its own site, and the time since the last step for the last. */
static void ran(struct stack_hooks *hooks, struct stack *stack, const struct step *step)
{
	const struct block *block = step->block;
	struct tree *tree = tree_of(hooks);
	struct climber *climber = stack->data;
	const struct site *last = NULL;
	struct node *node = NULL;
	u64 starts = block->starts;

	for (int i = 0; climber && i < step->insns; i++, starts &= starts - 1) {
		const struct site *site = catalog__site(tree->catalog, block->object, block->symbol,
							block->address + __builtin_ctzll(starts));

		if (!node || site != last)
			node = site_node(tree, stack->frames[stack->depth - 1].data, site);
		last = site;
		node->self.instructions++;
		climber->mark.instructions++;
	}
	if (node)
		charge(node, stack);
}

static struct root *new_root(struct tree *tree, const char *comm)
{
	struct root *root = calloc(1, sizeof(*root));

	if (!root || !vec_push(&tree->roots)) {
		free(root);
		return NULL;
	}
	tree->roots.items[tree->roots.len - 1] = root;
	root->thread = (struct report_thread){ .pid = -1, .tid = -1 };
	snprintf(root->thread.comm, sizeof(root->thread.comm), "%s", comm);
	add_top(tree, root);
	return root->tops.len ? root : NULL;
}

static struct root *root_named(struct tree *tree, const char *comm, bool may_add)
{
	struct root *root;
	u64 key = 0;

	for (const char *at = comm; *at; at++)
		key = mix_key(key, (u8)*at);
	for (; (root = map__get(&tree->roots_by_name, key)); key++)
		if (!strcmp(root->thread.comm, comm))
			return root;
	if (!may_add) {
		tree->truncated = true;
		return root_named(tree, truncated, true);
	}
	root = new_root(tree, comm);
	return root && !map__put(&tree->roots_by_name, key, root) ? root : NULL;
}

static struct root *root_for(struct tree *tree, const struct stack *stack, struct root *root)
{
	bool may_add = tree->roots.len < MAX_ROOTS && tree->nr_nodes < MAX_NODES;

	if (!tree->options.per_thread)
		return root_named(tree, stack->comm, may_add);
	if (!root || root->thread.tid != stack->tid) {
		if (!may_add)
			return root_named(tree, truncated, false);
		root = new_root(tree, stack->comm);
	}
	if (root) {
		root->thread.pid = stack->pid;
		root->thread.tid = stack->tid;
		memcpy(root->thread.comm, stack->comm, sizeof(stack->comm));
	}
	return root;
}

static void named(struct stack_hooks *hooks, struct stack *stack)
{
	struct tree *tree = tree_of(hooks);
	struct climber *climber = stack->data;
	struct root *root = root_for(tree, stack, climber ? climber->root : NULL);

	if (root && !climber)
		climber = calloc(1, sizeof(*climber));
	stack->data = climber;
	if (!root || !climber)
		tree->out_of_memory = true;
	else if (root != climber->root)
		rebind(tree, stack, root,
		       climber->top && may_adopt(tree) ? add_top(tree, root) : 0);
}

static void ended(struct stack_hooks *hooks, struct stack *stack)
{
	struct tree *tree = tree_of(hooks);

	tree->ended = MAX(tree->ended, stack->time);
	free(stack->data);
}

struct tree *tree__new(const struct profile_options *options, struct catalog *catalog,
		       const struct machine *machine)
{
	struct tree *tree = malloc(sizeof(*tree));

	if (!tree)
		return NULL;
	*tree = (struct tree){
		.hooks = { enter, options->durations ? leave_timed : leave, named, ended, NULL,
			   ran },
		.buckets = calloc(BIT(64 - FIRST_SHIFT), sizeof(struct node *)),
		.shift = FIRST_SHIFT,
		.nodes = pages__alloc(POOL_SIZE),
		.stacks = stacks__new(&tree->hooks, machine),
		.catalog = catalog,
		.options = *options,
		.has_sites = options->lines || options->inlined,
	};
	if (tree->buckets && tree->nodes && tree->stacks)
		return tree;
	tree__free(tree);
	return NULL;
}

void tree__catch_up(struct tree *tree)
{
	stacks__catch_up(tree->stacks);
	for (struct stack *stack = NULL; (stack = stacks__next(tree->stacks, stack));) {
		tree->ended = MAX(tree->ended, stack->time);
		if (stack->depth && stack->data)
			charge(stack->frames[stack->depth - 1].data, stack);
	}
}

void tree__free(struct tree *tree)
{
	if (!tree)
		return;
	if (tree->stacks)
		stacks__end(tree->stacks);
	stacks__free(tree->stacks);
	vec_for_each(root, &tree->roots) {
		vec_free(&(*root)->tops);
		free(*root);
	}
	vec_free(&tree->roots);
	map__free(&tree->roots_by_name, NULL);
	pages__free(tree->nodes, POOL_SIZE);
	free(tree->buckets);
	free(tree);
}
