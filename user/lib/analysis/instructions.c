// SPDX-License-Identifier: GPL-2.0
/* From runs to the counts of each instruction, and of each jump. */
#include "analysis/runs.h"

static struct site *site_at(struct catalog *catalog, struct object *object, u64 address)
{
	return catalog__site(catalog, object, object__symbol(object, address, NULL), address);
}

int runs__add_targets(const struct runs *runs, struct catalog *catalog)
{
	vec_for_each(run, runs) {
		for (u64 starts = run->starts; starts; starts &= starts - 1)
			if (!catalog__site(catalog, run->object, run->symbol,
					   run->address + __builtin_ctzll(starts)))
				return -ENOMEM;
		if (run->to_object && !site_at(catalog, run->to_object, run->to))
			return -ENOMEM;
	}
	return 0;
}

static int add_run(struct profile *profile, struct catalog *catalog, const struct run *run)
{
	struct profile_insn *insn = NULL;
	const struct site *site;

	for (u64 starts = run->starts; starts; starts &= starts - 1) {
		u64 address = run->address + __builtin_ctzll(starts);

		site = catalog__site(catalog, run->object, run->symbol, address);
		insn = site ? vec_push(&profile->instructions) : NULL;
		if (!insn)
			return -ENOMEM;
		*insn = (struct profile_insn){
			.address = address,
			.count = run->count,
			.function = site->entry->index,
			.line = site->line,
			.file = string_pool__add(&profile->strings, site->file),
		};
	}
	if (!insn)
		return 0;
	insn->taken = run->taken ? run->count : 0;
	insn->cycles = run->cycles;
	insn->conditional = run->kind == INSN_JCC;
	if (!run->to_object)
		return 0;
	site = site_at(catalog, run->to_object, run->to);
	return site ? vec_add(&profile->jumps,
			      (struct profile_jump){ insn->function, site->entry->index,
						     insn->address, run->to, run->count,
						     insn_is_call(run->kind) }) :
		      -ENOMEM;
}

static int compare_insns(const void *left, const void *right)
{
	const struct profile_insn *a = left, *b = right;

	return ascending(a->function, b->function) ?: ascending(a->address, b->address);
}

static int compare_jumps(const void *left, const void *right)
{
	const struct profile_jump *a = left, *b = right;
	int order = ascending(a->function, b->function) ?: ascending(a->from, b->from);

	return order ?: ascending(a->to_function, b->to_function) ?: ascending(a->to, b->to);
}

/* Runs overlap where a branch leads into the middle of a block. */
static void add_up(struct profile *profile)
{
	struct profile_insn *insns = profile->instructions.items;
	struct profile_jump *jumps = profile->jumps.items;
	size_t kept = 0;

	vec_sort(&profile->instructions, compare_insns);
	vec_for_each(insn, &profile->instructions) {
		if (!kept || compare_insns(&insns[kept - 1], insn)) {
			insns[kept++] = *insn;
			continue;
		}
		insns[kept - 1].count += insn->count;
		insns[kept - 1].taken += insn->taken;
		insns[kept - 1].cycles += insn->cycles;
	}
	profile->instructions.len = kept;

	kept = 0;
	vec_sort(&profile->jumps, compare_jumps);
	vec_for_each(jump, &profile->jumps) {
		if (!kept || compare_jumps(&jumps[kept - 1], jump))
			jumps[kept++] = *jump;
		else
			jumps[kept - 1].count += jump->count;
	}
	profile->jumps.len = kept;
}

int runs__list_instructions(const struct runs *runs, struct catalog *catalog,
			    struct profile *profile)
{
	vec_for_each(run, runs)
		if (add_run(profile, catalog, run))
			return -ENOMEM;
	add_up(profile);
	return 0;
}
