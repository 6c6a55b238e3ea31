// SPDX-License-Identifier: GPL-2.0
/* How to get the names that a profile lacks. */
#include <string.h>
#include "export/format.h"
#include "util/escape.h"

/* An object is mentioned if its code without names has this share of the instructions. */
#define LEAST_PERCENT 5
#define MOST_OBJECTS  3

struct nameless {
	const char *object;
	u64 instructions;
};

static bool is_packaged(const char *path)
{
	static const char *const folders[] = { "/usr/", "/lib", "/bin/", "/sbin/" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0;
	return false;
}

static void print_remedy(FILE *out, const char *path)
{
	const char *servers = secure_getenv("DEBUGINFOD_URLS");

	if (!is_packaged(path)) {
		fputs("use a build that is not stripped, or put its debug file beside it or under --symfs\n",
		      out);
		return;
	}
	fputs("install its debug package (PACKAGE-dbgsym, or dnf debuginfo-install PACKAGE)", out);
	fputs(servers && *servers ?
		      ", since DEBUGINFOD_URLS did not give it; that needs libdebuginfod\n" :
		      ", or set DEBUGINFOD_URLS to your distribution's debuginfod server\n",
	      out);
}

/* Of the objects whose key is in @sums, the one with the most; it is then taken out. */
static struct nameless take_largest(const struct profile *profile, struct map *sums)
{
	struct nameless largest = {};

	vec_for_each(function, &profile->functions) {
		u64 sum = (uintptr_t)map__get(sums, (uintptr_t)function->object);

		if (sum > largest.instructions)
			largest = (struct nameless){ function->object, sum };
	}
	map__remove(sums, (uintptr_t)largest.object);
	return largest;
}

void text__advice(FILE *out, const char *prefix, const struct profile *profile)
{
	struct map sums = {}; /* by object */
	u64 all = 0;

	vec_for_each(function, &profile->functions) {
		u64 key = (uintptr_t)function->object, count = function->self.instructions;

		all += count;
		/* No file has more names for the vDSO. On ENOMEM there is only less advice. */
		if (count && function__lacks_name(function) && function->object[0] != '[')
			map__put(&sums, key, (void *)((uintptr_t)map__get(&sums, key) + count));
	}
	for (int i = 0; i < MOST_OBJECTS && sums.len; i++) {
		struct nameless largest = take_largest(profile, &sums);
		double percent = 100.0 * largest.instructions / MAX(all, 1);

		if (!largest.object || percent < LEAST_PERCENT)
			break;
		fprintf(out, "%s%.0f%% of the instructions ran in code of ", prefix, percent);
		escape__print(out, largest.object, 0);
		fputs(" that has no names; ", out);
		print_remedy(out, largest.object);
	}
	map__free(&sums, NULL);
}
