/* SPDX-License-Identifier: GPL-2.0 */
/* The formats of a report. Each has its own file, and a row in report.c. */
#ifndef RTIT_EXPORT_REPORT_H
#define RTIT_EXPORT_REPORT_H

#include <stdio.h>
#include "analysis/profile.h"

struct report_format {
	const char *name;
	const char *media_type;
	struct profile_options needs; /* what the profile must gather */
	/* Returns 0 or -ENOMEM. Errors in writing are left in @out. */
	int (*print)(FILE *out, const struct report *report);
	bool binary;
};

/* The formats of rtit stat. */
extern const struct report_format totals_text, totals_json;

/* A format of rtit profile, in any letter case, or NULL. */
const struct report_format *report_format__find(const char *name);
/* Their names, for messages. */
const char *report_format__names(void);
/* Whether a profile with @options gathers all that @format needs. */
bool report_format__fits(const struct report_format *format, const struct profile_options *options);

int text__totals(FILE *out, const struct report *report);
int text__functions(FILE *out, const struct report *report);
int json__totals(FILE *out, const struct report *report);
int json__functions(FILE *out, const struct report *report);
int folded__print(FILE *out, const struct report *report);
int svg__print(FILE *out, const struct report *report);
int pprof__print(FILE *out, const struct report *report);
int callgrind__print(FILE *out, const struct report *report);
int lcov__print(FILE *out, const struct report *report);
int bolt__print(FILE *out, const struct report *report);

/* A line for each thing that keeps the result from being whole, each beginning with @prefix. */
void text__status(FILE *out, const char *prefix, const struct source_status *status);
void text__problems(FILE *out, const char *prefix, const struct totals *totals);
/* The same, and for what a report's stacks lack. */
void text__warnings(FILE *out, const char *prefix, const struct report *report);
/* Those lines as one string, to free; NULL without memory. */
char *text__warnings_string(const struct report *report);

struct short_text {
	char text[32];
};

/* With commas between the thousands, in every locale. */
struct short_text text__number(u64 value);
/* As "1.25 ms". */
struct short_text text__duration(u64 ns);

/*
 * A name for a stack, where no column has the object: "[libc.so.6]" for code without a symbol.
 * It is safe for a terminal. The caller frees it; NULL without memory.
 */
char *text__label(const struct function *function);
/* Those of a report's functions and then its threads, for text__free_labels(); or NULL. */
char **text__labels(const struct report *report);
void text__free_labels(char **labels);

static inline char *label_of(char **labels, const struct report *report,
			     const struct call_node *node)
{
	return labels[node->index + (node->depth ? 0 : report->functions.len)];
}

#endif
