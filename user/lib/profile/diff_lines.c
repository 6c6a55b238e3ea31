// SPDX-License-Identifier: GPL-2.0
/*
 * Which line of one profile is which of the other. A patch moves the lines below it, and the old
 * source is seldom at hand. So within each function and file, the lines are aligned by their counts
 * and by the distances between them: equal counts gain, and each change in how far the lines have
 * moved costs.
 */
#include <string.h>
#include "profile/diff_match.h"

#define SCORE_EQUAL   6
#define SCORE_UNEQUAL 2
#define COST_OF_MOVE  3
/* A line is compared with this many on the other side, which bounds the work. */
#define BAND 256

#define NO_CELL UINT32_MAX

struct lines {
	struct profile_line *items;
	size_t len;
	size_t cap;
};

/* The best alignment that ends by pairing two lines. */
struct cell {
	s32 score;
	u32 before; /* the cell of the pair before, or NO_CELL */
};

struct aligner {
	const struct profile_line *lines[NR_SIDES];
	size_t counts[NR_SIDES];
	size_t width; /* of a row of cells; there is a row for each old line */
	struct cell *cells;
	u32 *best; /* for each new line, the best cell of earlier rows that has no later new line */
	size_t nr_best; /* for the rest, it is the last of these */
	struct map by_move; /* the last cell, plus one, for each distance that lines have moved */
};

/* The first new line that old line @row is compared with. */
static size_t first_column(const struct aligner *aligner, size_t row)
{
	size_t middle = row * aligner->counts[NEW] / aligner->counts[OLD];

	return MIN(difference(middle, aligner->width / 2), aligner->counts[NEW] - aligner->width);
}

static s32 score_of(const struct aligner *aligner, u32 cell)
{
	return cell == NO_CELL ? 0 : aligner->cells[cell].score;
}

static u32 better(const struct aligner *aligner, u32 one, u32 other)
{
	return score_of(aligner, other) > score_of(aligner, one) ? other : one;
}

static int fill_cell(struct aligner *aligner, size_t row, size_t column, u32 at)
{
	const struct profile_line *old = &aligner->lines[OLD][row],
				  *new = &aligner->lines[NEW][column];
	u64 move = (u64) new->line - old->line;
	u32 same = (u32)(uintptr_t)map__get(&aligner->by_move, move) - 1;
	u32 other = column ? aligner->best[column - 1] : NO_CELL;
	struct cell cell = { score_of(aligner, other) - COST_OF_MOVE, other };

	if ((same != NO_CELL || !move) && score_of(aligner, same) >= cell.score)
		cell = (struct cell){ score_of(aligner, same), same };
	cell.score += old->self.instructions == new->self.instructions ? SCORE_EQUAL :
									 SCORE_UNEQUAL;
	aligner->cells[at] = cell;
	return map__put(&aligner->by_move, move, (void *)(uintptr_t)(at + 1));
}

static int fill_row(struct aligner *aligner, size_t row)
{
	size_t first = first_column(aligner, row);
	u32 start = row * aligner->width, best = NO_CELL;

	for (; aligner->nr_best < first + aligner->width; aligner->nr_best++)
		aligner->best[aligner->nr_best] = aligner->nr_best ?
							  aligner->best[aligner->nr_best - 1] :
							  NO_CELL;
	for (u32 i = 0; i < aligner->width; i++)
		if (fill_cell(aligner, row, first + i, start + i))
			return -ENOMEM;
	for (u32 i = 0; i < aligner->width; i++) {
		best = better(aligner, best, start + i);
		aligner->best[first + i] = better(aligner, aligner->best[first + i], best);
	}
	return 0;
}

static bool are_same(const struct aligner *aligner)
{
	bool same = aligner->counts[OLD] == aligner->counts[NEW];

	for (size_t i = 0; same && i < aligner->counts[OLD]; i++)
		same = aligner->lines[OLD][i].line == aligner->lines[NEW][i].line;
	return same;
}

