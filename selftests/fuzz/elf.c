// SPDX-License-Identifier: GPL-2.0
/* The names and lines of a stripped ELF file: unwind entries, MiniDebugInfo and Go's table. */
#include <string.h>
#include "fuzz.h"
#include "image/elffile.h"
#include "image/pclntab.h"
#include "image/unnamed.h"

#define MAX_QUESTIONS 256

struct names {
	struct symtab symtab;
	struct unnamed_functions unnamed;
	struct pclntab *go;
};

static void ask(struct names *names, u64 address)
{
	struct source_line line;
	u64 limit;
	const struct symbol *symbol = unnamed_functions__find(&names->unnamed, &names->symtab,
							      "file", address, &limit);

	fuzz__require(limit > address || address == UINT64_MAX);
	fuzz__require(!symbol ||
		      (symbol->name && symbol->start <= address && limit <= symbol->end));
	if (names->go && pclntab__line(names->go, address, &line))
		fuzz__require(strlen(line.file) && line.line);
}

static void ask_around(struct names *names, const struct symbol *symbol)
{
	ask(names, symbol->start);
	ask(names, symbol->end - 1);
	ask(names, symbol->end);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = io__open("%s", fuzz__file(data, size));
	struct names names = { .go = pclntab__new(fd) };

	if (!elffile__add_functions(fd, -1, &names.symtab) &&
	    !elffile__add_plt(fd, &names.symtab) && !symtab__finish(&names.symtab) &&
	    !unnamed_functions__read(&names.unnamed, fd, &names.symtab)) {
		for (size_t i = 0; i < MIN(names.symtab.entries.len, MAX_QUESTIONS); i++)
			ask_around(&names, &names.symtab.entries.items[i].symbol);
		for (size_t i = 0; i < MIN(names.unnamed.len, MAX_QUESTIONS); i++)
			ask_around(&names, &names.unnamed.items[i]);
	}
	pclntab__free(names.go);
	unnamed_functions__free(&names.unnamed);
	symtab__free(&names.symtab);
	io__close(&fd);
	return 0;
}
