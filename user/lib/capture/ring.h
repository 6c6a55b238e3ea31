/* SPDX-License-Identifier: GPL-2.0 */
/* The buffers shared with the kernel for one CPU or thread: a data ring and an AUX ring. */
#ifndef RTIT_CAPTURE_RING_H
#define RTIT_CAPTURE_RING_H

#include "perfdata/format.h"
#include "util/vec.h"

#define MAX_SWITCH_SIZE 64 /* of a record */

struct ring {
	s32 cpu; /* -1 if it follows @tid */
	s32 tid;
	int fd; /* of the event that is mapped */

	VEC(int) trace_fds; /* the PT events that write here */
	size_t watched; /* the index of the polled event; earlier ones have ended */

	struct perf_event_mmap_page *page;
	u64 data_size;
	u8 *aux; /* NULL in a ring for sideband only */
	u64 aux_size;
	u64 head; /* of the trace, as last read */
	u64 taken; /* trace up to here has been handed on */

	u64 busy_since; /* of a ring for threads: when its unpublished trace began, or 0 */

	u64 last_switch[MAX_SWITCH_SIZE / sizeof(u64)]; /* the last dropped switch, or zeros */

	bool overflowed; /* the data ring filled, and the kernel has written no record since */
	bool has_lost;
	u64 loss_offset; /* the latest */
	enum {
		RING_RUNNING,
		RING_FULL, /* its events may have been disabled */
		RING_STALLED, /* its events are disabled until there is room */
		RING_RESUMED,
	} state;
};

/* Trace in a ring: one piece, or two where it wraps. */
struct ring_trace {
	const struct ring *ring;
	u32 index; /* of the ring */
	u64 offset;
	u64 reference_tsc;
	const u8 *data[2];
	size_t size[2];
};

typedef int record_handler(void *context, const struct perf_event_header *record);

/* Pass on each record of @records from byte @at to @end, until @handle fails. */
int records__for_each(const u8 *records, size_t at, size_t end, record_handler *handle,
		      void *context);

/* These return a negative errno. Without @writable, the processor overwrites the oldest trace. */
int ring__map(struct ring *ring, int fd, u64 data_size);
int ring__map_aux(struct ring *ring, u64 size, bool writable);
void ring__free(struct ring *ring);

/*
 * Map the AUX area at a new address, and move @memory, an anonymous mapping of that size, to the
 * old one. A thread that reads there meanwhile sees one or the other.
 */
int ring__remap(struct ring *ring, void *memory);
/* Whether ring__remap() can be used without a permanent mlock charge. */
bool ring__can_remap(void);

/* Pass each waiting record to @handle until that fails. @scratch has room for any record. */
int ring__drain(struct ring *ring, void *scratch, record_handler *handle, void *context);
bool ring__records_overflow(const struct ring *ring);

/* Read @ring->head, and return whether it has moved. */
bool ring__read_head(struct ring *ring);

/* The trace up to @ring->head that has not been taken yet. */
void ring__take(struct ring *ring, struct ring_trace *trace);

/* All the trace in a ring that overwrites, which must be stopped. */
void ring__take_snapshot(struct ring *ring, struct ring_trace *trace);

/* Let the processor reuse the bytes before @offset. Any one thread may call it. */
void ring__release(const struct ring *ring, u64 offset);

/* How much trace before @ring->head has not been released. */
u64 ring__held(const struct ring *ring);

void ring__enable(const struct ring *ring, bool on);

#endif
