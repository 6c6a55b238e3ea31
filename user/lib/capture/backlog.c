// SPDX-License-Identifier: GPL-2.0
#include <lz4.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include "capture/backlog.h"
#include "capture/spill.h"
#include "util/memory.h"
#include "util/monotonic.h"
#include "util/thread.h"

#define DEFAULT_SHARE 4 /* by default, 1/4 of the available memory */
#define CGROUP_SHARE  2 /* at most 1/2 of the cgroup's room, even if more is requested */

#define MIN_BLOCK_SIZE BIT(12)
#define MAX_BLOCK_SIZE BIT(20)
#define BLOCK_OVERHEAD 256 /* its own bookkeeping, and its owner's */
#define MAX_SPARE_SIZE BIT(25)

/* Leave this much uncompressed, since it will be needed soon. */
#define MAX_PLAIN_SIZE BIT(24)
/*
 * Compression must shrink a block to WORTHWHILE_EIGHTHS of its size. After a block that does not,
 * the next SKIPPED_BLOCKS are not tried.
 */
#define WORTHWHILE_EIGHTHS 6
#define SKIPPED_BLOCKS	   15
/* In eighths of the limit: start spilling to the file; use whichever method frees memory faster. */
#define SPILL_EIGHTHS  6
#define URGENT_EIGHTHS 7

TAILQ_HEAD(block_list, backlog_block);

struct backlog_block {
	TAILQ_ENTRY(backlog_block) link;
	struct block_list *list; /* NULL if it is in the file, busy or in use */
	u8 *data; /* NULL if it is in the file */
	size_t size;
	size_t stored_size; /* less than @size if it is compressed */
	struct spill_extents extents;
	bool busy; /* the backlog's thread is working on it */
	bool in_use; /* the consumer has it, so it does not count against the limit */
};

struct backlog {
	struct quota *quota;
	size_t block_size;

	pthread_mutex_t lock;
	pthread_cond_t work;
	pthread_cond_t done;
	pthread_t thread;
	bool started;
	bool closing;

	/* Blocks in memory, the newest last: those not yet tried for compression, and the rest. */
	struct block_list plain;
	struct block_list tried;
	u64 plain_size;

	VEC(void *) spare; /* buffers of @block_size, already faulted in */

	enum {
		FILE_UNUSABLE,
		FILE_UNOPENED,
		FILE_READY,
		FILE_FULL
	} file;
	bool has_spill;
	struct spill spill;

	/* Private to the thread. The rates are bytes of memory freed per nanosecond. */
	double compress_rate;
	double write_rate;
	unsigned int skip;

	u64 memory;
	struct backlog_stats stats;
};

u64 backlog__limit_for(u64 wanted)
{
	u64 room = memory__cgroup_room(), available = memory__available();

	return wanted ? MIN(wanted, room / CGROUP_SHARE) : MIN(room, available) / DEFAULT_SHARE;
}

struct backlog *backlog__new(struct quota *quota, bool use_file)
{
	struct backlog *backlog = malloc(sizeof(*backlog));

	if (!backlog)
		return NULL;
	*backlog = (struct backlog){
		.quota = quota,
		.block_size = MIN_BLOCK_SIZE,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.done = PTHREAD_COND_INITIALIZER,
		.plain = TAILQ_HEAD_INITIALIZER(backlog->plain),
		.tried = TAILQ_HEAD_INITIALIZER(backlog->tried),
		.file = use_file && quota->limit ? FILE_UNOPENED : FILE_UNUSABLE,
	};
	while (backlog->block_size < MIN(quota->limit / 16, MAX_BLOCK_SIZE))
		backlog->block_size *= 2;
	if (!quota->limit)
		backlog->block_size = MAX_BLOCK_SIZE;
	return backlog;
}

size_t backlog__block_size(const struct backlog *backlog)
{
	return backlog->block_size;
}

static bool charge(struct backlog *backlog, u64 size, bool force)
{
	if (force)
		backlog->quota->used += size;
	else if (!quota__charge(backlog->quota, size))
		return false;
	backlog->memory += size;
	backlog->stats.peak_memory = MAX(backlog->stats.peak_memory, backlog->memory);
	return true;
}

static void uncharge(struct backlog *backlog, u64 size)
{
	backlog->quota->used -= size;
	backlog->memory -= size;
}

