/* SPDX-License-Identifier: GPL-2.0 */
/* Streams as a binary heap, with the earliest on top. */
#ifndef RTIT_PIPELINE_HEAP_H
#define RTIT_PIPELINE_HEAP_H

#include "pipeline/internal.h"

struct heap {
	struct stream_queue **streams;
	size_t len;
};

static inline bool is_before(const struct stream_queue *a, const struct stream_queue *b)
{
	return a->tsc != b->tsc ? a->tsc < b->tsc : a < b;
}

static inline size_t earlier_child(const struct heap *heap, size_t parent)
{
	size_t child = 2 * parent + 1;

	return child +
	       (child + 1 < heap->len && is_before(heap->streams[child + 1], heap->streams[child]));
}

static inline void sift_down(struct heap *heap, size_t at)
{
	struct stream_queue *stream = heap->streams[at];

	for (size_t child = earlier_child(heap, at);
	     child < heap->len && is_before(heap->streams[child], stream);
	     child = earlier_child(heap, at)) {
		heap->streams[at] = heap->streams[child];
		at = child;
	}
	heap->streams[at] = stream;
}

/* Fill @heap, which has room for all streams, with those for which @wanted is true. */
static inline void heap__fill(struct heap *heap, struct pipeline *pipeline,
			      bool (*wanted)(const struct stream_queue *stream))
{
	heap->len = 0;
	vec_for_each(stream, &pipeline->streams)
		if (wanted(stream))
			heap->streams[heap->len++] = stream;
	for (size_t i = heap->len / 2; i--;)
		sift_down(heap, i);
}

/* The top stream may run until then and still be the earliest. */
static inline u64 heap__limit(const struct heap *heap)
{
	size_t second = earlier_child(heap, 0);

	return second < heap->len ? heap->streams[second]->tsc + 1 ?: TIME_NEVER : TIME_NEVER;
}

/* Call after the top stream's time has changed. With @done, remove it. */
static inline void heap__update(struct heap *heap, bool done)
{
	if (done)
		heap->streams[0] = heap->streams[--heap->len];
	sift_down(heap, 0);
}

#endif
