/* SPDX-License-Identifier: GPL-2.0 */
/* One entry for each function and source line that an analysis has seen. Not thread-safe. */
#ifndef RTIT_ANALYSIS_CATALOG_H
#define RTIT_ANALYSIS_CATALOG_H

#include "analysis/histogram.h"
#include "callstack/stack.h"
#include "image/debuginfo.h"
#include "util/map.h"

struct function_entry {
	struct function function; /* its strings are the image's; its counts are recomputed */
	struct object *object;
	const void *key; /* the first that led to it */
	s64 arrivals; /* entries without a near branch, minus interrupts at its start */
	struct histogram *durations; /* or NULL */
	bool located; /* the line of its start has been looked for */
	/* While a profile is being made. */
	u32 index; /* in profile.functions */
	u32 rank; /* by name */
	u32 active; /* how many of its nodes are above the current one */
};

/* A line of a function. */
struct site {
	struct function_entry *entry;
	const char *file; /* or NULL */
	u32 line;
	const struct site *outer; /* where the function is inlined, or NULL */
	struct site *row; /* the one that differs only in having no @outer: it has the counts */
	u64 address; /* only of one from catalog__call_site() */
	/* While a profile is being made. */
	u32 active;
	u64 calls;
	struct cost self;
	struct cost total;
};

/* A zeroed one is empty. */
struct catalog {
	bool inlined; /* give an inlined function an entry of its own */
	bool call_addresses;
	VEC(struct function_entry *) entries;
	struct map by_key; /* several keys may lead to one entry */
	struct map by_identity;
	struct map sites;
	struct map objects;
	struct map functions; /* the sites of each, by its key */
};

static inline const void *function_key(const struct object *object, const struct symbol *symbol)
{
	return symbol ? (const void *)symbol : object;
}

static inline const void *frame_key(const struct frame *frame)
{
	return function_key(frame->object, frame->symbol) ?: frame__name(frame);
}

/* Each of these returns NULL on ENOMEM. */
struct function_entry *catalog__function(struct catalog *catalog, struct object *object,
					 const struct symbol *symbol);
struct function_entry *catalog__frame(struct catalog *catalog, const struct frame *frame);
/* An inlined function or, without @object, a pseudo-function. Its key is the address of @name. */
struct function_entry *catalog__named(struct catalog *catalog, struct object *object,
				      const char *name);
struct site *catalog__site(struct catalog *catalog, struct object *object,
			   const struct symbol *symbol, u64 address);
/* The same, but with @catalog->call_addresses, each address has its own. */
struct site *catalog__call_site(struct catalog *catalog, struct object *object,
				const struct symbol *symbol, u64 address);

/* NULL if @object has no DWARF. */
struct debuginfo *catalog__debuginfo(struct catalog *catalog, struct object *object);

/* Copy the functions into @profile, and set their indices. Returns 0 or -ENOMEM. */
int catalog__list_functions(struct catalog *catalog, struct profile *profile);
/* The same for the lines that ran, after the functions. */
int catalog__list_lines(const struct catalog *catalog, struct profile *profile);

/* Zero the counts of the last profile. */
void catalog__reset(struct catalog *catalog);
void catalog__free(struct catalog *catalog);

#endif
