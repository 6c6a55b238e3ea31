// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "analysis/loop_folder.h"

#define MAX_PERIOD 64UL
/* Enough for two rounds, after the oldest half has been dropped. */
#define MAX_ITEMS (4 * MAX_PERIOD)

enum hash_role {
	HASH_ROW = 1,
	HASH_CALL,
	HASH_RETURN,
	HASH_ITEM,
	HASH_LOOP,
};

/* The role keeps apart, for example, a call of a function and a loop with an equal key. */
static u64 combine(u64 hash, enum hash_role role, u64 value)
{
	return mix_key(mix_key(hash, mix_key(role, 0)), value);
}

static u64 next_row(const struct loop_folder *folder)
{
	return folder->taken + folder->rows.len;
}

static struct history_row *row_at(const struct loop_folder *folder, u64 number)
{
	return &folder->rows.items[number - folder->taken];
}

static int add_row(struct loop_folder *folder, struct history_row row)
{
	folder->order = MAX(folder->order, row.time);
	row.order = folder->order;
	row.depth = folder->levels.len;
	return vec_add(&folder->rows, row);
}

/* The last @period items repeat the loop before them. */
static void extend_loop(struct loop_folder *folder, size_t period, u64 now)
{
	struct fold_item *loop = &folder->items.items[folder->items.len - period - 1];
	struct history_row *repeat = row_at(folder, loop[1].first_row - 1);

	repeat->times++;
	repeat->duration = now - MIN(now, repeat->time);
	folder->rows.len = repeat + 1 - folder->rows.items;
	folder->items.len -= period;
	loop->hash = combine(loop->body_hash, HASH_LOOP, repeat->times);
}

/* The last @period items repeat those before them. */
static void begin_loop(struct loop_folder *folder, size_t period, u64 body_hash, u64 now)
{
	struct fold_item *loop = &folder->items.items[folder->items.len - 2 * period];
	struct history_row *repeat = row_at(folder, loop[period].first_row);

	repeat->kind = ROW_REPEAT;
	repeat->rows = loop[period].first_row - loop->first_row;
	repeat->times = 1;
	repeat->duration = now - MIN(now, repeat->time);
	folder->rows.len = repeat + 1 - folder->rows.items;
	folder->items.len -= 2 * period - 1;
	*loop = (struct fold_item){ loop->first_row, combine(body_hash, HASH_LOOP, 1), body_hash,
				    period };
}

static bool repeats(const struct fold_item *end, size_t period)
{
	for (const struct fold_item *item = end - 1; item >= end - period; item--)
		if (item->hash != (item - period)->hash)
			return false;
	return true;
}

static bool fold(struct loop_folder *folder, size_t count, u64 now)
{
	const struct fold_item *end = folder->items.items + folder->items.len;
	u64 hash = 0;

	for (size_t period = 1; period < count && period <= MAX_PERIOD; period++) {
		const struct fold_item *first = end - period;

		if (first->first_row <= folder->taken)
			break;
		hash = combine(hash, HASH_ITEM, first->hash);
		if (first[-1].period == period && first[-1].body_hash == hash) {
			extend_loop(folder, period, now);
			return true;
		}
		if (2 * period <= count && repeats(end, period)) {
			begin_loop(folder, period, hash, now);
			return true;
		}
	}
	return false;
}

/* Take the level's oldest @count items into its hash. */
static void drop_items(struct loop_folder *folder, struct fold_level *level, size_t count)
{
	struct fold_item *first = folder->items.items + level->first_item;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		level->hash = combine(level->hash, HASH_ITEM, first[i].hash);
	folder->items.len -= count;
	memmove(first, first + count, (folder->items.len - level->first_item) * sizeof(*first));
}

static int add_item(struct loop_folder *folder, u64 first_row, u64 hash, u64 now)
{
	const struct fold_item item = { .first_row = first_row, .hash = hash };
	struct fold_level outermost = {};
	struct fold_level *level = folder->levels.len ?
					   &folder->levels.items[folder->levels.len - 1] :
					   &outermost;

	if (vec_add(&folder->items, item))
		return -ENOMEM;
	while (fold(folder, folder->items.len - level->first_item, now))
		;
	if (folder->items.len - level->first_item > MAX_ITEMS)
		drop_items(folder, level, MAX_ITEMS / 2);
	return 0;
}

int loop_folder__enter(struct loop_folder *folder, const struct history_row *row, u64 key)
{
	const struct fold_level level = { folder->items.len, next_row(folder),
					  combine(key, HASH_CALL, row->kind) };

	return add_row(folder, *row) ?: vec_add(&folder->levels, level);
}

int loop_folder__leave(struct loop_folder *folder, const struct history_row *row)
{
	struct fold_level level = folder->levels.items[--folder->levels.len];
	struct history_row *call = level.first_row >= folder->taken ?
					   row_at(folder, level.first_row) :
					   NULL;

	drop_items(folder, &level, folder->items.len - level.first_item);
	if (call && call->kind == ROW_CALL && level.first_row + 1 == next_row(folder)) {
		call->kind = ROW_LEAF;
		call->duration = row->duration;
		call->reason = row->reason;
	} else if (add_row(folder, *row)) {
		return -ENOMEM;
	}
	return add_item(folder, level.first_row, combine(level.hash, HASH_RETURN, row->reason),
			row->time);
}

int loop_folder__add(struct loop_folder *folder, const struct history_row *row, u64 key)
{
	return add_row(folder, *row) ?:
		       add_item(folder, next_row(folder) - 1, combine(key, HASH_ROW, row->kind),
				row->time);
}

void loop_folder__abandon(struct loop_folder *folder)
{
	struct fold_level *outer;

	if (!--folder->levels.len) {
		folder->items.len = 0;
		return;
	}
	outer = &folder->levels.items[folder->levels.len - 1];
	outer->hash = combine(outer->hash, HASH_ROW, next_row(folder));
	folder->items.len = outer->first_item;
}

void loop_folder__take(struct loop_folder *folder, size_t count)
{
	if (!count)
		return;
	folder->taken += count;
	folder->rows.len -= count;
	memmove(folder->rows.items, folder->rows.items + count,
		folder->rows.len * sizeof(*folder->rows.items));
}

void loop_folder__free(struct loop_folder *folder)
{
	vec_free(&folder->rows);
	vec_free(&folder->items);
	vec_free(&folder->levels);
}
