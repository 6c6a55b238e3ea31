// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/format.h"
#include "export/incident.h"
#include "util/escape.h"

/* What is left out of a tree: calls with less than this share of the time, or deeper than this. */
#define LEAST_SHARE 0.01
#define MOST_LEVELS 64

struct printer {
	FILE *out;
	const struct profile *profile;
	const struct profile *typical; /* or NULL */
	u64 whole;
};

/* @usual is the same chain of calls in the typical call, or NULL if that has none. */
static void print_row(const struct printer *printer, const struct call_node *node,
		      const struct call_node *usual, const char *name, int level)
{
	FILE *out = printer->out;

	if (usual)
		fprintf(out, "%9s %7" PRIu64 " |", text__duration(usual->total.time).text,
			usual->calls);
	else if (printer->typical)
		fprintf(out, "%9s %7s |", "-", "-");
	fprintf(out, "%9s %5.1f%% %9s %9" PRIu64 " %13" PRIu64 "  %*s",
		text__duration(node->total.time).text,
		100.0 * node->total.time / MAX(printer->whole, 1),
		text__duration(node->self.time).text, node->calls, node->total.instructions,
		2 * level, "");
	escape__print(out, name, 0);
	fputc('\n', out);
}

/* The child of @usual, which may be NULL, that has the function of @node; or NULL. */
static const struct call_node *find_usual(const struct printer *printer,
					  const struct call_node *usual,
					  const struct call_node *node)
{
	const struct profile *typical = printer->typical;

	if (!usual)
		return NULL;
	for (const struct call_node *it = usual + 1; it < typical->nodes.items + usual->end;
	     it = typical->nodes.items + it->end)
		if (!function__compare_ids(&typical->functions.items[it->index],
					   &printer->profile->functions.items[node->index]))
			return it;
	return NULL;
}

/* The sum of the callees of @usual. */
static struct call_node sum_callees(const struct printer *printer, const struct call_node *usual)
{
	struct call_node sum = {};

	for (const struct call_node *it = usual + 1;
	     it < printer->typical->nodes.items + usual->end;
	     it = printer->typical->nodes.items + it->end) {
		sum.calls += it->calls;
		sum.total.time += it->total.time;
	}
	return sum;
}

/* The most time first. */
static bool comes_before(const struct call_node *a, const struct call_node *b)
{
	if (a->total.time != b->total.time)
		return a->total.time > b->total.time;
	if (a->total.instructions != b->total.instructions)
		return a->total.instructions > b->total.instructions;
	return a < b;
}

/* Find the child of @parent that comes next after @last, and add up all from there on. */
static const struct call_node *next_child(const struct profile *profile,
					  const struct call_node *parent,
					  const struct call_node *last, struct call_node *rest,
					  size_t *count)
{
	const struct call_node *nodes = profile->nodes.items, *next = NULL;

	*rest = (struct call_node){};
	*count = 0;
	for (const struct call_node *it = parent + 1; it < nodes + parent->end;
	     it = nodes + it->end) {
		if (last && !comes_before(last, it))
			continue;
		if (!next || comes_before(it, next))
			next = it;
		rest->calls += it->calls;
		cost__add(&rest->self, it->self);
		cost__add(&rest->total, it->total);
		++*count;
	}
	return next;
}

/* Each child that is shown has over 1% of the time, so few searches are needed. */
static void print_subtree(const struct printer *printer, const struct call_node *node,
			  const struct call_node *usual, int level)
{
	struct call_node rest,
		usual_rest = usual ? sum_callees(printer, usual) : (struct call_node){};
	const struct profile *profile = printer->profile;
	const struct call_node *child = NULL, *usual_child;
	char name[64];
	size_t count;

	print_row(printer, node, usual, profile__node_name(profile, node), level++);
	while ((child = next_child(profile, node, child, &rest, &count))) {
		bool only_leaf = count == 1 && child + 1 == profile->nodes.items + child->end;

		if (!only_leaf &&
		    (level >= MOST_LEVELS || child->total.time <= LEAST_SHARE * printer->whole))
			break;
		usual_child = find_usual(printer, usual, child);
		usual_rest.calls -= usual_child ? usual_child->calls : 0;
		usual_rest.total.time -= usual_child ? usual_child->total.time : 0;
		print_subtree(printer, child, usual_child, level);
	}
	snprintf(name, sizeof(name), "... %zu more", count);
	if (count || usual_rest.calls)
		print_row(printer, &rest, usual_rest.calls ? &usual_rest : NULL,
			  count ? name : "... only in the typical call", level);
}

static void print_difference(FILE *out, const struct incident *incident)
{
	const struct call_difference *largest = &incident->difference;
	u64 usual = incident->typical.profile.nodes.items[1].total.time;

	if (incident->other_calls == 1)
		fprintf(out, "\nThe snapshot has one other call, which took %s.",
			text__duration(usual).text);
	else
		fprintf(out, "\nA typical call, the median of %s others, took %s.",
			text__number(incident->other_calls).text, text__duration(usual).text);
	fputc('\n', out);
	if (!largest->function)
		return;
	fprintf(out, "The largest difference, +%s, was in ",
		text__duration(largest->time - largest->typical_time).text);
	escape__print(out, function__label(largest->function), 0);
	fprintf(out, ": %s, against %s.\n", text__duration(largest->time).text,
		largest->typical_time ? text__duration(largest->typical_time).text : "none");
}

void slow_call__print(FILE *out, const struct incident *incident)
{
	const struct slow_call *call = &incident->call;
	const struct profile *typical = &incident->typical.profile;
	const struct call_node *root = call->profile.nodes.len ? &call->profile.nodes.items[1] :
								 NULL;
	const struct printer printer = { out, &call->profile,
					 root && typical->nodes.len ? typical : NULL,
					 root ? root->total.time : 0 };

	if (!call->whole)
		fprintf(out,
			"The snapshot has only %s of this call, and may lack some callers; raise -m.\n",
			text__duration(printer.whole).text);
	if (printer.typical)
		print_difference(out, incident);
	if (call->culprit) {
		fprintf(out, "%sThe largest part, %s, was in ", printer.typical ? "" : "\n",
			text__duration(call->culprit_time).text);
		escape__print(out, function__label(call->culprit), 0);
		if (call->culprit_untraced > call->culprit_time / 2)
			fprintf(out, ", which spent %s in the kernel or waiting",
				text__duration(call->culprit_untraced).text);
		fputs(".\n", out);
	}
	if (root) {
		fputc('\n', out);
		if (printer.typical)
			fprintf(out, "%9s %7s |", "typical", "calls");
		fprintf(out, "%9s %6s %9s %9s %13s  %s\n", "time", "share", "self", "calls",
			"instructions", "function");
		print_subtree(&printer, root, printer.typical ? &typical->nodes.items[1] : NULL, 0);
	}
	text__warnings(out, "warning: ", &call->profile);
	text__advice(out, "hint: ", &call->profile);
}
