/* SPDX-License-Identifier: GPL-2.0 */
/* Prints places in the code for people: with short paths, source lines and inlined functions. */
#ifndef RTIT_EXPORT_LOCATION_H
#define RTIT_EXPORT_LOCATION_H

#include <stdio.h>
#include "analysis/call_chain.h"
#include "analysis/catalog.h"
#include "export/source_text.h"

struct location_printer {
	FILE *out;
	struct catalog catalog;
	struct source_text text;
};

/* @recorded is as in struct source_text. */
struct location_printer location_printer__new(FILE *out, struct timespec recorded);
void location_printer__free(struct location_printer *printer);

/* Its function or, for code without a symbol, its object and its address there. */
void location__print_function(FILE *out, const struct code_location *location);
/* The same with an offset, and then its line or else its object. */
void location__print(struct location_printer *printer, const struct code_location *location);
/* "FILE:LINE", padded to @width, and then the text of the line. */
void location__print_line(struct location_printer *printer, const struct site *site, int width);

/* A line for each frame. @time is the trigger's. */
void call_chain__print(struct location_printer *printer, const struct call_chain *chain, u64 time);

#endif
