// SPDX-License-Identifier: GPL-2.0
/*
 * The sum or the difference of two profiles. To subtract is to add the second one's counts negated
 * modulo 2^64, and then to raise to 0 whatever has become negative.
 */
#include <string.h>
#include "profile/groups.h"

#define NOT_COMBINED                                                                    \
	(PROFILE_DURATIONS | PROFILE_BLOCKS | PROFILE_COVERAGE | PROFILE_INSTRUCTIONS | \
	 PROFILE_TASKS)

struct operand {
	const struct profile *profile;
	u64 factor; /* 1 or -1 */
	u32 *indices; /* of its functions in the result */
};

/* Sibling nodes of one operand. */
struct siblings {
	u32 next;
	u32 end;
};

struct combiner {
	struct profile *result;
	struct operand operands[2];
};

/* A function of the result, with its index in each operand, plus one. */
struct pairing {
	struct function function;
	u32 origins[2];
};

static struct cost scaled(struct cost cost, u64 factor)
{
	return (struct cost){ cost.instructions * factor, cost.time * factor };
}

static void clamp(u64 *calls, struct cost *self, struct cost *total)
{
	u64 *counts[] = { calls, &self->instructions, &self->time, &total->instructions,
			  &total->time };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		*counts[i] = MAX((s64)*counts[i], 0);
}

static int compare_ids(const void *a, const void *b)
{
	return function__compare_ids(a, b);
}

static int compare_counts(const void *a, const void *b)
{
	return function__compare(a, b);
}

static size_t list_functions(const struct combiner *combiner, struct pairing *pairings)
{
	struct pairing *pairing = pairings;

	for (int side = 0; side < 2; side++) {
		const struct operand *operand = &combiner->operands[side];

		for (u32 i = 0; i < operand->profile->functions.len; i++, pairing++) {
			struct function *function = &pairing->function;

			*function = operand->profile->functions.items[i];
			function->calls *= operand->factor;
			function->self = scaled(function->self, operand->factor);
			function->total = scaled(function->total, operand->factor);
			function->durations = (struct durations){};
			pairing->origins[side] = i + 1;
		}
	}
	return pairing - pairings;
}

/* Join each two that are the same function, and return how many are left. */
static size_t pair_up(struct pairing *pairings, size_t count)
{
	size_t kept = 0;

	qsort(pairings, count, sizeof(*pairings), compare_ids);
	for (struct pairing *next = pairings; next < pairings + count; next++) {
		struct pairing *last = kept ? &pairings[kept - 1] : NULL;
		int side = !next->origins[0];

		if (!last || last->origins[side] || compare_ids(last, next)) {
			pairings[kept++] = *next;
			continue;
		}
		last->origins[side] = next->origins[side];
		last->function.calls += next->function.calls;
		cost__add(&last->function.self, next->function.self);
		cost__add(&last->function.total, next->function.total);
	}
	return kept;
}

static int combine_functions(struct combiner *combiner)
{
	struct operand *operands = combiner->operands;
	size_t count = operands[0].profile->functions.len + operands[1].profile->functions.len;
	struct pairing *pairings = calloc(count + 1, sizeof(*pairings));
	int err = 0;

	if (!pairings)
		return -ENOMEM;
	count = pair_up(pairings, list_functions(combiner, pairings));
	for (struct pairing *it = pairings; it < pairings + count; it++)
		clamp(&it->function.calls, &it->function.self, &it->function.total);
	qsort(pairings, count, sizeof(*pairings), compare_counts);
	for (u32 i = 0; !err && i < count; i++) {
		for (int side = 0; side < 2; side++)
			if (pairings[i].origins[side])
				operands[side].indices[pairings[i].origins[side] - 1] = i;
		err = profile__add_function(combiner->result, &pairings[i].function);
	}
	free(pairings);
	return err ?: profile__label_functions(combiner->result);
}

/* Which operand's next sibling comes first. At least one has some left. */
static int compare_next(const struct combiner *combiner, const struct siblings lists[2])
{
	const struct profile *one = combiner->operands[0].profile;
	const struct profile *other = combiner->operands[1].profile;
	const struct profile_thread *first, *second;
	const struct call_node *a, *b;

	if (lists[0].next == lists[0].end || lists[1].next == lists[1].end)
		return lists[0].next == lists[0].end ? 1 : -1;
	a = &one->nodes.items[lists[0].next];
	b = &other->nodes.items[lists[1].next];
	if (a->depth)
		return function__compare_ids(&one->functions.items[a->index],
					     &other->functions.items[b->index]);
	first = &one->threads.items[a->index];
	second = &other->threads.items[b->index];
	return strcmp(first->comm, second->comm) ?: ascending(first->tid, second->tid);
}

/* Add the next of @list to @node, and return its children. */
static struct siblings take_next(const struct operand *operand, struct siblings *list,
				 struct call_node *node, struct profile_thread *thread)
{
	const struct call_node *from = &operand->profile->nodes.items[list->next];
	const struct siblings children = { list->next + 1, from->end };

