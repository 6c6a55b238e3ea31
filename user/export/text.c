// SPDX-License-Identifier: GPL-2.0
/* Numbers, names, warnings and totals, for people. */
#include <inttypes.h>
#include <string.h>
#include "analysis/counts.h"
#include "callstack/stack.h"
#include "util/escape.h"
#include "export/format.h"

struct short_text text__number(u64 value)
{
	struct short_text grouped;
	char digits[24], *at = grouped.text;
	int len = sprintf(digits, "%" PRIu64, value);

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	*at = '\0';
	return grouped;
}

struct short_text text__duration(u64 ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct short_text result;
	double value = ns;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value, units[unit]);
	return result;
}

char *text__label(const struct function *function)
{
	const char *file = basename(function__object(function));
	char *name, *label;

	if (function->unnamed || !function__lacks_name(function))
		return escape__terminal(function__label(function));
	if (asprintf(&name, file[0] == '[' ? "%s" : "[%s]", file) < 0)
		return NULL;
	label = escape__terminal(name);
	free(name);
	return label;
}

char **text__labels(const struct profile *profile)
{
	size_t functions = profile->functions.len, count = functions + profile->threads.len;
	char **labels = calloc(count + 1, sizeof(*labels));

	for (size_t i = 0; labels && i < count; i++) {
		labels[i] = i < functions ?
				    text__label(&profile->functions.items[i]) :
				    escape__terminal(profile->threads.items[i - functions].comm);
		if (!labels[i]) {
			text__free_labels(labels);
			return NULL;
		}
	}
	return labels;
}

void text__free_labels(char **labels)
{
	for (char **label = labels; label && *label; label++)
		free(*label);
	free(labels);
}

static void print_recurring(FILE *out, const char *prefix, const struct problem *problem)
{
	fprintf(out, "%s%s %s", prefix, text__number(problem->count).text,
		problem->count == 1 ? "time" : "times");
	if (problem->object) {
		fputs(" in ", out);
		escape__print(out, problem->object, 0);
	}
	fputs(": ", out);
	escape__print(out, problem->message, 0);
	fputc('\n', out);
}

/* A problem of the capture is left out: the programs print the source's warning themselves. */
void text__problems(FILE *out, const char *prefix, const struct totals *totals)
{
	vec_for_each(problem, &totals->problems)
		if (problem__recurs(problem))
			print_recurring(out, prefix, problem);
	if (totals->skipped_bytes)
		fprintf(out, "%s%s of %s bytes of trace were skipped, where the flow was unknown\n",
			prefix, text__number(totals->skipped_bytes).text,
			text__number(totals->trace_bytes).text);
	vec_for_each(problem, &totals->problems) {
		if (problem__recurs(problem) || !strcmp(problem->kind, PROBLEM_CAPTURE))
			continue;
		fputs(prefix, out);
		if (problem->object) {
			escape__print(out, problem->object, 0);
			fputs(": ", out);
		}
		escape__print(out, problem->message, 0);
		fputc('\n', out);
	}
	if (totals->budgeted)
		fprintf(out,
			"%swithin its CPU budget, the capture covers only %.3g%% of the time\n",
			prefix, 100 * totals__coverage(totals));
	if (totals->held_time)
		fprintf(out,
			"%sthe target's threads were held for %s in all, so as to lose no trace\n",
			prefix, text__duration(totals->held_time).text);
	if (totals->partial)
		fprintf(out, "%spartial result: not all of the trace was decoded\n", prefix);
}

void text__status(FILE *out, const char *prefix, const struct source_status *status)
{
	struct totals totals;

	if (counts__to_totals(&(struct counts){}, status, &totals))
		fprintf(out, "%sout of memory, so some warnings are missing\n", prefix);
	text__problems(out, prefix, &totals);
	totals__free(&totals);
}

void text__warnings(FILE *out, const char *prefix, const struct profile *profile)
{
	text__problems(out, prefix, &profile->totals);
	if (profile->too_deep)
		fprintf(out, "%sa stack grew past %s frames, and lost its callers there\n", prefix,
			text__number(STACK_MAX_DEPTH).text);
	if (profile->folded)
		fprintf(out, "%sthe deepest levels of a recursion count as one in the call tree\n",
			prefix);
	if (profile->truncated)
		fprintf(out,
			"%sthe call tree is full, so some callees count as [truncated], and totals and times lack their share; trace less\n",
			prefix);
}

char *text__warnings_string(const struct profile *profile)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	text__warnings(out, "warning: ", profile);
	fclose(out);
	return text;
}

int text__totals(FILE *out, const struct profile *profile)
{
	const struct totals *totals = &profile->totals;
	const struct {
		u64 value;
		const char *name;
	} rows[] = {
		{ totals->instructions, "instructions" },
		{ totals->branches, "branches taken" },
		{ totals->calls, "calls" },
		{ totals->returns, "returns" },
		{ totals->trace_bytes, "bytes of trace" },
		{ totals->errors, "errors" },
		{ totals->overflows, "overflows" },
		{ totals->gaps, "gaps" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		fprintf(out, "%18s  %s\n", text__number(rows[i].value).text, rows[i].name);
	text__problems(out, "warning: ", totals);
	return 0;
}
