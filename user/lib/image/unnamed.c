// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include "image/eh_frame.h"
#include "image/elffile.h"
#include "image/unnamed.h"
#include "util/file.h"
#include "util/sorted_vec.h"

#define RESTORER_ALIGN 16

static const char no_memory[] = "[unknown]";

struct fde_reader {
	struct unnamed_functions *functions;
	const struct symtab *named;
	VEC(struct extent) code; /* by address */
};

static bool is_plt(const char *section)
{
	return !strncmp(section, ".plt", strlen(".plt")) || !strcmp(section, ".iplt");
}

/* The linker gives a whole PLT one unwind entry, and that is not a function. */
static int list_code(struct fde_reader *reader, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return 0;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const struct extent code = { .address = header.sh_addr, .size = header.sh_size };

		if ((header.sh_flags & SHF_EXECINSTR) && code.size &&
		    !is_plt(elf_strptr(elf, names, header.sh_name) ?: "") &&
		    vec_add(&reader->code, code))
			return -ENOMEM;
	}
	vec_sort(&reader->code, sorted_vec__compare);
	return 0;
}

static bool is_code(const struct fde_reader *reader, u64 start, u64 end)
{
	size_t rank = sorted_vec_rank(&reader->code, start);
	const struct extent *section = rank ? &reader->code.items[rank - 1] : NULL;

	return section && end - section->address <= section->size;
}

static int add_function(void *context, const struct fde *fde)
{
	struct fde_reader *reader = context;
	struct symbol function = { fde->start, fde->end, .is_unnamed = true };
	const struct symbol *holder;
	u64 limit;

	/*
	 * An unwinder looks up the byte before a return address, so the entry of the code that a
	 * signal handler returns to begins one byte early.
	 */
	if (fde->is_signal_frame && (function.start + 1) % RESTORER_ALIGN == 0)
		function.start++;
	if (!function.start || function.start >= function.end ||
	    !is_code(reader, function.start, function.end))
		return 0;
	/* A symbol without a size reaches to the next one, across any stripped functions. */
	holder = symtab__find(reader->named, function.start, &limit);
	if (holder && (!holder->is_label || holder->start == function.start))
		return 0;
	return vec_add(reader->functions, function);
}

/* Functions that the linker has folded into one may each have kept their entry. */
static void remove_overlaps(struct unnamed_functions *functions)
{
	size_t kept = 0;

	vec_sort(functions, sorted_vec__compare);
	vec_for_each(function, functions) {
		struct symbol *last = kept ? &functions->items[kept - 1] : NULL;

		if (last && last->start == function->start) {
			last->end = MAX(last->end, function->end);
			continue;
		}
		if (last)
			last->end = MIN(last->end, function->start);
		functions->items[kept++] = *function;
	}
	functions->len = kept;
}

int unnamed_functions__read(struct unnamed_functions *functions, int fd, const struct symtab *named)
{
	struct fde_reader reader = { .functions = functions, .named = named };
	Elf *elf = elffile__begin(fd);
	int err = elf ? list_code(&reader, elf) ?: eh_frame__visit(elf, add_function, &reader) : 0;

	remove_overlaps(functions);
	vec_free(&reader.code);
	elf_end(elf);
	return err;
}

void unnamed_functions__prefix(const char *path, char prefix[NAME_MAX + 1])
{
	const char *file = basename(path);
	size_t size = strlen(file);

	if (size > strlen(DELETED) && !strcmp(file + size - strlen(DELETED), DELETED))
		size -= strlen(DELETED);
	snprintf(prefix, NAME_MAX + 1, "%.*s", (int)MIN(size, NAME_MAX), file);
}

static void give_name(struct symbol *function, const char *path)
{
	char *name, prefix[NAME_MAX + 1];
	const char *none = NULL;

	unnamed_functions__prefix(path, prefix);
	if (asprintf(&name, "%s+0x%" PRIx64, prefix, function->start) < 0)
		name = NULL;
	if (!__atomic_compare_exchange_n(&function->name, &none, name ?: no_memory, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		free(name);
}

const struct symbol *unnamed_functions__find(struct unnamed_functions *functions,
					     const struct symtab *named, const char *path,
					     u64 address, u64 *limit)
{
	const struct symbol *symbol = symtab__find(named, address, limit);
	struct symbol *function;
	size_t rank;

	if (symbol && !symbol->is_label)
		return symbol;
	rank = sorted_vec_rank(functions, address);
	function = rank ? &functions->items[rank - 1] : NULL;
	if (rank < functions->len)
		*limit = MIN(*limit, functions->items[rank].start);
	if (!function || address >= function->end || (symbol && symbol->start > function->start))
		return symbol;
	*limit = MIN(*limit, function->end);
	if (!__atomic_load_n(&function->name, __ATOMIC_ACQUIRE))
		give_name(function, path);
	return function;
}

void unnamed_functions__free(struct unnamed_functions *functions)
{
	vec_for_each(function, functions)
		if (function->name != no_memory)
			free((void *)function->name);
	vec_free(functions);
}
