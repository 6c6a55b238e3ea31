// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "options/profile_request.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/decode.h"

static struct profile_request request;

static const char *format_name(size_t index)
{
	return profile_formats[index].name;
}

/* The table of durations takes the place of the table of functions. */
static bool hides_children(void)
{
	return request.format->is_table && (request.asked & PROFILE_STACKS) &&
	       (request.asked & PROFILE_DURATIONS) &&
	       !(request.asked & (PROFILE_LINES | PROFILE_TREE | PROFILE_THREADS));
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct cli *cli = state->input;
	int err;

	if (key == ARGP_KEY_END) {
		request.format = &profile_formats[cli->format];
		err = profile_request__check(&request, &cli->error);
		if (hides_children())
			cli__warn("--children has no effect on the table of --durations; add -g");
	} else {
		err = profile_request__parse(&request, key, arg, &cli->error);
	}
	if (err && err != -ENOENT)
		cli__usage_error(state, "%s", cli->error.message);
	return err ? ARGP_ERR_UNKNOWN : 0;
}

static int decode(struct cli *cli)
{
	const struct profiler_options options = { profile_request__flags(&request), request.object,
						  false };
	struct profile profile = {};
	int err = decode__profile(cli, &options, &profile);

	if (err)
		return err;
	if (!request.format->is_table || !isatty(fileno(cli->out)))
		text__warnings(stderr, "rtit: warning: ", &profile);
	if (profile.object && !request.object)
		cli__warn("this is the profile of %s; --object chooses another", profile.object);
	err = request.format->print(cli->out, &profile) ? error__no_memory(&cli->error) : 0;
	text__advice(stderr, "rtit: hint: ", &profile);
	profile__free(&profile);
	return err;
}

/* What the capture does not count is decoded from a snapshot, if the capture can take one. */
static int ask_daemon(struct cli *cli, const char *query)
{
	int err = client__show(cli, "profile", query);
	struct rtit_error refusal;

	if (err != -ENODATA)
		return err;
	refusal = cli->error;
	err = decode(cli);
	if (err == -ENODATA && !cli->input)
		cli->error = refusal;
	return err;
}

static int run(struct cli *cli)
{
	int err = request.format->binary ? cli__check_binary(cli, request.format->name) : 0;
	struct profile_query query;

	if (!err && cli->capture_id && !cli->triggered &&
	    profile_request__to_query(&request, &query))
		return ask_daemon(cli, query.text);
	return err ?: decode(cli);
}

const struct command profile_command = {
	.name = "profile",
	.summary = "Count each function's calls, instructions and time exactly",
	.usage = "SOURCE",
	.example = "  rtit profile -- ./prog arg\n"
		   "  rtit profile --durations -p 1234\n"
		   "  rtit profile --format svg -o flame.svg -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.format = format_name,
	.options = profile_request_options,
	.parse = parse,
	.run = run,
};
