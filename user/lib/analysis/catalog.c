// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/catalog.h"

struct known_object {
	struct debuginfo *debuginfo;
};

/*
 * One address can be a site of two functions: after a call at the end of a function has returned,
 * the frame is still the caller's, while the address is already in the next function.
 */
struct known_function {
	struct map sites; /* by address */
	struct map call_sites; /* the same; these are its own */
};

/* A zeroed value of @size bytes, now in @map. */
static void *add(struct map *map, u64 key, size_t size)
{
	void *value = calloc(1, size);

	if (value && !map__put(map, key, value))
		return value;
	free(value);
	return NULL;
}

/* Two symbols are one function if, for example, a file was replaced by a copy of itself. */
static struct function_entry *add_entry(struct catalog *catalog, const void *key,
					struct object *object, const struct function *function)
{
	u64 hash = function__hash(function);
	struct function_entry *entry;

	while ((entry = map__get(&catalog->by_identity, hash)) &&
	       function__compare_ids(&entry->function, function))
		hash++;
	if (!entry) {
		entry = add(&catalog->by_identity, hash, sizeof(*entry));
		if (!entry)
			return NULL;
		*entry = (struct function_entry){ *function, object, .key = key };
		if (vec_add(&catalog->entries, entry))
			return NULL;
	}
	return map__put(&catalog->by_key, (uintptr_t)key, entry) ? NULL : entry;
}

struct function_entry *catalog__function(struct catalog *catalog, struct object *object,
					 const struct symbol *symbol)
{
	const void *key = function_key(object, symbol);
	struct function_entry *entry = map__get(&catalog->by_key, (uintptr_t)key);
	struct function function;

	if (entry)
		return entry;
	function = (struct function){ UNKNOWN_NAME, .object = object__name(object) };
	if (symbol) {
		function.name = object__function_name(object, symbol);
		function.symbol = symbol->is_unnamed ? NULL : symbol->name;
		function.signature = object__signature(object, symbol);
		function.address = symbol->start;
		function.unnamed = symbol->is_unnamed;
	}
	return add_entry(catalog, key, object, &function);
}

struct function_entry *catalog__named(struct catalog *catalog, struct object *object,
				      const char *name)
{
	const struct function function = { name, object ? object__name(object) : NULL,
					   .inlined = object };

	return map__get(&catalog->by_key, (uintptr_t)name) ?:
		       add_entry(catalog, name, object, &function);
}

struct function_entry *catalog__frame(struct catalog *catalog, const struct frame *frame)
{
	return frame->object ? catalog__function(catalog, frame->object, frame->symbol) :
			       catalog__named(catalog, NULL, frame__name(frame));
}

static struct known_object *know(struct catalog *catalog, struct object *object)
{
	struct known_object *known = map__get(&catalog->objects, (uintptr_t)object);

	if (known)
		return known;
	known = add(&catalog->objects, (uintptr_t)object, sizeof(*known));
	if (known)
		known->debuginfo = debuginfo__new(object);
	return known;
}

struct debuginfo *catalog__debuginfo(struct catalog *catalog, struct object *object)
{
	struct known_object *known = know(catalog, object);

	return known ? known->debuginfo : NULL;
}

static struct site *intern(struct catalog *catalog, struct function_entry *entry,
			   struct source_line where, const struct site *outer)
{
	u64 key = mix_key(mix_key(mix_key(where.line, (uintptr_t)entry), (uintptr_t)where.file),
			  (uintptr_t)outer);
	struct site *site, *row = outer ? intern(catalog, entry, where, NULL) : NULL;

	if (!entry || (outer && !row))
		return NULL;
	for (; (site = map__get(&catalog->sites, key)); key++)
		if (site->entry == entry && site->file == where.file && site->line == where.line &&
		    site->outer == outer)
			return site;
	site = add(&catalog->sites, key, sizeof(*site));
	if (site)
		*site = (struct site){ entry, where.file, where.line, outer, .row = row ?: site };
	return site;
}

/* The site of line @where of @inlined, or if that is NULL, of @host itself. */
static struct site *site_in(struct catalog *catalog, struct function_entry *host,
			    const struct inlined *inlined, struct source_line where)
{
	const struct site *outer;

	if (!inlined)
		return intern(catalog, host, where, NULL);
	outer = site_in(catalog, host, inlined->outer, inlined->call);
	return outer ? intern(catalog, catalog__named(catalog, host->object, inlined->name), where,
			      outer) :
		       NULL;
}

static struct known_function *know_function(struct catalog *catalog, const struct object *object,
					    const struct symbol *symbol)
{
	u64 key = (uintptr_t)function_key(object, symbol);

	return map__get(&catalog->functions, key) ?:
		       add(&catalog->functions, key, sizeof(struct known_function));
}

struct site *catalog__site(struct catalog *catalog, struct object *object,
			   const struct symbol *symbol, u64 address)
{
	struct known_function *function = know_function(catalog, object, symbol);
	struct site *site = function ? map__get(&function->sites, address) : NULL;
	struct known_object *known = function && !site ? know(catalog, object) : NULL;
	const struct inlined *inlined = NULL;
	struct source_line where = {};
	struct function_entry *host;

	if (!known)
		return site;
	if (known->debuginfo) {
		debuginfo__line(known->debuginfo, address, &where);
		inlined = catalog->inlined ? debuginfo__inlined(known->debuginfo, address) : NULL;
	} else if (!object__line(object, address, &where)) {
		/* JIT code has lines without DWARF. */
		where = (struct source_line){};
	}
	host = catalog__function(catalog, object, symbol);
	site = host ? site_in(catalog, host, inlined, where) : NULL;
	return site && !map__put(&function->sites, address, site) ? site : NULL;
}

