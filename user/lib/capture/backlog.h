/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Storage for bytes that wait to be decoded. Putting them in is one copy. As memory fills, a thread
 * compresses the newest, which will be needed last, and then writes them to a temporary file.
 * Any thread may call these.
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
	struct rtit_error file_problem; /* why the file last took nothing; may be empty */
};

/* The limit for a user who asks for @wanted bytes, or with 0 for the default. */
u64 backlog__limit_for(u64 wanted);

/* @quota must outlive it. NULL without memory. */
struct backlog *backlog__new(struct quota *quota, bool use_file);
/* Release every block first. @backlog may be NULL. */
void backlog__free(struct backlog *backlog);

/* The size of block that is quickest to put in. */
size_t backlog__block_size(const struct backlog *backlog);

/* A copy of @data, or NULL if there is no room. With @force, only if there is no memory. */
struct backlog_block *backlog__put(struct backlog *backlog, const void *data, size_t size,
				   bool force);
/*
 * Once: its bytes, or NULL with @error filled in. They stay in memory until it is released, and no
 * longer count against the limit.
 */
const u8 *backlog__get(struct backlog *backlog, struct backlog_block *block,
		       struct rtit_error *error);
void backlog__release(struct backlog *backlog, struct backlog_block *block);

/* False if its limit is 0. */
bool backlog__is_wanted(const struct backlog *backlog);

/* By how much forced blocks have passed the limit. */
u64 backlog__excess(const struct backlog *backlog);

/* Give back the memory that is kept for blocks to come. */
void backlog__trim(struct backlog *backlog);

void backlog__stats(struct backlog *backlog, struct backlog_stats *stats);

#endif
