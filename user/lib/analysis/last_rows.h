/* SPDX-License-Identifier: GPL-2.0 */
/* --last: keeps the last rows of a history, and the calls that were open at the first of them. */
#ifndef RTIT_ANALYSIS_LAST_ROWS_H
#define RTIT_ANALYSIS_LAST_ROWS_H

#include "analysis/history_row.h"

struct history_rows {
	struct history_row *items;
	size_t len;
	size_t cap;
};

struct last_rows {
	struct row_writer writer;
	size_t most;
	struct history_rows ring;
	u64 count; /* so far */
	VEC(struct history_rows) open; /* by thread */
	bool out_of_memory;
};

void last_rows__init(struct last_rows *last, size_t most);
void last_rows__write(struct last_rows *last, struct row_writer *writer);
void last_rows__free(struct last_rows *last);

#endif
