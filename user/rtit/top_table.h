/* SPDX-License-Identifier: GPL-2.0 */
/* What rtit top shows: a profile's functions and who calls whom, from here or from rtitd. */
#ifndef RTIT_TOP_TABLE_H
#define RTIT_TOP_TABLE_H

#include <jansson.h>
#include "analysis/report.h"
#include "util/map.h"

enum top_column {
	TOP_CALLS,
	TOP_INSTRUCTIONS,
	TOP_SELF_TIME,
	TOP_TOTAL_TIME,
	NR_TOP_COLUMNS
};

/* A count since the start, and what it has grown by since the table before. */
struct top_counts {
	u64 all[NR_TOP_COLUMNS];
	u64 recent[NR_TOP_COLUMNS];
};

struct top_function {
	u64 key; /* the same in each table */
	char *name; /* safe for a terminal, as is @object */
	char *object;
	struct top_counts counts;
};

/* Its instructions and its total time are the callee's, with those of all below it. */
struct top_edge {
	const struct top_function *caller;
	const struct top_function *callee;
	struct top_counts counts;
};

/* A zeroed one is empty. */
struct top_table {
	struct map functions; /* by key */
	struct map edges;
	struct top_counts sum;
	u64 errors;
	u64 overflows;
	u64 gaps;
	double coverage; /* the share of the time that was traced */
	bool lacks_processes;
	bool has_stacks; /* without, it has no times and no edges */
	s64 time_ms; /* when it was taken */
	s64 interval_ms; /* since the table before; 0 if there was none */
};

/* These return 0 or -ENOMEM. */
int top_table__from_report(struct top_table *table, const struct report *report);
int top_table__from_json(struct top_table *table, const json_t *profile);

/* Work out the recent counts. */
void top_table__compare(struct top_table *table, const struct top_table *before);
void top_table__free(struct top_table *table);

#endif
