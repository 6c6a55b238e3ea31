/* SPDX-License-Identifier: GPL-2.0 */
/* Interleaves several flows on one thread, which is faster than decoding them one by one. */
#ifndef RTIT_FLOW_INTERLEAVE_H
#define RTIT_FLOW_INTERLEAVE_H

#include "flow/flow.h"

#define INTERLEAVE_SIZE 32

struct work_item {
	struct flow *flow;
	const u8 *bytes;
	size_t size;
	u64 limit_tsc;
};

/*
 * Get the next work item of member @index, if any. @item has what is left of its previous one,
 * which is nothing unless the flow paused at the limit.
 */
typedef bool work_source(void *context, unsigned int index, struct work_item *item);

/* Like flow__feed() for each work item. The sink must accept steps in any order. */
void interleave__feed(struct flow_worker *worker, work_source *next_item, void *context);

#endif
