// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "export/diff.h"
#include "options/profile_request.h"
#include "profile/groups.h"
#include "profile/json_file.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "rtit/narrowing_options.h"
#include "util/file.h"
#include "util/parse.h"

#define SORT_KEYS (PROFILE_FUNCTIONS | PROFILE_LINES | PROFILE_TREE | PROFILE_GROUPS)

enum {
	KEY_FAIL_ABOVE = CLI_KEY_OWN,
	KEY_WEIGHT,
};

static const struct argp_option options[] = {
	{ "sort", 's', "KEY", 0,
	  "Compare by function (the default), line, stack, object, command or process", 0 },
	{ "weight", KEY_WEIGHT, "W", 0, "Compare instructions (the default) or time", 0 },
	{ "fail-above", KEY_FAIL_ABOVE, "N%", 0,
	  "Exit with status 3 if the total, or that of --function, has grown by more than N%, or if an input is not exact",
	  0 },
	{},
};

static const struct {
	const char *name;
	int (*print)(FILE *out, const struct diff *diff, const char *const names[NR_SIDES]);
	unsigned int needs;
} formats[] = {
	{ "text", diff__print, 0 },
	{ "json", diff__print_json, 0 },
	{ "svg", diff__print_svg, PROFILE_TREE },
	{},
};

static const char *inputs[NR_SIDES];
static unsigned int flags = PROFILE_FUNCTIONS;
static double limit = -1; /* --fail-above */

static const char *format_name(size_t index)
{
	return formats[index].name;
}

