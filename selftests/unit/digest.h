/* SPDX-License-Identifier: GPL-2.0 */
/* A hash of all that a sink is promised at one level of detail, to compare two decodings. */
#ifndef RTIT_UNIT_DIGEST_H
#define RTIT_UNIT_DIGEST_H

#include <err.h>
#include <string.h>
#include "session/session.h"

#define DIGEST_THREADS 4

enum digest_path {
	REFERENCE_PATH,
	FAST_PATH,
	FAST_PATH_AVX2, /* which is for trace with few matches */
	FAST_PATH_NO_AVX2,
};

struct digest {
	u64 instructions;
	u64 errors;
	u64 steps; /* in any order */
	u64 call_events; /* in order */
};

struct digest_sink {
	struct sink sink;
	enum flow_detail detail;
	struct digest digest;
};

struct digest_sinks {
	struct digest_sink all[DIGEST_THREADS];
	unsigned int used;
};

static inline u64 digest__mix(u64 a, u64 b)
{
	a = (a ^ b) * UINT64_C(0x9fb21c651e98df25);
	return a ^ a >> 29;
}

static inline void digest__step(struct sink *sink,
				const struct flow_context *context __maybe_unused,
				const struct step *step, u64 times)
{
	struct digest_sink *self = container_of(sink, struct digest_sink, sink);
	bool edge = self->detail >= DETAIL_EDGES && !(step->block && step->block->kind == INSN_RET);
	u64 hash = digest__mix(step->block ? step->block->ip : 0, step->insns << 8 | step->kind);

	self->digest.instructions += step->insns * times;
	if (step->insns || (edge && step->kind == STEP_BEGIN))
		self->digest.steps += digest__mix(hash, edge ? step->to : 0) * times;
	for (unsigned int i = 0; i < step->nr_events; i++) {
		const struct flow_event *event = &step->events[i];

		self->digest.errors += event->kind == EVENT_ERROR;
		if (event->kind <= EVENT_PSB)
			self->digest.steps += digest__mix(event->payload, event->detail);
	}
}

static inline void digest__call_event(struct sink *sink, const struct flow_context *context,
				      const struct step *step)
{
	u64 *hash = &container_of(sink, struct digest_sink, sink)->digest.call_events;
	const u64 facts[] = { step->nr_events ? 0 : step->from,
			      step->to,
			      step->kind,
			      step->ends,
			      context->insns,
			      clock__tsc(&context->clock),
			      context->task.tid };

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		*hash = digest__mix(*hash, facts[i] + i);
}

static inline struct sink *digest__new_sink(void *context)
{
	struct digest_sinks *sinks = context;

	return &sinks->all[sinks->used++].sink;
}

/* Closes @source. Also flushes the counts midway, which must change nothing. */
static inline struct digest digest__of(struct source *source, enum flow_detail detail,
				       enum digest_path path, unsigned int threads)
{
	struct digest_sinks sinks = {};
	const struct pipeline_options options = {
		.detail = detail,
		.threads = threads,
		.reference = path == REFERENCE_PATH,
		.no_avx2 = path == FAST_PATH_NO_AVX2,
		.few_matches = path >= FAST_PATH_AVX2,
		.new_sink = digest__new_sink,
		.context = &sinks,
	};
	struct pipeline *pipeline = NULL;
	struct digest sum = {};
	struct rtit_error error;
	int more = pipeline__new(&pipeline, source, &options, &error) ?: 1;

	for (size_t i = 0; i < DIGEST_THREADS; i++)
		sinks.all[i] = (struct digest_sink){
			{ .step = digest__step, .call_event = digest__call_event }, detail, {}
		};
	for (unsigned int round = 1; more > 0; round++) {
		more = pipeline__advance(pipeline, 0, &error);
		if (!more || round % 512 == 8)
			pipeline__flush(pipeline);
	}
	if (more)
		errx(1, "%s", error.message);
	for (size_t i = 0; i < DIGEST_THREADS; i++) {
		sum.instructions += sinks.all[i].digest.instructions;
		sum.errors += sinks.all[i].digest.errors;
		sum.steps += sinks.all[i].digest.steps;
		sum.call_events += sinks.all[i].digest.call_events;
	}
	pipeline__free(pipeline);
	source__close(source);
	return sum;
}

static inline struct sink *digest__new_profile_sink(void *context)
{
	struct analysis *analysis = context;

	return analysis->ops->new_sink(analysis);
}

/* The same for a profile with stacks: its call tree, times, and what it says of its exactness. */
static inline struct digest digest__of_stacks(struct source *source, enum digest_path path,
					      unsigned int threads)
{
	const struct profiler_options wanted = { .flags = PROFILE_FUNCTIONS | PROFILE_STACKS |
							  PROFILE_THREADS };
	struct pipeline_options options = {
		.detail = DETAIL_CALLS,
		.threads = threads,
		.reference = path == REFERENCE_PATH,
		.no_avx2 = path == FAST_PATH_NO_AVX2,
		.few_matches = path >= FAST_PATH_AVX2,
		.new_sink = digest__new_profile_sink,
	};
	struct session session = { .source = source };
	struct rtit_error error;
	struct profile profile;
	struct digest digest = {};
	u64 timed = 1;

	if (profiler__new(&session.analysis, source, &wanted, &error))
		errx(1, "%s", error.message);
	options.context = session.analysis;
	if (pipeline__new(&session.pipeline, source, &options, &error) ||
	    session__run(&session, NULL, NULL, &error) ||
	    session__profile(&session, &profile, &error))
		errx(1, "%s", error.message);
	/* After a wrong TSC packet, the times depend on where the trace is split. */
	vec_for_each(problem, &profile.totals.problems) {
		digest.steps = digest__mix(digest.steps, problem->count);
		timed &= strcmp(problem->kind, flow_error__name(FLOW_BAD_TIME)) != 0;
	}
	digest.instructions = profile.totals.instructions;
	digest.errors = profile.totals.errors;
	digest.steps += profile.too_deep;
	digest.call_events = timed * digest__mix(profile.began, profile.ended << 1);
	vec_for_each(node, &profile.nodes) {
		const u64 facts[] = { node->index, node->depth, node->calls,
				      node->self.instructions, timed * node->self.time };

		for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
			digest.call_events = digest__mix(digest.call_events, facts[i] + i);
	}
	profile__free(&profile);
	session__close(&session);
	return digest;
}

static inline bool digest__equal(struct digest a, struct digest b)
{
	return !memcmp(&a, &b, sizeof(a));
}

#endif
