// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include "image/symtab.h"
#include "util/sorted_vec.h"

/* In a damaged file, a million symbols may share one long name. */
#define MAX_NAME_BYTES (1UL << 30)

int symtab__add(struct symtab *symtab, const struct symbol *symbol, u64 bound, u8 binding)
{
	struct symtab_entry *entry;
	char *name;

	symtab->name_bytes += symbol->name ? strlen(symbol->name) : 0;
	name = symbol->name && symtab->name_bytes <= MAX_NAME_BYTES ? strdup(symbol->name) : NULL;
	entry = name || !symbol->name ? vec_push(&symtab->entries) : NULL;
	if (!entry) {
		free(name);
		return -ENOMEM;
	}
	*entry = (struct symtab_entry){
		.symbol = { symbol->start, MAX(symbol->start, symbol->end), name,
			    .is_ifunc = symbol->is_ifunc, .is_label = symbol->is_label },
		.bound = MAX(bound, symbol->start),
		.order = name ? symtab->entries.len : 0,
		.binding = binding,
	};
	return 0;
}

static int compare_entries(const void *a, const void *b)
{
	const struct symtab_entry *left = a, *right = b;

	if (left->symbol.start != right->symbol.start)
		return sorted_vec__compare(a, b);
	return left->order < right->order ? -1 : left->order > right->order;
}

static bool has_size(const struct symtab_entry *entry)
{
	return entry->symbol.end > entry->symbol.start;
}

static int strength(const struct symtab_entry *entry)
{
	if (entry->binding == STB_WEAK)
		return 0;
	return entry->binding == STB_GLOBAL ? 2 : 1;
}

static bool is_syscall_alias(const char *name)
{
	return !strncmp(name, "SyS", 3) || !strncmp(name, "compat_SyS", 10);
}

/* Of two names for one address, users expect the one that perf shows. */
static bool is_better(const struct symtab_entry *challenger, const struct symtab_entry *holder)
{
	const char *name = challenger->symbol.name, *held = holder->symbol.name;

	if (!name || !held)
		return name;
	/*
	 * Unlike perf, never prefer a label, such as the one that OCaml puts at the start of a
	 * file.
	 */
	if (challenger->symbol.is_label != holder->symbol.is_label)
		return holder->symbol.is_label;
	if (has_size(challenger) != has_size(holder))
		return has_size(challenger);
	if (strength(challenger) != strength(holder))
		return strength(challenger) > strength(holder);
	if (strspn(name, "_") != strspn(held, "_"))
		return strspn(name, "_") < strspn(held, "_");
	if (strlen(name) != strlen(held))
		return strlen(name) > strlen(held);
	return is_syscall_alias(held);
}

static void drop_name(struct symtab_entry *entry)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes kept entries to be later ones */
	free((void *)entry->symbol.name);
	entry->symbol.name = NULL;
}

/* Move the name of @entry to the aliases of @holder, which are the last list if it has one. */
static void keep_as_alias(struct symtab *symtab, struct symtab_entry *holder,
			  struct symtab_entry *entry)
{
	const char **aliases = symtab->aliases.items;

	if (!entry->symbol.name)
		return;
	holder->symbol.aliases = holder->symbol.aliases ?: entry->symbol.aliases;
	if (holder->symbol.aliases)
		symtab->aliases.len--;
	else
		holder->symbol.aliases = &aliases[symtab->aliases.len];
	aliases[symtab->aliases.len++] = entry->symbol.name;
	aliases[symtab->aliases.len++] = NULL;
	entry->symbol.name = NULL;
}

static void choose_names(struct symtab *symtab)
{
	struct symtab_entry *entries = symtab->entries.items;
	size_t count = symtab->entries.len, kept = 0;
	u64 covered = 0; /* the end of the functions so far that state their size */

	for (size_t i = 0; i < count; i++) {
		struct symtab_entry entry = entries[i], *holder = kept ? &entries[kept - 1] : NULL;
		bool alias = holder && holder->symbol.start == entry.symbol.start;

		if (has_size(&entry)) {
			covered = MAX(covered, entry.symbol.end);
		} else if (entry.symbol.start < covered && !alias) {
			/* A label inside a function is part of that function. */
			drop_name(&entries[i]);
			continue;
		} else {
			entry.symbol.end = entry.bound;
			if (i + 1 < count)
				entry.symbol.end = MIN(entry.bound, entries[i + 1].symbol.start);
		}

		if (!alias) {
			entries[kept++] = entry;
		} else if (is_better(&entry, holder)) {
			entry.symbol.end = MAX(entry.symbol.end, holder->symbol.end);
			entries[i] = *holder;
			*holder = entry;
			keep_as_alias(symtab, holder, &entries[i]);
		} else {
			keep_as_alias(symtab, holder, &entries[i]);
		}
	}
	symtab->entries.len = kept;
}

/* Symbols may nest: the inner one has its addresses, and the outer one resumes after it. */
static int lay_out(struct symtab *symtab)
{
	const struct symtab_entry *entries = symtab->entries.items;
	size_t count = symtab->entries.len, depth = 0;
	size_t *open = calloc(count, sizeof(*open));
	int err = open ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < count; i++) {
		u64 at = entries[i].symbol.start;
		u64 next = i + 1 < count ? entries[i + 1].symbol.start : UINT64_MAX;

		if (entries[i].symbol.name)
			open[depth++] = i;
		while (depth && at < next) {
			const struct symbol *symbol = &entries[open[depth - 1]].symbol;
			struct symtab_span *span;

			if (symbol->end <= at) {
				depth--;
				continue;
			}
			span = vec_push(&symtab->spans);
			if (!span) {
				err = -ENOMEM;
				break;
			}
			*span = (struct symtab_span){ at, MIN(symbol->end, next), symbol };
			at = span->end;
		}
	}
	free(open);
	return err;
}

int symtab__finish(struct symtab *symtab)
{
	if (!symtab->entries.len)
		return 0;
	qsort(symtab->entries.items, symtab->entries.len, sizeof(struct symtab_entry),
	      compare_entries);
	/* An address with N symbols takes N places at most, so the lists never move. */
	symtab->aliases.items = calloc(symtab->entries.len, sizeof(*symtab->aliases.items));
	if (!symtab->aliases.items)
		return -ENOMEM;
	choose_names(symtab);
	return symtab->entries.len ? lay_out(symtab) : 0;
}

const struct symbol *symtab__find(const struct symtab *symtab, u64 address, u64 *limit)
{
	size_t rank = sorted_vec_rank(&symtab->spans, address);
	const struct symtab_span *spans = symtab->spans.items;

	if (rank && address < spans[rank - 1].end) {
		*limit = spans[rank - 1].end;
		return spans[rank - 1].symbol;
	}
	*limit = rank < symtab->spans.len ? spans[rank].start : UINT64_MAX;
	return NULL;
}

void symtab__free(struct symtab *symtab)
{
	vec_for_each(entry, &symtab->entries)
		free((void *)entry->symbol.name);
	vec_for_each(alias, &symtab->aliases)
		free((void *)*alias);
	vec_free(&symtab->aliases);
	vec_free(&symtab->entries);
	vec_free(&symtab->spans);
	symtab->name_bytes = 0;
}
