// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "export/format.h"
#include "export/incident.h"
#include "export/location.h"
#include "export/mark.h"
#include "util/escape.h"

#define LAST_LINES 8
#define LINE_WIDTH 24

static void print_heading(FILE *out, const struct incident *incident)
{
	const struct task_state *thread = &incident->thread.state;
	const struct trigger_mark *mark = &incident->mark;
	char summary[MARK_SUMMARY_SIZE];

	mark__summarise(mark, summary);
	escape__print(out, summary, 0);
	if (thread->comm[0]) {
		fprintf(out, "%s thread %d (", mark->tid < 0 ? "; the last to run was" : " in",
			thread->tid);
		escape__print(out, thread->comm, 0);
		fprintf(out, ") of process %d", thread->pid);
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

/* The trigger finds its own thread running, unless it is one that waits for no event. */
static bool shows_own_state(const struct trigger_mark *mark)
{
	return mark->kind == TRIGGER_STUCK || mark->kind == TRIGGER_DEMAND;
}

static void print_state(FILE *out, const struct incident_thread *thread, u64 now)
{
	const struct task_state *state = &thread->state;
	const char *at_least = state->at_least ? "at least " : "";
	struct short_text time = text__duration(now - MIN(now, state->since));

	fprintf(out, "\nThread %d (", state->tid);
	escape__print(out, state->comm, 0);
	if (state->state == STATE_BLOCKED)
		fprintf(out, ") was blocked for %s%s", at_least, time.text);
	else if (state->state != STATE_UNKNOWN)
		fprintf(out, ") was running for %s%s%s", at_least, time.text,
			state->state == STATE_PREEMPTED ? ", and was waiting for a CPU" : "");
	else if (thread->has_trace)
		fprintf(out, ") was %s", thread->in_system_call ? "in a system call" : "running");
	else
		fputs(") did not run within the snapshot", out);
}

static void print_stack(struct location_printer *printer, const struct call_chain *chain, u64 time)
{
	if (!chain->len && !chain->real)
		return;
	fprintf(printer->out, "\nCall stack%s:\n",
		chain->traced < chain->len ? "" : ", as far back as the trace reaches");
	call_chain__print(printer, chain, time);
}

static void print_stray(struct location_printer *printer, const struct stray_return *stray)
{
	FILE *out = printer->out;

	if (stray->instructions)
		fprintf(out, "\n%" PRIu64 " instructions earlier, a return", stray->instructions);
	else
		fputs("\nThe last return", out);
	fputs(" went to ", out);
	location__print(printer, &stray->to);
	fputs(" and not to its caller:\nits address on the stack was overwritten, or the stack was switched.\n",
	      out);
}

static void print_crash(struct location_printer *printer, const struct incident *incident)
{
	const struct stray_return *stray = &incident->stray;

	if (incident->instruction[0]) {
		fputs("\nFaulting instruction, at ", printer->out);
		location__print(printer, &incident->fault);
		fprintf(printer->out, ":\n  %s\n", incident->instruction);
	}
	if (!stray->chain.len || stray->instructions)
		print_stack(printer, &incident->thread.chain, incident->mark.time);
	if (stray->chain.len) {
		print_stray(printer, stray);
		print_stack(printer, &stray->chain, incident->mark.time);
	}
}

/* Code that was inlined from a system's header counts for the line that uses it. */
static const struct site *own_site(const struct site *site)
{
	while (site &&
	       (!site->file || !strncmp(site->file, "/usr/include/", strlen("/usr/include/")) ||
		!strncmp(site->file, "/usr/lib/", strlen("/usr/lib/"))))
		site = site->outer;
	return site ? site->row : NULL;
}

static bool is_listed(const struct site *const *lines, size_t count, const struct site *site)
{
	while (count && lines[count - 1] != site)
		count--;
	return count;
}

/*
 * Fills @lines from the newest back, and returns how many there are. Optimized code mixes its
 * lines, so each is listed once.
 */
static size_t find_last_lines(struct catalog *catalog, const struct incident *incident,
			      const struct site *lines[LAST_LINES])
{
	size_t count = 0;

	for (size_t back = 1; back <= MIN(incident->nr_blocks, INCIDENT_BLOCKS); back++) {
		const struct last_block *block =
			&incident->blocks[(incident->nr_blocks - back) % INCIDENT_BLOCKS];

		for (int offset = BLOCK_SPAN - 1; offset >= 0 && count < LAST_LINES; offset--) {
			const struct site *site =
				block->starts & BIT(offset) ?
					own_site(catalog__site(catalog, block->object,
							       block->symbol,
							       block->address + offset)) :
					NULL;

			if (site && !is_listed(lines, count, site))
				lines[count++] = site;
		}
	}
	return count;
}

static void print_last_lines(struct location_printer *printer, const struct incident *incident)
{
	const struct site *lines[LAST_LINES];
	size_t count = find_last_lines(&printer->catalog, incident, lines);

	if (count)
		fputs("\nLast lines of the program's own code, the newest last:\n", printer->out);
	while (count--) {
		fputs("  ", printer->out);
		escape__print(printer->out, lines[count]->entry->function.name, -LINE_WIDTH);
		fputs("  ", printer->out);
		location__print_line(printer, lines[count], LINE_WIDTH);
		fputc('\n', printer->out);
	}
}

static const char *branch_name(enum insn_kind kind)
{
	if (insn_is_call(kind))
		return "call";
	return kind == INSN_RET ? "return" : kind == INSN_JCC ? "jcc" : "jump";
}

static void print_branches(struct location_printer *printer, const struct incident *incident)
{
	FILE *out = printer->out;

	if (incident->nr_branches)
		fputs("\nLast branches, the newest last:\n", out);
	for (size_t i = 0; i < incident->nr_branches; i++) {
		const struct last_branch *branch = &incident->branches[i];

		fprintf(out, "  %-6s ", branch_name(branch->kind));
		location__print(printer, &branch->from);
		fputs(" -> ", out);
		location__print(printer, &branch->to);
		if (branch->times > 1)
			fprintf(out, "  (%" PRIu64 " times)", branch->times);
		fputc('\n', out);
	}
}

void incident__print(FILE *out, const struct incident *incident)
{
	struct location_printer printer = location_printer__new(out, incident->recorded);
	const struct incident_thread *own = &incident->thread;
	const struct trigger_mark *mark = &incident->mark;

	print_heading(out, incident);
	text__problems(out, "warning: ", &incident->totals);
	if (!own->has_trace)
		fprintf(out,
			"\nThe snapshot has no trace of %s: it was idle, or its trace was overwritten.\n",
			mark->tid < 0 ? "the target" : "that thread");
	else if (mark->kind == TRIGGER_SLOW)
		slow_call__print(out, incident);
	if (own->state.tid && shows_own_state(mark)) {
		print_state(out, own, mark->time);
		fputs(".\n", out);
	}
	if (mark->kind == TRIGGER_CRASH)
		print_crash(&printer, incident);
	else
		print_stack(&printer, &own->chain, mark->time);
	print_last_lines(&printer, incident);
	print_branches(&printer, incident);
	vec_for_each(thread, &incident->others) {
		print_state(out, thread, mark->time);
		fputs(thread->chain.len || thread->chain.real ? ":\n" : ".\n", out);
		call_chain__print(&printer, &thread->chain, mark->time);
	}
	location_printer__free(&printer);
}
