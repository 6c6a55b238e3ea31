/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The transition cache records where each packet led from each place in the code, so that one
 * lookup consumes up to six branches. It counts how often each transition is taken, and reports the
 * counts to the sink when flushed. Each decoding thread has its own.
 */
#ifndef RTIT_FLOW_TRANSITION_CACHE_H
#define RTIT_FLOW_TRANSITION_CACHE_H

#include "flow/flow.h"

struct transition_cache *transition_cache__new(enum flow_detail detail,
					       const struct trace_config *config,
					       struct flow_worker *worker);
void transition_cache__free(struct transition_cache *cache);

/* How many bytes of tables a flush reads. For NULL, how many it does in a new cache. */
size_t transition_cache__size(const struct transition_cache *cache);

/* Report the steps that were counted since the last flush. */
void transition_cache__flush(struct transition_cache *cache);

/* These two must wait until every log of call events that the worker wrote has been replayed. */

/* Flush the counts and drop every transition. Call this before clearing the block cache. */
void transition_cache__clear(struct transition_cache *cache);
/* Make room for new matches, if there is none. */
void transition_cache__trim(struct transition_cache *cache);

#endif
