// SPDX-License-Identifier: GPL-2.0
/* Code from jitdump files, and names from perf maps. */
#include "scene_fixture.h"

#define DUMP "jit-1.dump"
#define CODE 0x10000

/* The layouts are spelled here as words, apart from the reader's structures. */
#define PAIR(low, high) ((u64)(high) << 32 | (low))

static void put_header(u64 timestamp, u64 flags)
{
	const u64 words[] = { PAIR(0x4a695444, 1), PAIR(40, 62), PAIR(0, 1), timestamp, flags };

	scene__append(DUMP, words, sizeof(words));
}

/* A function of 16 bytes, each the first letter of its name. */
static void put_load(u64 timestamp, u64 address, const char *name)
{
	const u64 words[] = {
		PAIR(0, 56 + strlen(name) + 1 + 16), timestamp, PAIR(1, 1), address, address, 16, 0
	};
	u8 code[16];

	scene__append(DUMP, words, sizeof(words));
	scene__append(DUMP, name, strlen(name) + 1);
	scene__append(DUMP, memset(code, name[0], sizeof(code)), sizeof(code));
}

static void announce(s32 pid, u64 time)
{
	scene__mmap(pid, time, CODE, 0x1000, "//anon");
	scene__mmap(pid, time, 0x900000, 0x1000, DUMP);
}

/* The address is reused 1000 ticks after the file begins, which is at @time on perf's clock. */
static void expect_reuse_at(struct __test_metadata *_metadata, u64 time)
{
	EXPECT_STREQ("first", scene__function(1, time - 1, CODE + 15));
	EXPECT_EQ('f', scene__byte(1, time - 1, CODE));
	EXPECT_EQ(time, scene__view(1, time - 1).until);
	EXPECT_STREQ("second", scene__function(1, time, CODE));
	EXPECT_EQ('s', scene__byte(1, time, CODE));
	EXPECT_NE(scene__view(1, time - 1).id, scene__view(1, time).id);
}

static void put_reuse(u64 header_time, u64 flags)
{
	put_header(header_time, flags);
	put_load(5100, CODE, "first");
	put_load(6000, CODE, "second");
}

TEST_F(scene, tsc_timestamps)
{
	put_reuse(5000, 1);
	machine__set_clock(machine, &(struct tsc_conversion){ .zero = 7, .mult = 1, .shift = 1 },
			   99);
	announce(1, 10);
	expect_reuse_at(_metadata, 3007);
}

TEST_F(scene, monotonic_timestamps_with_a_known_offset)
{
	put_reuse(5000, 0);
	machine__set_clock(machine, &(struct tsc_conversion){}, -4000);
	announce(1, 10);
	expect_reuse_at(_metadata, 2000);
}

TEST_F(scene, monotonic_timestamps_count_from_the_announcement)
{
	put_reuse(5000, 0);
	announce(1, 70000);
	expect_reuse_at(_metadata, 71000);
}

TEST_F(scene, header_with_another_clock_is_ignored)
{
	put_reuse(1700000000 * UINT64_C(1000000), 0);
	announce(1, 70000);
	expect_reuse_at(_metadata, 70900);
}

TEST_F(scene, first_code_at_an_address_was_always_there)
{
	put_reuse(5000, 0);
	put_load(7000, CODE + 32, "late");
	announce(1, 5000);
	EXPECT_STREQ("late", scene__function(1, 5001, CODE + 32));
	EXPECT_STREQ("first", scene__function(1, 5001, CODE));
	EXPECT_EQ(16, scene__code(1, 5001, CODE).size);
	EXPECT_EQ(-1, scene__byte(1, 5001, CODE + 16));
}

TEST_F(scene, fork_inherits_and_exec_drops)
{
	put_reuse(5000, 0);
	announce(1, 5000);
	scene__fork(2, 2, 5500, 1);
	scene__comm(1, 1, 8000, "other", true);
	EXPECT_STREQ("first", scene__function(2, 9000, CODE));
	EXPECT_STREQ("second", scene__function(1, 7999, CODE));
	EXPECT_EQ(8000, scene__view(1, 7999).until);
	EXPECT_EQ(NULL, scene__code(1, 8000, CODE).object);

	machine__forget(machine, 9000);
	EXPECT_EQ('f', scene__byte(2, 9000, CODE));
}

