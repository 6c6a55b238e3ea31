// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/format.h"
#include "export/history.h"
#include "export/mark.h"
#include "util/escape.h"

/* The indentation starts again after this many levels, and the line then says its depth. */
#define MAX_LEVELS 40

static void print_columns(struct history_printer *printer, u64 time, u64 duration, s32 tid)
{
	FILE *out = printer->locations.out;

	if (!printer->rows++)
		fprintf(out, "%16s %9s %7s  %s\n", "time", "duration", "thread", "call");
	if (time)
		fprintf(out, "%6" PRIu64 ".%09" PRIu64, time / NS_PER_S, time % NS_PER_S);
	else
		fprintf(out, "%16s", "");
	fprintf(out, " %9s ", time && duration != TIME_NEVER ? text__duration(duration).text : "");
	if (tid >= 0)
		fprintf(out, "%7d  ", tid);
	else
		fprintf(out, "%7s  ", "");
}

static void print_call(FILE *out, const struct history_row *row)
{
	if (row->kind == ROW_RETURN)
		fputs("} ", out);
	if (row->function.object || row->function.ip)
		location__print_function(out, &row->function);
	else
		fputs("[untraced]", out);
	if (row->kind == ROW_CALL || row->kind == ROW_FOUND)
		fputs(row->kind == ROW_CALL ? " {" : " (continued) {", out);
	else if (row->reason != LEAVE_RETURN)
		fputs(row->reason == LEAVE_UNWOUND ? " (unwound)" : " (suspended)", out);
}

static void print_repeat(FILE *out, const struct history_row *row)
{
	if (row->rows == 1)
		fputs("... the line above", out);
	else
		fprintf(out, "... the %s lines above", text__number(row->rows).text);
	fprintf(out, ", %s more time%s", text__number(row->times).text, row->times == 1 ? "" : "s");
}

static void print_row(struct row_writer *writer, const struct history_row *row)
{
	struct history_printer *printer = container_of(writer, struct history_printer, writer);
	FILE *out = printer->locations.out;

	print_columns(printer, row->time, row->duration, row->tid);
	if (row->depth >= MAX_LEVELS)
		fprintf(out, "[%u] ", row->depth);
	fprintf(out, "%*s", (int)(2 * (row->depth % MAX_LEVELS)), "");
	if (row->kind == ROW_LINE)
		location__print_line(&printer->locations, row->line, 0);
	else if (row->kind == ROW_REPEAT)
		print_repeat(out, row);
	else if (row->kind == ROW_GAP)
		fprintf(out, "--- gap: %s", flow_error__name(row->gap));
	else
		print_call(out, row);
	fputc('\n', out);
}

void history_printer__init(struct history_printer *printer, FILE *out, struct timespec recorded)
{
	*printer =
		(struct history_printer){ { print_row }, location_printer__new(out, recorded), 0 };
}

void history_printer__print_mark(struct history_printer *printer, const struct trigger_mark *mark)
{
	char summary[MARK_SUMMARY_SIZE];

	mark__summarise(mark, summary);
	print_columns(printer, mark->time, TIME_NEVER, mark->tid);
	fputs("--- trigger: ", printer->locations.out);
	escape__print(printer->locations.out, summary, 0);
	fputc('\n', printer->locations.out);
}

void history_printer__free(struct history_printer *printer)
{
	location_printer__free(&printer->locations);
}
