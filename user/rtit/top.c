// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>
#include "export/annotation.h"
#include "profile/groups.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "rtit/narrowing_options.h"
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
	{ "sort", 's', "KEY", 0, "List by function (the default), object, command or process", 0 },
	{},
};

static s64 delay_ms = 1000;
static unsigned int grouping; /* one of PROFILE_GROUPS, or 0 */

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct cli *cli = state->input;
	u64 ns;

	if (key == ARGP_KEY_END && cli->input && !strcmp(cli->input, "-"))
		cli__usage_error(state, "top reads keys from standard input; give -i a file");
	if (key == ARGP_KEY_END && cli->triggered)
		cli__usage_error(state, "top shows a capture as it runs; read a snapshot with -i");
	if (key == ARGP_KEY_END && cli->capture_id && (grouping & PROFILE_TASKS))
		cli__usage_error(
			state, "a capture is not counted by command or process; give top a target");
	if (key == 's') {
		grouping = 0;
		narrowing_options__sort(state, arg, PROFILE_FUNCTIONS | PROFILE_GROUPS, &grouping);
		if (grouping & (grouping - 1))
			cli__usage_error(state, "top takes one key for --sort");
		grouping &= PROFILE_GROUPS;
		return 0;
	}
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
	const struct profiler_options wanted = {
		PROFILE_FUNCTIONS | (grouping & PROFILE_TASKS ?: PROFILE_STACKS),
		.monotonic = true,
		.narrowing = &cli->narrowing,
		.annotates = !grouping,
	};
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
	int err = client__profile(cli, "json&tree=1", profile);

	err = err ?: narrowing__apply(&cli->narrowing, profile, "the capture", &cli->error);
	if (err)
		profile__free(profile);
	return err;
}

static int regroup(struct cli *cli, struct profile *profile)
{
	struct profile functions = *profile;
	int err = profile__regroup(profile, &functions, grouping);

	profile__free(&functions);
	return err ? error__no_memory(&cli->error) : 0;
}

static bool is_opened(const struct function *function, void *view)
{
	return function__hash(function) == ((const struct top_view *)view)->code.key;
}

static int print_code(struct top *top, FILE *out)
{
	struct annotation annotation = {};
	int err;

	if (top->cli->capture_id) {
		fputs("rtitd does not count instructions by address; use 'rtit annotate' on a snapshot\n",
		      out);
		return 0;
	}
	err = profiler__annotate(top->cli->session.analysis, is_opened, &top->view, &annotation) ?:
		      annotation__print(out, &annotation, &top->view.all);
	if (!annotation.listings.len)
		fputs("No code of it has run.\n", out);
	annotation__free(&annotation);
	return err;
}

/* Give the view the annotation that it shows, if any. */
static int update_code(struct top *top)
{
	char *text = NULL;
	size_t size;
	FILE *out;
	int err;

	if (!top->view.code.key)
		return 0;
	out = open_memstream(&text, &size);
	err = out ? print_code(top, out) : -ENOMEM;
	if (out && fclose(out))
		err = -ENOMEM;
	return top_code__set(&top->view.code, text) ?: err;
}

static int update(struct top *top)
{
	struct profile all = {}, recent = {};
	struct top_view *view = &top->view;
	s64 now = monotonic_ms();
	int err = top->cli->capture_id ? ask_daemon(top->cli, &all) : read_profile(top, &all);

	if (!err && grouping)
		err = regroup(top->cli, &all);
	if (err)
		return err;
	if (profile__subtract(&recent, &all, &view->all)) {
		profile__free(&all);
		return error__no_memory(&top->cli->error);
	}
	profile__free(&view->all);
	profile__free(&view->recent);
	all.percent_limit = top->cli->percent_limit;
	recent.percent_limit = all.percent_limit;
	view->all = all;
	view->recent = recent;
	view->ended = !top->more;
	/* A file is not read at the speed at which it was traced, so it has no rates. */
	view->interval_ms = top->updated_ms && !is_stored(top->cli) ? now - top->updated_ms : 0;
	top->updated_ms = now;
	if (top_view__update(&top->view) || update_code(top))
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
		if (view->code.key && !view->code.text) {
			if (update_code(top))
				return error__no_memory(&top->cli->error);
			top_screen__draw(view);
		}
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
		.view = { .order = TOP_INSTRUCTIONS,
			  .grouping = grouping,
			  .narrowed = cli->narrowing.text },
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
		   "  rtit top -a --sort command\n"
		   "  rtit top -i perf.data",
	.takes = CLI_SOURCE | CLI_DAEMON | CLI_NARROWING,
	.options = options,
	.parse = parse,
	.run = run,
};
