// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/slow_call.h"
#include "analysis/stack_counter.h"
#include "callstack/fast_path.h"
#include "callstack/summary.h"

/* Once the tree has this many nodes, stacks no longer get top nodes of their own. */
#define MAX_NODES_FOR_TOPS (CALL_TREE_MAX_NODES / 8)

struct thread_state {
	struct cost counted; /* its instructions and time that are already in the tree */
	struct tree_root *root;
	size_t top; /* the index of its top node in @root */
	u32 callers_found; /* each has made its tree one level deeper */
};

static struct stack_counter *counter_of(struct stack_hooks *hooks)
{
	return container_of(hooks, struct stack_counter, hooks);
}

static inline bool has_sites(const struct stack_counter *counter)
{
	return counter->flags & (PROFILE_LINES | PROFILE_INLINED);
}

static struct tree_node *site_node(struct stack_counter *counter, struct tree_node *node,
				   const struct site *site)
{
	return call_tree__site(&counter->tree, node, site, counter->flags & PROFILE_LINES);
}

/* The node of the frame at @index, given that of the frame below. */
static struct tree_node *node_for(struct stack_counter *counter, const struct stack *stack,
				  u32 index)
{
	const struct frame *frame = &stack->frames[index];
	const struct thread_state *state = stack->data;
	struct tree_node *parent = index ? frame[-1].data : state->root->tops.items[state->top];

	if (has_sites(counter) && index && frame->site && frame[-1].object)
		parent = site_node(counter, parent,
				   catalog__call_site(counter->tree.catalog, frame[-1].object,
						      frame[-1].symbol, frame->site));
	return call_tree__child(&counter->tree, parent, frame);
}

/* Move the whole stack under another top node. */
static void rebind(struct stack_counter *counter, struct stack *stack, struct tree_root *root,
		   size_t top)
{
	struct thread_state *state = stack->data;

	state->root = root;
	state->top = top;
	for (u32 i = 0; i < stack->depth; i++)
		stack->frames[i].data = node_for(counter, stack, i);
}

static inline void charge(struct tree_node *node, const struct stack *stack)
{
	struct thread_state *state = stack->data;

	node->self.instructions += stack->insns - state->counted.instructions;
	node->self.time += stack->time - state->counted.time;
	state->counted = (struct cost){ stack->insns, stack->time };
}

static bool may_add_tops(const struct stack_counter *counter)
{
	return !counter->monotonic && counter->tree.nr_nodes < MAX_NODES_FOR_TOPS;
}

/* The index of a new top node of @root; on ENOMEM, that of the first. */
static size_t add_top(struct stack_counter *counter, struct tree_root *root)
{
	return vec_add(&root->tops, call_tree__new_top(&counter->tree)) ? 0 : root->tops.len - 1;
}

/*
 * A stack whose callers are unknown gets a top node of its own. When its outermost frame returns,
 * that node becomes the caller's, so the counts so far end up under the right callers.
 */
static void enter_outermost(struct stack_counter *counter, struct stack *stack,
			    enum enter_reason reason)
{
	struct thread_state *state = stack->data;
	struct tree_node **tops = state->root->tops.items, *caller;
	struct call_tree *tree = &counter->tree;

	state->counted = (struct cost){ stack->insns, stack->time };
	if (stack->time && (!counter->began || stack->time < counter->began))
		counter->began = stack->time;
	if (!may_add_tops(counter) || reason == ENTER_RESUMED ||
	    (stack->frames->flags & (FRAME_IS_COROUTINE | FRAME_IS_TRANSIENT))) {
		state->top = 0;
	} else if (reason == ENTER_CALLER && state->top &&
		   state->callers_found++ < CALL_TREE_FOLD_DEPTH) {
		caller = tops[state->top];
		tops[state->top] = call_tree__new_top(tree);
		call_tree__attach(tree, caller, tops[state->top],
				  catalog__frame(tree->catalog, stack->frames));
	} else {
		state->top = add_top(counter, state->root);
		state->callers_found = 0;
	}
}

