// SPDX-License-Identifier: GPL-2.0
#include "analysis/call_history.h"
#include "analysis/last_rows.h"
#include "export/history.h"
#include "options/time_option.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "util/parse.h"

#define MAX_LAST 10000000

enum {
	KEY_LINES = CLI_KEY_OWN,
	KEY_FOLD_LIBRARIES,
	KEY_LAST,
	KEY_TIME,
	KEY_TID,
	KEY_FUNCTION,
};

static const struct argp_option options[] = {
	{ "lines", KEY_LINES, NULL, 0, "Also the source lines that ran", 0 },
	{ "fold-libraries", KEY_FOLD_LIBRARIES, NULL, 0,
	  "Show a call of a system library as one call, with only the program's own code within it",
	  0 },
	{ "last", KEY_LAST, "N", 0, "Only the last N lines, after the calls that they are in", 0 },
	{ "time", KEY_TIME, "FROM,TO", 0, "Only this time: " TIME_OPTION_HELP, 0 },
	{ "tid", KEY_TID, "LIST", 0, "Only these threads", 0 },
	{ "function", KEY_FUNCTION, "NAME", 0,
	  "Only its calls, and all within them; may be repeated", 0 },
	{},
};

static struct call_history_options asked = { .time.to.ns = TIME_NEVER };
static size_t last_rows;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct rtit_error error;

	switch (key) {
	case KEY_LINES:
		asked.lines = true;
		break;
	case KEY_FOLD_LIBRARIES:
		asked.fold_libraries = true;
		break;
	case KEY_LAST:
		last_rows = cli__number(state, "--last", arg, 1, MAX_LAST);
		break;
	case KEY_TIME:
		cli__time_range(state, arg, &asked.time);
		break;
	case KEY_TID:
		if (id_list__parse(&asked.tids, arg, &error))
			cli__usage_error(state, "--tid: %s", error.message);
		break;
	case KEY_FUNCTION:
		return -vec_add(&asked.functions, parse__trim(arg));
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static int decode(struct cli *cli, struct row_writer *writer)
{
	struct call_history *history = NULL;
	struct analysis *analysis = NULL;
	struct totals totals = {};
	struct cutoff cutoff;
	int err = decode__cutoff(cli, &cutoff);

	err = err   ?:
		      call_history__new(&history, &analysis, cli->session.source, &asked, &cutoff,
					writer, &cli->error);
	err = err ?: decode__start(cli, analysis);
	err = err ?: decode__run(cli, !last_rows, NULL, NULL);
	err = err ?: session__totals(&cli->session, &totals, &cli->error);
	if (!err && call_history__finish(history))
		err = error__no_memory(&cli->error);
	if (!err) {
		const struct profile result = { .totals = totals,
						.too_deep = stacks__too_deep(analysis->stacks) };

		text__warnings(stderr, "rtit: warning: ", &result);
		cli->exact = totals__are_exact(&totals) && !result.too_deep;
	}
	totals__free(&totals);
	return err;
}

static bool is_narrowed(void)
{
	return asked.functions.len || asked.tids.ids.len || asked.time.from.ns ||
	       asked.time.to.ns != TIME_NEVER;
}

static int print(struct cli *cli, struct history_printer *printer, struct last_rows *last)
{
	const struct trigger_mark *mark = source__mark(cli->session.source);
	int err = decode(cli, last_rows ? &last->writer : &printer->writer);

	if (err || last->out_of_memory)
		return err ?: error__no_memory(&cli->error);
	last_rows__write(last, &printer->writer);
	if (!printer->rows)
		cli__warn("the trace has no calls%s",
			  is_narrowed() ? " for that --function, --tid and --time" : "");
	else if (mark && asked.time.to.ns == TIME_NEVER)
		history_printer__print_mark(printer, mark);
	return 0;
}

static int run(struct cli *cli)
{
	struct history_printer printer;
	struct last_rows last;
	int err = decode__open_source(cli);

	if (err)
		return err;
	history_printer__init(&printer, cli->out,
			      machine__recording_time(source__machine(cli->session.source)));
	last_rows__init(&last, last_rows);
	err = print(cli, &printer, &last);
	last_rows__free(&last);
	history_printer__free(&printer);
	return err;
}

const struct command history_command = {
	.name = "history",
	.summary = "Print calls and returns in order, with times, and the lines that ran",
	.usage = "SOURCE",
	.example = "  rtit history --fold-libraries -- ./prog arg\n"
		   "  rtit history --lines --last 50 -i perf.data\n"
		   "  rtit history --function handle --tid 1234 -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.options = options,
	.parse = parse,
	.run = run,
};
