/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Storage for bytes that wait to be decoded. Adding data costs one copy. As memory fills, a thread
 * compresses the newest blocks, which will be needed last, and then writes them to a temporary
 * file. These functions are thread-safe.
 */
#ifndef RTIT_CAPTURE_BACKLOG_H
#define RTIT_CAPTURE_BACKLOG_H

#include "util/error.h"
#include "util/quota.h"

struct backlog;
struct backlog_block;

struct backlog_stats {
	u64 peak_memory;
	u64 peak_file_size;
	u64 cpu_ns; /* of its thread */
	struct rtit_error file_problem; /* why the last write to the file failed; may be empty */
};

/* The effective limit for a request of @wanted bytes; 0 selects the default. */
u64 backlog__limit_for(u64 wanted);

/* @quota must outlive it. Returns NULL on ENOMEM. */
struct backlog *backlog__new(struct quota *quota, bool use_file);
/* Release every block first. @backlog may be NULL. */
void backlog__free(struct backlog *backlog);

/* The block size for which backlog__put() is fastest. */
size_t backlog__block_size(const struct backlog *backlog);

/* Store a copy of @data. Returns NULL if there is no room or, with @force, only on ENOMEM. */
struct backlog_block *backlog__put(struct backlog *backlog, const void *data, size_t size,
				   bool force);
/*
 * Return the bytes of @block, or NULL with @error filled in. Call it once per block. The bytes stay
 * in memory until the block is released, and no longer count against the limit.
 */
const u8 *backlog__get(struct backlog *backlog, struct backlog_block *block,
		       struct rtit_error *error);
void backlog__release(struct backlog *backlog, struct backlog_block *block);

/* False if its limit is 0. */
bool backlog__is_wanted(const struct backlog *backlog);

/* By how much forced blocks have passed the limit. */
u64 backlog__excess(const struct backlog *backlog);

/* Free the spare buffers that are kept for future blocks. */
void backlog__trim(struct backlog *backlog);

void backlog__stats(struct backlog *backlog, struct backlog_stats *stats);

#endif
