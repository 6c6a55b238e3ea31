// SPDX-License-Identifier: GPL-2.0
/*
 * Which function of one profile is which of the other. The parts and copies that a compiler makes
 * of a function count as that function, since they come and go between builds.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include "profile/diff_match.h"

/* Unnamed functions are matched by address only if this share of them has stayed in place. */
#define UNMOVED_PERCENT 90

/* A function of an input. Its strings are in matching.strings. */
struct member {
	const struct function *function;
	enum side side;
	struct object_pair *object;
	const char *stem; /* empty for an unnamed function that is matched by its address */
	const char *variant; /* what tells it from others with that stem, or NULL */
	u64 address; /* of such an unnamed function */
};

static const char *pool_prefix(struct matching *matching, const char *text, size_t size)
{
	char *copy = strndup(text, size);

	matching->strings.out_of_memory |= !copy;
	text = string_pool__add(&matching->strings, copy ?: "");
	free(copy);
	return text;
}

/* Go has dots in its own names, as in runtime.clone, so most of these need their number. */
static bool is_compiler_suffix(const char *text)
{
	static const char *const numbered[] = { ".isra.",     ".constprop.", ".part.",
						".lto_priv.", ".llvm.",	     ".specialized.",
						".__uniq.",   ".__part.",    ".clone." };
	static const char *const plain[] = { ".cold", ".localalias" };

	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		if (!strncmp(text, numbered[i], strlen(numbered[i])))
			return isdigit((u8)text[strlen(numbered[i])]);
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		if (!strncmp(text, plain[i], strlen(plain[i])))
			return strchr(".]", text[strlen(plain[i])]);
	return false;
}

static const char *stem_of(struct matching *matching, const char *name)
{
	const char *end = name;

	while (*end && strncmp(end, " [clone ", strlen(" [clone ")) != 0 &&
	       (*end != '.' || end == name || !is_compiler_suffix(end)))
		end++;
	return pool_prefix(matching, name, end - name);
}

/* Entering such a part is no call of the function. */
static bool is_part(const struct function *function)
{
	const char *symbol = function->symbol ?: "";

	return strstr(symbol, ".part.") || strstr(symbol, ".cold") || strstr(symbol, ".__part.");
}

static int count_unmoved(struct matching *matching)
{
	struct map addresses = {};
	int err = 0;

	for_each_side(side) {
		vec_for_each(function, &matching->diff->inputs[side]->functions) {
			struct object_pair *pair = matching__object(matching, side, function);
			u64 key;

			if (err || !pair || !function__lacks_name(function))
				continue;
			key = mix_key(mix_key(pair->id, 0), function->address);
			pair->nr_unnamed[side]++;
			if (side == OLD)
				err = map__put(&addresses, key, pair);
			else
				pair->nr_unmoved += !!map__get(&addresses, key);
		}
	}
	map__free(&addresses, NULL);
	return err;
}

/* A profile that an older release wrote has one row for all of them. */
static bool sums_unnamed(const struct object_pair *pair)
{
	u64 fewest = MIN(pair->nr_unnamed[OLD], pair->nr_unnamed[NEW]);

	if (fewest == 1 && pair->nr_unnamed[OLD] != pair->nr_unnamed[NEW])
		return true;
	return 100 * (u64)pair->nr_unmoved < UNMOVED_PERCENT * fewest;
}

static struct member new_member(struct matching *matching, enum side side,
				const struct function *function)
{
	struct member member = { function, side, matching__object(matching, side, function),
				 .stem = "" };

	if (!member.object || !function__lacks_name(function))
		member.stem = stem_of(matching, function->name);
	else if (!function->unnamed || sums_unnamed(member.object))
		member.stem = UNKNOWN_NAME;
	else
		member.address = function->address;
	return member;
}

static int compare_stems(const struct member *a, const struct member *b)
{
	int order = strcmp(a->stem, b->stem) ?:
			    ascending(a->object ? a->object->id : 0, b->object ? b->object->id : 0);

	return order ?: ascending(a->address, b->address);
}

static int compare_variants(const struct member *a, const struct member *b)
{
	return compare_stems(a, b) ?: strcmp(a->variant ?: "", b->variant ?: "");
}

/* On each side, the one that ran the most comes first. */
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = compare_variants(a, b) ?: ascending(a->side, b->side);

	return order ?: function__compare(a->function, b->function);
}

/* Rust's hash changes with each build, so only C++'s parameters will do. */
static const char *parameters_of(struct matching *matching, const struct function *function)
{
	return function->signature && strchr(function->signature, '(') ?
		       stem_of(matching, function->signature) :
		       NULL;
}

