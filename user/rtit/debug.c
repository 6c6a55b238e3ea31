// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "export/format.h"
#include "export/mark.h"
#include "gdb/launch.h"
#include "options/time_option.h"
#include "rtit/commands.h"
#include "rtit/debug_window.h"

#define DEFAULT_INSTRUCTIONS 100000
#define MAX_INSTRUCTIONS     50000000
/*
 * What gdb reads of a program with much debug information, and from when on that is worth a word.
 */
#define INSTRUCTIONS_PER_S 30000
#define SLOW_INSTRUCTIONS  300000
/* More than this many IDs are a range, in which some are bound to be unused. */
#define MAX_LISTED 16

enum {
	KEY_CORE = CLI_KEY_OWN,
	KEY_LAST,
	KEY_TIME,
	KEY_TID,
};

static const struct argp_option options[] = {
	{ "core", KEY_CORE, "FILE", 0,
	  "Take the registers and memory at the crash from this core dump", 0 },
	{ "last", KEY_LAST, "N", 0, "Give gdb each thread's last N instructions (default 100000)",
	  0 },
	{ "time", KEY_TIME, "FROM,TO", 0, "Only this time: " TIME_OPTION_HELP, 0 },
	{ "tid", KEY_TID, "LIST", 0, "Only these threads, of one process", 0 },
	{},
};

static struct window_options asked = { DEFAULT_INSTRUCTIONS, .time.to.ns = TIME_NEVER };
static const char *core_path;
static char **gdb_arguments;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct cli *cli = state->input;
	struct rtit_error error;

	switch (key) {
	case KEY_CORE:
		core_path = arg;
		break;
	case KEY_LAST:
		asked.instructions = cli__number(state, "--last", arg, 1, MAX_INSTRUCTIONS);
		break;
	case KEY_TIME:
		cli__time_range(state, arg, &asked.time);
		break;
	case KEY_TID:
		if (id_list__parse(&asked.tids, arg, &error))
			cli__usage_error(state, "--tid: %s", error.message);
		break;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			cli__usage_error(
				state,
				"put -i before a recording's name, and -- before arguments for gdb");
		gdb_arguments = &state->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (cli->input && !strcmp(cli->input, "-"))
			cli__usage_error(state,
					 "gdb reads commands from standard input; give -i a file");
		if (core_path && asked.time.to.ns != TIME_NEVER)
			cli__usage_error(state,
					 "a core dump is of the end, so --time cannot end earlier");
		gdb_arguments = gdb_arguments ?: &state->argv[state->argc];
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void describe_thread(const struct gdb_target *target, const struct gdb_thread *thread)
{
	static const char *const causes[] = {
		[START_AFTER_GAP] = "its trace has a gap",
		[START_AFTER_FILTER] = "it ran outside the address filters",
		[START_AFTER_CHANGE] = "it ran code that was replaced later",
	};
	const struct thread_window *window = thread->window;

	if (!window)
		return;
	if (causes[window->start])
		cli__warn(
			"thread %d has only %s instructions, since before them %s; --time can end earlier",
			thread->tid, text__number(window->instructions).text,
			causes[window->start]);
	if (window->interruption)
		cli__warn("thread %d is shown where its trace ends: after that, %s", thread->tid,
			  causes[window->interruption]);
	if (window->since_stray == 1)
		cli__warn("thread %d is shown at its last return, which did not go to its caller",
			  thread->tid);
	if (thread->stray)
		cli__warn(
			"instruction %" PRIu64
			" of thread %d is a return that did not go to its caller; gdb calls that corrupted trace",
			thread->stray, thread->tid);
	if (thread->from_signal_frame)
		cli__warn(
			"thread %d has the registers of the crash, and the memory as its signal handler left it",
			thread->tid);
	if (target->core && thread->core && thread->pc_is_traced)
		cli__warn("'record goto end' shows the core dump's values");
	if (target->core && !thread->core)
		cli__warn(
			"thread %d has no registers: the core dump does not have it where its trace ends",
			thread->tid);
}

static bool has_thread(const struct window *window, s32 tid)
{
	vec_for_each(thread, &window->threads)
		if ((*thread)->tid == tid)
			return true;
	return false;
}

static void describe(const struct window *window, const struct gdb_target *target,
		     const struct trigger_mark *mark)
{
	const struct thread_window *first = window->threads.items[0];
	char summary[MARK_SUMMARY_SIZE] = "the end of its trace";

	if (window->at_trigger)
		mark__summarise(mark, summary);
	else if (asked.time.to.ns != TIME_NEVER)
		snprintf(summary, sizeof(summary), "the end of --time");
	cli__warn("thread %d of process %d, with %s instructions up to: %s", first->tid, first->pid,
		  text__number(first->instructions).text, summary);
	vec_for_each(thread, &target->threads)
		describe_thread(target, thread);
	vec_for_each(tid, &asked.tids.ids)
		if (asked.tids.ids.len <= MAX_LISTED && !has_thread(window, *tid))
			cli__warn("thread %d has no trace in this process and time", *tid);
	if (target->core && target->core->truncated)
		cli__warn("the core dump is truncated, so some memory cannot be read");
	if (first->instructions > SLOW_INSTRUCTIONS)
		cli__warn("gdb takes up to %" PRIu64 " s to read them",
			  first->instructions / INSTRUCTIONS_PER_S);
	cli__warn(
		"gdb infers its own stacks, which signals, exceptions and tail calls can mislead; 'rtit history' has the true ones");
	if (window->left_out)
		cli__warn("only the %d threads that ran last are shown; choose others with --tid",
			  WINDOW_MAX_THREADS);
}

static int debug(struct cli *cli, const struct core_dump *core)
{
	const struct window *window = NULL;
	const struct trigger_mark *mark;
	struct gdb_target target;
	struct gdb_files files = {};
	int err = debug_window__decode(cli, &asked, &window);

	if (err)
		return err;
	mark = source__mark(cli->session.source);
	err = gdb_target__init(&target, window, mark) ? error__no_memory(&cli->error) : 0;
	err = err ?: gdb_files__init(&files, &target, &cli->error);
	if (!err && core)
		err = gdb_target__add_core(&target, core, &cli->error);
	if (!err) {
		describe(window, &target, mark);
		cli->status = gdb__run(&target, &files, gdb_arguments, cli__interrupted,
				       &cli->error);
		err = MIN(cli->status, 0);
	}
	gdb_files__free(&files);
	gdb_target__free(&target);
	return err;
}

static int run(struct cli *cli)
{
	struct core_dump core = { .fd = -1 };
	int err = core_path ? core_dump__open(&core, core_path, &cli->error) : 0;

	err = err ?: debug(cli, core_path ? &core : NULL);
	core_dump__close(&core);
	return err;
}

const struct command debug_command = {
	.name = "debug",
	.summary = "Step backwards and forwards through a recording in gdb",
	.usage = "-i FILE [-- GDB-ARGUMENT...]",
	.example = "  rtit debug -i perf.data\n"
		   "  rtit debug --core core -i crash.rtit\n"
		   "  rtit debug -i perf.data -- -batch -ex reverse-finish -ex bt",
	.takes = CLI_RECORDING | CLI_DAEMON,
	.options = options,
	.parse = parse,
	.run = run,
};
