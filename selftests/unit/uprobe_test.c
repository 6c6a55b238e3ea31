// SPDX-License-Identifier: GPL-2.0
/* The trace of a probed instruction decodes as that instruction. replay.h explains the words. */
#include "replay.h"
#include "session/session.h"
#include <kselftest_harness.h>

#define START "psb; tsc 200; mode64; psbend; pge 1000; "
#define TID   7

static struct trace_config config = { .cpu = { 6, 0x5e, 0 }, .tsc = true, .probed = true };
static const char *kernel_page = "[uprobes]"; /* at 0x7000 */

static void run_on(struct source *source, s32 cpu, s32 tid, u64 time)
{
	const struct sideband event = { SIDEBAND_SWITCH_IN, time, cpu, TID, tid, {} };

	machine__apply(source__machine(source), &event, NULL);
}

/* The thread begins on CPU 0. At time 0x400 it moves to CPU 1, and another takes its place. */
static struct source *source_of(const char *program, const char *cpu0, const char *cpu1)
{
	const struct sideband slots = {
		.kind = SIDEBAND_MMAP,
		.pid = TID,
		.tid = TID,
		.mmap = { .start = 0x7000,
			  .size = 0x1000,
			  .path = kernel_page,
			  .executable = true },
	};
	struct source *source = replay__new(&config);
	struct bytes code = {}, traces[2] = {};

	spell__code(&code, CODE_BASE, "%s", program);
	replay__map(source, &code, CODE_BASE);
	machine__apply(source__machine(source), &slots, NULL);
	run_on(source, 0, TID, 0x100);
	run_on(source, 0, TID + 1, 0x400);
	run_on(source, 1, TID, 0x400);
	for (int cpu = 0; cpu < 2; cpu++) {
		spell__trace(&traces[cpu], "%s", cpu ? cpu1 : cpu0);
		replay__add(source, &(struct span){ .stream = !cpu, .cpu = cpu, .tid = -1 },
			    &traces[cpu], 0);
	}
	vec_free(&code.all);
	vec_free(&traces[0].all);
	vec_free(&traces[1].all);
	return source;
}

static const char *decode(const char *program, const char *cpu0, const char *cpu1)
{
	return replay__decode(source_of(program, cpu0, cpu1), "i1ie", false);
}

#define EXPECT_RUNS(program, packets, words) \
	EXPECT_STREQ(words, decode(program, START packets, "pad"))

TEST(emulated_instructions_count)
{
	static const char branch[] = "jcc 1010; syscall; 1010: syscall";

	EXPECT_RUNS("nop; syscall", "fup 1000; pgd; pge 1001; pgd", "1000 1001");
	EXPECT_RUNS("jmp 1010; 1010: syscall", "fup 1000; pgd; pge 1010; pgd", "1000 1010");
	EXPECT_RUNS(branch, "fup 1000; pgd; pge 1010; pgd", "1000 1010");
	EXPECT_RUNS(branch, "fup 1000; pgd; pge 1006; pgd", "1000 1006");
	EXPECT_RUNS("call 1010; syscall; 1010: ret", "fup 1000; pgd; pge 1010; tip 1005; pgd",
		    "1000 1010 1005");
}

/* The second thread returns to where the first one's last real call would. */
TEST(an_emulated_call_is_not_on_the_return_stack)
{
	EXPECT_RUNS("call 1010; syscall; 1010: call 1020; ret; 1020: ret",
		    "fup 1010; pgd; pge 1020; fup 1020; pgd; tsc 500; pge 1015; tnt T; pgd",
		    "1000 1010 1015 1005");
}

TEST(an_interrupt_or_a_signal_is_no_probe)
{
	static const char program[] = "nop; syscall; 1080: syscall";

	EXPECT_RUNS(program, "fup 1000; pgd; pge 1000; pgd", "1000 1001");
	EXPECT_RUNS(program, "fup 1000; pgd; pge 1080; pgd", "1080");
	EXPECT_RUNS(program, "fup 1000; pgd; tsc 500; pge 1001; pgd", "1001");
}

TEST(stepped_instructions_count)
{
	EXPECT_RUNS("nop5; syscall", "fup 1000; pgd; pge 7080; fup 7085; pgd; pge 1005; pgd",
		    "1000 1005");
	EXPECT_RUNS("call 1010; syscall; 1010: ret",
		    "fup 1010; pgd; pge 7080; tnt T; fup 1005; pgd; pge 1005; pgd",
		    "1000 1010 1005");
}

