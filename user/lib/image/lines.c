// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include "image/elffile.h"
#include "image/lines.h"
#include "util/file.h"
#include "util/sorted_vec.h"

struct unit_range {
	u64 start;
	u64 end;
	Dwarf_Die unit;
};

struct lines {
	Elf *elf;
	Dwarf *dwarf;
	/* Made from the units themselves, because clang writes no .debug_aranges. */
	VEC(struct unit_range) ranges;
	struct map paths; /* normalized, keyed by the name that libdw gave */
};

/* libdw opens dwz's supplementary file without checking that it is a regular file. */
static bool supplement_is_safe(Dwarf *dwarf, int fd)
{
	char link[32], path[2 * PATH_MAX];
	const char *name;
	struct stat status;
	const void *id;
	char *slash;

	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) <= 0)
		return true;
	if (name[0] != '/') {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		slash = realpath(link, path) ? strrchr(path, '/') : NULL;
		if (!slash)
			return true;
		snprintf(slash + 1, PATH_MAX, "%s", name);
		name = path;
	}
	return stat(name, &status) || S_ISREG(status.st_mode);
}

static int index_units(struct lines *lines)
{
	Dwarf_CU *cursor = NULL;
	Dwarf_Die unit;

	while (!dwarf_get_units(lines->dwarf, cursor, &cursor, NULL, NULL, &unit, NULL)) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;

		while (unit.addr && (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0) {
			struct unit_range *range;

			/* The linker leaves the code that it discarded at address 0. */
			if (!start || start >= end)
				continue;
			range = vec_push(&lines->ranges);
			if (!range)
				return -ENOMEM;
			*range = (struct unit_range){ start, end, unit };
		}
	}
	if (!lines->ranges.len)
		return -ENODATA;
	qsort(lines->ranges.items, lines->ranges.len, sizeof(struct unit_range),
	      sorted_vec__compare);
	return 0;
}

struct lines *lines__new(int fd)
{
	struct lines *lines = calloc(1, sizeof(*lines));

	if (!lines)
		return NULL;
	lines->elf = elffile__begin(fd);
	if (lines->elf)
		lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);
	if (!lines->dwarf || !supplement_is_safe(lines->dwarf, fd) || index_units(lines)) {
		lines__free(lines);
		return NULL;
	}
	elf_cntl(lines->elf, ELF_C_FDDONE);
	return lines;
}

/* The compiler's directory for @unit if it is absolute, otherwise NULL. */
static const char *directory_of(Dwarf_Die *unit)
{
	const char *const *directories;
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit, &files, NULL) || dwarf_getsrcdirs(files, &directories, &count))
		return NULL;
	return count && directories[0] && directories[0][0] == '/' ? directories[0] : NULL;
}

const char *lines__path(struct lines *lines, Dwarf_Die *unit, const char *file)
{
	char *path = map__get(&lines->paths, (uintptr_t)file), *whole;
	const char *directory;

	if (path)
		return path;
	directory = file[0] == '/' ? NULL : directory_of(unit);
	if (asprintf(&whole, "%s%s%s", directory ?: "", directory ? "/" : "", file) < 0)
		return file;
	path = file__normalize(whole);
	free(whole);
	if (path && !map__put(&lines->paths, (uintptr_t)file, path))
		return path;
	free(path);
	return file;
}

Dwarf *lines__dwarf(struct lines *lines)
{
	return lines->dwarf;
}

Dwarf_Die *lines__unit(struct lines *lines, u64 address)
{
	struct unit_range *range = &lines->ranges.items[sorted_vec_index(&lines->ranges, address)];

	return address >= range->start && address < range->end ? &range->unit : NULL;
}

static bool read_row(struct lines *lines, Dwarf_Die *unit, Dwarf_Line *row,
		     struct source_line *line)
{
	const char *file = dwarf_linesrc(row, NULL, NULL);
	int number;

	if (!file || dwarf_lineno(row, &number))
		return false;
	*line = (struct source_line){ lines__path(lines, unit, file), number };
	return true;
}

bool lines__find(struct lines *lines, u64 address, struct source_line *line)
{
	Dwarf_Die *unit = lines__unit(lines, address);

	return read_row(lines, unit, dwarf_getsrc_die(unit, address), line);
}

bool lines__find_first(struct lines *lines, u64 address, struct source_line *line)
{
	Dwarf_Die *unit = lines__unit(lines, address);
	size_t count, low = 0, high;
	Dwarf_Lines *rows;
	Dwarf_Addr start;

	if (!unit || dwarf_getsrclines(unit, &rows, &count))
		return false;
	for (high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (!dwarf_lineaddr(dwarf_onesrcline(rows, middle), &start) && start < address)
			low = middle + 1;
		else
			high = middle;
	}
	/* The code before it may have left the end of a sequence there, or rows without code. */
	for (; low < count; low++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, low);
		bool ends, statement;

		if (dwarf_lineaddr(row, &start) || start != address)
			break;
		if (!dwarf_lineendsequence(row, &ends) && !ends &&
		    !dwarf_linebeginstatement(row, &statement) && statement)
			return read_row(lines, unit, row, line);
	}
	return lines__find(lines, address, line);
}

void lines__free(struct lines *lines)
{
	if (!lines)
		return;
	map__free(&lines->paths, free);
	vec_free(&lines->ranges);
	dwarf_end(lines->dwarf);
	elf_end(lines->elf);
	free(lines);
}
