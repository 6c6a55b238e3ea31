// SPDX-License-Identifier: GPL-2.0
/* For each function, its source with the counts of each line, and then its disassembly. */
#include <inttypes.h>
#include <sys/stat.h>
#include "export/annotation.h"
#include "export/format.h"
#include "export/source_text.h"
#include "profile/groups.h"
#include "util/escape.h"
#include "util/file.h"

/* Up to this many lines without code are shown between two that have code. */
#define MOST_CONTEXT 8
#define MOST_TARGETS 16
#define INSN_WIDTH   40

struct printer {
	FILE *out;
	const struct annotation *annotation;
	const struct profile *profile;
	const struct listing *listing;
	struct source_text source;
};

static double percent(u64 part, u64 whole)
{
	return 100.0 * (double)part / (double)MAX(whole, 1);
}

/* What never ran has a count of 0 and no share. */
static void print_share(const struct printer *printer, u64 instructions)
{
	if (instructions)
		fprintf(printer->out, "%7.2f%%",
			percent(instructions, printer->listing->function->self.instructions));
	else
		fprintf(printer->out, "%8s", "");
}

static void print_cycles(const struct printer *printer, const char *text)
{
	if (printer->annotation->has_cycles)
		fprintf(printer->out, " %15s", text);
}

static void print_text(struct printer *printer, const char *file, u32 number)
{
	struct text_line line = source_text__get(&printer->source, file, number);

	if (line.text && *line.text) {
		fprintf(printer->out, "  %*s", line.indent, "");
		escape__print(printer->out, line.text, 0);
	}
	fputc('\n', printer->out);
}

static bool is_newer(const char *path, const struct timespec *than)
{
	struct stat status;

	return than->tv_sec && !stat(path, &status) && timespec__compare(&status.st_mtim, than) > 0;
}

static void print_file(struct printer *printer, const struct listed_line *first)
{
	FILE *out = printer->out;

	fputs("\n# ", out);
	escape__print(out, first->file, 0);
	if (!source_text__line(&printer->source, first->file, first->line))
		fputs(" (no text: it is missing, or newer than the recording)", out);
	else if (is_newer(first->file, &printer->listing->built))
		fputs(" (warning: it is newer than the program, so its lines may have moved)", out);
	fprintf(out, "\n# %6s %15s %15s", "share", "instructions", "count");
	print_cycles(printer, "cycles");
	fprintf(out, " %6s  source\n", "line");
}

/* The lines between @before and @line. */
static void print_context(struct printer *printer, const struct listed_line *before,
			  const struct listed_line *line)
{
	u32 count = line->line - before->line - 1;
	bool shown = count <= MOST_CONTEXT && !printer->profile->percent_limit &&
		     source_text__line(&printer->source, line->file, line->line);

	for (u32 i = 0; i < (shown ? count : !!count); i++) {
		fprintf(printer->out, "%40s", "");
		print_cycles(printer, "");
		if (!shown) {
			fprintf(printer->out, " %6s\n", "...");
			return;
		}
		fprintf(printer->out, " %6u", before->line + 1 + i);
		print_text(printer, line->file, before->line + 1 + i);
	}
}

static void print_lines(struct printer *printer)
{
	const struct listed_line *before = NULL;

	vec_for_each(line, &printer->listing->lines) {
		if (!listing__shows(printer->listing, printer->profile, line->instructions))
			continue;
		if (!before || before->file != line->file)
			print_file(printer, line);
		else
			print_context(printer, before, line);
		print_share(printer, line->instructions);
		fprintf(printer->out, " %15s %15s", text__number(line->instructions).text,
			text__number(line->count).text);
		print_cycles(printer, text__number(line->cycles).text);
		fprintf(printer->out, " %6u", line->line);
		print_text(printer, line->file, line->line);
		before = line;
	}
}

static void indent(const struct printer *printer)
{
	fprintf(printer->out, "%24s", "");
	print_cycles(printer, "");
}

static void print_target(const struct printer *printer, u64 count, u64 taken)
{
	indent(printer);
	fprintf(printer->out, "%12s-> %s (%.1f%%) ", "", text__number(count).text,
		percent(count, taken));
}