static noinline void enter_slow(struct stack_counter *counter, struct stack *stack,
				struct frame *frame, enum enter_reason reason)
{
	struct thread_state *state = stack->data;
	struct tree_node *node;

	if (stack->depth == 1)
		enter_outermost(counter, stack, reason);
	else
		charge(frame[-1].data, stack);
	if (state->top && !may_add_tops(counter))
		rebind(counter, stack, state->root, 0);
	node = node_for(counter, stack, stack->depth - 1);
	node->calls += frame->called && reason == ENTER_NEW && !call_tree__is_truncated(node);
	frame->data = node;
}

static __always_inline void enter(struct stack_hooks *hooks, struct stack *stack,
				  struct frame *frame, enum enter_reason reason)
{
	struct stack_counter *counter = counter_of(hooks);
	struct tree_node *node = NULL;

	if (unlikely(!stack->data))
		return;
	if (likely(stack->depth > 1 && !has_sites(counter)))
		node = call_tree__find(&counter->tree, frame[-1].data, frame_key(frame));
	if (unlikely(!node)) {
		enter_slow(counter, stack, frame, reason);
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
	struct call_tree *tree = &counter_of(hooks)->tree;
	const struct tree_node *node = frame->data;
	struct function_entry *entry;

	leave(hooks, stack, frame, reason);
	if (!stack->data || !frame__is_whole(frame, reason) || !frame->time)
		return;
	if (counter_of(hooks)->slow_call &&
	    frame__is_slow_call(frame, stack, counter_of(hooks)->slow_call))
		counter_of(hooks)->slow_call = NULL;
	entry = node->key == frame_key(frame) ? node->entry : catalog__frame(tree->catalog, frame);
	if (!entry ||
	    histogram__add(&entry->durations, frame->time, stack->time - frame->time, stack->tid))
		tree->out_of_memory = true;
}

void stack_counter__call_event(struct stack_counter *counter, const struct flow_context *context,
			       const struct step *step)
{
	static const struct stack_hooks untimed = { .enter = enter, .leave = leave };

	if ((counter->flags & PROFILE_DURATIONS) ||
	    !stacks__call_event_fast(counter->stacks, context, step, &untimed))
		stacks__call_event(counter->stacks, context, step);
}

bool stack_counter__takes_summaries(const struct stack_counter *counter)
{
	return !has_sites(counter) && !(counter->flags & PROFILE_DURATIONS);
}

/* Find the node for each of @calls. False if a new one might move the stack to another top. */
static bool find_nodes(struct stack_counter *counter, const struct stack *stack,
		       const struct call_summary *calls, struct tree_node **nodes)
{
	const struct thread_state *state = stack->data;
	bool may_add = !state->top || counter->tree.nr_nodes + calls->nr_nodes < MAX_NODES_FOR_TOPS;

	nodes[0] = stack__top(stack)->data;
	for (u32 i = 1; i < calls->nr_nodes; i++) {
		const struct summary_node *node = &calls->nodes[i];
		const struct frame frame = { node->object, node->symbol, .kind = FRAME_UNTRACED };

		nodes[i] = call_tree__find(&counter->tree, nodes[node->parent], frame_key(&frame));
		if (!nodes[i] && !may_add)
			return false;
		nodes[i] = nodes[i] ?:
				      call_tree__child(&counter->tree, nodes[node->parent], &frame);
	}
	return true;
}

bool stack_counter__take_summary(struct stack_counter *counter, struct flow_context *context,
				 const struct call_log *log, const struct log_summary *summary)
{
	struct stack *stack = stacks__stack_for_summary(counter->stacks, context, log, summary);
	const struct call_summary *calls = summary->data;
	struct tree_node *nodes[SUMMARY_MAX_NODES];
	struct thread_state *state = stack ? stack->data : NULL;

	if (!state || !find_nodes(counter, stack, calls, nodes))
		return false;
	charge(nodes[0], stack);
	for (u32 i = 0; i < calls->nr_nodes; i++) {
		nodes[i]->self.instructions += calls->nodes[i].insns;
		nodes[i]->self.time += calls->nodes[i].time;
		nodes[i]->calls += call_tree__is_truncated(nodes[i]) ? 0 : calls->nodes[i].calls;
	}
	stacks__pass_summary(counter->stacks, context, summary);
	state->counted = (struct cost){ stack->insns, stack->time };
	stacks__open_frames(counter->stacks, context, log, calls);
	return true;
}

/* Each instruction counts for its own site. The time since the last step goes to the last site. */
static void ran(struct stack_hooks *hooks, struct stack *stack, const struct step *step)
{
	struct stack_counter *counter = counter_of(hooks);
	const struct block *block = step->block;
	struct thread_state *state = stack->data;
	const struct site *last = NULL;
	struct tree_node *node = NULL;
	u64 starts = block->starts;

	for (int i = 0; state && i < step->insns; i++, starts &= starts - 1) {
		const struct site *site = catalog__site(counter->tree.catalog, block->object,
							block->symbol,
							block->address + __builtin_ctzll(starts));

		if (!node || site != last)
			node = site_node(counter, stack->frames[stack->depth - 1].data, site);
		last = site;
		node->self.instructions++;
		state->counted.instructions++;
	}
	if (node)
		charge(node, stack);
}

/* Take what is not selected of the thread's cost since the last hook for counted already. */
static void skip_unselected(const struct selector *selector, const struct stack *stack)
{
	struct thread_state *state = stack->data;
	u64 time = selector->selection.place ?
			   selector__overlap(selector, state->counted.time, stack->time) :
			   0;

	state->counted.time = stack->time - time;
	if (!selector->selection.ran)
		state->counted.instructions = stack->insns;
}

static void enter_selected(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
			   enum enter_reason reason)
{
	struct selector *selector = counter_of(hooks)->selector;
	bool called = frame->called;

