// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <string.h>
#include "export/diff.h"
#include "profile/groups.h"
#include "util/escape.h"

#define NAME_WIDTH 32

static const char *const side_names[] = { "old", "new" };

struct printer {
	FILE *out;
	const struct diff *diff;
	const struct profile *new;
	struct change total;
	char **labels;
	bool by_time;
};

static struct short_text with_sign(u64 old, u64 new, struct short_text (*format)(u64 value))
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%s%.30s",
		 new > old ? "+" :
		 new < old ? "-" :
			     "",
		 format(distance(old, new)).text);
	return result;
}

struct short_text text__change(u64 old, u64 new)
{
	return with_sign(old, new, text__number);
}

struct short_text text__change_of_time(u64 old, u64 new)
{
	return with_sign(old, new, text__duration);
}

/* A change that is not 0 never looks like none. */
struct short_text text__change_in_percent(u64 old, u64 new)
{
	double percent = 100.0 * (double)distance(old, new) / (double)MAX(old, 1);
	struct short_text result = { "0%" };
	int digits = 2;

	for (double shown = 0.01; percent && percent < shown && digits < 9; shown /= 10)
		digits++;
	if (!old && new)
		strcpy(result.text, "from 0");
	else if (old != new)
		snprintf(result.text, sizeof(result.text), "%c%.*f%%", new > old ? '+' : '-',
			 digits, percent);
	return result;
}

void diff__warnings(FILE *out, const char *prefix, const struct diff *diff)
{
	char start[64];

	for_each_side(side) {
		const struct profile *profile = &diff->sides[side];

		snprintf(start, sizeof(start), "%s%s: ", prefix, side_names[side]);
		text__warnings(out, start, profile);
		vec_for_each(problem, &profile->totals.problems) {
			if (strcmp(problem->kind, PROBLEM_CAPTURE) != 0)
				continue;
			fputs(start, out);
			escape__print(out, problem->message, 0);
			fputc('\n', out);
		}
		if ((profile->totals.errors || profile->totals.overflows || profile->totals.gaps) &&
		    !profile->totals.problems.len)
			fprintf(out, "%sit is not exact\n", start);
	}
}

static void print_stack(const struct printer *printer, const struct call_node *node)
{
	if (node->depth > 1) {
		print_stack(printer, &printer->new->nodes.items[node->parent]);
		fputs(" > ", printer->out);
	}
	fputs(label_of(printer->labels, printer->new, node), printer->out);
}

static void print_function(const struct printer *printer, u32 index, int width)
{
	const struct function *function = &printer->new->functions.items[index];

	escape__print(printer->out, function__label(function), function->object ? -width : 0);
	fputs(function->object ? "  " : "", printer->out);
	escape__print(printer->out, basename(function__object(function)), 0);
}

static void print_line(const struct printer *printer, u32 index)
{
	const struct profile_line *old = &printer->diff->sides[OLD].lines.items[index];
	const struct profile_line *new = &printer->new->lines.items[index];
	char place[NAME_MAX + 48];
	int size = snprintf(place, sizeof(place), "%.*s:%u", NAME_MAX, basename(new->file ?: "??"),
			    new->line ?: old->line);

	if (old->line && new->line && old->line != new->line)
		snprintf(place + size, sizeof(place) - size, " (was %u)", old->line);
	escape__print(printer->out, place, -NAME_WIDTH);
	fputs("  ", printer->out);
	print_function(printer, new->function, NAME_WIDTH);
}

static void print_row(const struct printer *printer, unsigned int flag, const struct change *change)
{
	u64 old = profile__weight(printer->new, change->self[OLD]);
	u64 new = profile__weight(printer->new, change->self[NEW]);
	struct short_text (*format)(u64 value) = printer->by_time ? text__duration : text__number;
	const char *status = change__status(change);
	FILE *out = printer->out;

	fprintf(out, "%15s %10s %15s %15s", with_sign(old, new, format).text,
		strcmp(status, "changed") ? status : text__change_in_percent(old, new).text,
		format(old).text, format(new).text);
	if (printer->by_time)
		fprintf(out, " %15s",
			text__change(change->self[OLD].instructions, change->self[NEW].instructions)
				.text);
	fprintf(out, " %13s  ", text__change(change->calls[OLD], change->calls[NEW]).text);
	if (flag == PROFILE_FUNCTIONS)
		print_function(printer, change->index, NAME_WIDTH);
	else if (flag == PROFILE_LINES)
		print_line(printer, change->index);
	else if (flag == PROFILE_TREE)
		print_stack(printer, &printer->new->nodes.items[change->index]);
	else
		escape__print(out, change->name, 0);
	fputc('\n', out);
}

