// SPDX-License-Identifier: GPL-2.0
/*
 * An lcov tracefile, for genhtml and for services that show coverage. lcov 2 rejects a whole file
 * for one record that does not fit its idea of source code, so such records are left out.
 */
#include <inttypes.h>
#include <string.h>
#include "util/escape.h"
#include "util/map.h"
#include "export/format.h"

/* The records of one kind in one source file, by line. */
struct section {
	const struct covered *first;
	const struct covered *end;
};

/* A comma would end the name. With @numbered, the function's line is part of it. */
static int print_name(FILE *out, const struct covered *function, bool numbered)
{
	char *text = escape__terminal(function->name);

	if (!text)
		return -ENOMEM;
	for (const char *at = text; *at; at++)
		fprintf(out, *at == ',' ? "\\x%02x" : "%c", *at);
	if (numbered)
		fprintf(out, ":%u", function->line);
	fputc('\n', out);
	free(text);
	return 0;
}

/* lcov knows a function by its name, so one that the file has had before is @repeated. */
static int print_function(FILE *out, const struct covered *function, bool repeated)
{
	fprintf(out, "FN:%u,", function->line);
	if (print_name(out, function, repeated))
		return -ENOMEM;
	fprintf(out, "FNDA:%" PRIu64 ",", function->count);
	return print_name(out, function, repeated);
}

/*
 * For lcov 2, a function has all lines up to the next one, and those that start on one line are the
 * same. It rejects one that did not run while such a line did, as with an unused lambda.
 */
static void find_rejected(struct section functions, struct section lines, bool *rejected)
{
	const struct covered *line = lines.end, *end = functions.end, *first;
	bool line_ran = false;

	for (; end > functions.first; end = first) {
		bool ran = false;

		for (first = end; first > functions.first && first[-1].line == end[-1].line;)
			ran |= !!(--first)->count;
		while (line > lines.first && line[-1].line >= first->line)
			line_ran |= !!(--line)->count;
		line_ran &= !ran;
		memset(rejected + (first - functions.first), line_ran, end - first);
	}
}

static int print_functions(FILE *out, struct section functions, struct section lines)
{
	size_t found = 0, hit = 0;
	struct map names = {};
	bool *rejected;
	int err = 0;

	if (functions.first == functions.end)
		return 0;
	rejected = calloc(functions.end - functions.first, sizeof(*rejected));
	if (!rejected)
		return -ENOMEM;
	find_rejected(functions, lines, rejected);
	for (const struct covered *it = functions.first; it < functions.end && !err; it++) {
		if (rejected[it - functions.first]) {
			fputs("# did not run, and is left out for lcov 2: ", out);
			err = print_name(out, it, true);
		} else {
			found++;
			hit += !!it->count;
			err = print_function(out, it, map__get(&names, (uintptr_t)it->name));
		}
		err = err ?: map__put(&names, (uintptr_t)it->name, &names);
	}
	fprintf(out, "FNF:%zu\nFNH:%zu\n", found, hit);
	map__free(&names, NULL);
	free(rejected);
	return err;
}

/* Each conditional jump of a line is a block, whose branch 1 is taken. Returns its hits. */
static size_t print_branch(FILE *out, const struct covered *jump, size_t block)
{
	const u64 counts[] = { jump->count - jump->taken, jump->taken };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		fprintf(out, "BRDA:%u,%zu,%zu,", jump->line, block, i);
		if (jump->count)
			fprintf(out, "%" PRIu64 "\n", counts[i]);
		else
			fputs("-\n", out);
	}
	return !!counts[0] + !!counts[1];
}

/* lcov 2 rejects a line that ran while none of its branches did. */
static void print_branches(FILE *out, struct section jumps, struct section lines)
{
	const struct covered *line = lines.first, *end;
	size_t found = 0, hit = 0;

	if (jumps.first == jumps.end)
		return;
	for (const struct covered *first = jumps.first; first < jumps.end; first = end) {
		bool ran = false;

		for (end = first; end < jumps.end && end->line == first->line; end++)
			ran |= !!end->count;
		while (line < lines.end && line->line < first->line)
			line++;
		if (!ran && line < lines.end && line->line == first->line && line->count)
			continue;
		for (const struct covered *it = first; it < end; it++, found += 2)
			hit += print_branch(out, it, it - first);
	}
	fprintf(out, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void print_lines(FILE *out, struct section lines)
{
	size_t hit = 0;

	for (const struct covered *it = lines.first; it < lines.end; it++) {
		hit += !!it->count;
		fprintf(out, "DA:%u,%" PRIu64 "\n", it->line, it->count);
	}
	fprintf(out, "LF:%td\nLH:%zu\n", lines.end - lines.first, hit);
}

/* Take the records of @kind in @file from the start of @rest. */
static struct section take(struct section *rest, const char *file, enum covered_kind kind)
{
	const struct covered *first = rest->first;

	while (rest->first < rest->end && rest->first->file == file && rest->first->kind == kind)
		rest->first++;
	return (struct section){ first, rest->first };
}

int lcov__print(FILE *out, const struct profile *profile)
{
	struct section rest = { profile->coverage.items,
				profile->coverage.items + profile->coverage.len };
	int err = 0;

	text__warnings(out, "# warning: ", profile);
	while (rest.first < rest.end && !err) {
		const char *file = rest.first->file;
		struct section functions = take(&rest, file, COVERED_FUNCTION);
		struct section jumps = take(&rest, file, COVERED_BRANCH);
		struct section lines = take(&rest, file, COVERED_LINE);

		fputs("TN:\nSF:", out);
		escape__print(out, file, 0);
		fputc('\n', out);
		err = print_functions(out, functions, lines);
		print_branches(out, jumps, lines);
		print_lines(out, lines);
		fputs("end_of_record\n", out);
	}
	return err;
}
