// SPDX-License-Identifier: GPL-2.0
/* A profile for people: tables of functions, threads, lines and durations, and the call tree. */
#include <inttypes.h>
#include <string.h>
#include "util/escape.h"
#include "export/format.h"
#include "profile/groups.h"

#define NAME_WIDTH 32
/* The call tree leaves out what is below this part of the whole, as perf report does. */
#define TREE_PERCENT 0.5

struct row {
	u32 index; /* of what it shows */
	u64 calls;
	struct cost self;
	struct cost total;
};

struct table {
	FILE *out;
	const struct profile *profile;
	struct cost whole;
	u64 least; /* the weight of the smallest row that is shown */
	bool totals; /* it has the columns that need stacks */
	VEC(struct row) rows;
	int err;
};

static void add_row(struct table *table, struct row row)
{
	if (!row.calls && !row.self.instructions && !row.total.instructions && !row.total.time)
		return;
	if (profile__shows(table->profile, table->least, row.self, row.total))
		table->err = table->err ?: vec_add(&table->rows, row);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct profile *profile = context;
	int total = ascending(profile__weight(profile, b->total),
			      profile__weight(profile, a->total));
	int self = ascending(profile__weight(profile, b->self), profile__weight(profile, a->self));

	return total ?: self ?: ascending(a->index, b->index);
}

static void sort_rows(struct table *table, size_t first)
{
	if (first < table->rows.len)
		qsort_r(table->rows.items + first, table->rows.len - first, sizeof(struct row),
			compare_rows, (void *)table->profile);
}

static double percent(const struct table *table, struct cost cost)
{
	return 100.0 * profile__weight(table->profile, cost) /
	       MAX(profile__weight(table->profile, table->whole), 1);
}

static void print_head(const struct table *table, const char *first, const char *second)
{
	if (table->totals)
		fprintf(table->out, "# %6s %8s %15s %15s %10s %10s", "total", "self", "total insns",
			"self insns", "total time", "self time");
	else
		fprintf(table->out, "# %6s %15s", "self", "instructions");
	fprintf(table->out, " %13s  %-*s  %s\n", "calls", NAME_WIDTH, first, second);
}

static void print_numbers(const struct table *table, const struct row *row)
{
	if (table->totals)
		fprintf(table->out, "%7.2f%% %7.2f%% %15s %15s %10s %10s",
			percent(table, row->total), percent(table, row->self),
			text__number(row->total.instructions).text,
			text__number(row->self.instructions).text,
			text__duration(row->total.time).text, text__duration(row->self.time).text);
	else
		fprintf(table->out, "%7.2f%% %15s", percent(table, row->self),
			text__number(row->self.instructions).text);
	fprintf(table->out, " %13s  ", text__number(row->calls).text);
}

static void print_function(const struct table *table, u32 index, int width)
{
	const struct function *function = &table->profile->functions.items[index];

	escape__print(table->out, function__label(function), function->object ? -MAX(width, 1) : 0);
	fputs(function->object ? "  " : "", table->out);
	escape__print(table->out, basename(function__object(function)), 0);
	fputs(function->inlined ? " (inlined)\n" : "\n", table->out);
}

static void print_functions(struct table *table)
{
	sort_rows(table, 0);
	print_head(table, "function", "object");
	vec_for_each(row, &table->rows) {
		print_numbers(table, row);
		print_function(table, row->index, NAME_WIDTH);
	}
	table->rows.len = 0;
}

static void print_all_functions(struct table *table)
{
	vec_for_each(function, &table->profile->functions)
		add_row(table, (struct row){ function - table->profile->functions.items,
					     function->calls, function->self, function->total });
	print_functions(table);
}

static void print_thread(const struct table *table, const struct call_node *root)
{
	const struct profile_thread *thread = &table->profile->threads.items[root->index];

	escape__print(table->out, thread->comm, 0);
	if (thread->tid >= 0)
		fprintf(table->out, " %d/%d", thread->pid, thread->tid);
}