/* Set @partners, which starts zeroed, to the index plus one of each old line's new one. */
static int align(struct aligner *aligner, u32 *partners)
{
	size_t rows = aligner->counts[OLD];
	int err = 0;

	if (are_same(aligner) || (rows == 1 && aligner->counts[NEW] == 1)) {
		for (u32 i = 0; i < rows; i++)
			partners[i] = i + 1;
		return 0;
	}
	aligner->width = MIN(aligner->counts[NEW], BAND);
	if (!rows || !aligner->width)
		return 0;
	aligner->cells = rows < NO_CELL / BAND ?
				 calloc(rows * aligner->width, sizeof(struct cell)) :
				 NULL;
	aligner->best = calloc(aligner->counts[NEW], sizeof(u32));
	if (!aligner->cells || !aligner->best)
		err = -ENOMEM;
	for (size_t row = 0; row < rows && !err; row++)
		err = fill_row(aligner, row);
	for (u32 at = err ? NO_CELL : aligner->best[aligner->nr_best - 1]; at != NO_CELL;
	     at = aligner->cells[at].before)
		partners[at / aligner->width] = first_column(aligner, at / aligner->width) +
						at % aligner->width + 1;
	free(aligner->cells);
	free(aligner->best);
	map__free(&aligner->by_move, NULL);
	return err;
}

/* Either may be NULL. That side then has line 0, and no counts. */
static int add_pair(struct diff *diff, const struct profile_line *old,
		    const struct profile_line *new)
{
	const struct profile_line *lines[] = { old, new }, *known = new ?: old;

	for_each_side(side) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only one is ever NULL */
		struct profile_line line = { known->file, .function = known->function };

		line = lines[side] ? *lines[side] : line;
		line.file = string_pool__add(&diff->sides[side].strings, line.file);
		if (vec_add(&diff->sides[side].lines, line))
			return -ENOMEM;
	}
	return 0;
}

static int add_file(struct diff *diff, struct aligner *aligner)
{
	const struct profile_line *old = aligner->lines[OLD], *new = aligner->lines[NEW];
	u32 *partners = calloc(aligner->counts[OLD] + 1, sizeof(*partners));
	int err = partners ? align(aligner, partners) : -ENOMEM;
	size_t next = 0;

	for (size_t i = 0; i < aligner->counts[OLD] && !err; i++) {
		while (next + 1 < partners[i] && !err)
			err = add_pair(diff, NULL, &new[next++]);
		err = err ?: add_pair(diff, &old[i], partners[i] ? &new[next++] : NULL);
	}
	while (next < aligner->counts[NEW] && !err)
		err = add_pair(diff, NULL, &new[next++]);
	free(partners);
	return err;
}

/* The directories differ between builds. */
static int compare_files(const struct profile_line *a, const struct profile_line *b)
{
	return ascending(a->function, b->function) ?:
		       strcmp(basename(a->file ?: ""), basename(b->file ?: ""));
}

static int compare_lines(const void *left, const void *right)
{
	const struct profile_line *a = left, *b = right;

	return compare_files(a, b) ?: ascending(a->line, b->line);
}

/* The lines of an input, as those of the functions of the sides. */
static int list_lines(const struct matching *matching, enum side side, struct lines *lines)
{
	size_t kept = 0;

	vec_for_each(line, &matching->diff->inputs[side]->lines) {
		if (vec_add(lines, *line))
			return -ENOMEM;
		lines->items[lines->len - 1].function = matching->functions[side][line->function];
	}
	vec_sort(lines, compare_lines);
	vec_for_each(line, lines) {
		struct profile_line *last = kept ? &lines->items[kept - 1] : NULL;

		if (!last || compare_lines(last, line)) {
			lines->items[kept++] = *line;
			continue;
		}
		last->calls += line->calls;
		cost__add(&last->self, line->self);
		cost__add(&last->total, line->total);
	}
	lines->len = kept;
	return 0;
}

/* Give @aligner the lines from @next on that are of the file of @first. Returns where they end. */
static size_t take_file(struct aligner *aligner, enum side side, const struct lines *lines,
			size_t next, const struct profile_line *first)
{
	size_t end = next;

	while (end < lines->len && !compare_files(&lines->items[end], first))
		end++;
	aligner->lines[side] = end > next ? &lines->items[next] : NULL;
	aligner->counts[side] = end - next;
	return end;
}

int matching__pair_lines(struct matching *matching)
{
	struct lines olds = {}, news = {};
	size_t next_old = 0, next_new = 0;
	int err = list_lines(matching, OLD, &olds) ?: list_lines(matching, NEW, &news);

	while (!err && (next_old < olds.len || next_new < news.len)) {
		bool new_first = next_old >= olds.len ||
				 (next_new < news.len &&
				  compare_files(&news.items[next_new], &olds.items[next_old]) < 0);
		struct profile_line first = new_first ? news.items[next_new] : olds.items[next_old];
		struct aligner aligner = {};

		next_old = take_file(&aligner, OLD, &olds, next_old, &first);
		next_new = take_file(&aligner, NEW, &news, next_new, &first);
		err = add_file(matching->diff, &aligner);
	}
	vec_free(&olds);
	vec_free(&news);
	return err;
}
