// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include "util/escape.h"
#include "export/incident.h"
#include "export/format.h"

/* What is left out of a tree: calls with less than this share of the time, or deeper than this. */
#define LEAST_SHARE 0.01
#define MOST_LEVELS 64

/* Of a longer stack, the middle is left out. */
#define INNER_FRAMES 48
#define OUTER_FRAMES 16

#define LOCATION_WIDTH 36

static const char *signal_cause(const struct trigger_mark *mark)
{
	static const struct {
		int signal;
		int code;
		const char *text;
	} causes[] = {
		{ SIGSEGV, SEGV_MAPERR, "nothing is mapped at" },
		{ SIGSEGV, SEGV_ACCERR, "no permission for" },
		{ SIGBUS, BUS_ADRALN, "misaligned address" },
		{ SIGBUS, BUS_ADRERR, "no memory or file behind" },
		{ SIGFPE, FPE_INTDIV, "division by zero, or overflow, at" },
		{ SIGILL, ILL_ILLOPN, "invalid instruction at" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].signal == mark->signal && causes[i].code == mark->code)
			return causes[i].text;
	return "address";
}

static void summarise_signal(const struct trigger_mark *mark, char *summary)
{
	size_t size = sprintf(summary, "SIG%s", sigabbrev_np(mark->signal) ?: "?");

	if (mark->code <= 0)
		sprintf(summary + size, " (sent by a program)");
	else if (mark->code != SI_KERNEL)
		sprintf(summary + size, " (%s 0x%" PRIx64 ")", signal_cause(mark), mark->address);
	else if (mark->signal == SIGSEGV)
		sprintf(summary + size,
			" (general protection fault, as for an impossible address)");
}

void mark__summarise(const struct trigger_mark *mark, char summary[MARK_SUMMARY_SIZE])
{
	if (mark->kind == TRIGGER_CALL)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s was called", mark->text);
	else if (mark->kind == TRIGGER_SLOW)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s took %s", mark->text,
			 text__duration(mark->time - mark->start).text);
	else if (mark->kind == TRIGGER_USDT)
		snprintf(summary, MARK_SUMMARY_SIZE, "%s was reached", mark->text);
	else if (mark->kind == TRIGGER_CRASH)
		summarise_signal(mark, summary);
	else
		snprintf(summary, MARK_SUMMARY_SIZE, "Snapshot on demand");
}

static void print_heading(FILE *out, const struct incident *incident)
{
	const struct trigger_mark *mark = &incident->mark;
	char summary[MARK_SUMMARY_SIZE];

	mark__summarise(mark, summary);
	escape__print(out, summary, 0);
	if (incident->found) {
		fprintf(out, "%s thread %d (", mark->tid < 0 ? "; the last to run was" : " in",
			incident->tid);
		escape__print(out, incident->comm, 0);
		fprintf(out, ") of process %d", incident->pid);
	} else if (mark->tid >= 0) {
		fprintf(out, " in thread %d of process %d", mark->tid, mark->pid);
	}
	if (mark->flags & MARK_FROZEN)
		fputs("\nThe trace was frozen at the trigger.\n", out);
	else
		fprintf(out,
			"\nThe trace was stopped %s after the trigger; to freeze it at once takes rtit.ko and root.\n",
			text__duration(mark->late).text);
}

static void print_line(FILE *out, const struct code_location *location)
{
	struct source_line line;

	if (!location->object) {
		fputs("(not mapped)", out);
	} else if (object__line(location->object, location->address, &line)) {
		escape__print(out, line.file, 0);
		fprintf(out, ":%u", line.line);
	} else {
		escape__print(out, object__name(location->object), 0);
	}
}

