// SPDX-License-Identifier: GPL-2.0
/* Timing packets to time, and time to threads. replay.h explains the expected words. */
#include "clock/clock.h"
#include "replay.h"
#include <kselftest_harness.h>

/* A crystal tick is 0x10 TSC ticks, an MTC period 0x80, and a nanosecond is a TSC tick. */
static struct trace_config config = {
	.time = { .mult = 1 },
	.tsc_art_numerator = 32,
	.tsc_art_denominator = 2,
	.max_nonturbo_ratio = 20,
	.mtc_period = 3,
	.tsc = true,
	.mtc = true,
};

static void add(struct source *source, struct span like, const char *packets)
{
	struct bytes trace = {};

	spell__trace(&trace, "%s", packets);
	replay__add(source, &like, &trace, 0);
	vec_free(&trace.all);
}

static struct source *source_of(const char *program)
{
	struct source *source = replay__new(&config);
	struct bytes code = {};

	spell__code(&code, CODE_BASE, "%s", program);
	replay__map(source, &code, CODE_BASE);
	vec_free(&code.all);
	return source;
}

/* Each TIP shows the time. */
static const char *times(const char *packets)
{
	struct source *source = source_of("jmp*");

	add(source, (struct span){ .cpu = -1, .tid = -1 }, packets);
	return replay__decode(source, "qi", true);
}

#define NOW "; tip 1;"

TEST(mtc_counts_from_the_tma)
{
	/* The period began 3 TSC ticks and 2 crystal ticks before the TSC packet. */
	EXPECT_STREQ("1@10000 1@1005d 1@1015d",
		     times("psb; tsc 10000; tma 3000012; psbend" NOW "mtc 3" NOW "mtc 5" NOW));
}

TEST(mtc_wraps)
{
	EXPECT_STREQ("1@10100 1@18100",
		     times("psb; tsc 10000; tma 7f8; psbend; mtc 1" NOW "mtc 1" NOW));
}

TEST(mtc_means_nothing_without_tma)
{
	EXPECT_STREQ("1@10000", times("psb; tsc 10000; psbend; mtc 9" NOW));
}

TEST(a_long_period_has_bits_that_tma_lacks)
{
	config.mtc_period = 9;
	EXPECT_STREQ("1@12000 1@14000",
		     times("psb; tsc 10000; tma 200; psbend; mtc 82" NOW "mtc 83" NOW));
}

TEST(cyc_counts_at_the_core_ratio_up_to_the_next_tick)
{
	EXPECT_STREQ("1@10008 1@10028 1@10080 1@10084",
		     times("psb; tsc 10000; tma 0; cbr 28; psbend; cyc 10" NOW "cbr a; cyc 10" NOW
			   "cyc 1000" NOW "mtc 1; cyc 2" NOW));
}

TEST(time_never_runs_backwards)
{
	EXPECT_STREQ("1@10080 1@10080 1@100f0", times("psb; tsc 10000; tma 0; psbend; mtc 1" NOW
						      "tsc 10070; tma 8" NOW "mtc 2" NOW));
}

TEST(skl168_a_dropped_cyc_and_mtc_before_psb_leave_no_error)
{
	config.cpu = (struct cpu_model){ 6, 0x5e, 0 };
	EXPECT_STREQ(
		"1@10090 1@10098 1@10100",
		times("psb; tsc 10000; tma 0; cbr 14; psbend; psb; tsc 10090; tma 9; psbend" NOW
		      "cyc 8" NOW "cyc 68; mtc 2" NOW));
}

TEST(the_top_byte_of_tsc_is_the_nearest)
{
	struct source *source = source_of("jmp*");

	add(source, (struct span){ .cpu = -1, .tid = -1, .reference_tsc = 0x0300000000000010 },
	    "psb; tsc fffffffffffff0; psbend" NOW "tsc 20" NOW);
	EXPECT_STREQ("1@2fffffffffffff0 1@300000000000020", replay__decode(source, "qi", true));
}

TEST(a_tsc_with_a_wrong_top_bit_is_not_a_wrap)
{
	struct source *source = source_of("jmp*");

	add(source, (struct span){ .cpu = -1, .tid = -1 },
	    "psb; tsc 1000; psbend" NOW "tsc ff000000002000" NOW "tsc 3000" NOW);
	EXPECT_STREQ("1@1000 !bad_time 1@1000 1@3000", replay__decode(source, "qie", true));
}

TEST(one_tsc_from_the_future_does_not_stop_the_clock)
{
	struct source *source = source_of("jmp*");

	add(source, (struct span){ .cpu = -1, .tid = -1, .latest_tsc = 0x30000000 },
	    "psb; tsc 10000000; psbend" NOW "tsc 99900000000" NOW "tsc 20000000" NOW);
	EXPECT_STREQ("1@10000000 !bad_time 1@10000000 1@20000000",
		     replay__decode(source, "qie", true));
	/* Without a time for the end of the trace, the next TSC shows the fault. */
	EXPECT_STREQ("1@10000000 1@99900000000 1@20000000 1@30000000",
		     times("psb; tsc 10000000; psbend" NOW "tsc 99900000000" NOW "tsc 20000000" NOW
			   "tsc 30000000" NOW));
}

