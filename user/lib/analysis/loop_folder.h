/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds one thread's latest rows, and folds loops. An item is a line, a whole call or a folded
 * loop. Where a few items of one call are repeated exactly, the repeats give way to a ROW_REPEAT.
 */
#ifndef RTIT_ANALYSIS_LOOP_FOLDER_H
#define RTIT_ANALYSIS_LOOP_FOLDER_H

#include "analysis/history_row.h"

struct fold_item {
	u64 first_row; /* rows are numbered from the thread's first */
	u64 hash; /* of all that it holds, apart from times */
	u64 body_hash; /* of a loop */
	u32 period; /* how many items the loop's body had; 0 if it is no loop */
};

/* An open call. */
struct fold_level {
	size_t first_item;
	u64 first_row;
	u64 hash; /* of its function, and of the items that have been dropped */
};

/* A zeroed one is empty. */
struct loop_folder {
	VEC(struct history_row) rows;
	u64 taken; /* the number of the first of @rows */
	VEC(struct fold_item) items;
	VEC(struct fold_level) levels;
	u64 order;
};

/* These set the row's depth and order, and return 0 or -ENOMEM. Equal rows have one @key. */
int loop_folder__enter(struct loop_folder *folder, const struct history_row *row, u64 key);
int loop_folder__leave(struct loop_folder *folder, const struct history_row *row);
int loop_folder__add(struct loop_folder *folder, const struct history_row *row, u64 key);
/*
 * Drop the innermost call, whose end is unknown. Nothing before this is folded with what follows.
 */
void loop_folder__abandon(struct loop_folder *folder);

/* Forget the oldest rows, which then no longer change. */
void loop_folder__take(struct loop_folder *folder, size_t count);
void loop_folder__free(struct loop_folder *folder);

#endif
