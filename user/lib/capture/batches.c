// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/mman.h>
#include "capture/batches.h"
#include "util/monotonic.h"

/* In eighths of a ring. The driver makes a task wait at six. */
#define WATERMARK_EIGHTHS 3

/* Anonymous memory that replaced a ring's mapping, with copies of the pieces in use there. */
struct aux_copy {
	u8 *address;
	size_t size;
	size_t users;
};

/* The pieces of one ring that have not been released, oldest first. */
struct aux_queue {
	STAILQ_HEAD(, aux_piece) pieces;
	struct aux_piece *in_ring; /* it and all later pieces are still in the ring; may be NULL */
	size_t nr_moved; /* pieces moved to the backlog and not yet taken */
};

struct batches {
	struct capture *capture;
	struct backlog *backlog;
	bool lends; /* trace may be consumed in place */

	/* Private to the producer. */
	struct capture_sink sink;
	struct ring_batch next;
	u8 *records;
	size_t records_room;
	u64 gaps; /* capture->gaps at the last check */
	bool full;
	u64 resume_below;

	pthread_mutex_t lock;
	STAILQ_HEAD(, ring_batch) queue;
	struct ring_batch *newest;
	u64 waiting;
	size_t nr_rings;
	struct aux_queue rings[];
};

static int add_record(void *context, const struct perf_event_header *record)
{
	struct batches *batches = context;
	size_t size = batches->next.records_size;

	if (size + record->size > batches->records_room) {
		size_t room = 2 * batches->records_room + PERF_MAX_RECORD_SIZE;
		u8 *records = realloc(batches->records, room);

		if (!records)
			return -ENOMEM;
		batches->records = records;
		batches->records_room = room;
	}
	memcpy(batches->records + size, record, record->size);
	batches->next.records_size += record->size;
	return 0;
}

static int add_piece(struct batches *batches, const struct aux_piece *model)
{
	const struct capture *capture = batches->capture;
	struct aux_queue *queue = &batches->rings[model->index];
	struct aux_piece *piece = malloc(sizeof(*piece));

	if (!piece)
		return -ENOMEM;
	*piece = *model;
	/* In overwrite mode, copy the trace now: it is overwritten once tracing resumes. */
	if (capture->options.snapshot && !capture->stopped) {
		piece->block = backlog__put(batches->backlog, piece->ring->aux + piece->at,
					    piece->size, true);
		if (!piece->block) {
			free(piece);
			return -ENOMEM;
		}
	}
	*batches->next.last_piece = piece;
	batches->next.last_piece = &piece->next;
	batches->next.trace_size += piece->size;

	pthread_mutex_lock(&batches->lock);
	STAILQ_INSERT_TAIL(&queue->pieces, piece, link);
	queue->nr_moved += !!piece->block;
	if (!queue->in_ring && !piece->block)
		queue->in_ring = piece;
	pthread_mutex_unlock(&batches->lock);
	return 0;
}

static int add_trace(void *context, const struct ring_trace *trace)
{
	struct batches *batches = context;
	size_t most = batches->capture->options.snapshot ? SIZE_MAX :
							   backlog__block_size(batches->backlog);
	struct aux_piece piece = {
		.ring = trace->ring,
		.index = trace->index,
		.offset = trace->offset,
		.first = true,
	};
	int err = 0;

	batches->next.reference_tsc = trace->reference_tsc;
	for (size_t i = 0; i < ARRAY_SIZE(trace->data); i++) {
		for (size_t done = 0; !err && done < trace->size[i]; done += piece.size) {
			piece.at = trace->data[i] + done - trace->ring->aux;
			piece.size = MIN(trace->size[i] - done, most);
			err = add_piece(batches, &piece);
			piece.offset += piece.size;
			piece.first = false;
		}
	}
	return err;
}

struct batches *batches__new(struct capture *capture, struct backlog *backlog)
{
	struct batches *batches =
		calloc(1, sizeof(*batches) + capture->rings.len * sizeof(*batches->rings));

	if (!batches)
		return NULL;
	batches->capture = capture;
	batches->backlog = backlog;
	batches->lends = ring__can_remap();
	batches->sink = (struct capture_sink){ add_record, add_trace, batches };
	batches->next.last_piece = &batches->next.pieces;
	batches->nr_rings = capture->rings.len;
	pthread_mutex_init(&batches->lock, NULL);
	STAILQ_INIT(&batches->queue);
	for (size_t i = 0; i < batches->nr_rings; i++)
		STAILQ_INIT(&batches->rings[i].pieces);
	return batches;
}

