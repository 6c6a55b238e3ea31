// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "options/profile_request.h"
#include "profile/groups.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "rtit/narrowing_options.h"

#define OF_ONE_OBJECT (PROFILE_COVERAGE | PROFILE_BLOCKS)

static struct profile_request request = { .with_lines = true };
static const char *object; /* for a format that is about one */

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

/* For lcov and bolt, --object says what the file is about, and branches into it count too. */
static void check_narrowing(const struct argp_state *state, struct cli *cli)
{
	struct narrowing *narrowing = &cli->narrowing;

	if (cli->percent_limit && !request.format->has_limit)
		cli__usage_error(state,
				 "--percent-limit is not for --format %s, only for: text json svg",
				 request.format->name);
	if (!(request.format->needs & OF_ONE_OBJECT) || !narrowing->objects.len)
		return;
	object = narrowing->objects.items[narrowing->objects.len - 1];
	if (narrowing->objects.len > 1)
		cli__warn("--format %s takes one --object, so the last is used",
			  request.format->name);
	narrowing->objects.len = 0;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct cli *cli = state->input;
	int err;

	if (key == ARGP_KEY_END) {
		request.format = &profile_formats[cli->format];
		err = profile_request__check(&request, &cli->error);
		check_narrowing(state, cli);
		if (hides_children())
			cli__warn("--children has no effect on the table of --durations; add -g");
	} else {
		err = profile_request__parse(&request, key, arg, &cli->error);
	}
	if (err && err != -ENOENT)
		cli__usage_error(state, "%s", cli->error.message);
	return err ? ARGP_ERR_UNKNOWN : 0;
}

static int print(struct cli *cli, struct profile *profile)
{
	int err;

	profile->percent_limit = cli->percent_limit;
	narrowing_options__check(cli, profile, NULL);
	if (profile->object && !object)
		cli__warn("this is the profile of %s; --object chooses another", profile->object);
	err = request.format->print(cli->out, profile) ? error__no_memory(&cli->error) : 0;
	text__advice(stderr, "rtit: hint: ", profile);
	return err;
}

static int decode(struct cli *cli)
{
	const struct profiler_options options = { profile_request__flags(&request), object,
						  .narrowing = &cli->narrowing };
	struct profile profile = {};
	int err = decode__profile(cli, &options, &profile);

	if (err)
		return err;
	if (!request.format->is_table || !isatty(fileno(cli->out)))
		text__warnings(stderr, "rtit: warning: ", &profile);
	err = print(cli, &profile);
	profile__free(&profile);
	return err;
}

/* rtitd does not narrow, so that is done here, from its JSON. */
static int narrow_capture(struct cli *cli)
{
	unsigned int flags;
	struct profile profile = {};
	int err;

	request.with_lines = false;
	flags = profile_request__flags(&request);
	err = client__profile(cli, "json&tree=1", &profile);
	if (!err && !profile__has(&profile,
				  flags & ~(PROFILE_OBJECTS | PROFILE_LOCATIONS | PROFILE_BY_TIME)))
		err = error__set(&cli->error, ENODATA,
				 "the capture does not count that, and keeps no trace to decode");
	err = err ?: narrowing__apply(&cli->narrowing, &profile, "the capture", &cli->error);
	profile.flags = flags;
	err = err ?: cli__open_output(cli) ?: print(cli, &profile);
	profile__free(&profile);
	return err;
}

/* What the capture does not count is decoded from a snapshot, if the capture can take one. */
static int ask_daemon(struct cli *cli)
{
	bool narrows = cli->narrowing.text || cli->percent_limit ||
		       (request.asked & PROFILE_GROUPS);
	struct profile_query query;
	struct rtit_error refusal;
	int err;

	if (!narrows && !profile_request__to_query(&request, &query))
		return decode(cli);
	err = narrows ? narrow_capture(cli) : client__show(cli, "profile", query.text);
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

	return err ?: cli->capture_id && !cli->triggered ? ask_daemon(cli) : decode(cli);
}

const struct command profile_command = {
	.name = "profile",
	.summary = "Count each function's calls, instructions and time exactly",
	.usage = "SOURCE",
	.example = "  rtit profile -- ./prog arg\n"
		   "  rtit profile --durations -p 1234\n"
		   "  rtit profile --sort command -- make\n"
		   "  rtit profile --function parse --percent-limit 1 -i perf.data\n"
		   "  rtit profile --format svg -o flame.svg -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON | CLI_NARROWING,
	.format = format_name,
	.options = profile_request_options,
	.parse = parse,
	.run = run,
};