	if (from->depth)
		node->index = operand->indices[from->index];
	else
		*thread = operand->profile->threads.items[from->index];
	node->calls += from->calls * operand->factor;
	cost__add(&node->self, scaled(from->self, operand->factor));
	cost__add(&node->total, scaled(from->total, operand->factor));
	list->next = from->end;
	return children;
}

/* Both lists are in the same order, so one pass merges them. */
static int combine_nodes(struct combiner *combiner, struct siblings lists[2], u32 parent, u32 depth)
{
	struct profile *result = combiner->result;

	while (lists[0].next < lists[0].end || lists[1].next < lists[1].end) {
		int order = compare_next(combiner, lists);
		u32 at = result->nodes.len;
		struct call_node node = { result->threads.len, depth,
					  .parent = depth ? parent : at };
		struct profile_thread thread = {};
		struct siblings children[2] = {};

		if (order <= 0)
			children[0] = take_next(&combiner->operands[0], &lists[0], &node, &thread);
		if (order >= 0)
			children[1] = take_next(&combiner->operands[1], &lists[1], &node, &thread);
		clamp(&node.calls, &node.self, &node.total);
		thread.comm = string_pool__add(&result->strings, thread.comm);
		thread.node = at;
		if ((!depth && vec_add(&result->threads, thread)) ||
		    vec_add(&result->nodes, node) ||
		    combine_nodes(combiner, children, at, depth + 1))
			return -ENOMEM;
		result->nodes.items[at].end = result->nodes.len;
	}
	return 0;
}

static int add_calls_and_lines(struct profile *result, const struct operand *operand)
{
	bool lines = profile__has(result, PROFILE_LINES);
	u64 factor = operand->factor;
	int err = 0;

	vec_for_each(from, &operand->profile->calls) {
		const struct profile_call call = {
			operand->indices[from->caller],
			operand->indices[from->callee],
			lines ? string_pool__add(&result->strings, from->file) : NULL,
			lines ? from->line : 0,
			from->calls * factor,
			.total = scaled(from->total, factor),
		};

		if (!err && profile__has(result, PROFILE_STACKS))
			err = vec_add(&result->calls, call);
	}
	vec_for_each(from, &operand->profile->lines) {
		const struct profile_line line = {
			string_pool__add(&result->strings, from->file),
			from->line,
			operand->indices[from->function],
			from->calls * factor,
			scaled(from->self, factor),
			scaled(from->total, factor),
		};

		if (!err && lines)
			err = vec_add(&result->lines, line);
	}
	return err;
}

static int combine_parts(struct combiner *combiner)
{
	const struct operand *operands = combiner->operands;
	struct siblings threads[2] = { { 0, operands[0].profile->nodes.len },
				       { 0, operands[1].profile->nodes.len } };
	struct profile *result = combiner->result;

	if (combine_functions(combiner) || add_calls_and_lines(result, &operands[0]) ||
	    add_calls_and_lines(result, &operands[1]))
		return -ENOMEM;
	if (profile__has(result, PROFILE_STACKS) && combine_nodes(combiner, threads, 0, 0))
		return -ENOMEM;
	profile__sort_calls_and_lines(result);
	vec_for_each(call, &result->calls)
		clamp(&call->calls, &(struct cost){}, &call->total);
	vec_for_each(line, &result->lines)
		clamp(&line->calls, &line->self, &line->total);
	return result->strings.out_of_memory ? -ENOMEM : 0;
}

/* @result gets the totals of @one alone. */
static int combine(struct profile *result, const struct profile *one, const struct profile *other,
		   u64 factor)
{
	struct combiner combiner = {
		.result = result,
		.operands = { { one, 1, calloc(one->functions.len + 1, sizeof(u32)) },
			      { other, factor, calloc(other->functions.len + 1, sizeof(u32)) } },
	};
	int err = -ENOMEM;

	*result = (struct profile){
		.flags = one->flags & other->flags & ~NOT_COMBINED,
		.ended = MAX(one->ended, other->ended),
		.truncated = one->truncated || other->truncated,
		.folded = one->folded || other->folded,
	};
	if (combiner.operands[0].indices && combiner.operands[1].indices)
		err = combine_parts(&combiner) ?: totals__merge(&result->totals, &one->totals);
	free(combiner.operands[0].indices);
	free(combiner.operands[1].indices);
	return err;
}

int profile__merge(struct profile *result, const struct profile *one, const struct profile *other)
{
	int err = combine(result, one, other, 1) ?: totals__merge(&result->totals, &other->totals);

	result->began = MIN(one->began ?: other->began, other->began ?: one->began);
	result->too_deep = one->too_deep + other->too_deep;
	if (err)
		profile__free(result);
	return err;
}

int profile__subtract(struct profile *result, const struct profile *later,
		      const struct profile *earlier)
{
	int err = combine(result, later, earlier, -1);

	totals__subtract(&result->totals, &earlier->totals);
	result->began = MAX(later->began, earlier->ended);
	result->too_deep = difference(later->too_deep, earlier->too_deep);
	if (err)
		profile__free(result);
	return err;
}
