// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include "image/lookup.h"
#include "util/sorted_vec.h"

#define MAX_LISTED 6
/* A name that differs by more edits than this is not taken for a typing mistake. */
#define MAX_TYPOS 2

struct match {
	u64 start;
	const struct symtab_entry *entry;
	enum name_match match;
	unsigned int nth; /* 0 if it cannot be chosen by number */
};

struct matches {
	VEC(struct match) all;
	unsigned int count; /* of those that have a number */
};

static bool is_cold(const char *symbol)
{
	return strstr(symbol, ".cold");
}

static bool is_clone(const struct match *match)
{
	const char *name = match->entry->symbol.name;

	return match->match == NAME_CLONE || name[symbol_name__stem(name)] == '.';
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return ascending(a->start, b->start)	     ?:
		       ascending(b->match, a->match) ?:
						       ascending(a->entry->order, b->entry->order);
}

/* One match for each address. Clones get a number only if the function itself is absent. */
static int find_matches(const struct symtab *symtab, const char *name, struct matches *matches)
{
	enum name_match best = NAME_CLONE;
	size_t kept = 0;

	vec_for_each(entry, &symtab->entries) {
		const char *symbol = entry->symbol.name;
		struct match match = { entry->symbol.start, entry, NAME_DIFFERS, 0 };

		/* A cold part is not called. */
		if (symbol && (!is_cold(symbol) || is_cold(name)))
			match.match = symbol_name__match(symbol, name);
		best = MAX(best, match.match);
		if (match.match && vec_add(&matches->all, match))
			return -ENOMEM;
	}
	vec_sort(&matches->all, compare_matches);
	vec_for_each(match, &matches->all) {
		if (kept && match->start == matches->all.items[kept - 1].start)
			continue;
		match->nth = match->match == best ? ++matches->count : 0;
		matches->all.items[kept++] = *match;
	}
	matches->all.len = kept;
	return 0;
}

/*
 * Whether at most @edits insertions, deletions and replacements make the two equal, but for case.
 */
static bool is_near(const char *one, const char *other, int edits)
{
	for (; *one && tolower((u8)*one) == tolower((u8)*other); one++)
		other++;
	if (!*one || !*other)
		return strlen(one) + strlen(other) <= (size_t)edits;
	return edits && (is_near(one + 1, other + 1, edits - 1) ||
			 is_near(one + 1, other, edits - 1) || is_near(one, other + 1, edits - 1));
}

static void append(struct rtit_error *error, const char *separator, const char *text)
{
	size_t size = strlen(error->message);

	snprintf(error->message + size, sizeof(error->message) - size, "%s%.140s", separator, text);
}

/* The name of @symbol as a user would give it, for the caller to free; or NULL. */
static char *short_name(const char *symbol)
{
	char *stem = strndup(symbol, symbol_name__stem(symbol));
	char *name = stem ? symbol_name__demangle(stem) : NULL;

	if (name)
		free(stem);
	return name ?: stem;
}

/* Typing mistakes come first, and then the names that contain the one given. */
static int explain_unknown(const struct lookup *lookup, const struct symtab *symtab,
			   struct rtit_error *error)
{
	int typos = MIN((int)strlen(lookup->name) / 3, MAX_TYPOS);
	char *listed[MAX_LISTED];
	size_t count = 0;

	error__format(error, "%s has no function %s; check the name, or install its debug file",
		      lookup->where, lookup->name);
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(entry, &symtab->entries) {
			char *name = entry->symbol.name && count < MAX_LISTED ?
					     short_name(entry->symbol.name) :
					     NULL;
			bool wanted = name && (pass ? !!strcasestr(name, lookup->name) :
						      is_near(name, lookup->name, typos));

			for (size_t i = 0; wanted && i < count; i++)
				wanted = strcmp(listed[i], name) != 0;
			if (wanted)
				listed[count++] = name;
			else
				free(name);
		}
	}
	for (size_t i = 0; i < count; i++) {
		append(error, i ? ", " : "; similar names: ", listed[i]);
		free(listed[i]);
	}
	return -ENOENT;
}

