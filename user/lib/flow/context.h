/* SPDX-License-Identifier: GPL-2.0 */
/* What a sink may know about the stream that a step comes from. */
#ifndef RTIT_FLOW_CONTEXT_H
#define RTIT_FLOW_CONTEXT_H

#include "clock/clock.h"
#include "flow/block.h"
#include "packet/packet.h"

/* A stream that is decoded in order keeps one of these, so its address identifies the stream. */
struct flow_context {
	const struct trace_config *config;
	struct block_cache *blocks;
	struct task task;
	struct view user;
	struct view kernel;
	struct clock clock;
	u64 insns; /* decoded so far; only from DETAIL_CALLS on */
	u64 timings; /* how many packets have set the clock; only from DETAIL_STEPS on */
	u64 cycles; /* counted while tracing was on; only from DETAIL_STEPS on */
	u32 lookups; /* how often @task and the views have been looked up */
	s32 cpu;
	u8 exec; /* the payload of the last MODE.Exec */
	bool in_tx;
};

static inline bool is_kernel_ip(u64 ip)
{
	return ip >> 63;
}

static inline const struct view *context__view(const struct flow_context *context, u64 ip)
{
	return is_kernel_ip(ip) ? &context->kernel : &context->user;
}

static inline enum exec_mode context__mode(const struct flow_context *context)
{
	return context->exec & (MODE_EXEC_CS_L | MODE_EXEC_CS_D);
}

/* The block at @ip in the thread's current address space, or NULL. */
static inline const struct block *context__block_at(const struct flow_context *context, u64 ip)
{
	return block_cache__get(context->blocks, context__view(context, ip), context__mode(context),
				ip);
}

#endif
