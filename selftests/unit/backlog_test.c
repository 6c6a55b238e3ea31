// SPDX-License-Identifier: GPL-2.0
/* The backlog, its temporary file, and the CPU budget. */
#include <linux/magic.h>
#include <sys/vfs.h>
#include "capture/backlog.h"
#include "capture/budget.h"
#include "capture/spill.h"
#include "util/parse.h"
#include "kselftest_harness.h"

#define MIB BIT(20)

static struct rtit_error error;
static u64 free_space = BIT(40);

/* Whatever the temporary directory is on, it is a disk of 1000M with @free_space. */
int fstatfs(int fd __maybe_unused, struct statfs *filesystem)
{
	*filesystem = (struct statfs){
		.f_type = EXT4_SUPER_MAGIC,
		.f_bsize = 1,
		.f_blocks = 1000 * MIB,
		.f_bavail = free_space,
	};
	return 0;
}

/* An odd seed gives bytes that compress. */
static void fill(u8 *data, size_t size, unsigned int seed)
{
	bool repeats = seed & 1;

	for (size_t i = 0; i < size; i++)
		data[i] = repeats && i >= 50 ? data[i - 50] : rand_r(&seed);
}

static size_t size_of(const struct backlog *backlog, unsigned int seed)
{
	return backlog__block_size(backlog) - (seed % 3 ? 0 : rand_r(&seed) % 4096);
}

/* The backlog's thread has a second to make room. */
static struct backlog_block *put(struct backlog *backlog, unsigned int seed)
{
	static u8 data[MIB];
	struct backlog_block *block;

	fill(data, size_of(backlog, seed), seed);
	for (int tries = 0; tries < 1000; tries++) {
		block = backlog__put(backlog, data, size_of(backlog, seed), false);
		if (block)
			break;
		usleep(1000);
	}
	return block;
}

static bool take(struct backlog *backlog, struct backlog_block *block, unsigned int seed)
{
	const u8 *data = backlog__get(backlog, block, &error);
	static u8 expected[MIB];
	bool same;

	fill(expected, size_of(backlog, seed), seed);
	same = data && !memcmp(data, expected, size_of(backlog, seed));
	backlog__release(backlog, block);
	return same;
}

TEST(all_that_is_put_in_comes_back)
{
	struct quota quota = { .limit = MIB / 4 };
	struct backlog *backlog = backlog__new(&quota, true);
	struct backlog_block *blocks[1500];
	unsigned int seed = 1, in = 0, out = 0;
	struct backlog_stats stats;

	while (out < ARRAY_SIZE(blocks)) {
		if (in < ARRAY_SIZE(blocks) && (in == out || rand_r(&seed) % 3)) {
			blocks[in] = put(backlog, in);
			ASSERT_NE(NULL, blocks[in]);
			in++;
		} else {
			ASSERT_TRUE(take(backlog, blocks[out], out));
			out++;
		}
		/* Each block has some memory of its own, even in the file. */
		while (in - out > 400) {
			ASSERT_TRUE(take(backlog, blocks[out], out));
			out++;
		}
	}
	backlog__stats(backlog, &stats);
	EXPECT_GT(stats.peak_file_size, 2 * MIB);
	EXPECT_LT(stats.peak_file_size, 400 * backlog__block_size(backlog));
	EXPECT_LE(stats.peak_memory, quota.limit + 4 * backlog__block_size(backlog));
	backlog__free(backlog);
	EXPECT_EQ(0U, quota.used + 0);
}

TEST(a_full_disk_is_named_and_loses_nothing_that_was_taken)
{
	struct quota quota = { .limit = MIB / 4 };
	struct backlog *backlog = backlog__new(&quota, true);
	struct backlog_block *blocks[20];
	struct backlog_stats stats;
	unsigned int count = 0;

	free_space = 50 * MIB;
	while ((blocks[count] = put(backlog, 6 * count + 2))) {
		count++;
		ASSERT_LT(count, ARRAY_SIZE(blocks));
	}
	backlog__stats(backlog, &stats);
	EXPECT_NE(NULL, strstr(stats.file_problem.message, "is too full"));
	EXPECT_EQ(0U, stats.peak_file_size);
	EXPECT_EQ(15U, count);
	for (unsigned int i = 0; i < count; i++)
		EXPECT_TRUE(take(backlog, blocks[i], 6 * i + 2));
	backlog__free(backlog);
}

TEST(the_file_has_a_cap_and_reuses_its_space)
{
	struct spill_extents first = {}, second = {}, third = {};
	struct spill spill;

	ASSERT_EQ(0, spill__open(&spill, &error));
	EXPECT_EQ(0, spill__allocate(&spill, BIT(33), &first, &error));
	EXPECT_EQ(0, spill__allocate(&spill, BIT(33), &second, &error));
	EXPECT_EQ(-ENOBUFS, spill__allocate(&spill, 1, &third, &error));
	EXPECT_STREQ("the temporary file is at its limit of 16384M", error.message);
	spill__free(&spill, &first);
	ASSERT_EQ(0, spill__allocate(&spill, 1, &third, &error));
	EXPECT_EQ(0U, third.items[0].offset);
	spill__free(&spill, &second);
	spill__free(&spill, &third);
	EXPECT_EQ(0U, spill.size);
	spill__close(&spill);
}

/* The CPU use in a minute, in per mille, if decoding a window takes @cost times its length. */
static u64 simulate(double share, u64 cost)
{
	struct budget budget;
	u64 cpu = 0;

	budget__start(&budget, share, 0, 0);
	memset(budget.seed, 1, sizeof(budget.seed));
	while (budget.until < 60 * NS_PER_S) {
		budget__close_window(&budget, budget.until, cpu);
		cpu += cost * BUDGET_WINDOW_NS;
		budget__open_window(&budget, budget.until);
	}
	return cpu * 1000 / budget.until;
}

/* At the highest cost, the minute's budget pays for only ten windows. */
TEST(a_budget_is_used_and_kept)
{
	for (u64 cost = 1; cost <= 64; cost *= 2) {
		EXPECT_GE(simulate(0.05, cost), 45U);
		EXPECT_LE(simulate(0.05, cost), 60U);
	}
}

TEST(percentages_as_they_are_typed)
{
	static const char *const good[] = { "5%", "5", " 5 % ", "5.0%" };
	static const char *const bad[] = { "", "%", "five", "5%%", "-5%", "nan", "5,0%" };
	double percent;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		EXPECT_TRUE(parse__percent(good[i], &percent) && percent == 5);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_FALSE(parse__percent(bad[i], &percent));
}

TEST_HARNESS_MAIN
