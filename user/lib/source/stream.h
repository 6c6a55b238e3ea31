/* SPDX-License-Identifier: GPL-2.0 */
/* One AUX buffer's trace: chunks as they were read from it, cut into spans at each loss. */
#ifndef RTIT_SOURCE_STREAM_H
#define RTIT_SOURCE_STREAM_H

#include <sys/user.h>
#include "source/source.h"
#include "util/vec.h"

struct chunk {
	const u8 *data; /* NULL if the trace was dropped */
	size_t size;
	u64 offset;
	u64 reference_tsc;
	u64 latest_tsc;
	u64 time; /* of a snapshot: later snapshots have no new trace from before this time */
	u64 batch; /* it may be decoded once the sideband of this batch has been applied */
	s32 cpu;
	s32 tid;
	bool padded; /* it may end with up to 7 zeros that are not trace */
	bool snapshot; /* the newest trace at some moment, which may overlap the one before */
	bool continues; /* it is a snapshot, and may hold just what followed the one before */
	void *copy; /* unless NULL, it is freed with the chunk, and each span is a copy to free */
};

/* A snapshot of a buffer that has wrapped is all of the buffer, whose size is a power of two. */
static inline bool chunk__may_have_wrapped(const struct chunk *chunk)
{
	return chunk->size >= PAGE_SIZE && powerof2(chunk->size);
}

/* From an AUX record: at @time, the stream had reached @offset. */
struct mark {
	u64 offset;
	u64 time;
	bool loss;
};

struct stream {
	VEC(struct chunk) chunks;
	VEC(struct mark) marks;
	size_t next_chunk;
	size_t next_mark;

	s32 cpu;
	s32 tid;
	s64 number; /* -1 until it has had a span */
	u64 queued_end; /* the end of the last chunk */
	u64 position; /* the end of the last span */
	u64 time; /* no trace still to come is older */
	bool started;
	bool entered; /* the next chunk has been trimmed */
	bool restart;
	bool loss_due;
	bool loss_told; /* a loss was reported and no trace followed, so another is the same gap */

	/* The previous snapshot from its last PSB on, without the zeros at its end. */
	u8 *tail;
	size_t tail_size;
	size_t tail_zeros;
};

/* Takes ownership of @chunk->copy, even on failure. */
int stream__add_chunk(struct stream *stream, const struct chunk *chunk);
int stream__add_mark(struct stream *stream, const struct mark *mark);

/* Whether it has a span in batches up to @batch. With @ended, nothing more will be added. */
bool stream__ready(struct stream *stream, u64 batch, bool ended);

static inline bool stream__has_trace(const struct stream *stream)
{
	return stream->next_chunk < stream->chunks.len;
}

/* After stream__ready(): returns 1 and a span without its number, 0 for none, or -ENOMEM. */
int stream__take(struct stream *stream, struct span *span);

void stream__free(struct stream *stream);

#endif
