// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <libiberty/demangle.h>
#include <search.h>
#include <string.h>
#include "image/debuginfo.h"
#include "image/io.h"
#include "image/lines.h"
#include "util/sorted_vec.h"

/* Ignore DIEs nested deeper than this, because the file is untrusted. */
#define MAX_NESTING 200

/* One address range of an inlined instance. */
struct scope {
	u64 start;
	u64 end;
	const struct inlined *inlined;
	const struct scope *around; /* the nearest enclosing scope that is still open at @start */
	u32 nesting;
};

/* libdw would walk a unit's entries anew for each address, so they are indexed on first use. */
struct unit {
	VEC(struct scope) scopes;
	VEC(struct inlined *) copies;
};

struct debuginfo {
	struct lines *lines;
	struct map units; /* by the offset of their entry */
	void *strings;
};

struct debuginfo *debuginfo__new(struct object *object)
{
	int fd = object__open(object, ".debug_line");
	struct lines *lines = fd < 0 ? NULL : lines__new(fd);
	struct debuginfo *info = lines ? calloc(1, sizeof(*info)) : NULL;

	io__close(&fd);
	if (info)
		info->lines = lines;
	else
		lines__free(lines);
	return info;
}

static void free_unit(void *value)
{
	struct unit *unit = value;

	vec_for_each(copy, &unit->copies)
		free(*copy);
	vec_free(&unit->copies);
	vec_free(&unit->scopes);
	free(unit);
}

void debuginfo__free(struct debuginfo *info)
{
	if (!info)
		return;
	map__free(&info->units, free_unit);
	tdestroy(info->strings, free);
	lines__free(info->lines);
	free(info);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns NULL if @text is NULL, and on ENOMEM. */
static const char *intern(struct debuginfo *info, const char *text)
{
	char **found = text ? tfind(text, &info->strings, compare_strings) : NULL;
	char *copy;

	if (found || !text)
		return found ? *found : NULL;
	copy = strdup(text);
	if (copy && tsearch(copy, &info->strings, compare_strings))
		return copy;
	free(copy);
	return NULL;
}

static struct source_line line_in(struct debuginfo *info, Dwarf_Die *unit, const char *file,
				  unsigned int line)
{
	file = file && line ? intern(info, lines__path(info->lines, unit, file)) : NULL;
	return (struct source_line){ file, file ? line : 0 };
}

void debuginfo__line(struct debuginfo *info, u64 address, struct source_line *line)
{
	struct source_line found;

	if (lines__find(info->lines, address, &found) && found.line)
		*line = (struct source_line){ intern(info, found.file), found.line };
}

void debuginfo__first_line(struct debuginfo *info, u64 address, struct source_line *line)
{
	struct source_line found;

	if (lines__find_first(info->lines, address, &found) && found.line)
		*line = (struct source_line){ intern(info, found.file), found.line };
}

static const char *linkage_name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
}

static const char *name_of(struct debuginfo *info, Dwarf_Die *die)
{
	const char *name = linkage_name_of(die);
	char *plain = name ? cplus_demangle(name, DMGL_AUTO) : NULL;

	name = intern(info, plain ?: dwarf_diename(die) ?: "[unknown]");
	free(plain);
	return name;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

struct indexer {
	struct debuginfo *info;
	struct unit *unit;
	Dwarf_Die *die;
	Dwarf_Files *files;
};

/* Returns @outer if the copy cannot be kept. */
static const struct inlined *add_copy(const struct indexer *indexer, Dwarf_Die *die,
				      const struct inlined *outer, u32 nesting)
{
	const char *file = dwarf_filesrc(indexer->files, number_of(die, DW_AT_call_file), NULL,
					 NULL);
	const char *name = name_of(indexer->info, die);
	struct inlined *copy = malloc(sizeof(*copy));
	struct unit *unit = indexer->unit;
	Dwarf_Addr base, start, end;
	struct scope *scope;

	if (!name || !copy || !vec_push(&unit->copies)) {
		free(copy);
		return outer;
	}
	unit->copies.items[unit->copies.len - 1] = copy;
	*copy = (struct inlined){
		name, line_in(indexer->info, indexer->die, file, number_of(die, DW_AT_call_line)),
		outer
	};
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		scope = start < end ? vec_push(&unit->scopes) : NULL;
		if (scope)
			*scope = (struct scope){ start, end, copy, NULL, nesting };
	}
	return copy;
}