bool backlog__is_wanted(const struct backlog *backlog)
{
	return backlog->quota->limit;
}

u64 backlog__excess(const struct backlog *backlog)
{
	u64 used = backlog->quota->used, limit = backlog->quota->limit;

	return used - MIN(used, limit);
}

/* Page faults cost more than the copy, so buffers for whole blocks are reused. */
static bool is_whole(const struct backlog *backlog, size_t size)
{
	return size <= backlog->block_size && size > backlog->block_size / 8 * 7;
}

static size_t footprint(const struct backlog *backlog, size_t size)
{
	return is_whole(backlog, size) ? backlog->block_size : size;
}

static void *map_block(const struct backlog *backlog)
{
	void *block = mmap(NULL, backlog->block_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return block == MAP_FAILED ? NULL : block;
}

/* Allocates without holding the lock, because the kernel may be slow to provide memory. */
static void *new_buffer(struct backlog *backlog, size_t size, bool force)
{
	bool whole = is_whole(backlog, size), fits;
	void *buffer = NULL;

	pthread_mutex_lock(&backlog->lock);
	fits = charge(backlog, footprint(backlog, size), force);
	if (fits && whole && backlog->spare.len)
		buffer = backlog->spare.items[--backlog->spare.len];
	pthread_mutex_unlock(&backlog->lock);
	if (buffer || !fits)
		return buffer;
	buffer = whole ? map_block(backlog) : malloc(size);
	if (buffer)
		return buffer;
	pthread_mutex_lock(&backlog->lock);
	uncharge(backlog, footprint(backlog, size));
	pthread_mutex_unlock(&backlog->lock);
	return NULL;
}

static void recycle(struct backlog *backlog, void *buffer, size_t size)
{
	u64 most = MIN(backlog->quota->limit / 8, MAX_SPARE_SIZE) / backlog->block_size;

	if (!is_whole(backlog, size))
		free(buffer);
	else if (backlog->spare.len < most && vec_push(&backlog->spare))
		backlog->spare.items[backlog->spare.len - 1] = buffer;
	else
		munmap(buffer, backlog->block_size);
}

static void free_buffer(struct backlog *backlog, void *buffer, size_t size)
{
	if (!buffer)
		return;
	uncharge(backlog, footprint(backlog, size));
	recycle(backlog, buffer, size);
}

void backlog__trim(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	vec_for_each(buffer, &backlog->spare)
		munmap(*buffer, backlog->block_size);
	vec_free(&backlog->spare);
	pthread_mutex_unlock(&backlog->lock);
	if (backlog->started)
		malloc_trim(0);
}

static void enlist(struct backlog *backlog, struct backlog_block *block, struct block_list *list)
{
	block->list = list;
	TAILQ_INSERT_TAIL(list, block, link);
	backlog->plain_size += list == &backlog->plain ? block->size : 0;
}

static void unlist(struct backlog *backlog, struct backlog_block *block)
{
	if (!block->list)
		return;
	TAILQ_REMOVE(block->list, block, link);
	backlog->plain_size -= block->list == &backlog->plain ? block->size : 0;
	block->list = NULL;
}

static bool is_fuller_than(const struct backlog *backlog, unsigned int eighths)
{
	return backlog->quota->used > backlog->quota->limit / 8 * eighths;
}

static bool should_compress(const struct backlog *backlog)
{
	return backlog->plain_size > MIN(backlog->quota->limit / 8, MAX_PLAIN_SIZE);
}

static bool should_write(const struct backlog *backlog)
{
	if ((backlog->file != FILE_UNOPENED && backlog->file != FILE_READY) ||
	    !is_fuller_than(backlog, SPILL_EIGHTHS))
		return false;
	if (!should_compress(backlog))
		return !TAILQ_EMPTY(&backlog->tried);
	return is_fuller_than(backlog, URGENT_EIGHTHS) &&
	       (!backlog->write_rate || backlog->write_rate > backlog->compress_rate);
}

static void measure(double *rate, size_t freed, u64 since)
{
	double now = (double)freed / (double)(monotonic_ns() - since + 1);

	*rate = *rate ? (*rate * 3 + now) / 4 : now;
}

/* Returns a buffer of *@size bytes, or NULL if @block is not worth compressing. */
static u8 *compress(struct backlog *backlog, const struct backlog_block *block, size_t *size)
{
	int room = (int)(block->size / 8 * WORTHWHILE_EIGHTHS);
	u64 began = monotonic_ns();
	u8 *scratch, *copy = NULL;

	if (backlog->skip) {
		backlog->skip--;
		return NULL;
	}
	scratch = new_buffer(backlog, block->size, true);
	if (!scratch)
		return NULL;
	*size = LZ4_compress_default((char *)block->data, (char *)scratch, (int)block->size, room);
	if (*size)
		copy = new_buffer(backlog, *size, true);
	if (copy)
		memcpy(copy, scratch, *size);
	if (is_whole(backlog, block->size)) {
		measure(&backlog->compress_rate, copy ? block->size - *size : 0, began);
		backlog->skip = copy ? 0 : SKIPPED_BLOCKS;
	}
	pthread_mutex_lock(&backlog->lock);
	free_buffer(backlog, scratch, block->size);
	pthread_mutex_unlock(&backlog->lock);
	return copy;
}

/* This and write_block() are called with the lock, and drop it while they work. */
static void compress_block(struct backlog *backlog, struct backlog_block *block)
{
	size_t size;
	u8 *copy;

	pthread_mutex_unlock(&backlog->lock);
	copy = compress(backlog, block, &size);
	pthread_mutex_lock(&backlog->lock);
	if (copy) {
		free_buffer(backlog, block->data, block->size);
		block->data = copy;
		block->stored_size = size;
	}
	enlist(backlog, block, &backlog->tried);
}

static int open_file(struct backlog *backlog, struct rtit_error *error)
{
	int err;

	pthread_mutex_unlock(&backlog->lock);
	err = spill__open(&backlog->spill, error);
	pthread_mutex_lock(&backlog->lock);
	backlog->has_spill = !err;
	backlog->file = FILE_READY;
	return err;
}

static void write_block(struct backlog *backlog, struct backlog_block *block)
{
	struct spill *spill = &backlog->spill;
	u64 began = monotonic_ns();
	struct rtit_error error;
	int err = backlog->has_spill ? 0 : open_file(backlog, &error);

	err = err ?: spill__allocate(spill, block->stored_size, &block->extents, &error);
	if (!err) {
		backlog->stats.peak_file_size = spill->peak_size;
		pthread_mutex_unlock(&backlog->lock);
		err = spill__write(spill, &block->extents, block->data, block->stored_size, &error);
		pthread_mutex_lock(&backlog->lock);
		if (err)
			spill__free(spill, &block->extents);
	}
	if (err) {
		backlog->file = err == -ENOBUFS ? FILE_FULL : FILE_UNUSABLE;
		backlog->stats.file_problem = error;
		enlist(backlog, block, &backlog->tried);
		return;
	}
	if (is_whole(backlog, block->size))
		measure(&backlog->write_rate, block->stored_size, began);
	free_buffer(backlog, block->data, block->stored_size);
	block->data = NULL;
}

static void *run(void *context)
{
	struct backlog *backlog = context;

	pthread_mutex_lock(&backlog->lock);
	while (!backlog->closing) {
		bool writes = should_write(backlog), compresses = should_compress(backlog);
		struct backlog_block *block;

		backlog->stats.cpu_ns = thread__cpu_ns();
		if (!writes && !compresses) {
			pthread_cond_wait(&backlog->work, &backlog->lock);
			continue;
		}
		block = TAILQ_LAST(compresses ? &backlog->plain : &backlog->tried, block_list);
		unlist(backlog, block);
		block->busy = true;
		if (writes)
			write_block(backlog, block);
		else
			compress_block(backlog, block);
		block->busy = false;
		pthread_cond_broadcast(&backlog->done);
	}
	pthread_mutex_unlock(&backlog->lock);
	return NULL;
}

/* Failure to start the thread is not an error: the backlog just fills sooner. */
static void wake_thread(struct backlog *backlog)
{
	if (!backlog->quota->limit || (!should_compress(backlog) && !should_write(backlog)))
		return;
	if (!backlog->started)
		backlog->started = !thread__start(&backlog->thread, "rtit-backlog", run, backlog);
	pthread_cond_signal(&backlog->work);
}

struct backlog_block *backlog__put(struct backlog *backlog, const void *data, size_t size,
				   bool force)
{
	struct backlog_block *block = malloc(sizeof(*block));
	u8 *copy = block ? new_buffer(backlog, size, force) : NULL;

	if (!copy) {
		free(block);
		return NULL;
	}
	memcpy(copy, data, size);
	*block = (struct backlog_block){ .data = copy, .size = size, .stored_size = size };
	pthread_mutex_lock(&backlog->lock);
	charge(backlog, BLOCK_OVERHEAD, true);
	enlist(backlog, block, &backlog->plain);
	wake_thread(backlog);
	pthread_mutex_unlock(&backlog->lock);
	return block;
}

/* With the lock held: wait until the thread is done with @block, and take it off its list. */
static void claim(struct backlog *backlog, struct backlog_block *block)
{
	while (block->busy)
		pthread_cond_wait(&backlog->done, &backlog->lock);
	unlist(backlog, block);
}

/* With the lock: free the stored form of @block, wherever that is. */
static void free_stored(struct backlog *backlog, struct backlog_block *block)
{
	free_buffer(backlog, block->data, block->stored_size);
	if (!block->extents.len)
		return;
	spill__free(&backlog->spill, &block->extents);
	if (backlog->file == FILE_FULL)
		backlog->file = FILE_READY;
	wake_thread(backlog);
}

static void replace_stored(struct backlog *backlog, struct backlog_block *block, u8 *data,
			   size_t size)
{
	pthread_mutex_lock(&backlog->lock);
	free_stored(backlog, block);
	pthread_mutex_unlock(&backlog->lock);
	block->data = data;
	block->stored_size = size;
}

static int read_block(struct backlog *backlog, struct backlog_block *block,
		      struct rtit_error *error)
{
	u8 *data = new_buffer(backlog, block->stored_size, true);
	int err;

	if (!data)
		return error__no_memory(error);
	err = spill__read(&backlog->spill, &block->extents, data, block->stored_size, error);
	replace_stored(backlog, block, data, block->stored_size);
	return err;
}

static int decompress_block(struct backlog *backlog, struct backlog_block *block,
			    struct rtit_error *error)
{
	u8 *data = new_buffer(backlog, block->size, true);
	int size;

	if (!data)
		return error__no_memory(error);
	size = LZ4_decompress_safe((char *)block->data, (char *)data, (int)block->stored_size,
				   (int)block->size);
	replace_stored(backlog, block, data, block->size);
	if (size != (int)block->size)
		return error__set(error, EIO, "the backlog's temporary file is damaged");
	return 0;
}

const u8 *backlog__get(struct backlog *backlog, struct backlog_block *block,
		       struct rtit_error *error)
{
	int err = 0;

	pthread_mutex_lock(&backlog->lock);
	claim(backlog, block);
	pthread_mutex_unlock(&backlog->lock);
	if (!block->data)
		err = read_block(backlog, block, error);
	if (!err && block->stored_size < block->size)
		err = decompress_block(backlog, block, error);
	if (err)
		return NULL;
	pthread_mutex_lock(&backlog->lock);
	uncharge(backlog, footprint(backlog, block->size));
	pthread_mutex_unlock(&backlog->lock);
	block->in_use = true;
	return block->data;
}

void backlog__release(struct backlog *backlog, struct backlog_block *block)
{
	pthread_mutex_lock(&backlog->lock);
	claim(backlog, block);
	if (block->in_use)
		recycle(backlog, block->data, block->size);
	else
		free_stored(backlog, block);
	uncharge(backlog, BLOCK_OVERHEAD);
	pthread_mutex_unlock(&backlog->lock);
	free(block);
}

void backlog__stats(struct backlog *backlog, struct backlog_stats *stats)
{
	pthread_mutex_lock(&backlog->lock);
	*stats = backlog->stats;
	pthread_mutex_unlock(&backlog->lock);
}

void backlog__free(struct backlog *backlog)
{
	if (!backlog)
		return;
	pthread_mutex_lock(&backlog->lock);
	backlog->closing = true;
	pthread_cond_signal(&backlog->work);
	pthread_mutex_unlock(&backlog->lock);
	if (backlog->started)
		pthread_join(backlog->thread, NULL);
	backlog__trim(backlog);
	if (backlog->has_spill)
		spill__close(&backlog->spill);
	free(backlog);
}
