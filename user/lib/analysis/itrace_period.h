/* SPDX-License-Identifier: GPL-2.0 */
/* Which instructions of a stream are sampled. */
#ifndef RTIT_ANALYSIS_ITRACE_PERIOD_H
#define RTIT_ANALYSIS_ITRACE_PERIOD_H

#include "analysis/itrace.h"

/*
 * Periods of time are a power of two of TSC ticks, aligned, and each gets a sample. Between timing
 * packets an instruction is taken to last one tick. A period in which tracing begins gets none.
 */
struct sampler {
	u64 length; /* in instructions or ticks */
	bool by_time;
	bool running; /* tracing has been on since @current began */
	u64 current; /* the start of the period that has had its sample */
	u64 tsc;
	u64 timings; /* the flow's, at @tsc */
	u64 insns; /* since the last sample, or if @by_time since @tsc */
};

void sampler__init(struct sampler *sampler, const struct itrace_options *options,
		   const struct trace_config *config);

/* Of @count more instructions, how many run up to and including the next sampled; or else 0. */
unsigned int sampler__take(struct sampler *sampler, const struct flow_context *context,
			   unsigned int count);

#endif
