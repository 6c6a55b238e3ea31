// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/format.h"
#include "export/incident.h"
#include "util/escape.h"

/* What is left out of a tree: calls with less than this share of the time, or deeper than this. */
#define LEAST_SHARE 0.01
#define MOST_LEVELS 64

static void print_row(FILE *out, const struct call_node *node, const char *name, u64 whole,
		      int level)
{
	fprintf(out, "%9s %5.1f%% %9s %9" PRIu64 " %13" PRIu64 "  %*s",
		text__duration(node->total.time).text, 100.0 * node->total.time / MAX(whole, 1),
		text__duration(node->self.time).text, node->calls, node->total.instructions,
		2 * level, "");
	escape__print(out, name, 0);
	fputc('\n', out);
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
static void print_subtree(FILE *out, const struct profile *profile, const struct call_node *node,
			  u64 whole, int level)
{
	const struct call_node *child = NULL;
	struct call_node rest;
	char name[64];
	size_t count;

	print_row(out, node, profile__node_name(profile, node), whole, level++);
	while ((child = next_child(profile, node, child, &rest, &count))) {
		bool only_leaf = count == 1 && child + 1 == profile->nodes.items + child->end;

		if (!only_leaf &&
		    (level >= MOST_LEVELS || child->total.time <= LEAST_SHARE * whole))
			break;
		print_subtree(out, profile, child, whole, level);
	}
	snprintf(name, sizeof(name), "... %zu more", count);
	if (count)
		print_row(out, &rest, name, whole, level);
}

void slow_call__print(FILE *out, const struct slow_call *call)
{
	const struct call_node *root = call->profile.nodes.len ? &call->profile.nodes.items[1] :
								 NULL;

	if (!call->whole)
		fprintf(out,
			"The snapshot has only %s of this call, and may lack some callers; raise -m.\n",
			text__duration(root ? root->total.time : 0).text);
	if (call->culprit) {
		fprintf(out, "\nThe largest part, %s, was in ",
			text__duration(call->culprit_time).text);
		escape__print(out, function__label(call->culprit), 0);
		if (call->culprit_untraced > call->culprit_time / 2)
			fprintf(out, ", which spent %s in the kernel or waiting",
				text__duration(call->culprit_untraced).text);
		fputs(".\n", out);
	}
	if (root) {
		fprintf(out, "\n%9s %6s %9s %9s %13s  %s\n", "time", "share", "self", "calls",
			"instructions", "function");
		print_subtree(out, &call->profile, root, root->total.time, 0);
	}
	text__warnings(out, "warning: ", &call->profile);
	text__advice(out, "hint: ", &call->profile);
}