TEST_F(scene, moves_and_lines)
{
	const u64 info[] = { PAIR(2, 32 + 20 + 18), 1, CODE, 2, CODE, PAIR(11, 0) };
	const u64 entry[] = { CODE + 8, PAIR(12, 0) };
	const u64 move[] = { PAIR(1, 64), 3, PAIR(1, 1), CODE + 64, CODE, CODE + 64, 16, 0 };
	struct source_line line;
	struct code code;

	put_header(0, 0);
	scene__append(DUMP, info, sizeof(info));
	scene__append(DUMP, "a.x", 4);
	scene__append(DUMP, entry, sizeof(entry));
	scene__append(DUMP, "\xff", 2);
	put_load(2, CODE, "moved");
	scene__append(DUMP, move, sizeof(move));
	put_load(4, CODE, "other");
	announce(1, 0);

	EXPECT_STREQ("moved", scene__function(1, 9, CODE + 64));
	code = scene__code(1, 9, CODE + 64 + 8);
	ASSERT_TRUE(object__line(code.object, code.address, &line));
	EXPECT_STREQ("a.x", line.file);
	EXPECT_EQ(12, line.line);
	code = scene__code(1, 9, CODE);
	EXPECT_FALSE(object__line(code.object, code.address, &line));
}

TEST_F(scene, live_file_grows)
{
	struct rtit_error error;
	u32 before;

	scene__machine(&(struct machine_options){ .live = true });
	scene__append(DUMP, "", 0);
	announce(getpid(), 0);
	scene__mmap(getpid(), 9000, 0x5000, 0x1000, "x");
	scene__mmap(getpid(), 9000, 0x5000, 0x1000, "y");
	put_reuse(5000, 0);
	scene__run("cp " DUMP " whole && truncate -s -5 " DUMP);
	ASSERT_EQ(0, machine__refresh(machine, &error));
	EXPECT_STREQ("first", scene__function(getpid(), 9000, CODE));
	before = scene__view(getpid(), 9000).id;

	scene__run("tail -c 5 whole >>" DUMP);
	ASSERT_EQ(0, machine__refresh(machine, &error));
	EXPECT_STREQ("second", scene__function(getpid(), 9000, CODE));
	EXPECT_NE(before, scene__view(getpid(), 9000).id);
}

TEST_F(scene, damage_is_reported_and_earlier_code_kept)
{
	static const struct {
		u64 words[8];
		const char *problem;
	} cases[] = {
		{ { PAIR(0, 0) }, "damaged at byte 117" },
		{ { PAIR(0, UINT32_MAX) }, "damaged" },
		{ { PAIR(0, 1000) }, "cut short" },
		{ { PAIR(0, 64), 0, 0, 0, CODE + 32, 1000 }, "damaged" },
		{ { PAIR(0, 64), 0, 0, 0, UINT64_MAX, 4 }, "damaged" },
	};

	announce(1, 0);
	EXPECT_SAYS(scene__problem(1, 0, CODE), "No such file");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unlink(DUMP);
		put_header(0, 0);
		put_load(1, CODE, "kept");
		scene__append(DUMP, cases[i].words, sizeof(cases[i].words));
		scene__machine(&(struct machine_options){});
		announce(1, 0);
		EXPECT_EQ('k', scene__byte(1, 5, CODE));
		EXPECT_SAYS(scene__problem(1, 5, CODE + 32), cases[i].problem);
	}
}

