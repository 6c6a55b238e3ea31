// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "profile/profile.h"

void profile__free(struct profile *profile)
{
	totals__free(&profile->totals);
	string_pool__free(&profile->strings);
	vec_free(&profile->functions);
	vec_free(&profile->unnamed_sums);
	vec_free(&profile->nodes);
	vec_free(&profile->threads);
	vec_free(&profile->calls);
	vec_free(&profile->lines);
	vec_free(&profile->blocks);
	vec_free(&profile->coverage);
	vec_free(&profile->line_nodes);
	vec_free(&profile->instructions);
	vec_free(&profile->jumps);
	vec_free(&profile->tasks);
	vec_free(&profile->misses);
}

int profile__add_function(struct profile *profile, const struct function *function)
{
	struct function copy = *function;

	copy.name = string_pool__add(&profile->strings, function->name);
	copy.object = string_pool__add(&profile->strings, function->object);
	copy.symbol = string_pool__add(&profile->strings, function->symbol);
	copy.signature = string_pool__add(&profile->strings, function->signature);
	copy.label = string_pool__add(&profile->strings, function->label);
	copy.file = string_pool__add(&profile->strings, function->file);
	return profile->strings.out_of_memory ? -ENOMEM : vec_add(&profile->functions, copy);
}

struct cost profile__whole(const struct profile *profile)
{
	struct cost whole = { profile->totals.instructions, 0 };

	vec_for_each(function, &profile->functions)
		whole.time += function->self.time;
	return whole;
}

u64 profile__least_shown(const struct profile *profile)
{
	long double least = (long double)profile->percent_limit *
			    profile__weight(profile, profile__whole(profile)) / 100;

	return (u64)least + ((u64)least < least);
}

const char *profile__node_name(const struct profile *profile, const struct call_node *node)
{
	return node->depth ? function__label(&profile->functions.items[node->index]) :
			     profile->threads.items[node->index].comm;
}

int function__compare_ids(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name) ?: strcmp(function__object(a), function__object(b));

	return order ?: ascending(a->address, b->address) ?: ascending(a->inlined, b->inlined);
}

int function__compare(const struct function *a, const struct function *b)
{
	int order = ascending(b->self.instructions, a->self.instructions);

	return order ?: ascending(b->calls, a->calls) ?: function__compare_ids(a, b);
}

u64 function__hash(const struct function *function)
{
	return mix_string(mix_string(mix_key(function->address, function->inlined), function->name),
			  function->object);
}

/* Whether no node above node @index has its function. Nodes must come in order. */
static bool is_outermost(u32 *counted_until, const struct call_node *node, u32 index)
{
	if (index < *counted_until)
		return false;
	*counted_until = node->end;
	return true;
}

void share__add(struct share *share, const struct call_node *node, u32 index)
{
	share->calls += node->calls;
	cost__add(&share->self, node->self);
	if (is_outermost(&share->counted_until, node, index))
		cost__add(&share->total, node->total);
}

struct share *profile__shares(const struct profile *profile, u32 first, u32 end)
{
	struct share *shares = calloc(profile->functions.len + 1, sizeof(*shares));

	for (u32 i = first; shares && i < end; i++) {
		const struct call_node *node = &profile->nodes.items[i];

		share__add(&shares[node->depth ? node->index : profile->functions.len], node, i);
	}
	return shares;
}

int profile__sum_functions(struct profile *profile)
{
	struct share *shares = profile__shares(profile, 0, profile->nodes.len);

	if (!shares)
		return -ENOMEM;
	for (size_t i = 0; i < profile->functions.len; i++) {
		struct function *function = &profile->functions.items[i];

		function->self.time = shares[i].self.time;
		function->total = shares[i].total;
		/* A truncated tree may have fewer instructions than the function itself ran. */
		function->total.instructions = MAX(function->total.instructions,
						   function->self.instructions);
	}
	free(shares);
	return 0;
}

/* There are far fewer calls than nodes, so they are added up before they are sorted. */
static int add_call(struct profile *profile, struct map *places, const struct profile_call *call)
{
	u64 key = (u64)call->caller << 32 | call->callee;
	uintptr_t place = (uintptr_t)map__get(places, key);

	if (!place)
		return vec_add(&profile->calls, *call) ?:
			       map__put(places, key, (void *)profile->calls.len);
	profile->calls.items[place - 1].calls += call->calls;
	cost__add(&profile->calls.items[place - 1].total, call->total);
	return 0;
}

int profile__sum_calls(struct profile *profile)
{
	u32 *counted_until = calloc(profile->functions.len + 1, sizeof(*counted_until));
	const struct call_node *nodes = profile->nodes.items;
	struct map places = {};
	int err = counted_until ? 0 : -ENOMEM;

	for (u32 i = 0; !err && i < profile->nodes.len; i++) {
		const struct call_node *node = &nodes[i];
		struct profile_call call = { nodes[node->parent].index, node->index,
					     .calls = node->calls };

		if (node->depth && is_outermost(&counted_until[node->index], node, i))
			call.total = node->total;
		if (node->depth > 1)
			err = add_call(profile, &places, &call);
	}
	map__free(&places, NULL);
	free(counted_until);
	profile__sort_calls_and_lines(profile);
	return err;
}

static int compare_calls(const void *left, const void *right)
{
	const struct profile_call *a = left, *b = right;
	int order = ascending(a->caller, b->caller) ?: ascending(a->callee, b->callee);

	order = order ?: ascending(a->address, b->address);
	return order ?: strcmp(a->file ?: "", b->file ?: "") ?: ascending(a->line, b->line);
}

static int compare_lines(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;
	int order = ascending(a->function, b->function);

	return order ?: strcmp(a->file ?: "", b->file ?: "") ?: ascending(a->line, b->line);
}

void profile__sort_calls_and_lines(struct profile *profile)
{
	struct profile_call *calls = profile->calls.items;
	struct profile_line *lines = profile->lines.items;
	size_t kept = 0;

	vec_sort(&profile->calls, compare_calls);
	vec_for_each(call, &profile->calls) {
		if (!kept || compare_calls(&calls[kept - 1], call)) {
			calls[kept++] = *call;
			continue;
		}
		calls[kept - 1].calls += call->calls;
		cost__add(&calls[kept - 1].total, call->total);
	}
	profile->calls.len = kept;

	kept = 0;
	vec_sort(&profile->lines, compare_lines);
	vec_for_each(line, &profile->lines) {
		if (!kept || compare_lines(&lines[kept - 1], line)) {
			lines[kept++] = *line;
			continue;
		}
		lines[kept - 1].calls += line->calls;
		cost__add(&lines[kept - 1].self, line->self);
		cost__add(&lines[kept - 1].total, line->total);
	}
	profile->lines.len = kept;
}
