// SPDX-License-Identifier: GPL-2.0
/*
 * Row 0 counts the values below 32, and each later row the next power of two, in 32 equal parts.
 * So the middle of a part is within 1/64 of all its values. A row is allocated when first used.
 */
#include "analysis/histogram.h"

#define PART_BITS 5
#define NR_PARTS  (1U << PART_BITS)
#define NR_ROWS	  (64 - PART_BITS + 1)

struct histogram {
	struct durations exact;
	u64 *rows[NR_ROWS];
};

static unsigned int shift_of(unsigned int row)
{
	return row ? row - 1 : 0;
}

/* NULL on ENOMEM. */
static u64 *row_of(struct histogram **result, unsigned int row)
{
	struct histogram *histogram = *result ?: calloc(1, sizeof(*histogram));

	*result = histogram;
	if (histogram && !histogram->rows[row])
		histogram->rows[row] = calloc(NR_PARTS, sizeof(u64));
	return histogram ? histogram->rows[row] : NULL;
}

static inline void add_exact(struct durations *exact, const struct durations *more)
{
	if (!exact->count || more->min < exact->min)
		exact->min = more->min;
	if (!exact->count || more->max > exact->max) {
		exact->max = more->max;
		exact->slowest_began = more->slowest_began;
		exact->slowest_tid = more->slowest_tid;
	}
	exact->count += more->count;
}

int histogram__add(struct histogram **histogram, u64 began, u64 duration, s32 tid)
{
	unsigned int row = duration < NR_PARTS ? 0 : 64 - PART_BITS - __builtin_clzll(duration);
	u64 *parts = row_of(histogram, row);

	if (!parts)
		return -ENOMEM;
	parts[(duration >> shift_of(row)) % NR_PARTS]++;
	add_exact(&(*histogram)->exact,
		  &(struct durations){ 1, duration, .max = duration, .slowest_began = began,
				       .slowest_tid = tid });
	return 0;
}

int histogram__merge(struct histogram **histogram, const struct histogram *more)
{
	for (unsigned int row = 0; more && row < NR_ROWS; row++) {
		u64 *parts = more->rows[row] ? row_of(histogram, row) : NULL;

		if (more->rows[row] && !parts)
			return -ENOMEM;
		for (unsigned int part = 0; parts && part < NR_PARTS; part++)
			parts[part] += more->rows[row][part];
	}
	if (more && more->exact.count && *histogram)
		add_exact(&(*histogram)->exact, &more->exact);
	return 0;
}

/* The least value that @percent of all are no greater than. */
static u64 quantile(const struct histogram *histogram, unsigned int percent)
{
	const struct durations *exact = &histogram->exact;
	u64 rank = (exact->count * percent + 99) / 100, seen = 0;

	for (unsigned int row = 0; rank < exact->count && row < NR_ROWS; row++) {
		for (u64 part = 0; histogram->rows[row] && part < NR_PARTS; part++) {
			u64 width = BIT(shift_of(row));
			u64 middle = (part + (row ? NR_PARTS : 0)) * width + width / 2;

			seen += histogram->rows[row][part];
			if (seen >= rank)
				return MIN(MAX(middle, exact->min), exact->max);
		}
	}
	return exact->max;
}

struct durations histogram__sum_up(const struct histogram *histogram)
{
	struct durations durations = {};

	if (histogram) {
		durations = histogram->exact;
		durations.median = quantile(histogram, 50);
		durations.p99 = quantile(histogram, 99);
	}
	return durations;
}

void histogram__free(struct histogram *histogram)
{
	for (unsigned int row = 0; histogram && row < NR_ROWS; row++)
		free(histogram->rows[row]);
	free(histogram);
}
