// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include "analysis/profile.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/top_screen.h"
#include "util/monotonic.h"
#include "util/parse.h"

#define LEAST_DELAY_MS 100
#define MOST_DELAY_MS  3600000
/* The longest that a key waits to be seen, and a table for the trace that was flushed for it. */
#define KEY_MS	    50
#define CATCH_UP_MS 500

struct top {
	struct cli *cli;
	struct profile *profile; /* NULL if rtitd does the decoding */
	struct top_table table;
	struct top_view view;
	bool more; /* the source has not ended */
};

static const struct argp_option options[] = {
	{ "delay", 'd', "T", 0, "Time between two updates (default 1s)", 0 },
	{},
};

static s64 delay_ms = 1000;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct cli *cli = state->input;
	u64 ns;

	if (key == ARGP_KEY_END && cli->input && !strcmp(cli->input, "-"))
		cli__usage_error(state, "top reads keys from standard input; give -i a file");
	if (key != 'd')
		return ARGP_ERR_UNKNOWN;
	/* As in top(1) and perf top, a bare number is seconds. */
	if (parse__number(arg, &ns))
		ns = MIN(ns, MOST_DELAY_MS) * 1000 * NS_PER_MS;
	else if (!parse__duration(arg, &ns))
		ns = 0;
	delay_ms = (s64)(ns / NS_PER_MS);
	if (delay_ms < LEAST_DELAY_MS || delay_ms > MOST_DELAY_MS)
		cli__usage_error(state, "--delay takes a time from 100ms to 1h, not '%s'", arg);
	return 0;
}

/* CMD must not take our keys, or write over the screen. Its output goes to standard error. */
static int open_source(struct cli *cli)
{
	static const int streams[] = { STDIN_FILENO, STDERR_FILENO };
	int saved[ARRAY_SIZE(streams)], null = open("/dev/null", O_RDWR | O_CLOEXEC), err;

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		saved[i] = isatty(streams[i]) ? fcntl(streams[i], F_DUPFD_CLOEXEC, 0) : -1;
		if (saved[i] >= 0)
			dup2(null, streams[i]);
	}
	err = cli__open_source(cli);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		if (saved[i] >= 0) {
			dup2(saved[i], streams[i]);
			close(saved[i]);
		}
	}
	close(null);
	return err;
}

static int advance(struct top *top, int timeout_ms)
{
	int more = pipeline__advance(profile__pipeline(top->profile), timeout_ms, &top->cli->error);

	top->more = more > 0;
	return MIN(more, 0);
}

/* A rate is exact if the table has all that ran up to its time, and no more. */
static int read_profile(struct top *top, struct top_table *table)
{
	struct pipeline *pipeline = profile__pipeline(top->profile);
	bool live = !top->cli->input && !top->cli->pt, caught_up;
	struct report report = {};
	int err;

	if (live) {
		err = pipeline__catch_up(pipeline, CATCH_UP_MS, &caught_up, &top->cli->error);
		top->more = err > 0;
		err = MIN(err, 0);
	} else {
		err = advance(top, 0);
	}
	err = err ?: profile__report(top->profile, &report, &top->cli->error);
	if (!err && top_table__from_report(table, &report))
		err = error__no_memory(&top->cli->error);
	top->cli->exact = report__is_exact(&report) && (live ? caught_up : !top->more);
	report__free(&report);
	return err;
}

static int ask_daemon(struct cli *cli, struct top_table *table)
{
	json_t *profile = NULL;
	char *text = NULL;
	size_t size = 0;
	int err;

	cli->out = open_memstream(&text, &size);
	if (!cli->out)
		return error__no_memory(&cli->error);
	err = client__show(cli, "profile", "json&tree=1");
	if (!fclose(cli->out))
		profile = json_loadb(text, size, 0, NULL);
	cli->out = NULL;
	if (!err && (!profile || top_table__from_json(table, profile)))
		err = error__set(&cli->error, EPROTO,
				 "cannot read the profile from %s; is it rtitd's socket?",
				 cli->socket);
	json_decref(profile);
	free(text);
	return err;
}

static int update(struct top *top)
{
	struct top_table table = { .time_ms = monotonic_ms() };
	int err = top->profile ? read_profile(top, &table) : ask_daemon(top->cli, &table);

	if (err) {
		top_table__free(&table);
		return err;
	}
	top_table__compare(&table, &top->table);
	top_table__free(&top->table);
	top->table = table;
	top->view.ended = !top->more;
	/* How fast a file is read is not how fast it was traced. */
	if (top->cli->input || top->cli->pt)
		top->table.interval_ms = 0;
	if (top_view__update(&top->view))
		return error__no_memory(&top->cli->error);
	top_screen__draw(&top->view);
	return 0;
}

static int show(struct top *top)
{
	struct top_view *view = &top->view;
	int err = update(top);

	while (!err && !view->quit && !cli__interrupted()) {
		bool decodes = top->profile && top->more;

		if (top_screen__take_keys(view, decodes ? 0 : KEY_MS))
			return error__no_memory(&top->cli->error);
		if (decodes)
			err = advance(top, KEY_MS);
		if (!err && !view->paused && !view->ended &&
		    (!top->more || monotonic_ms() >= top->table.time_ms + delay_ms))
			err = update(top);
	}
	return err;
}

static int run(struct cli *cli)
{
	const struct profile_options wanted = { .functions = true, .stacks = true, .steady = true };
	struct top top = {
		.cli = cli,
		.view = { .table = &top.table, .order = TOP_INSTRUCTIONS },
		.more = true,
	};
	int err = top_screen__open(&cli->error);

	cli->capture.consumer = CONSUMER_CURRENT;
	if (!err && !cli->capture_id)
		err = open_source(cli) ?:
			      profile__new(&top.profile, cli->source, &wanted, &cli->error);
	err = err ?: show(&top);
	top_screen__close();
	top_view__free(&top.view);
	top_table__free(&top.table);
	profile__free(top.profile);
	return err;
}

const struct command top_command = {
	.name = "top",
	.summary = "Show the functions that are running now, by exact rates",
	.usage = "SOURCE",
	.example = "  rtit top -p 1234\n"
		   "  rtit top -a\n"
		   "  rtit top -i perf.data",
	.takes = CLI_SOURCE | CLI_DAEMON,
	.options = options,
	.parse = parse,
	.run = run,
};
