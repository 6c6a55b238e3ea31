// SPDX-License-Identifier: GPL-2.0
/* The rules and default limits of Parca and Pyroscope, from their source. */
#include <stdio.h>
#include <string.h>
#include <zlib.h>
#include "export/format.h"
#include "export/pprof.pb-c.h"
#include "kselftest_harness.h"

#define MAX_SAMPLES 16000
#define MAX_BYTES   (4 << 20)
#define ROOM	    (64 << 20)

FIXTURE(scrape)
{
	struct profile profile;
	Pprof__Profile *read;
	size_t size;
};

FIXTURE_VARIANT(scrape)
{
	u32 functions; /* each has one node */
	u32 depth; /* of each chain of them */
	int name_size;
	bool fits;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(scrape, small) { 1000, 10, 8, true };
FIXTURE_VARIANT_ADD(scrape, many_stacks) { 60000, 10, 8, false };
FIXTURE_VARIANT_ADD(scrape, no_callers) { 30000, 1, 8, false };
FIXTURE_VARIANT_ADD(scrape, deep_stacks) { 15000, 500, 8, false };
FIXTURE_VARIANT_ADD(scrape, long_names) { 10000, 10, 900, false };
/* clang-format on */

static void build(struct profile *profile, const FIXTURE_VARIANT(scrape) * variant)
{
	const struct profile_thread thread = { "thread", 1, 1, 0 };
	const struct call_node root = { .end = variant->functions + 1 };
	char name[1024];
	const struct function function = { name, "/bin/program", .symbol = name };

	profile->flags = PROFILE_FUNCTIONS | PROFILE_STACKS;
	if (vec_add(&profile->threads, thread) || vec_add(&profile->nodes, root))
		abort();
	for (u32 i = 0; i < variant->functions; i++) {
		u32 level = i % variant->depth;
		const struct call_node node = { i,
						level + 1,
						level ? i : 0,
						i - level + variant->depth + 1,
						2,
						.self = { 1 + i % 997, 1 + i % 101 } };

		snprintf(name, sizeof(name), "f%0*u", variant->name_size, i);
		if (profile__add_function(profile, &function) || vec_add(&profile->nodes, node))
			abort();
		profile->functions.items[i].self = node.self;
		profile->totals.instructions += node.self.instructions;
	}
	for (struct call_node *nodes = profile->nodes.items, *at = nodes + variant->functions;
	     at > nodes; at--) {
		cost__add(&at->total, at->self);
		cost__add(&nodes[at->parent].total, at->total);
	}
}

FIXTURE_SETUP(scrape)
{
	FILE *file = tmpfile();
	u8 *bytes = malloc(ROOM);
	gzFile packed;

	build(&self->profile, variant);
	if (!file || !bytes || pprof__print_scrape(file, &self->profile) ||
	    fseek(file, 0, SEEK_SET))
		abort();
	packed = gzdopen(dup(fileno(file)), "r");
	self->size = gzread(packed, bytes, ROOM);
	self->read = pprof__profile__unpack(NULL, self->size, bytes);
	gzclose(packed);
	fclose(file);
	free(bytes);
	ASSERT_NE(NULL, self->read);
}

FIXTURE_TEARDOWN(scrape)
{
	pprof__profile__free_unpacked(self->read, NULL);
	profile__free(&self->profile);
}

TEST_F(scrape, is_accepted_and_keeps_the_totals)
{
	const struct cost whole = profile__whole(&self->profile);
	const Pprof__Profile *read = self->read;
	u64 sums[3] = {};

	EXPECT_LE(read->n_sample, (size_t)MAX_SAMPLES);
	EXPECT_LE(self->size, (size_t)MAX_BYTES);
	EXPECT_LE(labs(time(NULL) - read->time_nanos / (s64)NS_PER_S), 600);
	ASSERT_NE(NULL, read->period_type);
	EXPECT_STREQ("instructions", read->string_table[read->period_type->type]);
	EXPECT_STREQ("", read->string_table[0]);
	for (size_t i = 0; i < read->n_mapping; i++)
		ASSERT_EQ(i + 1, read->mapping[i]->id);
	for (size_t i = 0; i < read->n_function; i++)
		ASSERT_EQ(i + 1, read->function[i]->id);
	for (size_t i = 0; i < read->n_location; i++) {
		ASSERT_EQ(i + 1, read->location[i]->id);
		ASSERT_LT(read->location[i]->mapping_id - 1, read->n_mapping);
		ASSERT_LT(read->location[i]->line->function_id - 1, read->n_function);
	}
	for (size_t i = 0; i < read->n_sample; i++) {
		const Pprof__Sample *sample = read->sample[i];

		ASSERT_EQ(ARRAY_SIZE(sums), sample->n_value);
		for (size_t j = 0; j < sample->n_location_id; j++)
			ASSERT_LT(sample->location_id[j] - 1, read->n_location);
		for (size_t j = 0; j < sample->n_value; j++)
			sums[j] += sample->value[j];
	}
	EXPECT_EQ(2UL * variant->functions, sums[0]);
	EXPECT_EQ(whole.instructions, sums[1]);
	EXPECT_EQ(whole.time, sums[2]);
	EXPECT_EQ(!variant->fits, !!strstr(read->string_table[read->comment], "are folded"));
	/* It folds not much more than it must. */
	EXPECT_TRUE(variant->fits ? read->n_sample == variant->functions :
				    read->n_sample > MAX_SAMPLES / 4 || self->size > MAX_BYTES / 4);
}

TEST_HARNESS_MAIN