static void print_location(FILE *out, const struct code_location *location, int width)
{
	char *name = NULL;
	int size;

	if (location->symbol && location->address >= location->symbol->start)
		size = asprintf(&name, "%s+0x%" PRIx64,
				object__symbol_name(location->object, location->symbol),
				location->address - location->symbol->start);
	else if (location->symbol)
		size = asprintf(&name, "%s",
				object__symbol_name(location->object, location->symbol));
	else
		size = asprintf(&name, "0x%" PRIx64,
				location->object ? location->address : location->ip);
	if (size >= 0) {
		escape__print(out, name, -width);
		free(name);
	}
	fputs(width ? "  " : " ", out);
	print_line(out, location);
}

static void print_chain(FILE *out, const struct call_chain *chain)
{
	for (size_t i = 0; i < chain->len; i++) {
		if (i == INNER_FRAMES && chain->len > INNER_FRAMES + OUTER_FRAMES + 1) {
			fprintf(out, "  ... %zu more\n", chain->len - OUTER_FRAMES - i);
			i = chain->len - OUTER_FRAMES;
		}
		fprintf(out, "  #%-3zu ", i);
		print_location(out, &chain->items[i], LOCATION_WIDTH);
		fputc('\n', out);
	}
}

static void print_stack(FILE *out, const struct call_chain *chain)
{
	fputs("\nCall stack, as far back as the trace reaches:\n", out);
	print_chain(out, chain);
}

static void print_stray(FILE *out, const struct stray_return *stray)
{
	if (stray->instructions)
		fprintf(out, "\n%" PRIu64 " instructions earlier, a return", stray->instructions);
	else
		fputs("\nThe last return", out);
	fputs(" went to ", out);
	print_location(out, &stray->to, 0);
	fputs(" and not to its caller:\nits address on the stack was overwritten, or the stack was switched.\n",
	      out);
}

static const char *branch_name(enum insn_kind kind)
{
	if (insn_is_call(kind))
		return "call";
	return kind == INSN_RET ? "return" : kind == INSN_JCC ? "jcc" : "jump";
}

static void print_crash(FILE *out, const struct incident *incident)
{
	const struct stray_return *stray = &incident->stray;

	if (!stray->chain.len || stray->instructions)
		print_stack(out, &incident->chain);
	if (stray->chain.len) {
		print_stray(out, stray);
		print_stack(out, &stray->chain);
	}
	fputs("\nLast branches, the newest last:\n", out);
	for (size_t i = 0; i < incident->nr_branches; i++) {
		const struct last_branch *branch = &incident->branches[i];

		fprintf(out, "  %-6s ", branch_name(branch->kind));
		print_location(out, &branch->from, 0);
		fputs(" -> ", out);
		print_location(out, &branch->to, 0);
		if (branch->times > 1)
			fprintf(out, "  (%" PRIu64 " times)", branch->times);
		fputc('\n', out);
	}
}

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

static void print_slow_call(FILE *out, const struct incident *incident)
{
	const struct slow_call *call = &incident->call;
	const struct call_node *root = call->profile.nodes.len ? &call->profile.nodes.items[1] :
								 NULL;

	if (!call->whole)
		fprintf(out,
			"The snapshot has only %s of this call, and may lack some callers; raise -m.\n",
			text__duration(root ? root->total.time : 0).text);
	if (call->culprit) {
		fprintf(out, "\nThe largest part, %s, was in ",
			text__duration(call->culprit_time).text);
		escape__print(out, call->culprit->name, 0);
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
	print_stack(out, &incident->chain);
}

void incident__print(FILE *out, const struct incident *incident)
{
	print_heading(out, incident);
	text__problems(out, "warning: ", &incident->totals);
	if (!incident->found)
		fprintf(out,
			"\nThe snapshot has no trace of %s: it was idle, or its trace was overwritten.\n",
			incident->mark.tid < 0 ? "the target" : "that thread");
	else if (incident->mark.kind == TRIGGER_SLOW)
		print_slow_call(out, incident);
	else if (incident->mark.kind == TRIGGER_CRASH)
		print_crash(out, incident);
	else
		print_stack(out, &incident->chain);
}
