/* SPDX-License-Identifier: GPL-2.0 */
/* The live source, which traces a running target, and its additional operations. */
#ifndef RTIT_SOURCE_LIVE_H
#define RTIT_SOURCE_LIVE_H

#include "capture/options.h"
#include "source/source.h"

struct capture_sink;
struct live_source;

/*
 * When this returns, tracing is on or, with @options->on_exec, starts at the exec. @source ends
 * when the target does. *@live, unless @live is NULL, is valid until @source is closed.
 */
int source__open_live(struct source **source, struct live_source **live,
		      const struct capture_options *options, const char *symfs,
		      struct rtit_error *error);

struct capture *live_source__capture(struct live_source *live);

/* A lower bound on the nanoseconds for which its buffers were full. */
u64 live_source__lost_time(const struct live_source *live);

/* Close the perf events but keep the machine. Call when nothing more will be read. */
void live_source__detach(struct live_source *live);

/*
 * For triggers; both need the capture's lock. @tap, unless NULL, is called with each record from
 * now on, on any thread; set it before decoding begins. live_source__drain() reads the records
 * that are waiting.
 */
void live_source__tap(struct live_source *live, const struct capture_sink *tap);
int live_source__drain(struct live_source *live);

#endif
