// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/narrowing.h"

void narrowing__free(struct narrowing *narrowing)
{
	vec_free(&narrowing->times);
	vec_free(&narrowing->tids.ids);
	vec_free(&narrowing->under);
	vec_free(&narrowing->functions);
	vec_free(&narrowing->objects);
	free(narrowing->text);
}

bool object_path__matches(const char *path, const char *name)
{
	const char *file = basename(path), *suffix = strstr(file, ".so");
	char *real = realpath(name, NULL);
	size_t size = strlen(name);
	bool same = !strcmp(path, name) || !strcmp(file, name) || (real && !strcmp(path, real));

	free(real);
	return same ||
	       (suffix && !strncmp(file, name, size) && file + size >= suffix && file[size] == '.');
}

bool narrowing__has_object(const struct narrowing *narrowing, const char *path)
{
	vec_for_each(name, &narrowing->objects)
		if (path && object_path__matches(path, *name))
			return true;
	return !narrowing->objects.len;
}
