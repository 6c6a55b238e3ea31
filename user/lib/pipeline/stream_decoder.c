// SPDX-License-Identifier: GPL-2.0
/* Looks up in the machine which thread owns the trace, and its mappings, at the flow's time. */
#include <stdlib.h>
#include "pipeline/stream_decoder.h"

/* How many MTC periods the clock lags: usually, and at most, since MTCs may be dropped. */
#define USUAL_LAG 2
#define MAX_LAG	  256

/* How far a sideband record's time may be ahead of the clock although it has already happened. */
static u64 clock_slack(const struct flow *flow, u64 periods)
{
	const struct trace_config *config = flow->context.config;
	u64 period = mtc_period_tsc(config);

	if (!period || !flow->context.clock.mtc_mask)
		return TIME_NEVER;
	return tsc_to_time(&config->time, periods * period) - tsc_to_time(&config->time, 0);
}

static void catch_up(struct stream_decoder *decoder, u64 now, u64 time, u64 periods)
{
	if (time != TIME_NEVER && time - now <= clock_slack(&decoder->flow, periods))
		decoder->earliest = time;
}

static u64 now_of(const struct stream_decoder *decoder)
{
	return MAX(clock__time(&decoder->flow.context.clock), decoder->earliest);
}

static void find_owner(const struct stream_decoder *decoder, u64 now, struct task *task)
{
	if (decoder->tid >= 0 || decoder->flow.context.cpu < 0)
		machine__task(decoder->machine, decoder->tid, now, task);
	else
		machine__task_on_cpu(decoder->machine, decoder->flow.context.cpu, now, task);
}

/*
 * Threads switch only in the kernel, at @switch_ip if that is known. Elsewhere the trace stays with
 * its thread, even if a switch record seems to say otherwise.
 */
static bool keeps_thread(const struct stream_decoder *decoder, enum locate_reason reason)
{
	const struct flow *flow = &decoder->flow;

	return reason != LOCATE_ENTRY && reason != LOCATE_SWITCH && decoder->located &&
	       flow->state == FLOW_ON && flow->context.task.tid >= 0 &&
	       (!is_kernel_ip(flow->ip) || (flow->switch_ip && flow->detail < DETAIL_HOPS));
}

static void locate(struct flow *flow, enum locate_reason reason, u64 ip)
{
	struct stream_decoder *decoder = container_of(flow, struct stream_decoder, flow);
	const struct tsc_conversion *conversion = &flow->context.config->time;
	struct flow_context *context = &flow->context;
	u64 now = now_of(decoder), switch_time;
	struct task owner;
	struct code code;

	if (reason == LOCATE_MISSING && !is_kernel_ip(ip)) {
		machine__user_view(decoder->machine, context->task.pid, now, &context->user);
		view__code(&context->user, ip, &code);
		if (!code.object)
			catch_up(decoder, now,
				 machine__mapped_after(decoder->machine, context->task.pid, ip,
						       now),
				 USUAL_LAG);
	} else if (reason == LOCATE_SWITCH) {
		find_owner(decoder, now, &owner);
		/* Unless this is the switch to the owner, it must be the one away from it. */
		if (owner.tid == context->task.tid)
			catch_up(decoder, now, owner.until,
				 now >= owner.running ? MAX_LAG : USUAL_LAG);
	}
	now = now_of(decoder);
	find_owner(decoder, now, &owner);
	switch_time = owner.until;
	if (owner.tid != context->task.tid && keeps_thread(decoder, reason)) {
		machine__task(decoder->machine, context->task.tid, now, &owner);
		switch_time = 0;
	}
	context->task = owner;
	context->lookups++;
	machine__user_view(decoder->machine, owner.pid, now, &context->user);
	machine__kernel_view(decoder->machine, now, &context->kernel);
	flow->switch_tsc = time_to_tsc(conversion, switch_time);
	flow->until_tsc = time_to_tsc(conversion, MIN(owner.until, MIN(context->user.until,
								       context->kernel.until)));
	flow->block = NULL;
	decoder->located = true;
}

struct stream_decoder *stream_decoder__new(struct source *source, enum flow_detail detail)
{
	struct stream_decoder *decoder = malloc(sizeof(*decoder));

	if (!decoder)
		return NULL;
	decoder->machine = source__machine(source);
	decoder->earliest = 0;
	decoder->tid = -1;
	decoder->located = false;
	flow__init(&decoder->flow, source__config(source), detail, locate);
	return decoder;
}

void stream_decoder__select_span(struct stream_decoder *decoder, const struct span *span)
{
	decoder->located = decoder->located && decoder->tid == span->tid;
	decoder->tid = span->tid;
	decoder->flow.context.cpu = span->cpu;
	decoder->flow.context.clock.reference = span->reference_tsc;
	decoder->flow.context.clock.latest = span->latest_tsc;
	if (!decoder->located)
		flow__relocate(&decoder->flow);
}

void stream_decoder__open_span(struct stream_decoder *decoder, struct flow_worker *worker,
			       const struct span *span)
{
	stream_decoder__select_span(decoder, span);
	if (span->lost || span->restart)
		flow__break(&decoder->flow, worker, span->lost);
	if (span->size)
		decoder->flow.offset = span->offset - decoder->flow.joiner.nr_held;
}
