/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names and lines that Go's runtime needs for its own stack traces, and that stripping
 * therefore leaves in a program. This reads the layouts of Go 1.18 and later.
 */
#ifndef RTIT_IMAGE_PCLNTAB_H
#define RTIT_IMAGE_PCLNTAB_H

#include "image/symtab.h"

struct pclntab;

/* NULL if the file has no such table, or a damaged one. @fd is not needed afterwards. */
struct pclntab *pclntab__new(int fd);
void pclntab__free(struct pclntab *table);

int pclntab__add_functions(const struct pclntab *table, struct symtab *symtab);
/* The file's name lives as long as @table. */
bool pclntab__line(const struct pclntab *table, u64 address, struct source_line *line);

#endif
