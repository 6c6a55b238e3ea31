// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include "rtit/client.h"
#include "rtit/decode.h"
#include "rtit/progress.h"
#include "source/open.h"

int decode__open_source(struct cli *cli)
{
	int err = cli__open_output(cli);

	if (!err && cli->capture_id)
		err = client__snapshot(cli);
	return err ?: cli__open_source(cli);
}

bool decode__can_read_again(const struct cli *cli)
{
	struct stat input;

	return cli->input && strcmp(cli->input, "-") != 0 && !stat(cli->input, &input) &&
	       (S_ISREG(input.st_mode) || S_ISDIR(input.st_mode));
}

/* A frozen trace ends at the trigger. For a pipe, the trigger's time must do. */
int decode__cutoff(struct cli *cli, struct cutoff *cutoff)
{
	struct session first = {};
	int err;

	*cutoff = (struct cutoff){ .mark = source__mark(cli->session.source) };
	if (!cutoff->mark || (cutoff->mark->flags & MARK_FROZEN) || !decode__can_read_again(cli))
		return 0;
	err = source__open_file(&first.source, cli->input, cli->symfs, &cli->error);
	err = err ?: session__find_trigger(&first, &cutoff->point, &cli->error);
	session__close(&first);
	return err;
}

int decode__start(struct cli *cli, struct analysis *analysis)
{
	int err = session__start(&cli->session, analysis, &cli->error);

	if (!err && cli->jobs > pipeline__threads(cli->session.pipeline))
		cli__warn("-j has no effect: this result needs the trace in order, on one thread");
	return err ?: cli__start_cmd(cli);
}

struct decoding {
	struct cli *cli;
	struct progress_line line;
	void (*flush)(void *context);
	void *context;
};

static bool after_step(void *context)
{
	struct decoding *decoding = context;
	struct cli *cli = decoding->cli;

	if (decoding->flush)
		decoding->flush(decoding->context);
	/* A target that is still running may write to the terminal itself. */
	if (cli->input || cli->pt || source__has_long_ended(cli->session.source))
		progress_line__show(&decoding->line, session__progress(&cli->session));
	return !ferror(cli->out);
}

int decode__run(struct cli *cli, bool streams, void (*flush)(void *context), void *context)
{
	struct decoding decoding = { cli,
				     progress_line__new("decoded", !streams || cli->output_path),
				     flush, context };
	int err = session__run(&cli->session, after_step, &decoding, &cli->error);

	progress_line__clear(&decoding.line);
	return err;
}

int decode__profile(struct cli *cli, const struct profiler_options *options,
		    struct profile *profile)
{
	struct analysis *profiler = NULL;
	int err = decode__open_source(cli);

	err = err ?: profiler__new(&profiler, cli->session.source, options, &cli->error);
	err = err ?: decode__start(cli, profiler);
	err = err ?: decode__run(cli, false, NULL, NULL);
	err = err ?: session__profile(&cli->session, profile, &cli->error);
	cli->exact = !err && profile__is_exact(profile);
	return err;
}
