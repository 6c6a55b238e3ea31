// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/slow_call.h"

/* The trigger reads its clock when the probe is hit, a little after the call. */
#define ENTRY_DELAY_NS 100000

static const char suspended[] = "[suspended]";

static bool is_named(const struct frame *frame, const char *name)
{
	return frame->symbol && symbol_name__match(frame->symbol->name, name);
}

/* The probe that fired may be in a function that the call has reached by tail calls. */
const struct frame *stack__slow_call(const struct stack *stack, const struct trigger_mark *mark)
{
	u32 depth = stack->depth;
	const struct frame *frame;

	while (depth &&
	       (!stack->frames[depth - 1].entry || is_kernel_ip(stack->frames[depth - 1].entry) ||
		stack->frames[depth - 1].kind == FRAME_UNTRACED))
		depth--;
	if (!depth)
		return NULL;
	frame = &stack->frames[depth - 1];
	/* A function's cold part has its name too, so take the outermost frame that does. */
	for (const struct frame *below = frame; below->kind == FRAME_TAIL;) {
		below--;
		if (is_named(below, mark->text) || !is_named(frame, mark->text))
			frame = below;
	}
	return frame;
}

bool frame__is_slow_call(const struct frame *frame, const struct stack *stack,
			 const struct trigger_mark *mark)
{
	return !(mark->flags & MARK_FROZEN) && stack->tid == mark->tid &&
	       frame->time <= mark->start + ENTRY_DELAY_NS &&
	       stack->time >= mark->start + (mark->time - mark->start) / 2 &&
	       is_named(frame, mark->text);
}

struct call_id call_id__of(const struct stack *stack, const struct trigger_mark *mark)
{
	const struct frame *frame = stack__slow_call(stack, mark);

	if (!frame)
		return (struct call_id){ .start = mark->start };
	return (struct call_id){ mark->start,
				 frame->entry,
				 frame->insns,
				 frame->time,
				 frame->symbol ? frame->symbol->start : 0,
				 frame->called };
}

/* Where the trace begins within the call, a frame's callers are found as it returns to them. */
static struct tree_node *node_without_caller(struct call_counter *counter,
					     const struct frame *frame, enum enter_reason reason)
{
	struct call_tree *tree = &counter->tree;
	struct tree_node **last = &counter->tops.items[counter->tops.len - 1], *top, *node;

	if (tree->nr_nodes >= CALL_TREE_MAX_NODES / 2)
		return call_tree__child(tree, counter->tops.items[0], frame);
	top = call_tree__new_top(tree);
	if (reason == ENTER_CALLER && counter->tops.len > 1 &&
	    counter->callers_found++ < CALL_TREE_FOLD_DEPTH) {
		node = *last;
		*last = top;
		call_tree__attach(tree, node, top, catalog__frame(tree->catalog, frame));
		return node;
	}
	counter->callers_found = 0;
	tree->out_of_memory |= !!vec_add(&counter->tops, top);
	return call_tree__child(tree, top, frame);
}

/* The counter of another call may have its own nodes in the same stack's frames. */
static struct tree_node *caller_of(const struct call_counter *counter, const struct stack *stack,
				   const struct frame *frame)
{
	struct tree_node *node = stack->depth > 1 ? frame[-1].data : NULL;

	return call_tree__has(&counter->tree, node) ? node : NULL;
}

/* NULL if @frame is outside the call. */
static struct tree_node *node_for(struct call_counter *counter, const struct stack *stack,
				  const struct frame *frame, enum enter_reason reason)
{
	struct tree_node *parent = caller_of(counter, stack, frame);
	const struct call_id *id = &counter->id;
	bool is_call = frame->entry == id->entry && frame->insns == id->insns &&
		       frame->time == id->time;

	if (parent)
		return call_tree__child(&counter->tree, parent, frame);
	if (frame->kind == FRAME_UNTRACED)
		return NULL;
	if (!id->whole && stack->tid == counter->tid && stack->time + ENTRY_DELAY_NS >= id->start) {
		is_call |= frame->symbol && frame->symbol->start == id->function;
		if (!is_call && stack->depth == 1)
			return node_without_caller(counter, frame, reason);
	}
	if (!is_call)
		return NULL;
	counter->function = catalog__frame(&counter->catalog, frame);
	counter->tree.out_of_memory |= !counter->function;
	return counter->tops.items[0];
}

static void charge(struct call_counter *counter, const struct stack *stack, struct tree_node *next)
{
	if (counter->current) {
		counter->current->self.time += stack->time - counter->counted.time;
		counter->current->self.instructions += stack->insns - counter->counted.instructions;
	}
	counter->counted = (struct cost){ stack->insns, stack->time };
	counter->current = counter->ended ? NULL : next;
	counter->stack = counter->current ? stack : NULL;
}

void call_counter__enter(struct call_counter *counter, const struct stack *stack,
			 struct frame *frame, enum enter_reason reason)
{
	struct tree_node *node, *wait;