static int explain_ambiguous(const struct lookup *lookup, const struct matches *matches,
			     struct rtit_error *error)
{
	error__format(error, "%s has %u function%s named %s; choose one as in '%s #%u'",
		      lookup->where, matches->count, matches->count == 1 ? "" : "s", lookup->name,
		      lookup->name, matches->count);
	vec_for_each(match, &matches->all) {
		char before[48], *signature;

		if (!match->nth || match->nth > MAX_LISTED)
			continue;
		signature = symbol_name__signature(match->entry->symbol.name);
		snprintf(before, sizeof(before), "%s #%u at 0x%" PRIx64 " is ",
			 match->nth == 1 ? ":" : ";", match->nth, match->start);
		append(error, before, signature ?: match->entry->symbol.name);
		free(signature);
	}
	if (matches->count > MAX_LISTED)
		append(error, "; ", "...");
	return -EINVAL;
}

static bool have_same_stem(const struct match *a, const struct match *b)
{
	const char *one = a->entry->symbol.name, *other = b->entry->symbol.name;
	size_t size = symbol_name__stem(one);

	return size == symbol_name__stem(other) && !strncmp(one, other, size);
}

/*
 * Whether two symbols are of one function: versions of an exported one, the variants of a
 * constructor, or Rust's instances of a generic one. Overloads and static functions are not.
 */
static bool are_one_function(const struct match *a, const struct match *b)
{
	char *one, *other;
	bool same;

	if (have_same_stem(a, b))
		return (a->entry->binding != STB_LOCAL && b->entry->binding != STB_LOCAL) ||
		       strchr(a->entry->symbol.name, '@') || strchr(b->entry->symbol.name, '@');
	one = symbol_name__signature(a->entry->symbol.name);
	other = symbol_name__signature(b->entry->symbol.name);
	same = one && other && !strcmp(one, other);
	free(one);
	free(other);
	return same;
}

static bool is_ambiguous(const struct matches *matches)
{
	const struct match *first = NULL;

	vec_for_each(match, &matches->all) {
		if (is_clone(match))
			continue;
		if (first && !are_one_function(first, match))
			return true;
		first = first ?: match;
	}
	return false;
}

/* A clone is in the source file of its function. A global symbol does not say which that is. */
static bool is_clone_of(const struct matches *matches, const struct match *clone,
			const struct match *function)
{
	if (!is_clone(clone) || is_clone(function) || !have_same_stem(clone, function))
		return false;
	vec_for_each(match, &matches->all)
		if (!is_clone(match) && match->entry->binding == STB_LOCAL &&
		    match->entry->unit == clone->entry->unit && have_same_stem(match, clone))
			return match == function;
	return function->entry->binding != STB_LOCAL;
}

static int choose(const struct lookup *lookup, const struct matches *matches,
		  struct addresses *found, struct rtit_error *error)
{
	unsigned int nth = lookup->nth ?: lookup->single;
	const struct match *chosen = NULL;

	if (lookup->nth	   ? nth > matches->count :
	    lookup->single ? matches->count > 1 :
			     is_ambiguous(matches))
		return explain_ambiguous(lookup, matches, error);
	vec_for_each(match, &matches->all)
		if (nth && match->nth == nth)
			chosen = match;
	vec_for_each(match, &matches->all)
		if ((!chosen || match == chosen ||
		     (!lookup->single && is_clone_of(matches, match, chosen))) &&
		    vec_add(found, match->start))
			return error__no_memory(error);
	return 0;
}

int lookup__run(const struct lookup *lookup, const struct symtab *symtab, struct addresses *found,
		struct rtit_error *error)
{
	struct matches matches = {};
	int err = find_matches(symtab, lookup->name, &matches) ? error__no_memory(error) : 0;

	if (!err)
		err = matches.count ? choose(lookup, &matches, found, error) :
				      explain_unknown(lookup, symtab, error);
	vec_free(&matches.all);
	return err;
}
