// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include "analysis/annotation.h"
#include "image/code_reader.h"

/* Of a larger function, only the instructions that ran are listed. */
#define MAX_FUNCTION_SIZE BIT(20)
#define TEXT_SIZE	  128

struct lister {
	struct profile *profile;
	struct catalog *catalog;
	struct listing *listing;
	const struct run *run; /* one of the function's */
	struct code_reader code;
	const struct profile_insn *next; /* the instructions that ran, and are still to be listed */
	const struct profile_insn *end;
	struct profile_jump *jump; /* the first that is still to be listed */
};

static const char *name_target(const struct lister *lister, u64 address)
{
	const struct symbol *symbol = object__symbol(lister->run->object, address, NULL);
	const char *name = symbol ? object__function_name(lister->run->object, symbol) : NULL;
	char *text;

	if (!symbol || symbol->start >= address)
		return string_pool__add(&lister->profile->strings, name);
	if (asprintf(&text, "%s+0x%" PRIx64, name, address - symbol->start) < 0)
		return NULL;
	name = string_pool__add(&lister->profile->strings, text);
	free(text);
	return name;
}

static int compare_counts(const void *left, const void *right)
{
	const struct profile_jump *a = left, *b = right;
	int order = ascending(b->count, a->count) ?: ascending(a->to_function, b->to_function);

	return order ?: ascending(a->to, b->to);
}

static void take_jumps(struct lister *lister, struct listed_insn *listed)
{
	const struct profile_jump *end = lister->profile->jumps.items + lister->profile->jumps.len;
	struct profile_jump *first = lister->jump;

	while (lister->jump < end && lister->jump->function == listed->counts.function &&
	       lister->jump->from == listed->counts.address)
		lister->jump++;
	if (!listed->indirect || first == lister->jump)
		return;
	listed->jumps = first;
	listed->nr_jumps = lister->jump - first;
	qsort(first, listed->nr_jumps, sizeof(*first), compare_counts);
}

/* Returns the size of the instruction, or 0 if there is none. */
static size_t disassemble(const struct lister *lister, struct listed_insn *listed)
{
	u64 address = listed->counts.address;
	u8 bytes[INSN_MAX_SIZE];
	size_t size = code_reader__read(&lister->code, address, bytes, sizeof(bytes));
	char text[TEXT_SIZE];
	struct insn insn;

	if (!insn__decode(lister->run->mode, address, bytes, size, &insn)) {
		listed->indirect = listed->counts.taken && !listed->counts.conditional;
		return 0;
	}
	if (insn__disassemble(lister->run->mode, address, bytes, size, text, sizeof(text)))
		listed->text = string_pool__add(&lister->profile->strings, text);
	if (insn.kind == INSN_JUMP || insn.kind == INSN_CALL || insn.kind == INSN_JCC)
		listed->target = name_target(lister, insn.target);
	listed->indirect = insn.kind == INSN_JUMP_INDIRECT || insn.kind == INSN_CALL_INDIRECT;
	listed->counts.conditional = insn.kind == INSN_JCC;
	return insn.size;
}

/* List the instruction at *@address, and advance that past it. */
static int add_insn(struct lister *lister, u64 *address)
{
	struct listed_insn listed = { .counts.address = *address };
	const struct site *site;
	size_t size;

	if (lister->next < lister->end && lister->next->address == *address) {
		listed.counts = *lister->next++;
	} else {
		site = catalog__site(lister->catalog, lister->run->object, lister->run->symbol,
				     *address);
		if (!site)
			return -ENOMEM;
		listed.counts.file = string_pool__add(&lister->profile->strings, site->file);
		listed.counts.line = site->line;
	}
	size = disassemble(lister, &listed);
	*address = size ? *address + size : UINT64_MAX;
	if (listed.counts.count)
		take_jumps(lister, &listed);
	lister->listing->cycles += listed.counts.cycles;
	return size || listed.counts.count ? vec_add(&lister->listing->insns, listed) : 0;
}

