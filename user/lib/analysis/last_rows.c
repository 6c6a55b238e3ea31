// SPDX-License-Identifier: GPL-2.0
#include "analysis/last_rows.h"

static int drop(struct last_rows *last, const struct history_row *row)
{
	struct history_rows *open;

	while (last->open.len <= row->thread)
		if (!vec_push(&last->open))
			return -ENOMEM;
	open = &last->open.items[row->thread];
	open->len = MIN(open->len, row->depth);
	return row->kind == ROW_CALL || row->kind == ROW_FOUND ? vec_add(open, *row) : 0;
}

static void add(struct row_writer *writer, const struct history_row *row)
{
	struct last_rows *last = container_of(writer, struct last_rows, writer);
	struct history_row *slot;

	if (last->ring.len < last->most) {
		last->out_of_memory |= !!vec_add(&last->ring, *row);
	} else {
		slot = &last->ring.items[last->count % last->most];
		last->out_of_memory |= !!drop(last, slot);
		*slot = *row;
	}
	last->count++;
}

void last_rows__init(struct last_rows *last, size_t most)
{
	*last = (struct last_rows){ .writer.write = add, .most = most };
}

static const struct history_row *row_at(const struct last_rows *last, size_t index)
{
	return &last->ring.items[(last->count - last->ring.len + index) % last->most];
}

void last_rows__write(struct last_rows *last, struct row_writer *writer)
{
	for (size_t i = 0; i < last->ring.len; i++) {
		const struct history_row *row = row_at(last, i);
		struct history_rows *open = row->thread < last->open.len ?
						    &last->open.items[row->thread] :
						    NULL;

		if (!open)
			continue;
		open->len = MIN(open->len, row->depth + (row->kind == ROW_RETURN));
		vec_for_each(call, open)
			writer->write(writer, call);
		open->len = 0;
	}
	for (size_t i = 0; i < last->ring.len; i++)
		writer->write(writer, row_at(last, i));
}

void last_rows__free(struct last_rows *last)
{
	vec_for_each(open, &last->open)
		vec_free(open);
	vec_free(&last->open);
	vec_free(&last->ring);
}
