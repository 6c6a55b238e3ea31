// SPDX-License-Identifier: GPL-2.0
/* The lines, branches and functions that DWARF knows of, each with how often it ran. */
#include <string.h>
#include <unistd.h>
#include "analysis/runs.h"
#include "image/elffile.h"

/* The counts of one instruction. */
struct hits {
	u64 count;
	u64 taken;
	u64 looped; /* of @count, by a jump from its own function */
};

struct coverage_reader {
	struct source_visitor visitor;
	struct profile *profile;
	struct object *object;
	struct map hits; /* by address */
	int fd;
	enum exec_mode mode;
	struct extents segments;
};

static struct hits *hits_at(struct coverage_reader *reader, u64 address)
{
	struct hits *hits = map__get(&reader->hits, address);

	if (hits)
		return hits;
	hits = calloc(1, sizeof(*hits));
	if (hits && !map__put(&reader->hits, address, hits))
		return hits;
	free(hits);
	return NULL;
}

static struct hits hits_of(const struct coverage_reader *reader, u64 address)
{
	const struct hits *hits = map__get(&reader->hits, address);

	return hits ? *hits : (struct hits){};
}

static int add_run(struct coverage_reader *reader, const struct run *run)
{
	struct hits *hits = NULL;

	for (u64 starts = run->starts; starts; starts &= starts - 1) {
		hits = hits_at(reader, run->address + __builtin_ctzll(starts));
		if (!hits)
			return -ENOMEM;
		hits->count += run->count;
	}
	if (hits && run->taken)
		hits->taken += run->count;
	if (run->symbol && run->to_object == run->object && run->to == run->symbol->start &&
	    !insn_is_call(run->kind)) {
		hits = hits_at(reader, run->to);
		if (!hits)
			return -ENOMEM;
		hits->looped += run->count;
	}
	return 0;
}

static int add(struct coverage_reader *reader, enum covered_kind kind, struct source_line where,
	       u64 address, struct hits hits)
{
	const struct symbol *symbol = object__symbol(reader->object, address, NULL);
	struct covered *covered = vec_push(&reader->profile->coverage);

	if (!covered)
		return -ENOMEM;
	*covered = (struct covered){ where.file, where.line, kind,	symbol ? symbol->name : "",
				     address,	 hits.count, hits.taken };
	return 0;
}

static int on_function(struct source_visitor *visitor, u64 entry, struct source_line declared)
{
	struct coverage_reader *reader = container_of(visitor, struct coverage_reader, visitor);
	struct hits hits = hits_of(reader, entry);

	hits.count -= MIN(hits.count, hits.looped);
	/* gcov counts a function's calls on the line of its name, which need have no code. */
	return add(reader, COVERED_FUNCTION, declared, entry, hits) ?:
		       add(reader, COVERED_LINE, declared, entry, hits);
}

/* Returns how many bytes there are. */
static size_t read_code(const struct coverage_reader *reader, u64 address, u8 *code, size_t size)
{
	vec_for_each(segment, &reader->segments) {
		u64 offset = address - segment->address;
		ssize_t got;

		if (!segment->executable || offset >= segment->size)
			continue;
		got = pread(reader->fd, code, MIN(size, segment->size - offset),
			    segment->offset + offset);
		return MAX(got, 0);
	}
	return 0;
}

/* A line ran as often as the busiest of its instructions. */
static int on_code(struct source_visitor *visitor, u64 start, u64 end, struct source_line where)
{
	struct coverage_reader *reader = container_of(visitor, struct coverage_reader, visitor);
	struct hits most = hits_of(reader, start);
	size_t size = 0, at = 0;
	struct insn insn;
	u8 code[256];
	int err = 0;

	for (u64 address = start; address < end && !err; address += insn.size, at += insn.size) {
		struct hits hits = hits_of(reader, address);

		if (size - at < INSN_MAX_SIZE) {
			size = read_code(reader, address, code, sizeof(code));
			at = 0;
		}
		if (!insn__decode(reader->mode, address, code + at, size - at, &insn))
			break;
		most.count = MAX(most.count, hits.count);
		if (insn.kind == INSN_JCC)
			err = add(reader, COVERED_BRANCH, where, address, hits);
	}
	return err ?: add(reader, COVERED_LINE, where, start, most);
}