static void print_targets(const struct printer *printer, const struct listed_insn *insn)
{
	size_t shown = MIN(insn->nr_jumps, MOST_TARGETS);
	u64 rest = insn->counts.taken;
	FILE *out = printer->out;

	for (const struct profile_jump *jump = insn->jumps; jump < insn->jumps + shown; jump++) {
		const struct function *to =
			&printer->annotation->profile.functions.items[jump->to_function];

		print_target(printer, jump->count, insn->counts.taken);
		if (to == printer->listing->function)
			fprintf(out, "0x%" PRIx64 " ", jump->to);
		escape__print(out, function__label(to), 0);
		if (jump->to != to->address)
			fprintf(out, "+0x%" PRIx64, jump->to - to->address);
		if (to->object != printer->listing->function->object) {
			fputs(" in ", out);
			escape__print(out, basename(function__object(to)), 0);
		}
		fputc('\n', out);
		rest -= jump->count;
	}
	if (!rest)
		return;
	print_target(printer, rest, insn->counts.taken);
	if (shown < insn->nr_jumps)
		fprintf(out, "%zu more targets, which --json lists\n", insn->nr_jumps - shown);
	else
		fputs("code that was not traced, or cannot be read\n", out);
}

static void print_insn(const struct printer *printer, const struct listed_insn *insn)
{
	const struct profile_insn *counts = &insn->counts;
	const char *text = insn->text ?: "(no disassembly)";
	int width = (int)strlen(text);
	FILE *out = printer->out;

	print_share(printer, counts->count);
	fprintf(out, " %15s", text__number(counts->count).text);
	print_cycles(printer, counts->cycles ? text__number(counts->cycles).text : "");
	fprintf(out, " %8" PRIx64 ":  %s", counts->address, text);
	if (insn->target) {
		fputs(" <", out);
		escape__print(out, insn->target, 0);
		fputc('>', out);
		width += (int)strlen(insn->target) + (int)strlen(" <>");
	}
	if (counts->conditional && counts->count)
		fprintf(out, "%*s  taken %s (%.1f%%)", MAX(INSN_WIDTH - width, 0), "",
			text__number(counts->taken).text, percent(counts->taken, counts->count));
	fputc('\n', out);
	if (insn->indirect && counts->taken)
		print_targets(printer, insn);
}

static void print_insns(struct printer *printer)
{
	const struct profile_insn *before = NULL;
	FILE *out = printer->out;

	fprintf(out, "\n# %6s %15s", "share", "count");
	print_cycles(printer, "cycles");
	fprintf(out, " %9s  instruction\n", "address");
	vec_for_each(insn, &printer->listing->insns) {
		const struct profile_insn *counts = &insn->counts;
		const char *text;

		if (!listing__shows(printer->listing, printer->profile, counts->count))
			continue;
		if (counts->file &&
		    (!before || before->file != counts->file || before->line != counts->line)) {
			text = source_text__line(&printer->source, counts->file, counts->line);
			indent(printer);
			fputs(" ; ", out);
			escape__print(out, basename(counts->file), 0);
			fprintf(out, ":%u%s", counts->line, text && *text ? "  " : "");
			escape__print(out, text ?: "", 0);
			fputc('\n', out);
		}
		print_insn(printer, insn);
		before = counts;
	}
}

static void print_listing(struct printer *printer)
{
	const struct function *function = printer->listing->function;
	const struct profile *profile = printer->profile;
	FILE *out = printer->out;

	fputs("# ", out);
	escape__print(out, function->signature ?: function->name, 0);
	fputs(" in ", out);
	escape__print(out, function__object(function), 0);
	fprintf(out, "\n# %s instructions (%.2f%% of the whole trace), %s calls",
		text__number(function->self.instructions).text,
		percent(function->self.instructions,
			profile->totals.instructions + profile->left_out),
		text__number(function->calls).text);
	if (printer->annotation->has_cycles)
		fprintf(out, ", %s cycles", text__number(printer->listing->cycles).text);
	fputc('\n', out);
	if (!printer->listing->lines.len)
		fputs("# it has no source lines; build it with -g, or install its debug file\n",
		      out);
	if (profile->percent_limit)
		fprintf(out, "# what has less than %g%% is not shown\n", profile->percent_limit);
	print_lines(printer);
	print_insns(printer);
}

int annotation__print(FILE *out, const struct annotation *annotation, const struct profile *profile)
{
	struct printer printer = { out, annotation, profile,
				   .source.recorded = annotation->recorded };
	int err = text__groups(out, profile);

	vec_for_each(listing, &annotation->listings) {
		if (printer.listing || (profile->flags & PROFILE_GROUPS))
			fputc('\n', out);
		printer.listing = listing;
		print_listing(&printer);
	}
	source_text__free(&printer.source);
	return err;
}