struct site *catalog__call_site(struct catalog *catalog, struct object *object,
				const struct symbol *symbol, u64 address)
{
	struct site *line = catalog__site(catalog, object, symbol, address), *site;
	struct map *sites;

	if (!line || !catalog->call_addresses)
		return line;
	sites = &know_function(catalog, object, symbol)->call_sites;
	site = map__get(sites, address) ?: add(sites, address, sizeof(*site));
	if (site)
		*site = (struct site){ line->entry, line->file, line->line,
				       line->outer, line->row,	.address = address };
	return site;
}

static int compare_entries(const void *left, const void *right)
{
	const struct function_entry *const *a = left, *const *b = right;

	return function__compare(&(*a)->function, &(*b)->function);
}

static void locate(struct catalog *catalog, struct function_entry *entry)
{
	struct function *function = &entry->function;
	struct source_line where = {};
	struct debuginfo *info;

	if (entry->located || !(function->symbol || function->unnamed))
		return;
	entry->located = true;
	info = catalog__debuginfo(catalog, entry->object);
	if (info)
		debuginfo__first_line(info, function->address, &where);
	else if (!object__line(entry->object, function->address, &where))
		return;
	if (where.file) {
		function->file = where.file;
		function->line = where.line;
	}
}

static int compare_objects(const void *left, const void *right)
{
	const struct function_entry *const *a = left, *const *b = right;

	return strcmp((*a)->function.object, (*b)->function.object) ?:
		       ascending((*a)->index, (*b)->index);
}

/* Quantiles cannot be added up later, so take those of each object's code without names now. */
static int sum_unnamed_durations(const struct catalog *catalog, struct profile *profile)
{
	VEC(struct function_entry *) timed = {};
	struct histogram *sum = NULL;
	int err = 0;

	vec_for_each(entry, &catalog->entries)
		if (!err && (*entry)->durations && function__lacks_name(&(*entry)->function))
			err = vec_add(&timed, *entry);
	vec_sort(&timed, compare_objects);
	for (size_t i = 0; !err && i < timed.len; i++) {
		const char *object = timed.items[i]->function.object;

		err = histogram__merge(&sum, timed.items[i]->durations);
		if (err ||
		    (i + 1 < timed.len && !strcmp(object, timed.items[i + 1]->function.object)))
			continue;
		err = vec_add(&profile->unnamed_sums,
			      (struct unnamed_sum){ string_pool__add(&profile->strings, object),
						    .durations = histogram__sum_up(sum) });
		histogram__free(sum);
		sum = NULL;
	}
	histogram__free(sum);
	vec_free(&timed);
	return err;
}

int catalog__list_functions(struct catalog *catalog, struct profile *profile)
{
	vec_for_each(entry, &catalog->entries) {
		if (profile__has(profile, PROFILE_LOCATIONS))
			locate(catalog, *entry);
		/* The trace may end before an interrupted function resumes. */
		(*entry)->function.calls += MAX((*entry)->arrivals, 0);
		(*entry)->function.durations = histogram__sum_up((*entry)->durations);
	}
	vec_sort(&catalog->entries, compare_entries);
	vec_for_each(entry, &catalog->entries) {
		(*entry)->index = profile->functions.len;
		if (profile__add_function(profile, &(*entry)->function))
			return -ENOMEM;
	}
	return sum_unnamed_durations(catalog, profile) ?: profile__label_functions(profile);
}

int catalog__list_lines(const struct catalog *catalog, struct profile *profile)
{
	const struct site *site;

	for (size_t cursor = 0; (site = map__next(&catalog->sites, &cursor));) {
		struct profile_line line = { NULL,	  site->line, site->entry->index,
					     site->calls, site->self, site->total };

		line.total.instructions = MAX(line.total.instructions, line.self.instructions);
		if (!line.total.instructions)
			continue;
		line.file = string_pool__add(&profile->strings, site->file);
		if (vec_add(&profile->lines, line))
			return -ENOMEM;
	}
	profile__sort_calls_and_lines(profile);
	return 0;
}

void catalog__reset(struct catalog *catalog)
{
	struct site *site;

	vec_for_each(entry, &catalog->entries) {
		(*entry)->function.calls = 0;
		(*entry)->function.self.instructions = 0;
		(*entry)->arrivals = 0;
	}
	for (size_t cursor = 0; (site = map__next(&catalog->sites, &cursor));) {
		site->calls = 0;
		site->self = (struct cost){};
		site->total = (struct cost){};
	}
}

static void free_entry(void *value)
{
	struct function_entry *entry = value;

	histogram__free(entry->durations);
	free(entry);
}

static void free_object(void *value)
{
	struct known_object *known = value;

	debuginfo__free(known->debuginfo);
	free(known);
}

static void free_function(void *value)
{
	struct known_function *known = value;

	map__free(&known->sites, NULL);
	map__free(&known->call_sites, free);
	free(known);
}

void catalog__free(struct catalog *catalog)
{
	vec_free(&catalog->entries);
	map__free(&catalog->by_key, NULL);
	map__free(&catalog->by_identity, free_entry);
	map__free(&catalog->sites, free);
	map__free(&catalog->objects, free_object);
	map__free(&catalog->functions, free_function);
}