const struct capture_sink *batches__sink(struct batches *batches)
{
	return &batches->sink;
}

void batches__mark_needed(struct batches *batches)
{
	batches->next.needed_size = batches->next.records_size;
}

/* An empty batch only advances the time. Merge it, so that none pile up for a stalled consumer. */
static bool extend_newest(struct batches *batches, const struct batch_state *state)
{
	struct ring_batch *newest;

	pthread_mutex_lock(&batches->lock);
	newest = batches->newest;
	if (newest) {
		bool paused = newest->state.paused;

		newest->state = *state;
		newest->state.paused |= paused;
	}
	pthread_mutex_unlock(&batches->lock);
	return newest;
}

int batches__commit(struct batches *batches, const struct batch_state *state)
{
	bool has_data = batches->next.records_size || batches->next.pieces;
	struct ring_batch *batch;

	if (!has_data && extend_newest(batches, state))
		return 0;
	batch = malloc(sizeof(*batch));
	if (!batch)
		return -ENOMEM;
	*batch = batches->next;
	batch->state = *state;
	batch->read_ms = monotonic_ms();
	if (batch->records_size) {
		batch->block = backlog__put(batches->backlog, batches->records, batch->records_size,
					    true);
		if (!batch->block) {
			free(batch);
			return -ENOMEM;
		}
	}
	batches->next = (struct ring_batch){ .last_piece = &batches->next.pieces };

	pthread_mutex_lock(&batches->lock);
	STAILQ_INSERT_TAIL(&batches->queue, batch, link);
	batches->newest = batch;
	batches->waiting += batch->trace_size;
	pthread_mutex_unlock(&batches->lock);
	return has_data;
}

/* Release the oldest piece that is still in the ring. */
static void vacate(struct aux_queue *queue)
{
	const struct aux_piece *piece = queue->in_ring;

	ring__release(piece->ring, piece->offset + piece->size);
	queue->in_ring = STAILQ_NEXT(piece, link);
}

/*
 * The consumer reads the oldest pieces in place and may block indefinitely, as on a pager, and
 * aux_tail cannot advance past them. So copy them, and map the copy at the addresses that the
 * consumer is reading.
 */
static bool replace_taken(struct aux_queue *queue, struct ring *ring)
{
	struct aux_copy *copy = malloc(sizeof(*copy));
	u8 *memory = mmap(NULL, ring->aux_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED) {
		free(copy);
		return false;
	}
	for (const struct aux_piece *piece = queue->in_ring; piece && piece->taken;
	     piece = STAILQ_NEXT(piece, link))
		memcpy(memory + piece->at, ring->aux + piece->at, piece->size);
	if (copy)
		*copy = (struct aux_copy){ ring->aux, ring->aux_size, 0 };
	if (!copy || ring__remap(ring, memory)) {
		munmap(memory, ring->aux_size);
		free(copy);
		return false;
	}
	do {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): never empty here */
		queue->in_ring->copy = copy;
		copy->users++;
		vacate(queue);
	} while (queue->in_ring && queue->in_ring->taken);
	return true;
}

static bool move_oldest(struct batches *batches, struct aux_queue *queue, struct ring *ring)
{
	struct aux_piece *piece = queue->in_ring;

	if (piece->taken)
		return batches->lends && replace_taken(queue, ring);
	piece->block = backlog__put(batches->backlog, ring->aux + piece->at, piece->size, false);
	if (!piece->block)
		return false;
	queue->nr_moved++;
	vacate(queue);
	return true;
}

/* While the consumer is behind, move all trace, so that the whole ring is free for a burst. */
static bool move_ring(struct batches *batches, struct aux_queue *queue, struct ring *ring)
{
	bool moves = !batches->lends || ring__held(ring) >= ring->aux_size / 8 * WATERMARK_EIGHTHS;
	bool fits = true, more;

	do {
		pthread_mutex_lock(&batches->lock);
		more = queue->in_ring && (moves || queue->nr_moved);
		if (more)
			fits = move_oldest(batches, queue, ring);
		pthread_mutex_unlock(&batches->lock);
	} while (more && fits);
	return fits;
}

bool batches__move_to_backlog(struct batches *batches)
{
	struct capture *capture = batches->capture;
	u64 waiting = batches__waiting(batches);

	if (capture->options.snapshot || !backlog__is_wanted(batches->backlog))
		return true;
	/* Once trace is being lost, one long gap does less harm than one for each block. */
	if (batches->full && capture->gaps != batches->gaps && !capture->holds)
		batches->resume_below = batches->resume_below ?: waiting / 4 * 3;
	batches->gaps = capture->gaps;
	if (batches->resume_below && waiting > batches->resume_below)
		return false;
	batches->resume_below = 0;
	batches->full = false;
	for (size_t i = 0; i < batches->nr_rings; i++)
		if (!move_ring(batches, &batches->rings[i], &capture->rings.items[i]))
			batches->full = true;
	return !batches->full;
}

