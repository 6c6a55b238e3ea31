/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the flow decoder over a source. */
#ifndef RTIT_PIPELINE_PIPELINE_H
#define RTIT_PIPELINE_PIPELINE_H

#include "flow/step.h"
#include "source/source.h"

struct pipeline;

struct pipeline_options {
	/*
	 * Up to DETAIL_CALLS, several threads decode, and call events keep each traced thread in
	 * order. From DETAIL_STEPS on, a single thread decodes all streams in order.
	 */
	enum flow_detail detail;
	unsigned int threads; /* 0 for as many as the process may run at once */
	bool one_sink; /* decode on one thread, and keep few call events in memory */
	bool many_traces; /* the source has one after another, so a short one must cost little */
	/*
	 * NULL, or a pipeline that decoded an earlier trace of the source, with the same code. Its
	 * caches are taken over where they fit, and it can then only be freed.
	 */
	struct pipeline *previous;
	/* For tests, which compare the fast paths with each other and with the reference path. */
	bool reference; /* use only the packet handlers */
	bool no_avx2;
	bool few_matches; /* begin as if the trace had not repeated so far */
	/* Create a sink for another decoding thread; NULL on ENOMEM. The caller still owns it. */
	struct sink *(*new_sink)(void *context);
	/* Called for each sample of another event, in time order with the steps. May be NULL. */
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

/* Ask the source for everything traced so far. pipeline__is_synced() tells when it is decoded. */
void pipeline__sync(struct pipeline *pipeline);
bool pipeline__is_synced(const struct pipeline *pipeline);

/* Report every step decoded so far to the sinks. */
void pipeline__flush(struct pipeline *pipeline);

struct progress pipeline__progress(const struct pipeline *pipeline);

/* How many threads may decode. */
unsigned int pipeline__threads(const struct pipeline *pipeline);

#endif
