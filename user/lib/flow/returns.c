// SPDX-License-Identifier: GPL-2.0
/*
 * An error discards the return stack, because the code that is skipped may make calls, and a direct
 * call has no packet. Only the kernel is known to make none that outlast it: if a thread comes back
 * to where it left user mode, it has the callers that it had then.
 */
#include "flow/internal.h"

void returns__leave_user(struct flow *flow, const struct step *step)
{
	struct user_returns *saved = &flow->user_returns;

	saved->resume_ip = step->block ? block__end(step->block) : step->from;
	saved->tid = flow->context.task.tid;
	saved->complete = !flow->returns_lost;
	saved->needed = false;
	saved->depth = MIN(flow->depth, RETURN_STACK_DEPTH);
	memcpy(saved->stack, flow->stack + flow->depth - saved->depth, saved->depth * sizeof(u64));
}

void returns__enter_user(struct flow *flow, u64 ip)
{
	struct user_returns *saved = &flow->user_returns;

	if (saved->needed && ip && saved->resume_ip == ip && saved->tid == flow->context.task.tid) {
		memcpy(flow->stack, saved->stack, saved->depth * sizeof(u64));
		flow->depth = saved->depth;
		flow->returns_lost = !saved->complete;
	}
	saved->resume_ip = 0;
}