static void print_thread_functions(struct table *table, u32 node)
{
	const struct call_node *root = &table->profile->nodes.items[node];
	struct share *shares = profile__shares(table->profile, node, root->end);

	fputs("\n# thread ", table->out);
	print_thread(table, root);
	fprintf(table->out, ": %s instructions, %s\n", text__number(root->total.instructions).text,
		text__duration(root->total.time).text);
	for (u32 i = 0; shares && i < table->profile->functions.len; i++)
		add_row(table, (struct row){ i, shares[i].calls, shares[i].self, shares[i].total });
	table->err = shares ? table->err : -ENOMEM;
	print_functions(table);
	free(shares);
}

/* Add a row for each sibling from node @first to @end, the heaviest first. */
static void add_siblings(struct table *table, u32 first, u32 end)
{
	const struct call_node *nodes = table->profile->nodes.items;
	size_t before = table->rows.len;

	for (u32 i = first; i < end; i = nodes[i].end)
		add_row(table, (struct row){ i, nodes[i].calls, nodes[i].self, nodes[i].total });
	sort_rows(table, before);
}

static void print_threads(struct table *table)
{
	struct table threads = { .profile = table->profile, .least = table->least };

	add_siblings(&threads, 0, table->profile->nodes.len);
	vec_for_each(row, &threads.rows)
		print_thread_functions(table, row->index);
	table->err = table->err ?: threads.err;
	vec_free(&threads.rows);
}

static void print_branches(struct table *table, u32 first, u32 end)
{
	size_t before = table->rows.len;

	add_siblings(table, first, end);
	for (size_t i = before; i < table->rows.len; i++) {
		struct row row = table->rows.items[i];
		const struct call_node *node = &table->profile->nodes.items[row.index];

		if (!table->profile->percent_limit && percent(table, row.total) < TREE_PERCENT)
			break;
		print_numbers(table, &row);
		fprintf(table->out, "%*s", node->depth, "");
		if (node->depth) {
			print_function(table, node->index, NAME_WIDTH - (int)node->depth);
		} else {
			print_thread(table, node);
			fputc('\n', table->out);
		}
		print_branches(table, row.index + 1, node->end);
	}
	table->rows.len = before;
}

static void print_tree(struct table *table)
{
	fprintf(table->out, "\n# call tree, down to %g%%\n",
		table->profile->percent_limit ?: TREE_PERCENT);
	print_head(table, "function", "object");
	print_branches(table, 0, table->profile->nodes.len);
}

static void print_lines(struct table *table)
{
	const struct profile *profile = table->profile;

	vec_for_each(line, &profile->lines)
		add_row(table, (struct row){ line - profile->lines.items, line->calls, line->self,
					     table->totals ? line->total : line->self });
	sort_rows(table, 0);
	print_head(table, "line", "function");
	vec_for_each(row, &table->rows) {
		const struct profile_line *line = &profile->lines.items[row->index];
		char place[NAME_MAX + 16];

		snprintf(place, sizeof(place), "%.*s:%u", NAME_MAX, basename(line->file ?: "??"),
			 line->line);
		print_numbers(table, row);
		escape__print(table->out, place, -NAME_WIDTH);
		fputs("  ", table->out);
		print_function(table, line->function, 0);
	}
	table->rows.len = 0;
}

