// SPDX-License-Identifier: GPL-2.0
#include "rtit/client.h"
#include "rtit/commands.h"
#include "rtit/decode.h"

static const char *format_name(size_t index)
{
	return totals_formats[index].name;
}

static int run(struct cli *cli)
{
	const struct profile_format *format = &totals_formats[cli->format];
	struct profile profile = {};
	int err;

	if (cli->capture_id && !cli->triggered)
		return client__show(cli, "stat", format->name);
	err = decode__profile(cli, &(struct profiler_options){ .flags = format->needs }, &profile);
	if (!err && format->print(cli->out, &profile))
		err = error__no_memory(&cli->error);
	profile__free(&profile);
	return err;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count instructions, branches and calls exactly",
	.usage = "SOURCE",
	.example = "  rtit stat -- ./prog arg\n"
		   "  rtit stat --json -i perf.data",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.format = format_name,
	.run = run,
};
