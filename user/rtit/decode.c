// SPDX-License-Identifier: GPL-2.0
#include "rtit/client.h"
#include "rtit/decode.h"
#include "rtit/progress.h"

int decode__open_source(struct cli *cli)
{
	int err = cli__open_output(cli);

	if (!err && cli->capture_id)
		err = client__snapshot(cli);
	return err ?: cli__open_source(cli);
}

int decode__run(struct cli *cli, struct pipeline *pipeline, bool streams,
		void (*flush)(void *context), void *context)
{
	struct progress_line line = progress_line__new("decoded", !(streams && !cli->output_path));
	int more;

	do {
		more = pipeline__advance(pipeline, -1, &cli->error);
		if (flush)
			flush(context);
		/* A target that runs may write to the terminal itself. */
		if (cli->input || cli->pt || source__has_long_ended(cli->source))
			progress_line__show(&line, pipeline__progress(pipeline));
	} while (more > 0 && !ferror(cli->out));
	progress_line__clear(&line);
	return MIN(more, 0);
}

int decode__report(struct cli *cli, const struct report_format *format)
{
	struct profile_options options = format->needs;
	struct profile *profile = NULL;
	struct report report = {};
	int err;

	options.threads = cli->jobs;
	err = decode__open_source(cli) ?:
					 profile__new(&profile, cli->source, &options, &cli->error);
	err = err ?: decode__run(cli, profile__pipeline(profile), false, NULL, NULL);
	err = err ?: profile__report(profile, &report, &cli->error);
	if (!err && format->print(cli->out, &report))
		err = error__no_memory(&cli->error);
	cli->exact = report__is_exact(&report);
	report__free(&report);
	profile__free(profile);
	return err;
}