/* For static functions of one name. A part may begin in code from a header. */
static const char *file_of(struct matching *matching, const struct function *function)
{
	return function->file && !is_part(function) ?
		       string_pool__add(&matching->strings, basename(function->file)) :
		       NULL;
}

/* Give the members their variants, if each has one and one side has several. */
static bool tell_apart(struct matching *matching, struct member *first, struct member *end,
		       const char *(*variant_of)(struct matching *matching,
						 const struct function *function))
{
	const char *seen[NR_SIDES] = {};
	bool several = false, all = true;

	for (struct member *member = first; member < end && all; member++) {
		member->variant = variant_of(matching, member->function);
		all = member->variant;
		several |= seen[member->side] && seen[member->side] != member->variant;
		seen[member->side] = member->variant;
	}
	for (struct member *member = first; member < end && !(all && several); member++)
		member->variant = NULL;
	return all && several;
}

static void find_variants(struct matching *matching, struct member *members, size_t count)
{
	qsort(members, count, sizeof(*members), compare_members);
	for (struct member *first = members, *end = first; first < members + count; first = end) {
		while (end < members + count && !compare_stems(first, end))
			end++;
		if (!function__lacks_name(first->function) &&
		    !tell_apart(matching, first, end, parameters_of))
			tell_apart(matching, first, end, file_of);
	}
	qsort(members, count, sizeof(*members), compare_members);
}

/* The function for the members from @first to @end, on @side, which may have none of them. */
static struct function sum_members(const struct member *first, const struct member *end,
				   enum side side)
{
	const struct member *chosen = NULL;
	struct function sum = {}, named;
	u64 part_entries = 0;

	for (const struct member *member = first; member < end; member++) {
		const struct function *function = member->function;

		if (member->side != side)
			continue;
		if (!chosen || (is_part(chosen->function) && !is_part(function)))
			chosen = member;
		*(is_part(function) ? &part_entries : &sum.calls) += function->calls;
		cost__add(&sum.self, function->self);
		sum.total.instructions = MAX(sum.total.instructions, function->total.instructions);
		sum.total.time = MAX(sum.total.time, function->total.time);
	}
	named = *(chosen ?: first)->function;
	named.calls = sum.calls ?: part_entries;
	named.self = sum.self;
	named.total = (struct cost){ MAX(sum.total.instructions, sum.self.instructions),
				     MAX(sum.total.time, sum.self.time) };
	named.durations = (struct durations){};
	if (first->object)
		named.object = first->object->paths[side] ?: first->object->paths[!side];
	if (!strcmp(first->stem, UNKNOWN_NAME))
		return (struct function){ UNKNOWN_NAME, named.object, .calls = named.calls,
					  .self = named.self, .total = named.total };
	for (const struct member *member = first; member < end && *first->stem; member++)
		if (strcmp(member->function->name, named.name) != 0)
			named.name = first->stem;
	return named;
}

static int add_function(struct profile *side, const struct function *function, const char *variant)
{
	struct function *added;
	char *label;

	if (profile__add_function(side, function))
		return -ENOMEM;
	added = &side->functions.items[side->functions.len - 1];
	added->label = string_pool__add(&side->strings, variant);
	if (!variant || strchr(variant, '('))
		return 0;
	if (asprintf(&label, "%s (%s)", added->name, variant) < 0)
		return -ENOMEM;
	added->label = string_pool__add(&side->strings, label);
	free(label);
	return 0;
}

static int add_functions(struct matching *matching, const struct member *members, size_t count)
{
	struct diff *diff = matching->diff;

	for (const struct member *first = members, *end = first; first < members + count;
	     first = end) {
		for (; end < members + count && !compare_variants(first, end); end++)
			matching->functions[end->side][end->function -
						       diff->inputs[end->side]->functions.items] =
				diff->sides[NEW].functions.len;
		for_each_side(side) {
			const struct function function = sum_members(first, end, side);

			if (add_function(&diff->sides[side], &function, first->variant))
				return -ENOMEM;
		}
	}
	return 0;
}

int matching__pair_functions(struct matching *matching)
{
	struct diff *diff = matching->diff;
	size_t count = 0;
	struct member *members =
		calloc(diff->inputs[OLD]->functions.len + diff->inputs[NEW]->functions.len + 1,
		       sizeof(*members));
	int err = members ? count_unmoved(matching) : -ENOMEM;

	vec_for_each(pair, &matching->pairs)
		if (!err && sums_unnamed(*pair))
			err = vec_add(&diff->summed_objects, (*pair)->paths[NEW]);
	if (!err) {
		for_each_side(side)
			vec_for_each(function, &diff->inputs[side]->functions)
				members[count++] = new_member(matching, side, function);
		find_variants(matching, members, count);
		err = add_functions(matching, members, count);
	}
	free(members);
	return err;
}
