// SPDX-License-Identifier: GPL-2.0
/*
 * BOLT's pre-aggregated profile of one object, for "llvm-bolt -pa". "B FROM TO COUNT MISPREDICTED"
 * is a branch taken, and "F FROM TO COUNT" a run of code without one. The trace does not say
 * what was mispredicted. The format has no place for a warning.
 */
#include <inttypes.h>
#include "export/format.h"

static int compare_addresses(const void *left, const void *right)
{
	const struct profile_block *a = left, *b = right;

	return ascending(a->address, b->address);
}

/* How often a block began at @address. */
static u64 count_at(const struct profile_block *first, const struct profile_block *end, u64 address)
{
	const struct profile_block key = { .address = address };
	const struct profile_block *block = bsearch(&key, first, end - first, sizeof(key),
						    compare_addresses);
	u64 count = 0;

	while (block && block > first && block[-1].address == address)
		block--;
	for (; block && block < end && block->address == address; block++)
		count += block->count;
	return count;
}

static void print_fall_through(FILE *out, u64 from, u64 to, u64 count)
{
	if (from < to && count)
		fprintf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", from, to, count);
}

int bolt__print(FILE *out, const struct profile *profile)
{
	const struct profile_block *first = NULL, *end = NULL;

	vec_for_each(block, &profile->blocks) {
		/* An address of 0 is outside the object. */
		if (block->has_target)
			fprintf(out, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n",
				block->inside ? block->last : 0,
				block->target_inside ? block->target : 0, block->count);
		if (block->inside) {
			first = first ?: block;
			end = block + 1;
		}
	}
	for (const struct profile_block *block = first; block < end; block++) {
		print_fall_through(out, block->address,
				   block->taken || block->ends_function ? block->last : block->end,
				   block->count);
		/* BOLT treats a call that returns as straight-line code. */
		if (block->is_call && !block->ends_function)
			print_fall_through(out, block->last, block->end,
					   MIN(block->count, count_at(first, end, block->end)));
	}
	return 0;
}
