/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A session owns a source, the pipeline that decodes it, and one analysis:
 *
 *	struct session session = {};
 *
 *	err = source__open_file(&session.source, path, NULL, error);
 *	err = err ?: session__start_profile(&session, &options, error);
 *	err = err ?: session__run(&session, NULL, NULL, error);
 *	err = err ?: session__profile(&session, &profile, error);
 *	session__close(&session);
 *
 * One thread at a time may use it.
 */
#ifndef RTIT_SESSION_SESSION_H
#define RTIT_SESSION_SESSION_H

#include "analysis/incident.h"
#include "analysis/profiler.h"
#include "pipeline/pipeline.h"

/* Zero it, and then open its source. */
struct session {
	struct source *source;
	unsigned int threads; /* as in struct pipeline_options */
	bool many_traces; /* likewise */
	struct analysis *analysis;
	struct pipeline *pipeline;
};

/* Takes over @analysis, even if it fails. */
int session__start(struct session *session, struct analysis *analysis, struct rtit_error *error);
int session__start_profile(struct session *session, const struct profiler_options *options,
			   struct rtit_error *error);
/*
 * Drop the analysis, so that the session can be started again once its source has another trace.
 * With @same_code, what has been decoded of the code is kept.
 */
void session__reset(struct session *session, bool same_code);
void session__close(struct session *session);

/* The next two return 1 if there may be more to decode, 0 at the end, or a negative errno. */

/* Decode for a fraction of a second, after waiting at most @timeout_ms for trace. */
int session__step(struct session *session, int timeout_ms, struct rtit_error *error);
/* Decode all that has been traced by now, and set *@drained if that took less than @limit_ms. */
int session__drain(struct session *session, int limit_ms, bool *drained, struct rtit_error *error);

/* Decode to the end, or until @proceed is false. That may be NULL, and is asked after each step. */
int session__run(struct session *session, bool (*proceed)(void *context), void *context,
		 struct rtit_error *error);

struct progress session__progress(const struct session *session);

/* The result so far. It does not depend on the session, and needs no freeing after a failure. */
int session__totals(struct session *session, struct totals *totals, struct rtit_error *error);
int session__profile(struct session *session, struct profile *profile, struct rtit_error *error);

/* Start and run a session whose source is a snapshot. */
int session__find_trigger(struct session *session, struct trigger_point *point,
			  struct rtit_error *error);

/*
 * Start and run two sessions, which have the same snapshot as their sources. Free @incident even
 * after a failure.
 */
int session__incident(struct session *first, struct session *second, struct incident *incident,
		      struct rtit_error *error);

#endif
