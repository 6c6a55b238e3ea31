// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "options/profile_request.h"
#include "options/time_option.h"
#include "rtit/narrowing_options.h"
#include "util/parse.h"

enum {
	KEY_TIME = CLI_KEY_NARROWING,
	KEY_TID,
	KEY_FUNCTION,
	KEY_OBJECT,
	KEY_PERCENT_LIMIT,
};

static const struct argp_option options[] = {
	{ "time", KEY_TIME, "FROM,TO", 0, "Only this time: " TIME_OPTION_HELP, 0 },
	{ "tid", KEY_TID, "LIST", 0, "Only these threads", 0 },
	{ "function", KEY_FUNCTION, "NAME", 0,
	  "Only its calls, and all within them; may be repeated", 0 },
	{ "object", KEY_OBJECT, "FILE", 0,
	  "Only the code of this program or library; may be repeated", 0 },
	{ "percent-limit", KEY_PERCENT_LIMIT, "N", 0, "Show no row that has less than N%", 0 },
	{},
};

static int describe(struct narrowing *narrowing, int key, const char *arg)
{
	char *before = narrowing->text;

	if (asprintf(&narrowing->text, "%s%s--%s %s", before ?: "", before ? " " : "",
		     options[key - KEY_TIME].name, arg) < 0)
		return -ENOMEM;
	free(before);
	return 0;
}

/* As in perf, it may be a list. A path is taken whole. */
static int add_objects(struct narrowing *narrowing, char *arg)
{
	const char *separators = strchr(arg, '/') ? "" : ",";
	int err = 0;

	for (char *name; !err && (name = strsep(&arg, separators));)
		err = vec_add(&narrowing->objects, parse__trim(name));
	return err;
}

static int add(struct cli *cli, int key, char *arg)
{
	struct narrowing *narrowing = &cli->narrowing;

	if (key == KEY_TIME)
		return time_option__parse(&narrowing->times, arg, &cli->error);
	if (key == KEY_TID)
		return id_list__parse(&narrowing->tids, arg, &cli->error);
	if (!*arg)
		return error__set(&cli->error, EINVAL, "the name is empty");
	if (key == KEY_FUNCTION ? vec_add(&narrowing->under, arg) : add_objects(narrowing, arg))
		return error__no_memory(&cli->error);
	return 0;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct cli *cli = state->input;
	struct narrowing *narrowing = &cli->narrowing;
	int err;

	if (key < KEY_TIME || key > KEY_PERCENT_LIMIT)
		return ARGP_ERR_UNKNOWN;
	arg = parse__trim(arg);
	if (key == KEY_PERCENT_LIMIT) {
		if (!parse__percent(arg, &cli->percent_limit) || cli->percent_limit > 100)
			cli__usage_error(state, "--percent-limit takes 0 to 100, not '%s'", arg);
		return 0;
	}
	err = describe(narrowing, key, arg) ? error__no_memory(&cli->error) : add(cli, key, arg);
	if (err)
		cli__usage_error(state, "--%s: %s", options[key - KEY_TIME].name,
				 cli->error.message);
	return 0;
}

const struct argp narrowing_argp = { .options = options, .parser = parse };

void narrowing_options__sort(const struct argp_state *state, char *arg, unsigned int allowed,
			     unsigned int *flags)
{
	struct rtit_error error;

	if (sort_keys__parse(arg, allowed, flags, &error))
		cli__usage_error(state, "%s", error.message);
}

bool narrowing_options__check(const struct cli *cli, const struct profile *profile,
			      const char *input)
{
	const struct narrowing *narrowing = &cli->narrowing;
	bool empty = narrowing->text && !profile->totals.instructions;

	if (empty)
		cli__warn("nothing ran%s%s within %s", input ? " in " : "", input ?: "",
			  narrowing->text);
	vec_for_each(miss, &profile->misses)
		cli__warn("%s%s%s", input ?: "", input ? ": " : "", *miss);
	if (empty && narrowing->tids.ids.len)
		cli__warn("'rtit profile --sort thread' lists the threads that ran");
	if (empty && narrowing->times.len)
		cli__warn("a time without a unit is on the trace's clock; 0ms,10ms is its start");
	return !empty && !profile->misses.len;
}
