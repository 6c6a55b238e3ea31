// SPDX-License-Identifier: GPL-2.0
#include "packet/packet.h"
#include "perfdata/format.h"
#include "source/internal.h"
#include "source/stream.h"

/* Drop the items before *@next once they are more than half, which keeps the cost linear. */
#define drop_used(v, next)                                                                    \
	do {                                                                                  \
		typeof(v) v_ = (v);                                                           \
		size_t *next_ = (next);                                                       \
		if (*next_ > v_->len / 2) {                                                   \
			v_->len -= *next_;                                                    \
			memmove(v_->items, v_->items + *next_, v_->len * sizeof(*v_->items)); \
			*next_ = 0;                                                           \
		}                                                                             \
	} while (0)

int stream__add_chunk(struct stream *stream, const struct chunk *chunk)
{
	struct chunk *slot;

	drop_used(&stream->chunks, &stream->next_chunk);
	slot = vec_push(&stream->chunks);
	if (!slot) {
		free(chunk->copy);
		return -ENOMEM;
	}
	*slot = *chunk;
	return 0;
}

int stream__add_mark(struct stream *stream, const struct mark *mark)
{
	u64 least = stream->marks.len ? stream->marks.items[stream->marks.len - 1].offset : 0;
	struct mark *slot;

	drop_used(&stream->marks, &stream->next_mark);
	slot = vec_push(&stream->marks);
	if (!slot)
		return -ENOMEM;
	*slot = *mark;
	/* Marks are processed in order, so a bogus offset must not go backwards. */
	slot->offset = MAX(slot->offset, least);
	return 0;
}

static void pass_marks(struct stream *stream, u64 offset)
{
	for (; stream->next_mark < stream->marks.len; stream->next_mark++) {
		const struct mark *mark = &stream->marks.items[stream->next_mark];

		if (mark->offset > offset)
			break;
		stream->time = MAX(stream->time, mark->time);
		stream->loss_due |= mark->loss;
	}
}

bool stream__ready(struct stream *stream, u64 batch, bool ended)
{
	pass_marks(stream, ended && !stream__has_trace(stream) ? UINT64_MAX : stream->position);
	stream->loss_due &= !stream->loss_told;
	return stream->loss_due || (stream__has_trace(stream) &&
				    stream->chunks.items[stream->next_chunk].batch <= batch);
}

static void advance(struct chunk *chunk, size_t size)
{
	chunk->data += size;
	chunk->size -= size;
	chunk->offset += size;
}

/* How many zeros at the end of @chunk could be padding. */
static size_t count_padding(const struct chunk *chunk)
{
	size_t zeros = 0;

	while (zeros < MIN(chunk->size, PERF_ALIGNMENT - 1) &&
	       !chunk->data[chunk->size - 1 - zeros])
		zeros++;
	return zeros;
}

/*
 * Padding zeros decode as PADs, but corrupt a packet that a full buffer cut short, and inflate byte
 * counts. The true end is the start of the next chunk, or else the end of the last AUX record that
 * lies within this one.
 */
static void trim_padding(const struct stream *stream, struct chunk *chunk)
{
	u64 end = chunk->offset + chunk->size, true_end = end;

	if (stream->next_chunk + 1 < stream->chunks.len) {
		true_end = chunk[1].offset;
	} else {
		for (size_t i = stream->next_mark;
		     i < stream->marks.len && stream->marks.items[i].offset <= end; i++)
			true_end = stream->marks.items[i].offset;
	}
	if (end - true_end <= count_padding(chunk))
		chunk->size -= end - true_end;
}

/* How many bytes at the start of @chunk were in the previous snapshot; 0 if there is no overlap. */
static size_t find_overlap(const struct stream *stream, const struct chunk *chunk)
{
	const u8 *tail;
	size_t size;

	/* The TSC after the PSB makes the tail unique. */
	tail = stream->tail ? memmem(chunk->data, chunk->size, stream->tail, stream->tail_size) :
			      NULL;
	if (!tail)
		return 0;
	size = tail - chunk->data + stream->tail_size;
	for (size_t i = 0; i < stream->tail_zeros && size < chunk->size && !chunk->data[size]; i++)
		size++;
	return size;
}

