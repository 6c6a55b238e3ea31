// SPDX-License-Identifier: GPL-2.0
#include "analysis/doubts.h"
#include "session/session.h"
#include "util/monotonic.h"

static struct sink *new_sink(void *context)
{
	struct analysis *analysis = context;

	return analysis->ops->new_sink ? analysis->ops->new_sink(analysis) : &analysis->sink;
}

static void on_sample(void *context, const struct sample *sample)
{
	struct analysis *analysis = context;

	analysis->ops->sample(analysis, sample);
}

static void on_pause(void *context)
{
	struct analysis *analysis = context;

	analysis->ops->paused(analysis);
}

int session__start(struct session *session, struct analysis *analysis, struct rtit_error *error)
{
	const struct pipeline_options options = {
		.detail = analysis->detail,
		.threads = session->threads,
		.one_sink = !analysis->ops->new_sink,
		.many_traces = session->many_traces,
		.previous = session->pipeline,
		.new_sink = new_sink,
		.sample = analysis->ops->sample ? on_sample : NULL,
		.paused = analysis->ops->paused ? on_pause : NULL,
		.context = analysis,
	};
	int err;

	session->analysis = analysis;
	session->pipeline = NULL;
	err = pipeline__new(&session->pipeline, session->source, &options, error);
	pipeline__free(options.previous);
	return err;
}

int session__start_profile(struct session *session, const struct profiler_options *options,
			   struct rtit_error *error)
{
	struct analysis *analysis;

	return profiler__new(&analysis, session->source, options, error) ?:
		       session__start(session, analysis, error);
}

void session__reset(struct session *session, bool same_code)
{
	if (!same_code) {
		pipeline__free(session->pipeline);
		session->pipeline = NULL;
	}
	if (session->analysis) {
		counts__free(&session->analysis->counts);
		session->analysis->ops->free(session->analysis);
		session->analysis = NULL;
	}
}

void session__close(struct session *session)
{
	session__reset(session, false);
	source__close(session->source);
	*session = (struct session){};
}

int session__step(struct session *session, int timeout_ms, struct rtit_error *error)
{
	return pipeline__advance(session->pipeline, timeout_ms, error);
}

int session__drain(struct session *session, int limit_ms, bool *drained, struct rtit_error *error)
{
	s64 deadline = monotonic_ms() + limit_ms;
	int more;

	pipeline__sync(session->pipeline);
	do {
		more = session__step(session, 0, error);
		*drained = more >= 0 && pipeline__is_synced(session->pipeline);
	} while (more > 0 && !*drained && monotonic_ms() < deadline);
	return more;
}

int session__run(struct session *session, bool (*proceed)(void *context), void *context,
		 struct rtit_error *error)
{
	int more;

	do {
		more = session__step(session, -1, error);
	} while ((!proceed || proceed(context)) && more > 0);
	return MIN(more, 0);
}

struct progress session__progress(const struct session *session)
{
	return pipeline__progress(session->pipeline);
}

int session__totals(struct session *session, struct totals *totals, struct rtit_error *error)
{
	struct analysis *analysis = session->analysis;
	struct counts sum = {};
	int err;

	pipeline__flush(session->pipeline);
	counts__merge(&sum, &analysis->counts);
	if (analysis->ops->collect)
		analysis->ops->collect(analysis, &sum);
	err = counts__to_totals(&sum, source__status(session->source), totals) ?:
		      doubts__add(totals, analysis, session->source);
	counts__free(&sum);
	totals->trace_bytes = session__progress(session).decoded;
	totals->partial = source__incomplete(session->source);
	if (!err)
		return 0;
	totals__free(totals);
	return error__no_memory(error);
}

int session__profile(struct session *session, struct profile *profile, struct rtit_error *error)
{
	struct analysis *analysis = session->analysis;
	int err;

	*profile = (struct profile){};
	err = session__totals(session, &profile->totals, error);
	if (!err && analysis->ops->profile)
		err = analysis->ops->profile(analysis, profile, error);
	if (err)
		profile__free(profile);
	return err;
}

int session__find_trigger(struct session *session, struct trigger_point *point,
			  struct rtit_error *error)
{
	struct analysis *analysis;
	int err = trigger_search__new(&analysis, session->source, point, error);

	err = err ?: session__start(session, analysis, error);
	err = err ?: session__run(session, NULL, NULL, error);
	if (err)
		return err;
	trigger_search__finish(analysis);
	return analysis->counts.out_of_memory ? error__no_memory(error) : 0;
}

int session__incident(struct session *first, struct session *second, struct incident *incident,
		      struct rtit_error *error)
{
	struct incident_pass *pass;
	struct trigger_point point;
	struct analysis *analysis;
	int err;

	memset(incident, 0, sizeof(*incident));
	err = session__find_trigger(first, &point, error) ?:
		      session__totals(first, &incident->totals, error);
	err = err ?: incident_pass__new(&pass, &analysis, incident, second->source, &point, error);
	err = err ?: session__start(second, analysis, error);
	err = err ?: session__run(second, NULL, NULL, error);
	return err ?: incident_pass__finish(pass) ? error__no_memory(error) : 0;
}