static int print_list(const struct printer *printer, unsigned int flag, const char *heading)
{
	struct changes changes = {};
	int err = diff__list(printer->diff, flag, &changes);
	size_t same = 0, small = 0;

	fprintf(printer->out, "#\n# %13s %10s %15s %15s%s %13s  %s\n",
		printer->by_time ? "time" : "instructions", "change", "old", "new",
		printer->by_time ? "    instructions" : "",
		flag & PROFILE_TASKS ? "processes" : "calls", heading);
	vec_for_each(change, &changes) {
		if (change__is_none(change))
			same += change->calls[NEW] || change->self[NEW].instructions;
		else if (!diff__is_large(printer->diff, &printer->total, change))
			small++;
		else
			print_row(printer, flag, change);
	}
	fprintf(printer->out, "# %s did not change", text__number(same).text);
	if (small)
		fprintf(printer->out, ", and %s changed by less than %g%% of the total",
			text__number(small).text, printer->new->percent_limit);
	fputc('\n', printer->out);
	vec_free(&changes);
	return err;
}

static void print_head(const struct printer *printer, const char *const names[NR_SIDES])
{
	const struct change *total = &printer->total;
	const struct cost old = total->self[OLD], new = total->self[NEW];
	FILE *out = printer->out;

	for_each_side(side) {
		fprintf(out, "# %s: %s instructions, %s calls", side_names[side],
			text__number(total->self[side].instructions).text,
			text__number(total->calls[side]).text);
		if (printer->by_time)
			fprintf(out, ", %s", text__duration(total->self[side].time).text);
		fputs(" in ", out);
		escape__print(out, names[side], 0);
		fputc('\n', out);
	}
	fprintf(out, "# change: %s instructions (%s), %s calls",
		text__change(old.instructions, new.instructions).text,
		text__change_in_percent(old.instructions, new.instructions).text,
		text__change(total->calls[OLD], total->calls[NEW]).text);
	if (printer->by_time)
		fprintf(out, ", %s (%s)", text__change_of_time(old.time, new.time).text,
			text__change_in_percent(old.time, new.time).text);
	fputc('\n', out);
	text__narrowing(out, "# old: ", &printer->diff->sides[OLD]);
	text__narrowing(out, "# new: ", printer->new);
	diff__warnings(out, "# warning: ", printer->diff);
	vec_for_each(object, &printer->diff->summed_objects) {
		fputs("# the code without names in ", out);
		escape__print(out, basename(*object), 0);
		fputs(" cannot be matched by address, so it is one row\n", out);
	}
}

int diff__print(FILE *out, const struct diff *diff, const char *const names[NR_SIDES])
{
	static const struct {
		unsigned int flag;
		const char *heading;
	} lists[] = {
		{ PROFILE_OBJECTS, "object" },
		{ PROFILE_COMMANDS, "command" },
		{ PROFILE_PROCESSES, "command that each process ran the most" },
		{ PROFILE_LINES,
		  "line                              function                          object" },
		{ PROFILE_TREE, "stack" },
	};
	const struct profile *new = &diff->sides[NEW];
	const struct printer printer = { out,
					 diff,
					 new,
					 diff__total(diff),
					 text__labels(new),
					 profile__has(new, PROFILE_BY_TIME) };
	int err = printer.labels ? 0 : -ENOMEM;

	print_head(&printer, names);
	for (size_t i = 0; i < ARRAY_SIZE(lists) && !err; i++)
		if (profile__has(new, lists[i].flag))
			err = print_list(&printer, lists[i].flag, lists[i].heading);
	if (!err && !(new->flags &(PROFILE_GROUPS | PROFILE_LINES | PROFILE_TREE)))
		err = print_list(&printer, PROFILE_FUNCTIONS,
				 "function                          object");
	text__free_labels(printer.labels);
	return err;
}