TEST_F(scene, perf_map_as_people_write_it)
{
	static const char lines[] = "10000 20 old\n"
				    "garbage\n"
				    "0x10010  0X8\tLazyCompile:*f app.js:3 \r\n"
				    "10040 0 empty\n"
				    "1004A 6 last";
	u64 limit;

	scene__run("mkdir tmp");
	scene__append("tmp/perf-1.map", lines, strlen(lines));
	scene__machine(&(struct machine_options){ .symfs = "." });
	scene__mmap(1, 0, CODE, 0x1000, "//anon");
	EXPECT_STREQ("old", scene__function(1, 0, CODE + 15));
	EXPECT_STREQ("LazyCompile:*f app.js:3", scene__function(1, 0, CODE + 16));
	EXPECT_STREQ("old", scene__function(1, 0, CODE + 24));
	EXPECT_STREQ("last", scene__function(1, 0, CODE + 0x4a));
	EXPECT_EQ(NULL, object__symbol(scene__code(1, 0, CODE).object, CODE + 0x40, &limit));
	EXPECT_EQ(CODE + 0x4a, limit);
	EXPECT_EQ(-1, scene__byte(1, 0, CODE));
}

TEST_F(scene, live_perf_map_grows_and_outlives_its_process)
{
	const struct symbol *symbol;
	struct rtit_error error;
	struct object *object;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	scene__machine(&(struct machine_options){ .live = true });
	scene__mmap(getpid(), 0, CODE, 0x1000, "//anon");
	object = scene__code(getpid(), 0, CODE).object;
	scene__append(path, "10000 10 one\n10010 10 t", 23);
	EXPECT_EQ(0, machine__refresh(machine, &error));
	EXPECT_STREQ("one", scene__function(getpid(), 0, CODE));
	EXPECT_STREQ("", scene__function(getpid(), 0, CODE + 16));

	scene__append(path, "wo\n10020 10 three\n", 18);
	scene__exit(getpid(), getpid(), 1);
	EXPECT_EQ(0, machine__refresh(machine, &error));
	symbol = object__symbol(object, CODE + 16, NULL);
	machine__forget(machine, 10 * SECOND);
	unlink(path);
	EXPECT_STREQ("two", symbol->name);
	EXPECT_EQ(NULL, object__symbol(object, CODE + 32, NULL));
}

TEST_F(scene, an_exited_jit_keeps_only_what_ran)
{
	const u64 info[] = { PAIR(2, 32 + 20), 1, CODE, 1, CODE, PAIR(11, 0) };
	struct code unused, used;
	struct source_line line;

	put_header(0, 0);
	for (int i = 0; i < 3; i++) {
		scene__append(DUMP, info, sizeof(info));
		scene__append(DUMP, "a.x", 4);
		put_load(10 * i + 10, CODE, i == 1 ? "used" : "unused");
	}
	announce(1, 0);
	unused = scene__code(1, 15, CODE);
	used = scene__code(1, 25, CODE);
	EXPECT_STREQ("used", scene__function(1, 25, CODE));
	scene__exit(1, 1, 40);
	machine__forget(machine, 10 * SECOND);

	EXPECT_EQ(NULL, object__symbol(unused.object, unused.address, NULL));
	EXPECT_EQ(NULL, object__symbol(used.object, used.address + 16, NULL));
	EXPECT_STREQ("used", object__symbol(used.object, used.address, NULL)->name);
	ASSERT_TRUE(object__line(used.object, used.address, &line));
	EXPECT_STREQ("a.x", line.file);
}

TEST_F(scene, advice_is_for_the_runtime)
{
	static const char *const runtimes[][2] = {
		{ "/opt/server", "have the JIT write a jitdump file" },
		{ "/usr/bin/node", "run node with --perf-prof" },
		{ "/usr/lib/libpython3.13.so.1.0", "-X perf_jit" },
		{ "/usr/lib/jvm/libjvm.so", "no option makes Java code decode" },
	};

	for (s32 i = 0; i < (s32)ARRAY_SIZE(runtimes); i++) {
		/* The mappings of a running process come by address, so in either order. */
		scene__mmap(10 + i, 1, 0x400000, 0x1000, runtimes[i][0]);
		scene__mmap(10 + i, 1, CODE, 0x1000, "//anon");
		scene__mmap(20 + i, 1, CODE, 0x1000, "//anon");
		scene__mmap(20 + i, 1, 0x400000, 0x1000, runtimes[i][0]);
		EXPECT_SAYS(scene__problem(10 + i, 2, CODE), runtimes[i][1]);
		EXPECT_SAYS(scene__problem(20 + i, 2, CODE), runtimes[i][1]);
	}
}

TEST_HARNESS_MAIN
