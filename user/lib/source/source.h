/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A live capture, a perf.data or a raw trace, as rounds of spans. The source tells its machine
 * about the sideband; nothing after it knows which kind it was.
 */
#ifndef RTIT_SOURCE_SOURCE_H
#define RTIT_SOURCE_SOURCE_H

#include "image/machine.h"
#include "packet/config.h"
#include "perfdata/mark.h"

struct source;

/*
 * Bytes of one stream, which is one AUX buffer. They are where the processor or the file has
 * them, never a copy where that can be avoided, and may begin or end inside a packet.
 */
struct span {
	const u8 *data;
	size_t size; /* at most a few MiB; 0 if the span only reports a loss */
	u64 offset; /* of @data in the stream */
	u64 reference_tsc; /* a TSC value near the span, for its top byte; 0 if unknown */
	u32 stream; /* numbered from 0, without holes */
	s32 cpu; /* -1 in a stream that follows a thread */
	s32 tid; /* the thread that all of it belongs to, or -1: ask the machine about @cpu */
	bool lost; /* trace was lost between the stream's previous span and this one */
	bool restart; /* it does not continue the previous span: a snapshot or an AUX sample */
};

/* A sample of an event that was recorded beside the trace. */
struct sample {
	const char *event; /* its name, as perf gives it; lives as long as the source */
	u64 time;
	u64 ip;
	u64 period;
	s32 cpu;
	s32 pid;
	s32 tid;
};

/* Its arrays last until the next round, the bytes of a span until that is released. */
struct round {
	const struct span *spans; /* those of one stream are in order */
	size_t nr_spans;
	const struct sample *samples; /* in order of time */
	size_t nr_samples;
	/*
	 * No later round has trace of a time before this for a thread that has trace after it so
	 * far. TIME_NEVER in the last round.
	 */
	u64 horizon;
	u64 settled; /* no later round has any trace of a time before this; 0 if unknown */
	u64 lost_sideband; /* times that sideband records were lost since the previous round */
	u64 left; /* bytes that are known to be still to come */
	bool live; /* spans that are kept hold up the tracing */
	bool current; /* it has all that was traced before the latest source__flush() */
	bool paused; /* tracing was turned off after it, so no later trace continues it */
	bool last;
};

const struct trace_config *source__config(const struct source *source);
struct machine *source__machine(struct source *source);
/* The trigger that took this snapshot, or NULL. */
const struct trigger_mark *source__mark(const struct source *source);

/*
 * Get the next round, waiting for a live source at most @timeout_ms (-1: as long as it takes); it
 * may be empty. The machine has heard all the sideband that its spans need.
 */
int source__next(struct source *source, int timeout_ms, struct round *round,
		 struct rtit_error *error);

/* Give a span's bytes back: each span once, in its stream's order, from any one thread. */
void source__release(struct source *source, const struct span *span);

/* Have a live source read all that was traced so far, where the PMU can. */
void source__flush(struct source *source);

/* These three are safe in a signal handler and from any thread. */

/* A live source stops tracing, and goes on to the end of its backlog. Any other ends at once. */
void source__stop(struct source *source);
/* End at once, and leave the rest undecoded. */
void source__abandon(struct source *source);
/* Whether a live source has been giving out only its backlog for a while. */
bool source__has_long_ended(const struct source *source);

/* For a reader with more to decode: whether to leave it, as when a stored trace was stopped. */
bool source__give_up(struct source *source);

/* Also frees the machine. */
void source__close(struct source *source);

#endif