/* What ran decides where instructions begin: after data in the code, or behind a prefix. */
static int add_insns(struct lister *lister)
{
	const struct symbol *symbol = lister->run->symbol;
	bool whole = symbol && symbol->end - symbol->start <= MAX_FUNCTION_SIZE;
	u64 address = whole ? symbol->start : 0, end = whole ? symbol->end : 0;
	int err = 0;

	while (!err && (address < end || lister->next < lister->end)) {
		if (lister->next < lister->end &&
		    (address >= end || address > lister->next->address))
			address = lister->next->address;
		err = add_insn(lister, &address);
	}
	return err;
}

static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct listed_line *a = left, *b = right;
	int order = ascending(b->file == own_file, a->file == own_file) ?: strcmp(a->file, b->file);

	return order ?: ascending(a->line, b->line);
}

static int add_lines(struct listing *listing)
{
	struct listed_line *lines;
	size_t kept = 0;
	void *own_file;

	vec_for_each(insn, &listing->insns) {
		const struct profile_insn *counts = &insn->counts;

		if (counts->file &&
		    vec_add(&listing->lines,
			    (struct listed_line){ counts->file, counts->line, counts->count,
						  counts->count, counts->cycles }))
			return -ENOMEM;
	}
	if (!listing->lines.len)
		return 0;
	lines = listing->lines.items;
	own_file = (void *)lines->file;
	qsort_r(lines, listing->lines.len, sizeof(*lines), compare_lines, own_file);
	vec_for_each(line, &listing->lines) {
		if (!kept || compare_lines(&lines[kept - 1], line, own_file)) {
			lines[kept++] = *line;
			continue;
		}
		lines[kept - 1].count = MAX(lines[kept - 1].count, line->count);
		lines[kept - 1].instructions += line->instructions;
		lines[kept - 1].cycles += line->cycles;
	}
	listing->lines.len = kept;
	return 0;
}

static struct timespec modification_time(const struct code_reader *code)
{
	struct stat status = {};

	if (code->fd >= 0)
		fstat(code->fd, &status);
	return status.st_mtim;
}

/* @examples has a run for each function that has one. */
static int add_listings(struct annotation *annotation, struct catalog *catalog,
			const struct run **examples)
{
	struct profile *profile = &annotation->profile;
	const struct profile_insn *end = profile->instructions.items + profile->instructions.len;
	struct lister lister = { profile, catalog, .end = profile->instructions.items,
				 .jump = profile->jumps.items };
	int err = 0;

	while (!err && lister.end < end) {
		lister.next = lister.end;
		while (lister.end < end && lister.end->function == lister.next->function)
			lister.end++;
		lister.listing = vec_push(&annotation->listings);
		if (!lister.listing)
			return -ENOMEM;
		lister.listing->function = &profile->functions.items[lister.next->function];
		lister.run = examples[lister.next->function];
		lister.listing->is_ifunc = lister.run->symbol && lister.run->symbol->is_ifunc;
		code_reader__open(&lister.code, lister.run->object);
		lister.listing->built = modification_time(&lister.code);
		err = add_insns(&lister) ?: add_lines(lister.listing);
		code_reader__close(&lister.code);
	}
	return err;
}

int annotation__fill(struct annotation *annotation, const struct runs *runs,
		     struct catalog *catalog)
{
	struct profile *profile = &annotation->profile;
	const struct run **examples;
	int err;

	if (runs__add_targets(runs, catalog) || catalog__list_functions(catalog, profile) ||
	    runs__list_instructions(runs, catalog, profile))
		return -ENOMEM;
	examples = calloc(profile->functions.len + 1, sizeof(*examples));
	if (!examples)
		return -ENOMEM;
	vec_for_each(run, runs)
		examples[catalog__function(catalog, run->object, run->symbol)->index] = run;
	err = runs->len ? add_listings(annotation, catalog, examples) : 0;
	free(examples);
	return profile->strings.out_of_memory ? -ENOMEM : err;
}

void annotation__free(struct annotation *annotation)
{
	vec_for_each(listing, &annotation->listings) {
		vec_free(&listing->insns);
		vec_free(&listing->lines);
	}
	vec_free(&annotation->listings);
	profile__free(&annotation->profile);
}
