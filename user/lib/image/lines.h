/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines from DWARF. One thread at a time. */
#ifndef RTIT_IMAGE_LINES_H
#define RTIT_IMAGE_LINES_H

#include <elfutils/libdw.h>
#include "image/object.h"

struct lines;

/* NULL if the file has no DWARF. @fd is not needed afterwards. */
struct lines *lines__new(int fd);
bool lines__find(struct lines *lines, u64 address, struct source_line *line);
/* Several rows may be for one address. That gives the last, and this the first. */
bool lines__find_first(struct lines *lines, u64 address, struct source_line *line);
void lines__free(struct lines *lines);

/* For callers that read more of the DWARF. The results are valid as long as @lines. */
Dwarf *lines__dwarf(struct lines *lines);
/* The unit whose code holds @address, or NULL. */
Dwarf_Die *lines__unit(struct lines *lines, u64 address);
/* @file, a name that libdw gave for @unit, with the compiler's directory if it needs that. */
const char *lines__path(struct lines *lines, Dwarf_Die *unit, const char *file);

#endif