struct ring_batch *batches__take(struct batches *batches)
{
	struct ring_batch *batch;

	pthread_mutex_lock(&batches->lock);
	batch = STAILQ_FIRST(&batches->queue);
	if (batch) {
		STAILQ_REMOVE_HEAD(&batches->queue, link);
		batches->waiting -= batch->trace_size;
		if (batches->newest == batch)
			batches->newest = NULL;
		for (struct aux_piece *piece = batch->pieces; piece; piece = piece->next) {
			piece->taken = true;
			batches->rings[piece->index].nr_moved -= !!piece->block;
			piece->data = piece->block ? NULL : piece->ring->aux + piece->at;
		}
	}
	pthread_mutex_unlock(&batches->lock);
	return batch;
}

int batches__load(struct batches *batches, struct ring_batch *batch, bool drop,
		  struct rtit_error *error)
{
	if (batch->block) {
		batch->records = backlog__get(batches->backlog, batch->block, error);
		if (!batch->records)
			return -EIO;
	}
	for (struct aux_piece *piece = batch->pieces; piece; piece = piece->next) {
		if (drop) {
			piece->data = NULL;
		} else if (piece->block) {
			piece->data = backlog__get(batches->backlog, piece->block, error);
			if (!piece->data)
				return -EIO;
		}
	}
	return 0;
}

static void free_piece(struct batches *batches, struct aux_piece *piece)
{
	struct aux_copy *copy = piece->copy;

	if (piece->block)
		backlog__release(batches->backlog, piece->block);
	if (copy && !--copy->users) {
		munmap(copy->address, copy->size);
		free(copy);
	}
	free(piece);
}

/* A piece without data was dropped. It is freed as soon as all earlier pieces are. */
static struct aux_piece *pop_released(struct batches *batches, struct aux_queue *queue, u64 offset)
{
	struct aux_piece *piece;

	pthread_mutex_lock(&batches->lock);
	piece = STAILQ_FIRST(&queue->pieces);
	if (piece && piece->taken && (piece->released || piece->offset + piece->size <= offset)) {
		if (piece == queue->in_ring)
			vacate(queue);
		STAILQ_REMOVE_HEAD(&queue->pieces, link);
	} else {
		piece = NULL;
	}
	pthread_mutex_unlock(&batches->lock);
	return piece;
}

void batches__release(struct batches *batches, u32 index, u64 offset)
{
	struct aux_piece *piece;

	while ((piece = pop_released(batches, &batches->rings[index], offset)))
		free_piece(batches, piece);
}

void batches__put(struct batches *batches, struct ring_batch *batch)
{
	bool dropped = false;

	for (struct aux_piece *piece = batch->pieces; piece; piece = piece->next) {
		piece->released = !piece->data;
		dropped |= piece->released;
	}
	for (u32 i = 0; dropped && i < batches->nr_rings; i++)
		batches__release(batches, i, 0);
	if (batch->block)
		backlog__release(batches->backlog, batch->block);
	free(batch);
}

void batches__put_all(struct batches *batches, struct ring_batch *batch)
{
	for (struct aux_piece *piece = batch->pieces; piece; piece = piece->next)
		piece->data = NULL;
	batches__put(batches, batch);
}

u64 batches__waiting(struct batches *batches)
{
	u64 waiting;

	pthread_mutex_lock(&batches->lock);
	waiting = batches->waiting;
	pthread_mutex_unlock(&batches->lock);
	return waiting;
}

bool batches__is_empty(struct batches *batches)
{
	bool empty;

	pthread_mutex_lock(&batches->lock);
	empty = STAILQ_EMPTY(&batches->queue);
	pthread_mutex_unlock(&batches->lock);
	return empty;
}

void batches__free(struct batches *batches)
{
	struct ring_batch *batch;

	if (!batches)
		return;
	while ((batch = batches__take(batches)))
		batches__put(batches, batch);
	for (size_t i = 0; i < batches->nr_rings; i++) {
		struct aux_piece *piece = STAILQ_FIRST(&batches->rings[i].pieces), *next;

		for (; piece; piece = next) {
			next = STAILQ_NEXT(piece, link);
			free_piece(batches, piece);
		}
	}
	free(batches->records);
	free(batches);
}
