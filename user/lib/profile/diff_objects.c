// SPDX-License-Identifier: GPL-2.0
/*
 * Which program or library of one profile is which of the other: the one with the same path, or
 * else with the same file name, or else with mostly the same functions.
 */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include "profile/diff_match.h"

/* The file name without a library's version, or the process ID that JIT code has in its name. */
static const char *lasting_name(struct matching *matching, const char *path)
{
	char name[NAME_MAX + 1], *end;
	bool is_jit;

	snprintf(name, sizeof(name), "%s", basename(path));
	is_jit = !strncmp(name, "perf-", strlen("perf-")) ||
		 !strncmp(name, "jit-", strlen("jit-")) ||
		 !strncmp(name, "jitted-", strlen("jitted-"));
	end = strchr(name, '-');
	if (is_jit && isdigit((u8)end[1]))
		end[1] = '\0';
	end = strstr(name, ".so.");
	if (end)
		end[strlen(".so")] = '\0';
	return string_pool__add(&matching->strings, name);
}

static struct object_pair *pair_for(struct matching *matching, struct map *by_key, const char *key)
{
	struct object_pair *pair = map__get(by_key, (uintptr_t)key);

	if (pair)
		return pair;
	pair = calloc(1, sizeof(*pair));
	if (!pair || vec_add(&matching->pairs, pair)) {
		free(pair);
		return NULL;
	}
	pair->id = matching->pairs.len;
	return map__put(by_key, (uintptr_t)key, pair) ? NULL : pair;
}

/* @paths has the pooled paths of the other side. */
static int add_side(struct matching *matching, enum side side, const struct map *paths,
		    struct map *by_key)
{
	vec_for_each(function, &matching->diff->inputs[side]->functions) {
		struct object_pair *pair = matching__object(matching, side, function);
		const char *key;

		if (!function->object)
			continue;
		if (!pair) {
			key = string_pool__add(&matching->strings, function->object);
			if (!map__get(paths, (uintptr_t)key))
				key = lasting_name(matching, key);
			pair = pair_for(matching, by_key, key);
			if (!pair ||
			    map__put(&matching->objects[side], (uintptr_t)function->object, pair))
				return -ENOMEM;
			pair->paths[side] = pair->paths[side] ?: function->object;
		}
		pair->nr_named[side] += !function__lacks_name(function);
	}
	return 0;
}

static int pair_by_path(struct matching *matching)
{
	struct map paths[NR_SIDES] = {}, by_key = {};
	int err = 0;

	for_each_side(side) {
		vec_for_each(function, &matching->diff->inputs[side]->functions) {
			const char *path = string_pool__add(&matching->strings, function->object);

			if (!err && path)
				err = map__put(&paths[side], (uintptr_t)path, (void *)path);
		}
	}
	for_each_side(side)
		err = err ?: add_side(matching, side, &paths[!side], &by_key);
	for_each_side(side)
		map__free(&paths[side], NULL);
	map__free(&by_key, NULL);
	return err;
}

static bool is_alone(const struct object_pair *pair, enum side side)
{
	return pair && !pair->same_as && pair->paths[side] && !pair->paths[!side];
}

/* For each object that only the new side has, find the old one that shares the most names. */
static int count_shared_names(struct matching *matching)
{
	struct map by_name = {}, votes = {};
	int err = 0;

	for_each_side(side) {
		vec_for_each(function, &matching->diff->inputs[side]->functions) {
			struct object_pair *pair = matching__object(matching, side, function), *old;
			u64 name = mix_string(0, function->name), key;
			uintptr_t count;

			if (err || !is_alone(pair, side) || function__lacks_name(function))
				continue;
			old = map__get(&by_name, name);
			if (side == OLD && !old)
				err = map__put(&by_name, name, pair);
			if (side == OLD || !old)
				continue;
			key = (u64)pair->id << 32 | old->id;
			count = (uintptr_t)map__get(&votes, key) + 1;
			err = map__put(&votes, key, (void *)count);
			if (count > pair->shared_names) {
				pair->shared_names = count;
				pair->likest = old;
			}
		}
	}
	map__free(&by_name, NULL);
	map__free(&votes, NULL);
	return err;
}

static void join(struct object_pair *old, struct object_pair *new)
{
	old->paths[NEW] = new->paths[NEW];
	new->same_as = old;
}

/* Two stripped programs share no names. */
static void pair_last_programs(struct matching *matching)
{
	struct object_pair *last[NR_SIDES] = {};
	size_t counts[NR_SIDES] = {};

	for_each_side(side) {
		vec_for_each(pair, &matching->pairs) {
			if (!is_alone(*pair, side) || (*pair)->paths[side][0] == '[' ||
			    strstr(basename((*pair)->paths[side]), ".so"))
				continue;
			last[side] = *pair;
			counts[side]++;
		}
	}
	if (counts[OLD] == 1 && counts[NEW] == 1)
		join(last[OLD], last[NEW]);
}

int matching__pair_objects(struct matching *matching)
{
	int err = pair_by_path(matching) ?: count_shared_names(matching);

	if (err)
		return err;
	vec_for_each(pair, &matching->pairs) {
		struct object_pair *new = *pair, *old = new->likest;

		if (is_alone(old, OLD) &&
		    2 * new->shared_names >= MIN(old->nr_named[OLD], new->nr_named[NEW]))
			join(old, new);
	}
	pair_last_programs(matching);
	return 0;
}