TEST(one_tsc_from_the_past_is_ignored)
{
	EXPECT_STREQ("1@20000000 1@20000000 1@30000000",
		     times("psb; tsc 10000000; psbend; tsc 20000000" NOW "tsc 5" NOW
			   "tsc 30000000" NOW));
}

TEST(tsc_and_time_convert_both_ways)
{
	const struct tsc_conversion conversion = { -5000000000, 894784853, 31 };
	unsigned int seed = 1;

	EXPECT_EQ(UINT64_C(4999999996), tsc_to_time(&conversion, 24000000000));
	for (int i = 0; i < 10000; i++) {
		u64 time = (u64)rand_r(&seed) * rand_r(&seed) / 16,
		    tsc = time_to_tsc(&conversion, time);

		ASSERT_LE(time, tsc_to_time(&conversion, tsc));
		ASSERT_GT(time, tsc_to_time(&conversion, tsc - 1));
	}
}

static void switch_in(struct source *source, s32 cpu, s32 tid, u64 time)
{
	const struct sideband event = { SIDEBAND_SWITCH_IN, time, cpu, tid, tid, {} };

	machine__apply(source__machine(source), &event, NULL);
}

TEST(cpus_merge_by_time_and_threads_migrate)
{
	struct source *source = source_of("syscall");

	switch_in(source, 0, 7, 0x100);
	switch_in(source, 1, 8, 0x100);
	switch_in(source, 0, 8, 0x400);
	switch_in(source, 1, 7, 0x400);
	add(source, (struct span){ .stream = 0, .cpu = 0, .tid = -1 },
	    "psb; tsc 200; psbend; pge 1000; pgd; tsc 600; pge 1000; pgd");
	add(source, (struct span){ .stream = 1, .cpu = 1, .tid = -1 },
	    "psb; tsc 300; psbend; pge 1000; pgd; tsc 500; pge 1000; pgd");
	EXPECT_STREQ("1000@200/7 1000@300/8 1000@500/7 1000@600/8",
		     replay__decode(source, "i1ie", true));
}

TEST(user_code_stays_with_its_thread_until_it_enters_the_kernel)
{
	struct source *source = source_of("jcc 1000; syscall");

	switch_in(source, 0, 7, 0x100);
	switch_in(source, 0, 8, 0x250);
	add(source, (struct span){ .cpu = 0, .tid = -1 },
	    "psb; tsc 200; tma 0; psbend; pge 1000; mtc 1; tnt N; pgd; pge 1006; pgd");
	EXPECT_STREQ("1000@280/7 1006@280/7 1006@280/8", replay__decode(source, "i1ie", true));
}

/* The thread mapped a library on its old CPU, just after the time that its new CPU has reached. */
TEST(after_a_migration_code_is_found_though_the_clock_is_behind)
{
	char path[32];
	const struct sideband mapping = {
		.kind = SIDEBAND_MMAP,
		.time = 0x520,
		.pid = 7,
		.tid = 7,
		.mmap = { .start = 0x9000, .size = 0x1000, .path = path, .executable = true },
	};
	struct source *source = source_of("nop; jmp 9000");
	char name[] = "/tmp/rtit-XXXXXX";
	int library = mkstemp(name);

	ASSERT_EQ(3, write(library, "\x90\x90\xc3", 3));
	unlink(name);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", library);
	switch_in(source, 0, 7, 0x100);
	switch_in(source, 1, 7, 0x400);
	machine__apply(source__machine(source), &mapping, NULL);
	add(source, (struct span){ .cpu = 1, .tid = -1 },
	    "psb; tsc 500; psbend; pge 1000; fup 9002; pgd");
	EXPECT_STREQ("1000 1001 9000 9001", replay__decode(source, "i1ie", false));
}

TEST(a_gap_is_reported_and_waits_for_a_psb)
{
	struct source *source = source_of("jmp*");

	add(source, (struct span){ .cpu = -1, .tid = -1 }, "psb; psbend; pge 1000; raw 6d 00");
	add(source, (struct span){ .cpu = -1, .tid = -1, .lost = true },
	    "tip 1000; psb; fup 1000; psbend; pgd");
	add(source, (struct span){ .cpu = -1, .tid = -1, .restart = true },
	    "tip 1000; psb; fup 1000; psbend; pgd");
	EXPECT_STREQ(">1000 !lost_trace 1000>| 1000>|", replay__decode(source, "be", false));
}

TEST_HARNESS_MAIN