	if (counter->stack && counter->stack != stack)
		return;
	node = counter->ended ? NULL : node_for(counter, stack, frame, reason);
	if (!node && !counter->stack)
		return;
	frame->data = node ?: frame->data;
	if (node && reason != ENTER_RESUMED)
		node->calls++;
	if (counter->waiting) {
		wait = call_tree__named_child(&counter->tree, counter->waiting, suspended);
		wait->calls++;
		wait->self.time += difference(stack->time, counter->counted.time);
		counter->waiting = NULL;
	}
	charge(counter, stack, node);
}

void call_counter__leave(struct call_counter *counter, const struct stack *stack,
			 const struct frame *frame, enum leave_reason reason)
{
	if (counter->stack != stack)
		return;
	if (reason == LEAVE_SUSPENDED && !counter->waiting &&
	    call_tree__has(&counter->tree, frame->data))
		counter->waiting = frame->data;
	charge(counter, stack, caller_of(counter, stack, frame));
}

static bool is_wait(const char *name)
{
	return !strcmp(name, "[untraced]") || !strcmp(name, suspended);
}

/* For each function, the time that it waited after it entered the kernel or the scheduler. */
static u64 *waiting_times(const struct profile *profile)
{
	u64 *times = calloc(profile->functions.len + 1, sizeof(*times));

	vec_for_each(node, &profile->nodes)
		if (times && node->depth > 1 && is_wait(profile__node_name(profile, node)))
			times[profile->nodes.items[node->parent].index] += node->self.time;
	return times;
}

static int find_culprit(struct slow_call *call)
{
	const struct profile *profile = &call->profile;
	u64 *untraced = waiting_times(profile);

	if (!untraced)
		return -ENOMEM;
	for (size_t i = 0; i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];
		u64 time = function->self.time + untraced[i];

		if (time <= call->culprit_time || is_wait(function->name))
			continue;
		call->culprit = function;
		call->culprit_time = time;
		call->culprit_untraced = untraced[i];
	}
	free(untraced);
	return 0;
}

int slow_call__compare(const struct slow_call *call, const struct slow_call *typical,
		       struct call_difference *largest)
{
	const struct function *functions = typical->profile.functions.items;
	u64 *waits = waiting_times(&call->profile), *usual_waits = waiting_times(&typical->profile);
	int err = waits && usual_waits ? 0 : -ENOMEM;
	struct map by_hash = {};

	*largest = (struct call_difference){};
	vec_for_each(function, &typical->profile.functions)
		err = err ?: map__put(&by_hash, function__hash(function), function);
	for (size_t i = 0; !err && i < call->profile.functions.len; i++) {
		const struct function *function = &call->profile.functions.items[i];
		const struct function *usual = map__get(&by_hash, function__hash(function));
		const struct call_difference own = {
			function, function->self.time + waits[i],
			usual ? usual->self.time + usual_waits[usual - functions] : 0
		};

		if (!is_wait(function->name) &&
		    difference(own.time, own.typical_time) > largest->time - largest->typical_time)
			*largest = own;
	}
	map__free(&by_hash, NULL);
	free(waits);
	free(usual_waits);
	return err;
}

int call_counter__finish(struct call_counter *counter, struct slow_call *call)
{
	struct call_tree *tree = &counter->tree;
	struct profile *profile = &call->profile;
	struct tree_root *root = call_tree__new_root(tree, "");

	*call = (struct slow_call){ .profile.flags = PROFILE_FUNCTIONS | PROFILE_STACKS |
						     PROFILE_BY_TIME,
				    .whole = counter->id.whole };
	if (!root || tree->out_of_memory)
		return -ENOMEM;
	if (!counter->function && counter->tops.len == 1)
		return 0;
	counter->tops.items[0]->calls = 1;
	vec_for_each(top, &counter->tops)
		call_tree__attach(tree, *top, root->tops.items[0],
				  counter->function ?:
					  catalog__named(tree->catalog, NULL, "[unknown]"));
	for (const struct tree_node *node = tree->nodes; node < tree->nodes + tree->nr_nodes;
	     node++) {
		if (!node->entry)
			continue;
		node->entry->function.calls += node->calls;
		node->entry->function.self.instructions += node->self.instructions;
		profile->totals.instructions += node->self.instructions;
	}
	return catalog__list_functions(tree->catalog, profile) ?:
		       call_tree__flatten(tree, profile)       ?:
								 find_culprit(call);
}

int call_counter__init(struct call_counter *counter, struct call_id id, s32 tid)
{
	*counter = (struct call_counter){ .id = id, .tid = tid };
	return call_tree__init(&counter->tree, &counter->catalog) ?:
		       vec_add(&counter->tops, call_tree__new_top(&counter->tree));
}

void call_counter__free(struct call_counter *counter)
{
	vec_free(&counter->tops);
	call_tree__free(&counter->tree);
	catalog__free(&counter->catalog);
}
