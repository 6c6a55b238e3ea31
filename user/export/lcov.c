// SPDX-License-Identifier: GPL-2.0
/* An lcov tracefile, for genhtml and for services that show coverage. */
#include <inttypes.h>
#include <string.h>
#include "util/escape.h"
#include "export/format.h"

/* A comma would end the name. */
static int print_name(FILE *out, const char *name)
{
	char *text = escape__terminal(name);

	if (!text)
		return -ENOMEM;
	for (const char *at = text; *at; at++)
		fprintf(out, *at == ',' ? "\\x%02x" : "%c", *at);
	fputc('\n', out);
	free(text);
	return 0;
}

static int print_function(FILE *out, const struct covered *function)
{
	fprintf(out, "FN:%u,", function->line);
	if (print_name(out, function->name))
		return -ENOMEM;
	fprintf(out, "FNDA:%" PRIu64 ",", function->count);
	return print_name(out, function->name);
}

/* Each conditional jump of a line is a block, whose branch 1 is taken. Returns its hits. */
static size_t print_branch(FILE *out, const struct covered *jump, unsigned int block)
{
	const u64 counts[] = { jump->count - jump->taken, jump->taken };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		fprintf(out, "BRDA:%u,%u,%zu,", jump->line, block, i);
		if (jump->count)
			fprintf(out, "%" PRIu64 "\n", counts[i]);
		else
			fputs("-\n", out);
	}
	return !!counts[0] + !!counts[1];
}

/*
 * lcov 2 rejects a line that ran while none of its branches did. @jump is the first of its line,
 * and *@line moves through the lines that follow the branches, up to @end.
 */
static bool lcov_rejects(const struct covered *jump, const struct covered **line,
			 const struct covered *end)
{
	while (*line < end && (*line)->file == jump->file && (*line)->line < jump->line)
		++*line;
	if (*line == end || (*line)->file != jump->file || (*line)->line != jump->line ||
	    !(*line)->count)
		return false;
	for (const struct covered *it = jump; it->kind == COVERED_BRANCH && it->line == jump->line;
	     it++)
		if (it->count)
			return false;
	return true;
}

/* The records of one kind in one file, and their sums. All records end at @last. */
static int print_section(FILE *out, const struct covered *first, const struct covered *end,
			 const struct covered *last)
{
	static const char *const sums[] = {
		[COVERED_FUNCTION] = "FN", [COVERED_BRANCH] = "BR", [COVERED_LINE] = "L"
	};
	size_t found = 0, hit = 0;
	const struct covered *line = end;
	unsigned int block = 0;
	bool omitted = false;

	for (const struct covered *it = first; it < end; it++) {
		block = it > first && it[-1].line == it->line ? block + 1 : 0;
		if (it->kind == COVERED_BRANCH && !block)
			omitted = lcov_rejects(it, &line, last);
		if (omitted)
			continue;
		found += it->kind == COVERED_BRANCH ? 2 : 1;
		hit += it->kind == COVERED_BRANCH ? print_branch(out, it, block) : !!it->count;
		if (it->kind == COVERED_LINE)
			fprintf(out, "DA:%u,%" PRIu64 "\n", it->line, it->count);
		else if (it->kind == COVERED_FUNCTION && print_function(out, it))
			return -ENOMEM;
	}
	fprintf(out, "%sF:%zu\n%sH:%zu\n", sums[first->kind], found, sums[first->kind], hit);
	return 0;
}

int lcov__print(FILE *out, const struct profile *profile)
{
	const struct covered *first = profile->coverage.items, *end = first + profile->coverage.len;
	const char *file = NULL;
	int err = 0;

	text__warnings(out, "# warning: ", profile);
	for (const struct covered *next = first; first < end && !err; first = next) {
		while (next < end && next->kind == first->kind && !strcmp(next->file, first->file))
			next++;
		if (!file) {
			file = first->file;
			fputs("TN:\nSF:", out);
			escape__print(out, file, 0);
			fputc('\n', out);
		}
		err = print_section(out, first, next, end);
		if (next == end || strcmp(next->file, file)) {
			fputs("end_of_record\n", out);
			file = NULL;
		}
	}
	return err;
}
