// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include "export/format.h"
#include "export/location.h"
#include "util/escape.h"

/* Of a longer stack, the middle is left out. */
#define INNER_FRAMES 48
#define OUTER_FRAMES 16

#define NAME_WIDTH 36

struct location_printer location_printer__new(FILE *out, struct timespec recorded)
{
	return (struct location_printer){ out, { .inlined = true }, { .recorded = recorded } };
}

void location_printer__free(struct location_printer *printer)
{
	catalog__free(&printer->catalog);
	source_text__free(&printer->text);
}

__printf(3, 4) static void print_escaped(FILE *out, int width, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		escape__print(out, text, -width);
		free(text);
	}
	va_end(args);
}

static void print_name(FILE *out, const struct code_location *location, bool offset, int width)
{
	const struct symbol *symbol = location->symbol;
	const char *name = symbol ? object__function_name(location->object, symbol) : NULL;

	/* An offset from the object is more use than one from a function that has no name. */
	if (symbol && symbol->is_unnamed && offset)
		symbol = NULL;
	if (symbol && offset && location->address >= symbol->start)
		print_escaped(out, width, "%s+0x%" PRIx64, name, location->address - symbol->start);
	else if (symbol)
		escape__print(out, name, -width);
	else if (location->object)
		print_escaped(out, width, "%s+0x%" PRIx64, basename(object__name(location->object)),
			      location->address);
	else
		print_escaped(out, width, "0x%" PRIx64, location->ip);
}

void location__print_function(FILE *out, const struct code_location *location)
{
	print_name(out, location, false, 0);
}

/* Whether an object and an address, which is what print_name() gave, say all that is known. */
static bool is_only_address(const struct code_location *location, const struct site *site)
{
	const struct symbol *symbol = location->symbol;

	return location->object && !(site && site->file) &&
	       (!symbol || (symbol->is_unnamed && symbol->start == location->address));
}

static void print_place(FILE *out, const char *space, const struct code_location *location,
			const struct site *site)
{
	if (is_only_address(location, site))
		return;
	if (!location->object)
		fprintf(out, "%s(not mapped)", space);
	else if (site && site->file)
		print_escaped(out, 0, "%s%s:%u", space, basename(site->file), site->line);
	else if (location->symbol->is_unnamed)
		print_escaped(out, 0, "%sin %s", space, location->symbol->name);
	else
		print_escaped(out, 0, "%s%s", space, basename(object__name(location->object)));
}

static const struct site *site_of(struct location_printer *printer,
				  const struct code_location *location, bool returned_to)
{
	return location->object ? catalog__site(&printer->catalog, location->object,
						location->symbol, location->address - returned_to) :
				  NULL;
}

void location__print(struct location_printer *printer, const struct code_location *location)
{
	print_name(printer->out, location, true, 0);
	print_place(printer->out, " ", location, site_of(printer, location, false));
}

void location__print_line(struct location_printer *printer, const struct site *site, int width)
{
	const char *text = source_text__line(&printer->text, site->file, site->line);

	print_escaped(printer->out, text && *text ? width : 0, "%s:%u", basename(site->file),
		      site->line);
	if (text && *text)
		print_escaped(printer->out, 0, "  %s", text);
}

static void print_frame(struct location_printer *printer, const struct chain_frame *frame,
			size_t *number)
{
	const struct site *site = site_of(printer, &frame->at, frame->returned_to);
	FILE *out = printer->out;

	for (; site && site->outer; site = site->outer) {
		fprintf(out, "  #%-3zu ", (*number)++);
		print_escaped(out, NAME_WIDTH, "%s (inlined)", site->entry->function.name);
		print_place(out, "  ", &frame->at, site);
		fputc('\n', out);
	}
	fprintf(out, "  #%-3zu ", (*number)++);
	print_name(out, &frame->at, true, is_only_address(&frame->at, site) ? 0 : NAME_WIDTH);
	print_place(out, "  ", &frame->at, site);
	fputc('\n', out);
}

static void print_origin(FILE *out, const struct call_chain *chain, u64 time)
{
	const struct stack_note *real = chain->real;

	if (real->flags & STACK_AT_TRIGGER)
		fputs("       from the real stack:\n", out);
	else
		fprintf(out, "       from the real stack, %s %s the trigger%s:\n",
			text__duration(MAX(real->time, time) - MIN(real->time, time)).text,
			real->time < time ? "before" : "after",
			chain->is_certain ? "" : ", when it may have been another");
}

void call_chain__print(struct location_printer *printer, const struct call_chain *chain, u64 time)
{
	const struct stack_note *real = chain->real;
	bool in_real = false;
	size_t number = 0;

	for (size_t i = 0; i < chain->len; i++) {
		if (i == INNER_FRAMES && chain->len > INNER_FRAMES + OUTER_FRAMES + 1) {
			fprintf(printer->out, "  ... %zu more\n", chain->len - OUTER_FRAMES - i);
			number += chain->len - OUTER_FRAMES - i;
			i = chain->len - OUTER_FRAMES;
		}
		if (real && i >= chain->traced && !in_real) {
			print_origin(printer->out, chain, time);
			in_real = true;
		}
		print_frame(printer, &chain->items[i], &number);
	}
	if (real && real->error)
		fprintf(printer->out, "       the real stack could not be unwound: %s\n",
			real->error == ENOTSUP ? "it is not that of a 64-bit program" :
						 strerror(real->error));
	else if (in_real && !(real->flags & STACK_IS_WHOLE))
		fputs("       the real stack could not be unwound further\n", printer->out);
}
