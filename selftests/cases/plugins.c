// SPDX-License-Identifier: GPL-2.0
/*
 * plugins reload LIBRARY...: load each in turn at one address, 50 times in all, and call it.
 * plugins mix LIBRARY...: call them now and then, among branches that never lead to never().
 */
#include <dlfcn.h>
#include <string.h>
#include "case.h"

#define MAX_LIBRARIES 8

typedef void entry_point(int count, void (*back)(int i));

static volatile int sink, zero;

KEPT void never(void)
{
	sink++;
}

KEPT void one(int i)
{
	if (zero)
		never();
	for (int k = 0; k < i % 5; k++)
		sink += k;
	if (zero)
		never();
}

KEPT void other(int i)
{
	for (int k = 0; k < i % 3; k++)
		sink -= k;
	if (zero)
		never();
}

static void (*volatile table[2])(int i) = { one, other };

static void reload(char **paths, int count)
{
	for (int i = 0; i < 50; i++) {
		void *library = dlopen(paths[i % count], RTLD_NOW);

		((entry_point *)dlsym(library, "entry"))(10, NULL);
		dlclose(library);
	}
}

static void mix(char **paths, int count)
{
	entry_point *entries[MAX_LIBRARIES] = {};

	for (int i = 0; i < count; i++)
		entries[i] = (entry_point *)dlsym(dlopen(paths[i], RTLD_NOW), "entry");
	for (int i = 0; i < 20000; i++) {
		entry_point *entry = entries[i / 1000 % count];

		if (i % 1000 == 0 && entry)
			entry(i % 7, i % 3 ? table[i % 2] : NULL);
		table[i % 2](i);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3 || argc - 2 > MAX_LIBRARIES)
		return 2;
	(strcmp(argv[1], "mix") ? reload : mix)(argv + 2, argc - 2);
	return 0;
}