TEST(a_slot_may_hold_an_interrupt_or_a_psb)
{
	EXPECT_RUNS(
		"nop5; syscall",
		"fup 1000; pgd; pge 7080; fup 7080; pgd; pge 7080; psb; mode64; fup 7080; psbend; "
		"fup 7085; pgd; pge 1005; pgd",
		"1000 1005");
}

TEST(a_thread_may_move_in_mid_probe)
{
	EXPECT_STREQ(
		"1000 1005",
		decode("nop5; syscall", START "fup 1000; pgd",
		       "psb; tsc 500; mode64; psbend; pge 7080; fup 7085; pgd; pge 1005; pgd"));
	EXPECT_STREQ("1000 1001", decode("nop; syscall", START "fup 1000; pgd",
					 "psb; tsc 500; mode64; psbend; pge 1001; pgd"));
}

/* The later trace is the first stream's, which must wait though its thread is its CPU's first. */
TEST(totals_follow_a_thread_that_moves)
{
	struct source *source = source_of("nop; syscall", START "fup 1000; pgd",
					  "psb; tsc 500; mode64; psbend; pge 1001; pgd");
	struct session session = { .source = source };
	struct totals totals;

	ASSERT_EQ(0, session__start_profile(&session, &(struct profiler_options){}, NULL));
	ASSERT_EQ(0, session__run(&session, NULL, NULL, NULL));
	ASSERT_EQ(0, session__totals(&session, &totals, NULL));
	EXPECT_EQ(2U, totals.instructions);
	totals__free(&totals);
	session__close(&session);
}

/* The first thread has decoded the library, so the second never looks it up. */
TEST(a_probe_in_code_that_is_newer_than_the_view)
{
	char name[] = "/tmp/rtit-XXXXXX";
	const struct sideband mapping = {
		.kind = SIDEBAND_MMAP,
		.time = 0x300,
		.pid = TID,
		.tid = TID,
		.mmap = { .start = 0x9000, .size = 0x1000, .path = name, .executable = true },
	};
	struct source *source = source_of(
		"syscall", "psb; tsc 380; mode64; psbend; pge 9000; fup 9001; pgd; pge 9001; pgd",
		"psb; tsc 200; mode64; psbend; tsc 390; pge 9000; fup 9000; pgd; pge 9001; pgd");
	int library = mkstemp(name);

	ASSERT_EQ(3, write(library, "\x90\x0f\x05", 3));
	run_on(source, 1, TID + 2, 0x100);
	machine__apply(source__machine(source), &mapping, NULL);
	EXPECT_STREQ("9000 9001 9000 9001", replay__decode(source, "i1ie", false));
	unlink(name);
}

TEST(an_unknown_slot_is_an_error)
{
	EXPECT_STREQ("!no_code 1005",
		     decode("nop5; syscall",
			    "psb; tsc 200; mode64; psbend; pge 7080; fup 7085; pgd; pge 1005; pgd",
			    "pad"));
}

TEST(the_fup_may_be_for_the_next_byte)
{
	config.cpu.model = 0x5c;
	EXPECT_RUNS("nop5; syscall", "fup 1001; pgd; pge 7080; fup 7085; pgd; pge 1005; pgd",
		    "1000 1005");
}

TEST(a_nop_that_became_a_call_to_the_trampoline_counts_as_a_nop)
{
	static const char program[] = "call 1010; syscall; 1010: nop; nop5; ret";

	kernel_page = "[uprobes-trampo";
	EXPECT_RUNS(program, "pgd; pge 700b; tnt TT; pgd", "1000 1010 1011 1016 1005");
	EXPECT_RUNS(program, "pgd; pge 700b; tip 1016; tnt T; pgd", "1000 1010 1011 1016 1005");
	EXPECT_RUNS(program, "fup 7002; pgd; pge 7002; pgd; pge 700b; tnt TT; pgd",
		    "1000 1010 1011 1016 1005");
	EXPECT_RUNS(program, "tnt T; pgd", "1000 1010 1011 1016 1005");
	EXPECT_RUNS("raw 66 2e 0f 1f 84 0 0 0 0 0; jmp*", "pgd; pge 700b; tnt T; tip 1000",
		    "1000 100a");
}

TEST_HARNESS_MAIN