	if (!stack->data)
		return;
	skip_unselected(selector, stack);
	frame->called &= selector->selection.entry;
	enter(hooks, stack, frame, reason);
	frame->called = called;
}

static void leave_selected(struct stack_hooks *hooks, struct stack *stack, struct frame *frame,
			   enum leave_reason reason)
{
	struct stack_counter *counter = counter_of(hooks);
	struct selector *selector = counter->selector;

	if (!stack->data)
		return;
	skip_unselected(selector, stack);
	if ((counter->flags & PROFILE_DURATIONS) && selector->in_thread &&
	    stack->depth > selector->selection.outermost &&
	    selector__has_time(selector, frame->time) &&
	    selector__has_time(selector, stack->time) &&
	    selector__has_code(selector, frame->object, frame->symbol))
		leave_timed(hooks, stack, frame, reason);
	else
		leave(hooks, stack, frame, reason);
}

static void ran_selected(struct stack_hooks *hooks, struct stack *stack, const struct step *step)
{
	struct stack_counter *counter = counter_of(hooks);

	if (!stack->data)
		return;
	skip_unselected(counter->selector, stack);
	if (has_sites(counter) && counter->selector->selection.ran)
		ran(hooks, stack, step);
	charge(stack__top(stack)->data, stack);
}

void stack_counter__narrow(struct stack_counter *counter, struct selector *selector)
{
	counter->selector = selector;
	counter->hooks.enter = enter_selected;
	counter->hooks.leave = leave_selected;
	counter->hooks.ran = ran_selected;
	counter->slow_call = NULL;
}

/* @root is the thread's current one, or NULL. */
static struct tree_root *root_for(struct stack_counter *counter, const struct stack *stack,
				  struct tree_root *root)
{
	if (!(counter->flags & PROFILE_THREADS))
		return call_tree__root_named(&counter->tree, stack->comm);
	if (!root || root->tid != stack->tid) {
		root = call_tree__new_root(&counter->tree, stack->comm);
		if (root && strcmp(root->comm, stack->comm) != 0)
			return root;
	}
	if (root) {
		root->pid = stack->pid;
		root->tid = stack->tid;
		memcpy(root->comm, stack->comm, sizeof(stack->comm));
	}
	return root;
}

static void named(struct stack_hooks *hooks, struct stack *stack)
{
	struct stack_counter *counter = counter_of(hooks);
	struct thread_state *state = stack->data;
	struct tree_root *root = root_for(counter, stack, state ? state->root : NULL);

	if (root && !state)
		state = calloc(1, sizeof(*state));
	stack->data = state;
	if (!root || !state)
		counter->tree.out_of_memory = true;
	else if (root != state->root)
		rebind(counter, stack, root,
		       state->top && may_add_tops(counter) ? add_top(counter, root) : 0);
}

static void ended(struct stack_hooks *hooks, struct stack *stack)
{
	struct stack_counter *counter = counter_of(hooks);

	counter->ended = MAX(counter->ended, stack->time);
	free(stack->data);
}

int stack_counter__init(struct stack_counter *counter, unsigned int flags, bool monotonic,
			struct catalog *catalog, struct source *source)
{
	const struct trigger_mark *mark = source__mark(source);

