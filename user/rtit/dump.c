// SPDX-License-Identifier: GPL-2.0
#include "export/dump.h"
#include "export/format.h"
#include "rtit/commands.h"
#include "rtit/decode.h"

static int run(struct cli *cli)
{
	int err = decode__open_source(cli)    ?:
			  cli__start_cmd(cli) ?:
			  dump__print(cli->out, cli->session.source, &cli->exact, &cli->error);

	if (!err)
		text__status(stderr, "rtit: warning: ", source__status(cli->session.source));
	return err;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "Print the packets of a trace, one a line",
	.usage = "SOURCE",
	.example = "  rtit dump -i perf.data\n"
		   "  rtit dump --pt trace.bin",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON | CLI_NO_CODE,
	.run = run,
};
