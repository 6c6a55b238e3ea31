/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of an ELF file that have an unwind entry and no symbol. */
#ifndef RTIT_IMAGE_UNNAMED_H
#define RTIT_IMAGE_UNNAMED_H

#include <limits.h>
#include "image/symtab.h"

/* By address, and without overlaps. A zeroed one is empty. */
struct unnamed_functions {
	struct symbol *items;
	size_t len;
	size_t cap;
};

/* Read those of @fd that do not start in a function of @named, a finished table. */
int unnamed_functions__read(struct unnamed_functions *functions, int fd,
			    const struct symtab *named);

/*
 * As symtab__find(), among both @named and @functions. A large program has a million unnamed ones,
 * so each gets its name, after the file @path, only when it is found. Several threads may call this
 * at once.
 */
const struct symbol *unnamed_functions__find(struct unnamed_functions *functions,
					     const struct symtab *named, const char *path,
					     u64 address, u64 *limit);

/* What comes before the "+0x" in the names of the functions of the file @path. */
void unnamed_functions__prefix(const char *path, char prefix[NAME_MAX + 1]);

void unnamed_functions__free(struct unnamed_functions *functions);

#endif
