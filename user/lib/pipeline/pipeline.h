/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the flow decoder over a source. */
#ifndef RTIT_PIPELINE_PIPELINE_H
#define RTIT_PIPELINE_PIPELINE_H

#include "flow/flow.h"
#include "source/source.h"

struct pipeline;

struct pipeline_options {
	/*
	 * Up to DETAIL_EDGES, threads share the work. From DETAIL_CALLS on there is one, which
	 * keeps each traced thread in order, and from DETAIL_STEPS on all streams too.
	 */
	enum flow_detail detail;
	unsigned int threads; /* 0 for as many as the process may run at once */
	bool plain; /* no memo: slow, and what the memo is checked against */
	/* A sink for one more decoding thread, or NULL without memory. It stays the caller's. */
	struct sink *(*new_sink)(void *context);
	/* Called with each sample of another event, in its place among the steps. May be NULL. */
	void (*sample)(void *context, const struct sample *sample);
	/* Called where tracing was turned off for a time, on every stream. May be NULL. */
	void (*paused)(void *context);
	void *context;
};

struct progress {
	u64 decoded; /* bytes of trace */
	u64 waiting; /* bytes that are known to be still to come */
};

int pipeline__new(struct pipeline **pipeline, struct source *source,
		  const struct pipeline_options *options, struct rtit_error *error);
void pipeline__free(struct pipeline *pipeline);

/*
 * Decode some more, for a fraction of a second, after waiting at most @timeout_ms for a live
 * source. Returns 1 if there may be more, and 0 at the end.
 */
int pipeline__advance(struct pipeline *pipeline, int timeout_ms, struct rtit_error *error);

/* For a live source: the same, until all that has been traced by now is decoded, or @limit_ms. */
int pipeline__catch_up(struct pipeline *pipeline, int limit_ms, bool *caught_up,
		       struct rtit_error *error);

/* Have the sinks hear of every step that was decoded so far. */
void pipeline__harvest(struct pipeline *pipeline);

struct progress pipeline__progress(const struct pipeline *pipeline);

/* @options->detail, or DETAIL_HOPS if the trace has no TNT packets to walk the code with. */
enum flow_detail pipeline__detail(const struct pipeline *pipeline);

#endif
