// SPDX-License-Identifier: GPL-2.0
/* The lines, branches and functions that DWARF knows of, each with how often it ran. */
#include <string.h>
#include "analysis/narrowing.h"
#include "analysis/runs.h"
#include "image/code_reader.h"
#include "util/sorted_vec.h"

/* A record in one copy of its function: each program that links it has one, or several. */
struct record {
	struct covered covered;
	u64 address;
	u64 function; /* the address of the copy */
	u32 object; /* a number */
	u32 nth; /* of a branch: its place among those of the copy's line */
};

struct records {
	struct record *items;
	size_t len;
	size_t cap;
	u32 nr_objects;
};

/* The counts of one instruction. */
struct hits {
	u64 count;
	u64 taken;
	u64 looped; /* of @count, by a jump from its own function */
};

struct coverage_reader {
	struct source_visitor visitor;
	struct records *records;
	struct object *object;
	struct map hits; /* by address */
	VEC(u64) addresses; /* those of @hits, sorted once all runs are added */
	struct code_reader code;
};

static struct hits *hits_at(struct coverage_reader *reader, u64 address)
{
	struct hits *hits = map__get(&reader->hits, address);

	if (hits)
		return hits;
	hits = calloc(1, sizeof(*hits));
	if (hits && !vec_add(&reader->addresses, address) &&
	    !map__put(&reader->hits, address, hits))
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
	const struct record record = {
		.covered = { where.file, where.line, kind, symbol ? symbol->name : "", hits.count,
			     hits.taken },
		.address = address,
		.function = symbol ? symbol->start : 0,
		.object = reader->records->nr_objects,
	};