	*counter = (struct stack_counter){
		.hooks = { .enter = enter,
			   .leave = flags & PROFILE_DURATIONS ? leave_timed : leave,
			   .named = named,
			   .ended = ended,
			   .ran = ran },
		.stacks = stacks__new(&counter->hooks, source__machine(source)),
		.slow_call = mark && mark->kind == TRIGGER_SLOW && (flags & PROFILE_DURATIONS) ?
				     mark :
				     NULL,
		.flags = flags,
		.monotonic = monotonic,
	};
	return counter->stacks ? call_tree__init(&counter->tree, catalog) : -ENOMEM;
}

void stack_counter__free(struct stack_counter *counter)
{
	if (!counter->stacks)
		return;
	stacks__end(counter->stacks);
	stacks__free(counter->stacks);
	call_tree__free(&counter->tree);
}

int stack_counter__add_slow_call(struct stack_counter *counter)
{
	const struct trigger_mark *mark = counter->slow_call;
	const struct stack *stack = mark ? stacks__find(counter->stacks, mark->tid) : NULL;
	const struct frame *frame = stack && (mark->flags & MARK_FROZEN) ?
					    stack__slow_call(stack, mark) :
					    NULL;
	struct function_entry *entry = frame ? catalog__frame(counter->tree.catalog, frame) : NULL;

	if (!mark)
		return 0;
	vec_for_each(known, &counter->tree.catalog->entries)
		if (!entry && ((*known)->function.symbol || (*known)->function.unnamed) &&
		    symbol_name__match((*known)->function.symbol ?: (*known)->function.name,
				       mark->text))
			entry = *known;
	counter->slow_call = NULL;
	return entry ? histogram__add(&entry->durations, mark->start, mark->time - mark->start,
				      mark->tid) :
		       0;
}

int stack_counter__flatten(struct stack_counter *counter, struct profile *profile)
{
	if (stacks__out_of_memory(counter->stacks))
		return -ENOMEM;
	/* Count what each thread has run since its last call event. */
	stacks__catch_up(counter->stacks);
	for (struct stack *stack = NULL; (stack = stacks__next(counter->stacks, stack));) {
		counter->ended = MAX(counter->ended, stack->time);
		if (stack->depth && stack->data && !counter->selector)
			charge(stack->frames[stack->depth - 1].data, stack);
	}
	profile->began = counter->began;
	profile->ended = counter->ended;
	profile->too_deep = stacks__too_deep(counter->stacks);
	return call_tree__flatten(&counter->tree, profile);
}
