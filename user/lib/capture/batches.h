/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What has been read from a capture's rings and waits for its consumer, oldest first. Trace stays
 * in its ring until that fills past a watermark, and is then moved to the backlog. One thread
 * produces, with the capture's lock, and one consumes.
 */
#ifndef RTIT_CAPTURE_BATCHES_H
#define RTIT_CAPTURE_BATCHES_H

#include <sys/queue.h>
#include "capture/backlog.h"
#include "capture/capture.h"

struct batches;

/* Some of one ring's trace. */
struct aux_piece {
	const struct ring *ring; /* only its CPU and thread may be read */
	u32 index; /* of the ring */
	u64 offset;
	size_t size;
	bool first; /* of its ring in this batch */
	const u8 *data; /* NULL if it was dropped */
	struct aux_piece *next; /* in the batch */

	/* The queue's own. */
	STAILQ_ENTRY(aux_piece) link;
	size_t at; /* in the ring */
	struct backlog_block *block;
	struct aux_copy *copy;
	bool taken;
	bool released;
};

/* What holds once a batch and all before it have been consumed. */
struct batch_state {
	u64 horizon; /* these two are as in struct round */
	u64 settled;
	u64 served; /* the number of the last request that was made before it was read */
	struct duty duty;
	bool paused; /* no later trace continues this */
	bool last;
};

/* One reading of all the rings. */
struct ring_batch {
	struct batch_state state;
	u64 reference_tsc;
	s64 read_ms;
	const u8 *records;
	size_t records_size;
	size_t needed_size; /* of the records: those that came before the trace was taken */
	struct aux_piece *pieces; /* those of a ring are together, and in order */
	u64 trace_size;

	/* The queue's own. */
	STAILQ_ENTRY(ring_batch) link;
	struct aux_piece **last_piece;
	struct backlog_block *block;
};

struct batches *batches__new(struct capture *capture, struct backlog *backlog);
/* Before the capture is detached. @batches may be NULL. */
void batches__free(struct batches *batches);

/* For the producer. The sink fills the next batch; its handlers fail only for lack of memory. */
const struct capture_sink *batches__sink(struct batches *batches);
/* The records so far are all that the batch's trace needs. */
void batches__mark_needed(struct batches *batches);
/* Queue the batch. Returns whether it has any records or trace, or -ENOMEM. */
int batches__commit(struct batches *batches, const struct batch_state *state);
/* Move trace out of the rings that need it. False if the backlog had no room for some. */
bool batches__relieve(struct batches *batches);

/* For the consumer. The oldest batch, which is then its own, or NULL. */
struct ring_batch *batches__take(struct batches *batches);
/* Fill in its records and the data of its pieces; with @drop, give up the trace instead. */
int batches__load(struct batches *batches, struct ring_batch *batch, bool drop,
		  struct rtit_error *error);
/* Be done with the batch and its records. Its trace stays until it is released. */
void batches__put(struct batches *batches, struct ring_batch *batch);
/* The same, and release its trace too. */
void batches__put_all(struct batches *batches, struct ring_batch *batch);
/* Be done with the trace of ring number @index before @offset. */
void batches__release(struct batches *batches, u32 index, u64 offset);

/* Any thread may call these. The bytes of trace in the batches that have not been taken. */
u64 batches__waiting(struct batches *batches);
bool batches__is_empty(struct batches *batches);

#endif
