// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/narrowing.h"
#include "analysis/runs.h"

static int compare_objects(const struct object *a, const struct object *b)
{
	if (a == b || !a || !b)
		return ascending(!!a, !!b);
	return strcmp(object__name(a), object__name(b)) ?: ascending((uintptr_t)a, (uintptr_t)b);
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return compare_objects(a->object, b->object)		   ?:
		       ascending(a->address, b->address)	   ?:
		       ascending(a->starts, b->starts)		   ?:
		       ascending(a->kind, b->kind)		   ?:
		       ascending(a->taken, b->taken)		   ?:
		       compare_objects(a->to_object, b->to_object) ?:
								     ascending(a->to, b->to);
}

static int add(struct map *runs, const struct run *more)
{
	u64 key = mix_key(mix_key(more->starts + more->taken, more->address),
			  more->to + (uintptr_t)more->object);
	struct run *run;

	for (; (run = map__get(runs, key)); key++) {
		if (!compare_runs(run, more)) {
			run->count += more->count;
			run->cycles += more->cycles;
			return 0;
		}
	}
	run = malloc(sizeof(*run));
	if (!run || map__put(runs, key, run)) {
		free(run);
		return -ENOMEM;
	}
	*run = *more;
	return 0;
}

int runs__add_step(struct map *runs, const struct step *step, u64 times, u64 cycles)
{
	const struct block *block = step->block;
	struct run run = {
		.object = block->object,
		.symbol = block->symbol,
		.address = block->address,
		.starts = block->starts,
		.size = block->size,
		.last = block->last,
		.kind = block->kind,
		.mode = block__mode(block),
		.taken = step->kind == STEP_BRANCH,
		.count = times,
		.cycles = cycles,
	};

	if (step->insns < block->insns) {
		run.size = step->from - block->ip;
		run.starts &= BIT(run.size) - 1;
		run.last = 63 - __builtin_clzll(run.starts | 1);
		run.kind = INSN_OTHER;
	}
	/* Only some returns come with their target, which depends on how the trace was split. */
	if (run.taken && step->target && run.kind != INSN_RET && !insn_is_far(run.kind)) {
		run.to_object = step->target->object;
		run.to = step->target->address;
	}
	return add(runs, &run);
}

int runs__merge(struct map *sum, const struct map *part)
{
	const struct run *run;
	int err = 0;

	for (size_t cursor = 0; !err && (run = map__next(part, &cursor));)
		err = add(sum, run);
	return err;
}

int runs__list(struct runs *runs, const struct map *map)
{
	const struct run *run;

	for (size_t cursor = 0; (run = map__next(map, &cursor));)
		if (vec_add(runs, *run))
			return -ENOMEM;
	vec_sort(runs, compare_runs);
	return 0;
}

int runs__list_blocks(const struct runs *runs, const struct object *object, struct profile *profile)
{
	profile->object = string_pool__add(&profile->strings, object__name(object));
	vec_for_each(run, runs) {
		const struct profile_block block = {
			.address = run->address,
			.last = run->address + run->last,
			.end = run->address + run->size,
			.target = run->to,
			.count = run->count,
			.inside = run->object == object,
			.target_inside = run->to_object == object,
			.has_target = run->to_object,
			.taken = run->taken,
			.is_call = insn_is_call(run->kind) || run->kind == INSN_SYSCALL,
			.ends_function = run->symbol &&
					 run->address + run->size >= run->symbol->end,
		};

		if ((block.inside || block.target_inside) && vec_add(&profile->blocks, block))
			return -ENOMEM;
	}
	return 0;
}

static void locate_functions(const struct site *site)
{
	for (; site; site = site->outer) {
		struct function *function = &site->entry->function;

		if (!function->file) {
			function->file = site->file;
			function->line = site->line;
		}
	}
}

int runs__count_lines(const struct runs *runs, struct catalog *catalog)
{
	vec_for_each(run, runs) {
		struct site *site = NULL;

		for (u64 starts = run->starts; starts; starts &= starts - 1) {
			site = catalog__site(catalog, run->object, run->symbol,
					     run->address + __builtin_ctzll(starts));
			if (!site)
				return -ENOMEM;
			site->row->self.instructions += run->count;
			locate_functions(site);
			if (catalog->inlined)
				site->entry->function.self.instructions += run->count;
		}
		if (site && insn_is_call(run->kind))
			site->row->calls += run->count;
	}
	return 0;
}

static bool is_program(const struct object *object)
{
	const char *name = basename(object__name(object)), *suffix = strstr(name, ".so");

	return name[0] != '[' && !(suffix && (!suffix[3] || suffix[3] == '.'));
}

int runs__choose_object(const struct runs *runs, const char *name, const struct object **object,
			struct rtit_error *error)
{
	u64 most = 0, sum = 0;

	vec_for_each(run, runs) {
		sum += run->count;
		if (run + 1 < runs->items + runs->len && run[1].object == run->object)
			continue;
		if (sum > most && (name ? object_path__matches(object__name(run->object), name) :
					  is_program(run->object))) {
			most = sum;
			*object = run->object;
		}
		sum = 0;
	}
	if (most)
		return 0;
	if (name)
		return error__set(error, ENOENT,
				  "no code of '%s' ran; 'rtit profile' lists the objects that did",
				  name);
	return error__set(error, ENOENT,
			  "no program's own code ran; name a library" SAY_WITH_OBJECT);
}
