// SPDX-License-Identifier: GPL-2.0
/* Narrowing a profile that has been made already. */
#include <string.h>
#include "analysis/narrowing.h"

enum function_role {
	IS_COUNTED = 1 << 0,
	IS_CHOSEN_CALLER = 1 << 1,
};

static u8 *find_roles(const struct narrowing *narrowing, const struct profile *profile,
		      struct function_filter *under)
{
	u8 *roles = calloc(profile->functions.len + 1, 1);
	struct map objects = {};

	for (size_t i = 0; roles && i < profile->functions.len; i++) {
		const struct function *function = &profile->functions.items[i];

		if (narrowing__has_object(narrowing, function->object, &objects))
			roles[i] |= IS_COUNTED;
		if (function_filter__has_name(under, function__symbol(function)))
			roles[i] |= IS_CHOSEN_CALLER;
	}
	map__free(&objects, NULL);
	return roles;
}

static void narrow_nodes(const struct narrowing *narrowing, struct profile *profile,
			 const u8 *roles)
{
	struct call_node *nodes = profile->nodes.items;
	bool in_thread = false;
	u32 chosen_until = 0;

	for (u32 i = 0; i < profile->nodes.len; i++) {
		struct call_node *node = &nodes[i];
		u8 role = node->depth ? roles[node->index] : 0;

		if (!node->depth)
			in_thread = id_list__admits(&narrowing->tids,
						    profile->threads.items[node->index].tid);
		if (role & IS_CHOSEN_CALLER)
			chosen_until = MAX(chosen_until, node->end);
		if (!in_thread || i >= chosen_until || !(role & IS_COUNTED)) {
			node->calls = 0;
			node->self = (struct cost){};
		}
		node->total = node->self;
	}
	for (u32 i = profile->nodes.len; i--;)
		if (nodes[i].depth)
			cost__add(&nodes[nodes[i].parent].total, nodes[i].total);
}

static int sum_functions(struct profile *profile)
{
	struct share *shares = profile__shares(profile, 0, profile->nodes.len);

	if (!shares)
		return -ENOMEM;
	for (size_t i = 0; i < profile->functions.len; i++) {
		profile->functions.items[i].calls = shares[i].calls;
		profile->functions.items[i].self = shares[i].self;
		profile->functions.items[i].total = shares[i].total;
	}
	free(shares);
	profile->calls.len = 0;
	return profile__sum_calls(profile);
}

/* Without a tree, the totals of what is left are not known. */
static void narrow_functions(struct profile *profile, const u8 *roles)
{
	profile->flags &= ~PROFILE_STACKS;
	vec_for_each(function, &profile->functions) {
		function->total = (struct cost){};
		if (roles[function - profile->functions.items] & IS_COUNTED)
			continue;
		function->calls = 0;
		function->self = (struct cost){};
	}
}

static int narrow(const struct narrowing *narrowing, struct profile *profile, const u8 *roles)
{
	u64 all = profile->totals.instructions;

	narrow_nodes(narrowing, profile, roles);
	if (!profile->nodes.len)
		narrow_functions(profile, roles);
	else if (sum_functions(profile))
		return -ENOMEM;
	vec_for_each(line, &profile->lines)
		if (!(roles[line->function] & IS_COUNTED))
			*line = (struct profile_line){ .function = line->function };
	if (narrowing__needs_order(narrowing)) {
		profile->lines.len = 0;
		profile->flags &= ~(PROFILE_LINES | PROFILE_LINE_TOTALS);
	}
	profile->tasks.len = 0;
	profile->flags &= ~(PROFILE_COMMANDS | PROFILE_PROCESSES | PROFILE_DURATIONS);
	profile->totals.instructions = 0;
	vec_for_each(function, &profile->functions)
		profile->totals.instructions += function->self.instructions;
	profile->left_out += difference(all, profile->totals.instructions);
	return 0;
}

int narrowing__apply(const struct narrowing *narrowing, struct profile *profile, const char *what,
		     struct rtit_error *error)
{
	struct function_filter under = { .names = narrowing->under };
	u8 *roles;
	int err;

	if (narrowing__is_empty(narrowing) || !strcmp(profile->narrowed ?: "", narrowing->text))
		return 0;
	if (narrowing->times.len)
		return error__set(error, ENODATA,
				  "%s has sums and no times, so --time needs a recording", what);
	if (narrowing->tids.ids.len && !profile__has(profile, PROFILE_THREADS))
		return error__set(error, ENODATA,
				  "%s was made without --sort thread, which --tid needs", what);
	if (narrowing->under.len && !profile->nodes.len && profile->totals.instructions)
		return error__set(error, ENODATA,
				  "%s has no call tree, which --function needs; make it with -g",
				  what);
	roles = find_roles(narrowing, profile, &under);
	err = roles ? narrow(narrowing, profile, roles) : -ENOMEM;
	err = err ?: narrowing__finish(narrowing, &under, profile);
	function_filter__free(&under);
	free(roles);
	return err ? error__no_memory(error) : 0;
}
