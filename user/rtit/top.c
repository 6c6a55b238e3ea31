// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include "profile/json.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "rtit/top_screen.h"
#include "util/monotonic.h"
#include "util/parse.h"

#define LEAST_DELAY_MS 100
#define MOST_DELAY_MS  3600000
/* The longest wait before keys are read, and for decoding to catch up before an update. */
#define KEY_MS	    50
#define CATCH_UP_MS 500

struct top {
	struct cli *cli;
	s64 updated_ms; /* 0 before the first update */
	struct top_view view;
	int more; /* positive until the source ends */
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
	if (key == ARGP_KEY_END && cli->triggered)
		cli__usage_error(state, "top shows a capture as it runs; read a snapshot with -i");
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
static int start_session(struct cli *cli)
{
	const struct profiler_options wanted = { PROFILE_FUNCTIONS | PROFILE_STACKS,
						 .monotonic = true };
	struct analysis *profiler = NULL;
	static const int streams[] = { STDIN_FILENO, STDERR_FILENO };
	int saved[ARRAY_SIZE(streams)], null = open("/dev/null", O_RDWR | O_CLOEXEC), err;

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
		saved[i] = isatty(streams[i]) ? fcntl(streams[i], F_DUPFD_CLOEXEC, 0) : -1;
		if (saved[i] >= 0)
			dup2(null, streams[i]);
	}
	err = cli__open_source(cli);
	err = err ?: profiler__new(&profiler, cli->session.source, &wanted, &cli->error);
	err = err ?: decode__start(cli, profiler);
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
	top->more = session__step(&top->cli->session, timeout_ms, &top->cli->error);
	return MIN(top->more, 0);
}

static bool is_stored(const struct cli *cli)
{
	return cli->input || cli->pt;
}

/* A rate is exact if the profile has all that ran up to its time, and no more. */
static int read_profile(struct top *top, struct profile *profile)
{
	struct cli *cli = top->cli;
	bool drained;
	int more = session__drain(&cli->session, is_stored(cli) ? 0 : CATCH_UP_MS, &drained,
				  &cli->error);
	int err = MIN(more, 0) ?: session__profile(&cli->session, profile, &cli->error);

	top->more = more;
	cli->exact = drained && profile__is_exact(profile);
	return err;
}

static int ask_daemon(struct cli *cli, struct profile *profile)
{
	json_t *json = NULL;
	char *text = NULL;
	size_t size = 0;
	int err;

	cli->out = open_memstream(&text, &size);
	if (!cli->out)
		return error__no_memory(&cli->error);
	err = client__show(cli, "profile", "json&tree=1");
	if (!fclose(cli->out))
		json = json_loadb(text, size, 0, NULL);
	cli->out = NULL;
	if (!err && profile__read_json(profile, json, NULL))
		err = error__set(&cli->error, EPROTO,
				 "cannot read the profile from %s; is it rtitd's socket?",
				 cli->socket);
	json_decref(json);
	free(text);
	return err;
}

static int update(struct top *top)
{
	struct profile all = {}, recent = {};
	struct top_view *view = &top->view;
	s64 now = monotonic_ms();
	int err = top->cli->capture_id ? ask_daemon(top->cli, &all) : read_profile(top, &all);

	if (err)
		return err;
	if (profile__subtract(&recent, &all, &view->all)) {
		profile__free(&all);
		return error__no_memory(&top->cli->error);
	}
	profile__free(&view->all);
	profile__free(&view->recent);
	view->all = all;
	view->recent = recent;
	view->ended = !top->more;
	/* A file is not read at the speed at which it was traced, so it has no rates. */
	view->interval_ms = top->updated_ms && !is_stored(top->cli) ? now - top->updated_ms : 0;
	top->updated_ms = now;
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
		bool decodes = !top->cli->capture_id && top->more;

		if (top_screen__take_keys(view, decodes ? 0 : KEY_MS))
			return error__no_memory(&top->cli->error);
		if (decodes)
			err = advance(top, KEY_MS);
		if (!err && !view->paused && !view->ended &&
		    (!top->more || monotonic_ms() >= top->updated_ms + delay_ms))
			err = update(top);
	}
	return err;
}

static int run(struct cli *cli)
{
	struct top top = {
		.cli = cli,
		.view = { .order = TOP_INSTRUCTIONS },
		.more = 1,
	};
	int err = top_screen__open(&cli->error);

	cli->capture.consumer = CONSUMER_CURRENT;
	if (!err && !cli->capture_id)
		err = start_session(cli);
	err = err ?: show(&top);
	top_screen__close();
	top_view__free(&top.view);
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
