// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "export/annotation.h"
#include "profile/groups.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "rtit/narrowing_options.h"
#include "util/escape.h"
#include "util/parse.h"

static const struct argp_option options[] = {
	{ "sort", 's', "KEY", 0, "Also show its instructions by object, command or process", 0 },
	{},
};

static unsigned int groups;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct cli *cli = state->input;
	struct function_names *names = &cli->narrowing.functions;

	if (key == 's') {
		narrowing_options__sort(state, arg, PROFILE_GROUPS, &groups);
		return 0;
	}
	if (key == ARGP_KEY_END && (!names->len || !*names->items[0]))
		cli__usage_error(state, "name the function, as 'rtit profile' lists it");
	if (key != ARGP_KEY_ARG || (state->quoted && state->next > state->quoted))
		return ARGP_ERR_UNKNOWN;
	if (names->len)
		cli__usage_error(
			state,
			"'%s' is a second function; a recording follows -i, and a command follows --",
			arg);
	return -vec_add(names, parse__trim(arg));
}

static bool has_run(const struct function *function, void *context __maybe_unused)
{
	return function->self.instructions;
}

static int explain_absence(struct cli *cli, const struct profile *profile)
{
	const char *name = cli->narrowing.functions.items[0];

	text__warnings(stderr, "rtit: warning: ", profile);
	if (cli->narrowing.text)
		return error__set(&cli->error, ENOENT, "no function called '%s' ran within %s",
				  name, cli->narrowing.text);
	return error__set(
		&cli->error, ENOENT,
		"no function called '%s' ran; 'rtit profile' lists those that did, by their full names, and says if names are missing; an inlined one is part of its caller",
		name);
}

static int print(struct cli *cli, const struct annotation *annotation,
		 const struct profile *profile)
{
	if (cli->format || !isatty(fileno(cli->out)))
		text__warnings(stderr, "rtit: warning: ", profile);
	narrowing_options__check(cli, profile, NULL);
	vec_for_each(listing, &annotation->listings)
		if (listing->is_ifunc)
			cli__warn("%s in %s " IFUNC_ADVICE, listing->function->name,
				  basename(function__object(listing->function)));
	if (cli->format)
		return annotation__print_json(cli->out, annotation, profile);
	if (profile->narrowed) {
		fputs("# only ", cli->out);
		escape__print(cli->out, profile->narrowed, 0);
		fputc('\n', cli->out);
	}
	text__warnings(cli->out, "# warning: ", profile);
	return annotation__print(cli->out, annotation, profile);
}

static int run(struct cli *cli)
{
	const struct profiler_options wanted = { PROFILE_FUNCTIONS | groups,
						 .narrowing = &cli->narrowing, .annotates = true,
						 .cycles = true };
	struct annotation annotation = {};
	struct profile profile = {};
	int err = decode__profile(cli, &wanted, &profile);

	if (err)
		return err;
	profile.percent_limit = cli->percent_limit;
	if (!profile.totals.instructions)
		err = explain_absence(cli, &profile);
	else if (profiler__annotate(cli->session.analysis, has_run, NULL, &annotation) ||
		 print(cli, &annotation, &profile))
		err = error__no_memory(&cli->error);
	annotation__free(&annotation);
	profile__free(&profile);
	return err;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's source and disassembly, with exact counts",
	.usage = "FUNCTION SOURCE",
	.example = "  rtit annotate parse -- ./prog arg\n"
		   "  rtit annotate 'Table::find' --percent-limit 1 -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON | CLI_NARROWING,
	.format = cli__text_or_json,
	.options = options,
	.parse = parse,
	.run = run,
};