static void finish_parsing(const struct argp_state *state, const struct cli *cli)
{
	if (!inputs[NEW])
		cli__usage_error(state,
				 "name two recordings, archives or JSON profiles: OLD and NEW");
	if (!strcmp(inputs[OLD], "-") && !strcmp(inputs[NEW], "-"))
		cli__usage_error(state, "only one input can be standard input");
	for_each_side(side)
		if (cli->output_path && file__is_same(cli->output_path, inputs[side]))
			cli__usage_error(state, "-o %s would replace an input; name another file",
					 cli->output_path);
	if (formats[cli->format].needs && (flags & (PROFILE_LINES | PROFILE_GROUPS)))
		cli__usage_error(state, "a flame graph shows stacks; leave out --sort");
	if ((flags & PROFILE_TASKS) && (flags & PROFILE_BY_TIME))
		cli__usage_error(state,
				 "commands and processes have only instructions, and no time");
	flags |= formats[cli->format].needs;
	if (flags & (PROFILE_TREE | PROFILE_BY_TIME))
		flags |= PROFILE_STACKS;
	if ((flags & PROFILE_LINES) && (flags & PROFILE_BY_TIME))
		flags |= PROFILE_LINE_TOTALS;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	switch (key) {
	case 's':
		narrowing_options__sort(state, arg, SORT_KEYS, &flags);
		return 0;
	case KEY_WEIGHT:
		if (weight__parse(arg, &flags, &((struct cli *)state->input)->error))
			cli__usage_error(state, "%s", ((struct cli *)state->input)->error.message);
		return 0;
	case KEY_FAIL_ABOVE:
		if (!parse__percent(arg, &limit))
			cli__usage_error(state,
					 "--fail-above takes a percentage, such as 0.5%%, not '%s'",
					 arg);
		return 0;
	case ARGP_KEY_ARG:
		if (inputs[NEW])
			cli__usage_error(state, "'%s' is a third input; diff takes OLD and NEW",
					 arg);
		inputs[!!inputs[OLD]] = arg;
		return 0;
	case ARGP_KEY_END:
		finish_parsing(state, state->input);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int check_contents(struct cli *cli, const char *path, const struct profile *profile)
{
	static const struct {
		unsigned int flag;
		const char *what;
		const char *option;
	} contents[] = {
		{ PROFILE_LINE_TOTALS, "time for each line", "--sort line --children" },
		{ PROFILE_LINES, "lines", "--sort line" },
		{ PROFILE_TREE, "call tree", "-g" },
		{ PROFILE_STACKS, "time", "--children" },
		{ PROFILE_COMMANDS, "commands", "--sort command" },
		{ PROFILE_PROCESSES, "processes", "--sort process" },
	};
	unsigned int held = profile->flags | (profile->nodes.len ? PROFILE_TREE : 0);

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
		if (flags & ~held & contents[i].flag)
			return error__set(
				&cli->error, ENODATA,
				"%s has no %s%s; compare the recording, or make the profile with %s%s%s",
				path, contents[i].what, cli->narrowing.text ? " for that part" : "",
				contents[i].option, cli->narrowing.text ? " " : "",
				cli->narrowing.text ?: "");
	if ((flags & PROFILE_BY_TIME) && profile->totals.instructions &&
	    !profile__whole(profile).time)
		return error__set(&cli->error, ENODATA,
				  "%s has no time: its trace had no timing packets", path);
	return 0;
}

static int load_json(struct cli *cli, const char *path, struct profile *profile)
{
	int err = profile__load_json(profile, path, &cli->error);

	if (!err && profile->narrowed && strcmp(profile->narrowed, cli->narrowing.text ?: "") != 0)
		return error__set(
			&cli->error, EINVAL,
			"%s was made with %s; give diff exactly that, so that both sides count the same part",
			path, profile->narrowed);
	err = err ?: narrowing__apply(&cli->narrowing, profile, path, &cli->error);
	return err ?: check_contents(cli, path, profile);
}

static int decode(struct cli *cli, const char *path, unsigned int more, struct profile *profile)
{
	const struct profiler_options wanted = { flags | more | PROFILE_LOCATIONS,
						 .narrowing = &cli->narrowing };
	int err;

	cli->input = path;
	err = decode__profile(cli, &wanted, profile);
	cli__close_source(cli);
	if (!err && cli__interrupted())
		return error__set(&cli->error, EINTR, "interrupted before %s was read to its end",
				  path);
	return err;
}

/* JSON is read first: it is quick to refuse, and it says whether inlined functions have rows. */
static int load(struct cli *cli, struct profile profiles[NR_SIDES])
{
	bool is_json[NR_SIDES];
	unsigned int inlined = 0;
	int err = 0;

	for_each_side(side) {
		is_json[side] = profile__is_json_file(inputs[side]);
		if (!err && is_json[side])
			err = load_json(cli, inputs[side], &profiles[side]);
		inlined |= profiles[side].flags & PROFILE_INLINED;
	}
	for_each_side(side) {
		if (!err && !is_json[side])
			err = decode(cli, inputs[side], inlined, &profiles[side]);
		if (!err && !profile__has(&profiles[side], inlined))
			err = error__set(&cli->error, EINVAL,
					 "%s was made with --inline, and %s was not", inputs[!side],
					 inputs[side]);
	}
	flags |= inlined;
	return err;
}

static bool passes_gate(const struct diff *diff, const bool chosen[NR_SIDES])
{
	const struct change total = diff__total(diff);
	u64 old = profile__weight(&diff->sides[OLD], total.self[OLD]);
	u64 new = profile__weight(&diff->sides[NEW], total.self[NEW]);

	for_each_side(side) {
		if (!profile__is_exact(&diff->sides[side])) {
			cli__warn("--fail-above: %s is not exact, so the change is not known",
				  inputs[side]);
			return false;
		}
		/* What is missing, such as a function that was renamed, would hide any change. */
		if (!chosen[side] || !total.self[side].instructions) {
			cli__warn("--fail-above: %s lacks what is to be compared", inputs[side]);
			return false;
		}
	}
	if (100.0L * difference(new, old) <= (long double)limit * old)
		return true;
	cli__warn("--fail-above: the change in %s is %s, which is more than %g%%",
		  flags & PROFILE_BY_TIME ? "time" : "instructions",
		  text__change_in_percent(old, new).text, limit);
	return false;
}

static int compare(struct cli *cli, const struct profile profiles[NR_SIDES])
{
	bool chosen[NR_SIDES];
	struct diff diff;
	int err = diff__new(&diff, &profiles[OLD], &profiles[NEW], flags);

	diff.sides[NEW].percent_limit = cli->percent_limit;
	cli->exact = profile__is_exact(&profiles[OLD]) && profile__is_exact(&profiles[NEW]);
	if (!err && (cli->format || !isatty(fileno(cli->out))))
		diff__warnings(stderr, "rtit: warning: ", &diff);
	for_each_side(side)
		chosen[side] = narrowing_options__check(cli, &profiles[side], inputs[side]);
	err = err ?: formats[cli->format].print(cli->out, &diff, inputs);
	fflush(cli->out);
	if (!err && limit >= 0 && !passes_gate(&diff, chosen))
		cli->status = CLI_STATUS_FAILED_CHECK;
	diff__free(&diff);
	return err ? error__no_memory(&cli->error) : 0;
}

static int run(struct cli *cli)
{
	struct profile profiles[NR_SIDES] = {};
	int err = cli__open_output(cli) ?: load(cli, profiles) ?: compare(cli, profiles);

	for_each_side(side)
		profile__free(&profiles[side]);
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Show the exact change between two recordings or JSON profiles",
	.usage = "OLD NEW",
	.example = "  rtit diff old.data new.data\n"
		   "  rtit diff --sort line old.data new.data\n"
		   "  rtit diff --fail-above 1% --function parse main.json new.data\n"
		   "  rtit diff --format svg -o change.svg old.data new.data",
	.takes = CLI_OUTPUT | CLI_STRICT | CLI_DECODING | CLI_NARROWING,
	.format = format_name,
	.options = options,
	.parse = parse,
	.run = run,
};
