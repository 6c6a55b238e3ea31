/* SPDX-License-Identifier: GPL-2.0 */
/* A table of functions that is filled, finished, and from then on only read. */
#ifndef RTIT_IMAGE_SYMTAB_H
#define RTIT_IMAGE_SYMTAB_H

#include "image/object.h"
#include "util/vec.h"

struct symtab_entry {
	struct symbol symbol; /* without a size, it ends where it starts */
	u64 bound; /* how far it may reach if it has no size */
	u32 order;
	u16 unit; /* of a local symbol: which source file of the program it is from */
	u8 binding; /* STB_* */
};

/* The addresses at which one symbol is the innermost. */
struct symtab_span {
	u64 start;
	u64 end;
	const struct symbol *symbol;
};

struct symtab {
	VEC(struct symtab_entry) entries;
	VEC(struct symtab_span) spans;
	VEC(const char *) aliases; /* the lists that the symbols point to */
	size_t name_bytes; /* added so far */
};

/* The name is copied. An entry with a NULL name only ends the previous symbol. */
int symtab__add(struct symtab *symtab, const struct symbol *symbol, u64 bound, u8 binding);
/* Give every symbol a size, and keep one symbol for each address. */
int symtab__finish(struct symtab *symtab);
/* As object__symbol(), but @limit is required. */
const struct symbol *symtab__find(const struct symtab *symtab, u64 address, u64 *limit);
void symtab__free(struct symtab *symtab);

#endif