static void print_durations(struct table *table)
{
	const struct function *functions = table->profile->functions.items;

	/* The longest first, whatever the weight. */
	vec_for_each(function, &table->profile->functions) {
		u64 max = function->durations.max;
		const struct row row = { function - functions, function->durations.count,
					 .total = { max, max } };

		if (!table->err && row.calls &&
		    profile__shows(table->profile, table->least, function->self, function->total))
			table->err = vec_add(&table->rows, row);
	}
	sort_rows(table, 0);
	fprintf(table->out, "# %11s %10s %10s %10s %10s %19s %7s  %-*s  %s\n", "calls", "min",
		"median", "p99", "max", "slowest began", "thread", NAME_WIDTH, "function",
		"object");
	vec_for_each(row, &table->rows) {
		const struct durations *durations = &functions[row->index].durations;

		fprintf(table->out, "%13s %10s %10s %10s %10s %9" PRIu64 ".%09" PRIu64 " %7d  ",
			text__number(durations->count).text, text__duration(durations->min).text,
			text__duration(durations->median).text, text__duration(durations->p99).text,
			text__duration(durations->max).text, durations->slowest_began / NS_PER_S,
			durations->slowest_began % NS_PER_S, durations->slowest_tid);
		print_function(table, row->index, NAME_WIDTH);
	}
	table->rows.len = 0;
}

static void print_group(const struct table *table, const struct grouping *grouping,
			const struct group *group, bool timed)
{
	FILE *out = table->out;

	fprintf(out, "%7.2f%% %15s", percent(table, group->self),
		text__number(group->self.instructions).text);
	if (timed)
		fprintf(out, " %10s", text__duration(group->self.time).text);
	if (grouping->count)
		fprintf(out, " %13s  ", text__number(group->count).text);
	else
		fprintf(out, " %13d  ", group->pid);
	escape__print(out, group->name, 0);
	fputc('\n', out);
}

static void print_groups(struct table *table, const struct grouping *grouping)
{
	bool timed = table->totals && grouping->flag == PROFILE_OBJECTS;
	struct groups groups = {};

	table->err = table->err ?: profile__groups(table->profile, grouping->flag, &groups);
	fprintf(table->out, "# %6s %15s%s %13s  %s\n", "share", "instructions",
		timed ? "       time" : "", grouping->count ?: "pid",
		grouping->count ? grouping->name : "command");
	vec_for_each(group, &groups)
		if (profile__shows(table->profile, table->least, group->self, group->self))
			print_group(table, grouping, group, timed);
	vec_free(&groups);
}

static struct table new_table(FILE *out, const struct profile *profile)
{
	return (struct table){ out, profile, profile__whole(profile), profile__least_shown(profile),
			       .totals = profile__has(profile, PROFILE_STACKS) };
}

int text__groups(FILE *out, const struct profile *profile)
{
	struct table table = new_table(out, profile);

	for (const struct grouping *grouping = groupings; grouping->flag; grouping++)
		if (profile__has(profile, grouping->flag))
			print_groups(&table, grouping);
	return table.err;
}

int text__functions(FILE *out, const struct profile *profile)
{
	const struct totals *totals = &profile->totals;
	struct table table = new_table(out, profile);

	fprintf(out, "# %s instructions, %s calls; %s errors, %s overflows, %s gaps\n",
		text__number(totals->instructions).text, text__number(totals->calls).text,
		text__number(totals->errors).text, text__number(totals->overflows).text,
		text__number(totals->gaps).text);
	text__narrowing(out, "# ", profile);
	if (profile->percent_limit)
		fprintf(out, "# rows below %g%% are not shown\n", profile->percent_limit);
	text__warnings(out, "# warning: ", profile);
	table.err = text__groups(out, profile);
	if (profile__has(profile, PROFILE_DURATIONS))
		print_durations(&table);
	if (profile__has(profile, PROFILE_LINES))
		print_lines(&table);
	if (profile__has(profile, PROFILE_TREE))
		print_tree(&table);
	else if (profile__has(profile, PROFILE_THREADS))
		print_threads(&table);
	else if (!(profile->flags & (PROFILE_DURATIONS | PROFILE_LINES | PROFILE_GROUPS)))
		print_all_functions(&table);
	vec_free(&table.rows);
	return table.err;
}

void text__narrowing(FILE *out, const char *prefix, const struct profile *profile)
{
	if (!profile->narrowed)
		return;
	fprintf(out, "%sonly ", prefix);
	escape__print(out, profile->narrowed, 0);
	fprintf(out, "; that leaves out %s instructions\n", text__number(profile->left_out).text);
}
