/* SPDX-License-Identifier: GPL-2.0 */
/* ELF file helpers. The caller keeps ownership of the file descriptors. */
#ifndef RTIT_IMAGE_ELFFILE_H
#define RTIT_IMAGE_ELFFILE_H

#include <gelf.h>
#include "image/io.h"
#include "image/symtab.h"

#define BUILD_ID_TEXT (2 * BUILD_ID_MAX + 1)

/* Older versions of perf pad every build ID with zeroes to the full size. */
int build_id__compare(const struct build_id *a, const struct build_id *b);
const char *build_id__format(const struct build_id *id, char text[BUILD_ID_TEXT]);

struct extents {
	struct extent *items;
	size_t len;
	size_t cap;
};

/* NULL if @fd is negative or no ELF file. The caller calls elf_end(). */
Elf *elffile__begin(int fd);
/* @id gets size 0 if there is none. */
void elffile__build_id(int fd, struct build_id *id);
/* 0 if there is none. */
u64 elffile__entry_point(int fd);
/* The loadable segments. -ENOEXEC if it is no ELF file. */
int elffile__segments(int fd, struct extents *segments);
Elf_Scn *elffile__section(Elf *elf, const char *name, GElf_Shdr *header);
/* The type of that section of the file, or SHT_NULL if there is none. */
u32 elffile__section_type(int fd, const char *name);

/*
 * Add the functions of .symtab and .dynsym and, if there is no .symtab, those of MiniDebugInfo and
 * of Go's table. @debug_fd is the separate debug file, or negative.
 */
int elffile__add_functions(int fd, int debug_fd, struct symtab *symtab);
/* Add NAME@plt for each stub. Add the file's own functions first, for stubs that lead to them. */
int elffile__add_plt(int fd, struct symtab *symtab);

#endif