static void index_children(const struct indexer *indexer, Dwarf_Die *parent,
			   const struct inlined *outer, u32 nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		const struct inlined *inner = dwarf_tag(&die) == DW_TAG_subprogram ? NULL : outer;

		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			inner = add_copy(indexer, &die, outer, nesting);
		index_children(indexer, &die, inner, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int compare_scopes(const void *left, const void *right)
{
	const struct scope *a = left, *b = right;

	return sorted_vec__compare(a, b) ?: (int)a->nesting - (int)b->nesting;
}

/* @scope, which starts at or before @address, or its nearest enclosing scope that ends after it. */
static const struct scope *reaching(const struct scope *scope, u64 address)
{
	while (scope && scope->end <= address)
		scope = scope->around;
	return scope;
}

static struct unit *unit_of(struct debuginfo *info, Dwarf_Die *die)
{
	struct indexer indexer = { info, map__get(&info->units, dwarf_dieoffset(die)), die, NULL };
	struct unit *unit;

	if (indexer.unit)
		return indexer.unit;
	unit = calloc(1, sizeof(*unit));
	if (!unit || map__put(&info->units, dwarf_dieoffset(die), unit)) {
		free(unit);
		return NULL;
	}
	indexer.unit = unit;
	if (!dwarf_getsrcfiles(die, &indexer.files, NULL))
		index_children(&indexer, die, NULL, 0);
	if (unit->scopes.len)
		qsort(unit->scopes.items, unit->scopes.len, sizeof(struct scope), compare_scopes);
	for (size_t i = 1; i < unit->scopes.len; i++)
		unit->scopes.items[i].around = reaching(&unit->scopes.items[i - 1],
							unit->scopes.items[i].start);
	return unit;
}

const struct inlined *debuginfo__inlined(struct debuginfo *info, u64 address)
{
	Dwarf_Die *die = lines__unit(info->lines, address);
	const struct unit *unit = die ? unit_of(info, die) : NULL;
	const struct scope *scope;

	if (!unit || !unit->scopes.len)
		return NULL;
	scope = &unit->scopes.items[sorted_vec_index(&unit->scopes, address)];
	scope = scope->start <= address ? reaching(scope, address) : NULL;
	return scope ? scope->inlined : NULL;
}

struct dwarf_visit {
	struct debuginfo *info;
	struct source_visitor *visitor;
	Dwarf_Die unit;
	int err;
};

/* Whether the linker kept this unit's code at @address, and did not discard it as a duplicate. */
static bool is_linked(struct dwarf_visit *visit, u64 address)
{
	Dwarf_Die *owner = lines__unit(visit->info->lines, address);

	return owner && dwarf_dieoffset(owner) == dwarf_dieoffset(&visit->unit);
}

static struct source_line declaration_of(struct dwarf_visit *visit, Dwarf_Die *die)
{
	int line;

	return line_in(visit->info, &visit->unit, dwarf_decl_file(die),
		       dwarf_decl_line(die, &line) ? 0 : line);
}

/* @home is the declaration of the function that holds the copy. */
static void visit_copy(struct dwarf_visit *visit, Dwarf_Die *die, struct source_line home)
{
	struct inlined_range range = { .name = linkage_name_of(die) ?: dwarf_diename(die),
				       .declared = declaration_of(visit, die) };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	/* GCC may split a function and then inline the part that it split off: that is no call. */
	if (!range.name || !range.declared.file ||
	    (range.declared.file == home.file && range.declared.line == home.line))
		return;
	if (dwarf_entrypc(die, &range.entry))
		range.entry = 0;
	while (!visit->err &&
	       (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
		range.entry = range.entry ?: range.start;
		visit->err = visit->visitor->inlined(visit->visitor, &range);
	}
}

static void visit_copies(struct dwarf_visit *visit, Dwarf_Die *parent, struct source_line home,
			 u32 nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			visit_copy(visit, &die, home);
		if (dwarf_tag(&die) != DW_TAG_subprogram)
			visit_copies(visit, &die, home, nesting + 1);
	} while (!visit->err && !dwarf_siblingof(&die, &die));
}

static int visit_function(Dwarf_Die *die, void *context)
{
	struct dwarf_visit *visit = context;
	struct source_line declared;
	Dwarf_Addr base, entry, end;

	/* The first range of a function that has a cold part is its entry. */
	if (dwarf_ranges(die, 0, &base, &entry, &end) <= 0 ||
	    !lines__unit(visit->info->lines, entry))
		return DWARF_CB_OK;
	declared = declaration_of(visit, die);
	if (!declared.file)
		debuginfo__line(visit->info, entry, &declared);
	if (declared.file)
		visit->err = visit->visitor->function(visit->visitor, entry, declared);
	if (!visit->err && is_linked(visit, entry))
		visit_copies(visit, die, declared, 0);
	return visit->err ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static void visit_rows(struct dwarf_visit *visit)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(&visit->unit, &rows, &count))
		return;
	for (size_t i = 0; i + 1 < count && !visit->err; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		struct source_line where;
		Dwarf_Addr start, end;
		bool last, statement;
		int line;

		if (dwarf_lineendsequence(row, &last) || last || dwarf_lineaddr(row, &start) ||
		    dwarf_lineno(row, &line) || dwarf_linebeginstatement(row, &statement) ||
		    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end) || !is_linked(visit, start))
			continue;
		/*
		 * Keep an empty row only if it is a statement, whose code was merged into the next
		 * row.
		 */
		if (end == start && !statement)
			continue;
		where = line_in(visit->info, &visit->unit, dwarf_linesrc(row, NULL, NULL), line);
		if (where.file)
			visit->err = visit->visitor->code(visit->visitor, start, end, where);
	}
}

int debuginfo__visit(struct debuginfo *info, struct source_visitor *visitor)
{
	struct dwarf_visit visit = { .info = info, .visitor = visitor };
	Dwarf_CU *cursor = NULL;

	while (!visit.err && !dwarf_get_units(lines__dwarf(info->lines), cursor, &cursor, NULL,
					      NULL, &visit.unit, NULL)) {
		if (!visit.unit.addr)
			continue;
		dwarf_getfuncs(&visit.unit, visit_function, &visit, 0);
		visit_rows(&visit);
	}
	return visit.err;
}