static int read_object(struct profile *profile, struct debuginfo *info, const struct run *first,
		       const struct run *end)
{
	struct coverage_reader reader = {
		.visitor = { on_function, on_code },
		.profile = profile,
		.object = first->object,
		.fd = object__open(first->object, NULL),
	};
	Elf *elf = elffile__begin(reader.fd);
	int err = elf ? elffile__segments(reader.fd, &reader.segments) : -ENOEXEC;

	reader.mode = gelf_getclass(elf) == ELFCLASS32 ? MODE_32 : MODE_64;
	elf_end(elf);
	for (const struct run *run = first; run < end && !err; run++)
		err = add_run(&reader, run);
	err = err ?: debuginfo__visit(info, &reader.visitor);
	map__free(&reader.hits, free);
	vec_free(&reader.segments);
	io__close(&reader.fd);
	return err;
}

/* The source of the system's libraries is seldom installed, even where their DWARF is. */
static bool is_wanted(const char *name, const struct object *object)
{
	const char *path = object__name(object);

	if (name)
		return object_is_called(object, name);
	return path[0] != '[' && strncmp(path, "/lib", strlen("/lib")) &&
	       strncmp(path, "/usr/lib", strlen("/usr/lib"));
}

static int compare_covered(const void *left, const void *right)
{
	const struct covered *a = left, *b = right;

	return strcmp(a->file, b->file)			 ?:
		       ascending(a->kind, b->kind)	 ?:
		       ascending(a->line, b->line)	 ?:
		       strcmp(a->name, b->name)		 ?:
		       ascending(a->address, b->address) ?:
		       ascending(a->count, b->count)	 ?:
							   ascending(a->taken, b->taken);
}

static bool same_place(const struct covered *a, const struct covered *b)
{
	return a->kind == b->kind && a->line == b->line && !strcmp(a->file, b->file);
}

static u64 most_of(const struct covered *first, const struct covered *end,
		   const struct covered **next)
{
	u64 most = 0;

	for (*next = first;
	     *next < end && same_place(first, *next) && !strcmp(first->name, (*next)->name);
	     ++*next)
		most = MAX(most, (*next)->count);
	return most;
}

/* Keep one record for each line and function: a line's count is the sum over its functions. */
static void condense(struct profile *profile)
{
	struct covered *items = profile->coverage.items, *kept = items;
	const struct covered *end = items + profile->coverage.len, *next;

	for (const struct covered *it = items; it < end; it = next) {
		struct covered covered = *it;

		next = it + 1;
		if (it->kind != COVERED_BRANCH)
			covered.count = most_of(it, end, &next);
		if (covered.kind == COVERED_LINE && kept > items && same_place(kept - 1, &covered))
			kept[-1].count += covered.count;
		else if (covered.kind != COVERED_FUNCTION || covered.name[0])
			*kept++ = covered;
	}
	profile->coverage.len = kept - items;
}

int coverage__list(struct profile *profile, const struct runs *runs, const char *name,
		   struct catalog *catalog, struct rtit_error *error)
{
	const struct run *first = runs->items, *end = first;

	for (size_t left = runs->len; left; first = end) {
		struct debuginfo *info = is_wanted(name, first->object) ?
						 catalog__debuginfo(catalog, first->object) :
						 NULL;
		int err;

		for (; left && end->object == first->object; left--)
			end++;
		err = info ? read_object(profile, info, first, end) : 0;
		if (err)
			return error__set(error, -err, "cannot read the code of %s: %s",
					  object__name(first->object), strerror(-err));
	}
	if (!profile->coverage.len)
		return error__set(
			error, ENODATA,
			"%s has no source lines; build it with -g, or install its debug file%s",
			name ?: "the code that ran",
			name ? "" : " (a system library needs --object)");
	vec_sort(&profile->coverage, compare_covered);
	condense(profile);
	vec_for_each(covered, &profile->coverage) {
		covered->file = string_pool__add(&profile->strings, covered->file);
		covered->name = string_pool__add(&profile->strings, covered->name);
	}
	return 0;
}
