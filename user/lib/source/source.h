/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Presents a live capture, a perf.data or a raw trace as rounds of spans. The source applies the
 * sideband to its machine, so later stages do not depend on the kind of source.
 */
#ifndef RTIT_SOURCE_SOURCE_H
#define RTIT_SOURCE_SOURCE_H

#include "image/machine.h"
#include "packet/config.h"
#include "perfdata/mark.h"
#include "perfdata/stack_note.h"
#include "source/status.h"

struct source;

/*
 * Bytes of one stream, which is one AUX buffer. They point into the buffer or the file, and are
 * copied only if unavoidable. A span may begin or end inside a packet.
 */
struct span {
	const u8 *data;
	size_t size; /* at most a few MiB; 0 if the span only reports a loss */
	u64 offset; /* of @data in the stream */
	u64 reference_tsc; /* a TSC value near the span, for its top byte; 0 if unknown */
	u64 latest_tsc; /* the span had been written by then; 0 if unknown */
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

/* The arrays are valid until the next round. A span's bytes are valid until it is released. */
struct round {
	const struct span *spans; /* those of one stream are in order */
	size_t nr_spans;
	const struct sample *samples; /* in order of time */
	size_t nr_samples;
	/*
	 * If a thread already has trace after this time, no later round has trace of that thread
	 * from before it. TIME_NEVER in the last round.
	 */
	u64 time_watermark;
	u64 settled; /* no later round has any trace of a time before this; 0 if unknown */
	u64 lost_sideband; /* times that sideband records were lost since the previous round */
	u64 left; /* bytes that are known to be still to come */
	bool overdue; /* the spans of earlier rounds must be released now, whatever their time */
	bool current; /* it has all that was traced before the latest source__flush() */
	bool paused; /* tracing was turned off after it, so no later trace continues it */
	bool last;
};

const struct trace_config *source__config(const struct source *source);
struct machine *source__machine(struct source *source);
/* The trigger that took this snapshot, or NULL. */
const struct trigger_mark *source__mark(const struct source *source);
/* The real stacks that were stored with it, or NULL. */
const struct stack_notes *source__stacks(const struct source *source);

/*
 * Get the next round, waiting for a live source at most @timeout_ms (-1: as long as it takes); it
 * may be empty. All sideband that its spans need has been applied to the machine.
 */
int source__next(struct source *source, int timeout_ms, struct round *round,
		 struct rtit_error *error);

/* Release each span exactly once, in stream order, from any single thread. */
void source__release(struct source *source, const struct span *span);

/* An error if the trace that was handed out may have changed before it was decoded. */
int source__check(const struct source *source, struct rtit_error *error);

/* Make a live source read everything traced so far, if the PMU supports that. */
void source__flush(struct source *source);

/* These three are safe in a signal handler and from any thread. */

/* A live source stops tracing and then drains its backlog. Other sources end at once. */
void source__stop(struct source *source);
/* End at once, and leave the rest undecoded. */
void source__abandon(struct source *source);
/* Whether a live source has been returning only its backlog for a while. */
bool source__has_long_ended(const struct source *source);

/* Whether the reader should drop its undecoded trace, as when a stored trace was stopped. */
bool source__give_up(struct source *source);

/* A warning for the user after the source has ended, such as a killed recorder; or NULL. */
const char *source__warning(const struct source *source);

const struct source_status *source__status(const struct source *source);

/* Whether part of the trace went unread: it was cut short or damaged, or stopped early. */
bool source__incomplete(const struct source *source);

/* Also frees the machine. */
void source__close(struct source *source);

#endif
