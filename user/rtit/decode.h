/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands that decode share. */
#ifndef RTIT_DECODE_H
#define RTIT_DECODE_H

#include "export/format.h"
#include "rtit/cli.h"

/* As cli__open_source(), but --capture is a source too: a snapshot of it, taken now. */
int decode__open_source(struct cli *cli);

/* Whether the source is a stored one that can be opened again. */
bool decode__can_read_again(const struct cli *cli);

/* For a source that is open. It may read a snapshot once through, to find its trigger. */
int decode__cutoff(struct cli *cli, struct cutoff *cutoff);

/* Start the session with @analysis, which it takes over, and then let CMD run. */
int decode__start(struct cli *cli, struct analysis *analysis);

/*
 * Run the session to its end, or until the output fails. A long decode shows its progress on a
 * terminal, unless the result is being written there (@streams). @flush, unless NULL, is called
 * before each wait for more trace.
 */
int decode__run(struct cli *cli, bool streams, void (*flush)(void *context), void *context);

/* Open the source and profile all of it. Sets @cli->exact. */
int decode__profile(struct cli *cli, const struct profiler_options *options,
		    struct profile *profile);

#endif
