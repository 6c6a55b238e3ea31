// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include "export/archive.h"
#include "rtit/commands.h"
#include "rtit/decode.h"
#include "util/file.h"

enum {
	KEY_DEBUG_FILES = CLI_KEY_OWN
};

static const struct argp_option options[] = {
	{ "debug-files", KEY_DEBUG_FILES, NULL, 0,
	  "Also the separate debug files, for names and lines where they are not installed", 0 },
	{},
};

static void warn_of_missing(const char *path, const char *problem)
{
	cli__warn("warning: the archive lacks %s: %s", path, problem);
}

static struct archive_options asked = { .missing = warn_of_missing };

static error_t parse(int key, char *arg __maybe_unused, struct argp_state *state)
{
	const struct cli *cli = state->input;

	if (key == KEY_DEBUG_FILES)
		asked.debug_files = true;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!cli->output_path)
		cli__usage_error(state, "name the archive with -o");
	return 0;
}

static int run(struct cli *cli)
{
	struct archive_summary summary;
	int err;

	/* As private as a recording. */
	umask(0077);
	err = cli__check_binary(cli, "archive") ?: decode__open_source(cli);
	err = err ?: archive__write(cli->out, cli->session.source, &asked, &summary, &cli->error);
	if (err)
		return err;
	if (cli__interrupted())
		return error__set(&cli->error, EINTR, "interrupted, so there is no archive");
	if (fflush(cli->out) || ferror(cli->out))
		return file__write_error(cli->output.name, errno, &cli->error);
	cli->exact = !summary.missing;
	if (asked.debug_files)
		cli__warn("archived the trace, %zu files and %zu debug files", summary.files,
			  summary.debug_files);
	else
		cli__warn("archived the trace and %zu files", summary.files);
	return 0;
}

const struct command archive_command = {
	.name = "archive",
	.summary = "Pack a recording with the programs that it needs, for another machine",
	.usage = "-i FILE -o FILE",
	.example = "  rtit archive -i perf.data -o crash.rtit\n"
		   "  rtit catch -i crash.rtit       (every subcommand reads an archive)",
	.takes = CLI_OUTPUT | CLI_RECORDING | CLI_DAEMON | CLI_STRICT,
	.options = options,
	.parse = parse,
	.run = run,
};
