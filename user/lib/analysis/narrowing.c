// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "analysis/narrowing.h"
#include "profile/prune.h"

void narrowing__free(struct narrowing *narrowing)
{
	vec_free(&narrowing->times);
	vec_free(&narrowing->tids.ids);
	vec_free(&narrowing->under);
	vec_free(&narrowing->functions);
	vec_free(&narrowing->objects);
	free(narrowing->text);
}

/* Whether @name, in the directory that is the first @size bytes of @path, leads to @path. */
static bool leads_to(const char *path, int size, const char *name)
{
	char *link = NULL, *real = NULL;
	bool same;

	if (asprintf(&link, "%.*s%s", size, path, name) < 0)
		return false;
	real = realpath(link, NULL);
	same = real && !strcmp(path, real);
	free(real);
	free(link);
	return same;
}

bool object_path__matches(const char *path, const char *name)
{
	const char *file = basename(path), *suffix = strstr(file, ".so");
	size_t size = strlen(name);

	return !strcmp(path, name) || !strcmp(file, name) || leads_to(path, 0, name) ||
	       leads_to(path, (int)(file - path), name) ||
	       (suffix && !strncmp(file, name, size) && file + size >= suffix && file[size] == '.');
}

static bool matches_any(const char *path, const char *const *names, size_t nr_names,
			struct map *cache)
{
	static char yes, no;
	char *answer = path ? map__get(cache, (uintptr_t)path) : &no;

	if (answer)
		return answer == &yes;
	answer = &no;
	for (size_t i = 0; i < nr_names && answer == &no; i++)
		if (object_path__matches(path, names[i]))
			answer = &yes;
	/* If this fails, the path is only compared again. */
	map__put(cache, (uintptr_t)path, answer);
	return answer == &yes;
}

bool narrowing__has_object(const struct narrowing *narrowing, const char *path, struct map *cache)
{
	return !narrowing->objects.len ||
	       matches_any(path, narrowing->objects.items, narrowing->objects.len, cache);
}

static int add_miss(struct profile *profile, const char *option, const char *name, const char *why)
{
	char *text;
	int err;

	if (asprintf(&text, "%s%s %s", option, name, why) < 0)
		return -ENOMEM;
	err = vec_add(&profile->misses, string_pool__add(&profile->strings, text));
	free(text);
	return err;
}

static bool has_object(const struct profile *profile, const char *name)
{
	struct map cache = {};
	bool found = false;

	vec_for_each(function, &profile->functions)
		if (!found && function->self.instructions)
			found = matches_any(function->object, &name, 1, &cache);
	map__free(&cache, NULL);
	return found;
}

static int add_misses(const struct narrowing *narrowing, const struct function_filter *under,
		      struct profile *profile)
{
	int err = 0;

	vec_for_each(name, &narrowing->under) {
		enum filter_outcome outcome = function_filter__outcome(under, name);

		if (!err && outcome != FILTER_MATCHED)
			err = add_miss(
				profile, "function ", *name,
				outcome == FILTER_MATCHED_IFUNC ?
					IFUNC_ADVICE :
					"did not run; the profile of the whole lists those that did, by their full names, and an inlined function has no calls");
	}
	vec_for_each(name, &narrowing->objects)
		if (!err && !has_object(profile, *name))
			err = add_miss(
				profile, "object ", *name,
				"did not run in this part; the profile by object lists those that did");
	return err;
}

int narrowing__finish(const struct narrowing *narrowing, const struct function_filter *under,
		      struct profile *profile)
{
	profile->narrowed = string_pool__add(&profile->strings, narrowing->text);
	profile->totals.calls = 0;
	vec_for_each(function, &profile->functions)
		profile->totals.calls += function->object && !function->inlined ? function->calls :
										  0;
	if (add_misses(narrowing, under, profile) || profile->strings.out_of_memory)
		return -ENOMEM;
	return profile__prune(profile);
}
