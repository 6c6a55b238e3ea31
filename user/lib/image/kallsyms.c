// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <elf.h>
#include <string.h>
#include "image/io.h"
#include "image/kallsyms.h"

/* The file gives no sizes: a function reaches to the next symbol, but no further than this. */
#define MAX_FUNCTION_SIZE (256 << 10)

/* "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static int add_line(struct symtab *symtab, char *line)
{
	char *rest, type;
	u64 address = strtoull(line, &rest, 16);
	struct symbol symbol = { address, address, .name = NULL };
	u8 binding;

	if (!address || strlen(rest) < 4 || rest[0] != ' ' || rest[2] != ' ')
		return 0;
	type = rest[1];
	binding = isupper((u8)type) ? STB_GLOBAL : STB_LOCAL;
	rest += 3;
	rest[strcspn(rest, "\t\r\n")] = '\0';
	if (strchr("TtWw", type))
		symbol.name = rest;
	return symtab__add(symtab, &symbol, address + MAX_FUNCTION_SIZE,
			   type == 'W' ? STB_WEAK : binding);
}

int kallsyms__read(int fd, struct symtab *symtab)
{
	FILE *file = io__stream(fd);
	char line[1024];
	int err = 0;

	if (!file)
		return -errno;
	while (!err && fgets(line, sizeof(line), file))
		err = add_line(symtab, line);
	fclose(file);
	return err ?: symtab->entries.len ? 0 : -EPERM;
}

u64 kallsyms__address(const struct symtab *symtab, const char *name)
{
	vec_for_each(entry, &symtab->entries)
		if (entry->symbol.name && !strcmp(entry->symbol.name, name))
			return entry->symbol.start;
	return 0;
}
