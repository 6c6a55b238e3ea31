/* SPDX-License-Identifier: GPL-2.0 */
/* A call history as text. */
#ifndef RTIT_EXPORT_HISTORY_H
#define RTIT_EXPORT_HISTORY_H

#include "analysis/history_row.h"
#include "export/location.h"
#include "perfdata/mark.h"

struct history_printer {
	struct row_writer writer;
	struct location_printer locations;
	u64 rows; /* so far */
};

/* @recorded is as in struct source_text. */
void history_printer__init(struct history_printer *printer, FILE *out, struct timespec recorded);
void history_printer__print_mark(struct history_printer *printer, const struct trigger_mark *mark);
void history_printer__free(struct history_printer *printer);

#endif
