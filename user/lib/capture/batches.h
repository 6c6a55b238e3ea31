/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The queue of data read from a capture's rings, oldest first. Trace stays in its ring until the
 * ring fills past a watermark, and is then moved to the backlog. There is one producer thread,
 * which holds the capture's lock, and one consumer thread.
 */
#ifndef RTIT_CAPTURE_BATCHES_H
#define RTIT_CAPTURE_BATCHES_H

#include <sys/queue.h>
#include "capture/backlog.h"
#include "capture/capture.h"

struct batches;

/* A contiguous range of one ring's trace. */
struct aux_piece {
	const struct ring *ring; /* only its CPU and thread may be read */
	u32 index; /* of the ring */
	u64 offset;
	size_t size;
	bool first; /* of its ring in this batch */
	const u8 *data; /* NULL if it was dropped */
	struct aux_piece *next; /* in the batch */

	/* Private to the queue. */
	STAILQ_ENTRY(aux_piece) link;
	size_t at; /* in the ring */
	struct backlog_block *block;
	struct aux_copy *copy;
	bool taken;
	bool released;
};

/* The state after a batch and all earlier ones have been consumed. */
struct batch_state {
	u64 time_watermark; /* these two are as in struct round */
	u64 settled;
	u64 served; /* the number of the last request that was made before it was read */
	struct duty duty;
	bool paused; /* there is a discontinuity after this batch */
	bool last;
};

/* One reading of all the rings. */
struct ring_batch {
	struct batch_state state;
	u64 reference_tsc;
	s64 read_ms;
	const u8 *records;
	size_t records_size;
	size_t needed_size; /* bytes of @records that were read before the trace */
	struct aux_piece *pieces; /* those of a ring are together, and in order */
	u64 trace_size;

	/* Private to the queue. */
	STAILQ_ENTRY(ring_batch) link;
	struct aux_piece **last_piece;
	struct backlog_block *block;
};

struct batches *batches__new(struct capture *capture, struct backlog *backlog);
/* Call before the capture is detached. @batches may be NULL. */
void batches__free(struct batches *batches);

/* For the producer. The sink fills the next batch; its handlers fail only for lack of memory. */
const struct capture_sink *batches__sink(struct batches *batches);
/* Mark the records so far as all that the batch's trace needs. */
void batches__mark_needed(struct batches *batches);
/* Queue the batch. Returns whether it has any records or trace, or -ENOMEM. */
int batches__commit(struct batches *batches, const struct batch_state *state);
/* Move trace out of the rings that need it. False if the backlog had no room for some. */
bool batches__move_to_backlog(struct batches *batches);

/* For the consumer. Dequeue the oldest batch, which the caller then owns, or return NULL. */
struct ring_batch *batches__take(struct batches *batches);
/* Load the batch's records and the data of its pieces. With @drop, discard the trace instead. */
int batches__load(struct batches *batches, struct ring_batch *batch, bool drop,
		  struct rtit_error *error);
/* Free the batch and its records. Its trace stays valid until it is released. */
void batches__put(struct batches *batches, struct ring_batch *batch);
/* The same, and release its trace too. */
void batches__put_all(struct batches *batches, struct ring_batch *batch);
/* Release the trace of ring number @index before @offset. */
void batches__release(struct batches *batches, u32 index, u64 offset);

/* Any thread may call these. The bytes of trace in the batches that have not been taken. */
u64 batches__waiting(struct batches *batches);
bool batches__is_empty(struct batches *batches);

#endif
