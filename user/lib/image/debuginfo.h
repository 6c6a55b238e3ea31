/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Source information from an object's DWARF. Not thread-safe. Strings are interned: equal strings
 * from one struct debuginfo have the same address, and live as long as it does.
 */
#ifndef RTIT_IMAGE_DEBUGINFO_H
#define RTIT_IMAGE_DEBUGINFO_H

#include "image/object.h"

struct debuginfo;

/* One copy of an inlined function. */
struct inlined {
	const char *name; /* demangled */
	struct source_line call;
	const struct inlined *outer; /* the copy that holds the call, or NULL */
};

/* One address range of a copy of an inlined function. */
struct inlined_range {
	const char *name; /* not demangled */
	struct source_line declared;
	u64 entry; /* of the copy */
	u64 start;
	u64 end;
};

/* Each returns 0, or an error that ends the visit. */
struct source_visitor {
	int (*function)(struct source_visitor *visitor, u64 entry, struct source_line declared);
	int (*inlined)(struct source_visitor *visitor, const struct inlined_range *range);
	int (*code)(struct source_visitor *visitor, u64 start, u64 end, struct source_line line);
};

/* NULL if @object has no DWARF. */
struct debuginfo *debuginfo__new(struct object *object);
void debuginfo__free(struct debuginfo *info);

/* Leaves @line alone if @address has none. */
void debuginfo__line(struct debuginfo *info, u64 address, struct source_line *line);
/* The same for a function that starts at @address: its own line, not that of inlined code. */
void debuginfo__first_line(struct debuginfo *info, u64 address, struct source_line *line);
/* The innermost copy that holds @address, or NULL. */
const struct inlined *debuginfo__inlined(struct debuginfo *info, u64 address);

/*
 * Visit every function that has code, its copies that are inlined in other functions, and every
 * range of code that has a line.
 */
int debuginfo__visit(struct debuginfo *info, struct source_visitor *visitor);

#endif
