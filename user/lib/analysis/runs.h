/* SPDX-License-Identifier: GPL-2.0 */
/* How often each run of instructions was executed, by its address in its object. */
#ifndef RTIT_ANALYSIS_RUNS_H
#define RTIT_ANALYSIS_RUNS_H

#include "analysis/catalog.h"
#include "util/error.h"

/* Consecutive instructions, and where control went after them. */
struct run {
	struct object *object;
	const struct symbol *symbol;
	u64 address;
	u64 starts; /* as in struct block, and so are the next three */
	u8 size;
	u8 last;
	u8 kind; /* INSN_OTHER if it was interrupted */
	u8 mode; /* of enum exec_mode */
	bool taken;
	struct object *to_object; /* NULL if unknown, as after a return */
	u64 to;
	u64 count;
	u64 cycles; /* that were counted at its end */
};

/* By object and address. */
struct runs {
	struct run *items;
	size_t len;
	size_t cap;
};

/* These return 0 or -ENOMEM. The values of a map of runs are for free(). */
int runs__add_step(struct map *runs, const struct step *step, u64 times, u64 cycles);
int runs__merge(struct map *sum, const struct map *part);
int runs__list(struct runs *runs, const struct map *map);
/* Count each instruction for its line and, with inlined functions, for its function. */
int runs__count_lines(const struct runs *runs, struct catalog *catalog);
/* Give @profile the blocks of @object, and those that branch into it. */
int runs__list_blocks(const struct runs *runs, const struct object *object,
		      struct profile *profile);

/* The object that a user calls @name or, if that is NULL, the program that ran the most. */
int runs__choose_object(const struct runs *runs, const char *name, const struct object **object,
			struct rtit_error *error);

/*
 * instructions.c: give @profile the counts of each instruction of @runs, and their jumps. Before
 * the catalog lists its functions, call runs__add_targets(), so that it has those of the targets.
 */
int runs__add_targets(const struct runs *runs, struct catalog *catalog);
int runs__list_instructions(const struct runs *runs, struct catalog *catalog,
			    struct profile *profile);

/* coverage.c. @name is as above, or NULL for all objects but the system's libraries. */
int coverage__list(struct profile *profile, const struct runs *runs, const char *name,
		   struct catalog *catalog, struct rtit_error *error);

#endif
