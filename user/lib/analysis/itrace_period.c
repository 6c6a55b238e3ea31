// SPDX-License-Identifier: GPL-2.0
#include "analysis/itrace_period.h"

void sampler__init(struct sampler *sampler, const struct itrace_options *options,
		   const struct trace_config *config)
{
	const struct tsc_conversion scale = { .mult = config->time.mult,
					      .shift = config->time.shift };
	u64 length = options->period;

	if (options->unit == PERIOD_NANOSECONDS)
		length = time_to_tsc(&scale, length + 1) - 1;
	*sampler = (struct sampler){ .length = MAX(length, 1) };
	sampler->by_time = length && options->unit != PERIOD_INSTRUCTIONS;
	if (sampler->by_time)
		sampler->length = BIT(63 - __builtin_clzll(length));
}

static u64 until_next_period(struct sampler *sampler)
{
	u64 now = sampler->tsc + sampler->insns + !sampler->running;
	u64 start = now & -sampler->length;

	if (start > sampler->current && sampler->running)
		return 1;
	if (start > sampler->current) {
		sampler->current = start;
		sampler->running = true;
	}
	return start < sampler->current ? sampler->length : start + sampler->length - now;
}

unsigned int sampler__take(struct sampler *sampler, const struct flow_context *context,
			   unsigned int count)
{
	u64 due, start;

	if (sampler->by_time && sampler->timings != context->timings) {
		sampler->timings = context->timings;
		sampler->tsc = clock__tsc(&context->clock);
		sampler->insns = 0;
	}
	due = sampler->by_time ? until_next_period(sampler) : sampler->length - sampler->insns;
	sampler->insns += MIN(due, count);
	if (due > count)
		return 0;
	if (sampler->by_time) {
		start = (sampler->tsc + sampler->insns) & -sampler->length;
		sampler->current = MAX(start, sampler->current + sampler->length);
	} else {
		sampler->insns = 0;
	}
	return due;
}