	return vec_add(reader->records, record);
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

/*
 * No call enters an inlined copy. It counts as often as the instruction that DWARF gives as its
 * entry or, where the compiler has made a path around that, as the first one of a range that ran.
 */
static int on_inlined(struct source_visitor *visitor, const struct inlined_range *range)
{
	struct coverage_reader *reader = container_of(visitor, struct coverage_reader, visitor);
	size_t first = sorted_vec_rank(&reader->addresses, range->start - 1);
	struct hits hits = { .count = hits_of(reader, range->entry).count };
	struct record record = {
		.covered = { range->declared.file, range->declared.line, COVERED_FUNCTION,
			     range->name, 0, 0 },
		.address = range->start,
		.function = range->entry,
		.object = reader->records->nr_objects,
	};

	if (!hits.count && first < reader->addresses.len &&
	    reader->addresses.items[first] < range->end)
		hits.count = hits_of(reader, reader->addresses.items[first]).count;
	record.covered.count = hits.count;
	return vec_add(reader->records, record) ?:
		       add(reader, COVERED_LINE, range->declared, range->entry, hits);
}

/* A line ran as often as the busiest of its instructions. */
static int on_code(struct source_visitor *visitor, u64 start, u64 end, struct source_line where)
{
	struct coverage_reader *reader = container_of(visitor, struct coverage_reader, visitor);
	enum exec_mode mode = reader->code.is_32_bit ? MODE_32 : MODE_64;
	struct hits most = hits_of(reader, start);
	size_t size = 0, at = 0;
	struct insn insn;
	u8 code[256];
	int err = 0;

	for (u64 address = start; address < end && !err; address += insn.size, at += insn.size) {
		struct hits hits = hits_of(reader, address);

		if (size - at < INSN_MAX_SIZE) {
			size = code_reader__read(&reader->code, address, code, sizeof(code));
			at = 0;
		}
		if (!insn__decode(mode, address, code + at, size - at, &insn))
			break;
		most.count = MAX(most.count, hits.count);
		if (insn.kind == INSN_JCC)
			err = add(reader, COVERED_BRANCH, where, address, hits);
	}
	return err ?: add(reader, COVERED_LINE, where, start, most);
}

static int read_object(struct records *records, struct debuginfo *info, const struct run *first,
		       const struct run *end)
{
	struct coverage_reader reader = {
		.visitor = { on_function, on_inlined, on_code },
		.records = records,
		.object = first->object,
	};
	int err = code_reader__open(&reader.code, first->object);

	for (const struct run *run = first; run < end && !err; run++)
		err = add_run(&reader, run);
	vec_sort(&reader.addresses, sorted_vec__compare);
	err = err ?: debuginfo__visit(info, &reader.visitor);
	records->nr_objects++;
	map__free(&reader.hits, free);
	vec_free(&reader.addresses);
	code_reader__close(&reader.code);
	return err;
}

/* The source of the system's libraries is seldom installed, even where their DWARF is. */
static bool is_wanted(const char *name, const struct object *object)
{
	const char *path = object__name(object);

	if (name)
		return object_path__matches(path, name);
	return path[0] != '[' && strncmp(path, "/lib", strlen("/lib")) &&
	       strncmp(path, "/usr/lib", strlen("/usr/lib"));
}

static int compare_places(const struct covered *a, const struct covered *b)
{
	return strcmp(a->file, b->file)		   ?:
		       ascending(a->kind, b->kind) ?:
						     ascending(a->line, b->line);
}

static int compare_copies(const struct record *a, const struct record *b)
{
	return compare_places(&a->covered, &b->covered) ?:
		       ascending(a->object, b->object)	?:
							  ascending(a->function, b->function);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return compare_copies(a, b) ?: ascending(a->address, b->address);
}

/* Records that are equal by this are counted as one. */
static int compare_results(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return compare_places(&a->covered, &b->covered)		?:
		       strcmp(a->covered.name, b->covered.name) ?:
								  ascending(a->nth, b->nth);
}

/* Within a copy, a line has the count of its busiest code, and its branches get numbers. */
static void merge_within_copies(struct records *records)
{
	size_t kept = 0;

	vec_sort(records, compare_addresses);
	vec_for_each(record, records) {
		struct record *last = kept ? &records->items[kept - 1] : NULL;

		if (last && !compare_copies(last, record)) {
			if (record->covered.kind != COVERED_BRANCH ||
			    last->address == record->address) {
				last->covered.count = MAX(last->covered.count,
							  record->covered.count);
				continue;
			}
			record->nth = last->nth + 1;
		}
		records->items[kept++] = *record;
	}
	records->len = kept;
}

/* Add up the copies, and for a line, all the functions that have code for it. */
static int add_up(struct records *records, struct profile *profile)
{
	merge_within_copies(records);
	vec_for_each(record, records)
		if (record->covered.kind == COVERED_LINE)
			record->covered.name = "";
	vec_sort(records, compare_results);
	vec_for_each(record, records) {
		struct covered covered = record->covered;

		if (covered.kind == COVERED_FUNCTION && !covered.name[0])
			continue;
		if (record > records->items && !compare_results(record - 1, record)) {
			profile->coverage.items[profile->coverage.len - 1].count += covered.count;
			profile->coverage.items[profile->coverage.len - 1].taken += covered.taken;
			continue;
		}
		covered.file = string_pool__add(&profile->strings, covered.file);
		covered.name = string_pool__add(&profile->strings, covered.name);
		if (vec_add(&profile->coverage, covered))
			return -ENOMEM;
	}
	return 0;
}

static int read_objects(struct records *records, const struct runs *runs, const char *name,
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
		err = info ? read_object(records, info, first, end) : 0;
		if (err)
			return error__set(error, -err, "cannot read the code of %s: %s",
					  object__name(first->object), strerror(-err));
	}
	if (!records->len)
		return error__set(error, ENODATA,
				  "%s has no source lines; build it with " SAY_DEBUG_INFO
				  ", or install its debug file%s",
				  name ?: "the code that ran",
				  name ? "" : " (a system library " SAY_NEEDS_OBJECT ")");
	return 0;
}

int coverage__list(struct profile *profile, const struct runs *runs, const char *name,
		   struct catalog *catalog, struct rtit_error *error)
{
	struct records records = {};
	int err = read_objects(&records, runs, name, catalog, error);

	if (!err && add_up(&records, profile))
		err = error__no_memory(error);
	vec_free(&records);
	return err;
}
