/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the window of rtit debug, from as little of the recording as it can. */
#ifndef RTIT_DEBUG_WINDOW_H
#define RTIT_DEBUG_WINDOW_H

#include "analysis/window.h"
#include "rtit/cli.h"

/* Opens the source. *@window has a thread, and lives as long as @cli->session. */
int debug_window__decode(struct cli *cli, struct window_options *options,
			 const struct window **window);

#endif