static int keep_tail(struct stream *stream, const struct chunk *chunk)
{
	const u8 *end = chunk->data + chunk->size - count_padding(chunk);
	const u8 *last = NULL;
	bool found;

	for (const u8 *at = chunk->data;; at += PSB_SIZE) {
		at += packet__find_psb(at, end - at, &found);
		if (!found)
			break;
		last = at;
	}
	free(stream->tail);
	stream->tail = NULL;
	if (!last)
		return 0;
	stream->tail_size = end - last;
	stream->tail_zeros = count_padding(chunk);
	stream->tail = malloc(stream->tail_size);
	if (!stream->tail)
		return -ENOMEM;
	memcpy(stream->tail, last, stream->tail_size);
	return 0;
}

static int enter_snapshot(struct stream *stream, struct chunk *chunk)
{
	size_t overlap = find_overlap(stream, chunk);
	int err = keep_tail(stream, chunk);

	advance(chunk, overlap);
	stream->restart = !overlap && !chunk->continues;
	/* Between two snapshots of a thread is a gap. Between two AUX samples, none is expected. */
	stream->loss_due |= stream->restart && stream->started && stream->cpu < 0 &&
			    chunk->latest_tsc;
	/* A snapshot's own offset is a guess, or absent. */
	if (!stream->restart || chunk->offset < stream->position)
		chunk->offset = stream->position;
	return err;
}

static int enter_chunk(struct stream *stream, struct chunk *chunk)
{
	u64 distance = MAX(chunk->offset, stream->position) - MIN(chunk->offset, stream->position);
	int err = 0;

	if (!chunk->data) {
		stream->loss_due = true;
		stream->position = chunk->offset + chunk->size;
		stream->next_chunk++;
		return 0;
	}
	if (chunk->snapshot) {
		err = enter_snapshot(stream, chunk);
	} else {
		if (stream->started && distance >= PERF_ALIGNMENT)
			stream->loss_due = true;
		if (chunk->padded)
			trim_padding(stream, chunk);
	}
	stream->started = true;
	stream->entered = true;
	stream->position = chunk->offset;
	return err;
}

static size_t next_span_size(const struct stream *stream, const struct chunk *chunk)
{
	size_t size = MIN(chunk->size, MAX_SPAN_SIZE);

	for (size_t i = stream->next_mark; i < stream->marks.len; i++) {
		u64 distance = stream->marks.items[i].offset - chunk->offset;

		if (distance > size)
			break;
		if (stream->marks.items[i].loss)
			return distance;
	}
	return size;
}

static int take_trace(struct stream *stream, struct chunk *chunk, struct span *span)
{
	span->data = chunk->data;
	span->size = next_span_size(stream, chunk);
	span->reference_tsc = chunk->reference_tsc;
	span->latest_tsc = chunk->latest_tsc;
	span->tid = chunk->tid;
	if (span->size) {
		span->restart = stream->restart;
		stream->restart = false;
		stream->loss_told = false;
	}
	if (span->size && chunk->copy) {
		void *copy = malloc(span->size);

		if (!copy)
			return -ENOMEM;
		span->data = memcpy(copy, chunk->data, span->size);
	}
	advance(chunk, span->size);
	stream->position = chunk->offset;
	if (!chunk->size) {
		stream->time = MAX(stream->time, chunk->time);
		stream->entered = false;
		stream->next_chunk++;
		free(chunk->copy);
	}
	return !!span->size;
}

int stream__take(struct stream *stream, struct span *span)
{
	struct chunk *chunk;

	*span = (struct span){ .offset = stream->position, .cpu = stream->cpu, .tid = stream->tid };
	if (stream->loss_due) {
		stream->loss_due = false;
		stream->loss_told = true;
		span->lost = true;
		return 1;
	}
	chunk = &stream->chunks.items[stream->next_chunk];
	return stream->entered ? take_trace(stream, chunk, span) : enter_chunk(stream, chunk);
}

void stream__free(struct stream *stream)
{
	for (size_t i = stream->next_chunk; i < stream->chunks.len; i++)
		free(stream->chunks.items[i].copy);
	vec_free(&stream->chunks);
	vec_free(&stream->marks);
	free(stream->tail);
	free(stream);
}
