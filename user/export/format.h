/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a profile. Each has its own file, and a row in format.c. */
#ifndef RTIT_EXPORT_FORMAT_H
#define RTIT_EXPORT_FORMAT_H

#include <stdio.h>
#include "profile/profile.h"
#include "source/status.h"

struct profile_format {
	const char *name;
	const char *media_type;
	unsigned int needs; /* the flags that a profile must have */
	unsigned int shows; /* the flags that a user may ask for in this format */
	/* Returns 0 or -ENOMEM. Errors in writing are left in @out. */
	int (*print)(FILE *out, const struct profile *profile);
	unsigned int prefers; /* more flags, which a user gets unless the cost is declined */
	bool has_limit; /* it can leave out what is below profile.percent_limit */
	bool binary;
	bool is_table; /* for a terminal; it begins with the warnings */
};

/* The formats of rtit stat and of rtit profile. The first is the default; a NULL name ends each. */
extern const struct profile_format totals_formats[], profile_formats[];

int text__totals(FILE *out, const struct profile *profile);
int text__functions(FILE *out, const struct profile *profile);
/* Parts of that: the tables of objects, commands and processes, and a line for any narrowing. */
int text__groups(FILE *out, const struct profile *profile);
void text__narrowing(FILE *out, const char *prefix, const struct profile *profile);
int folded__print(FILE *out, const struct profile *profile);
int svg__print(FILE *out, const struct profile *profile);
int pprof__print(FILE *out, const struct profile *profile);
/* The same for one without lines, with as many small stacks folded as a scraper's limits need. */
int pprof__print_scrape(FILE *out, const struct profile *profile);
int callgrind__print(FILE *out, const struct profile *profile);
int lcov__print(FILE *out, const struct profile *profile);
int bolt__print(FILE *out, const struct profile *profile);

/* A line for each thing that makes the result incomplete, each beginning with @prefix. */
void text__status(FILE *out, const char *prefix, const struct source_status *status);
void text__problems(FILE *out, const char *prefix, const struct totals *totals);
/* The same, and for what the call tree lacks. */
void text__warnings(FILE *out, const char *prefix, const struct profile *profile);
/* Those lines as one string, to free; NULL on ENOMEM. */
char *text__warnings_string(const struct profile *profile);
/* How to get names, for each object whose code without them has a real share. It is no warning. */
void text__advice(FILE *out, const char *prefix, const struct profile *profile);

struct short_text {
	char text[32];
};

/* With commas between the thousands, in every locale. */
struct short_text text__number(u64 value);
/* As "1.25 ms". */
struct short_text text__duration(u64 ns);

/*
 * A name for a stack, where no column has the object: "[libc.so.6]" for its "[unknown]".
 * It is safe for a terminal. The caller frees it; NULL on ENOMEM.
 */
char *text__label(const struct function *function);
/* The labels of all functions and then of all threads, for text__free_labels(); or NULL. */
char **text__labels(const struct profile *profile);
void text__free_labels(char **labels);

static inline char *label_of(char **labels, const struct profile *profile,
			     const struct call_node *node)
{
	return labels[node->index + (node->depth ? 0 : profile->functions.len)];
}

#endif
