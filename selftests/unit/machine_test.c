// SPDX-License-Identifier: GPL-2.0
/* Threads, CPUs and address spaces over time. */
#include <malloc.h>
#include "scene_fixture.h"

#define PAGE UINT64_C(0x1000)

/* Files "a" to "d", of 16 pages. Each byte tells its file and its page. */
static int marker(char file, u64 page)
{
	return (file - 'a') * 16 + (int)page;
}

static void make_files(void)
{
	for (char name[2] = "a"; name[0] <= 'd'; name[0]++) {
		for (u64 i = 0; i < 16; i++) {
			u8 page[PAGE];

			scene__append(name, memset(page, marker(name[0], i), PAGE), PAGE);
		}
	}
}

static void switch_task(enum sideband_kind kind, s32 cpu, s32 tid, u64 time)
{
	scene__apply((struct sideband){
		.kind = kind, .time = time, .cpu = cpu, .pid = tid, .tid = tid });
}

static struct task on_cpu(s32 cpu, u64 time)
{
	struct task task;

	machine__task_on_cpu(machine, cpu, time, &task);
	return task;
}

static struct task thread(s32 tid, u64 time)
{
	struct task task;

	machine__task(machine, tid, time, &task);
	return task;
}

static size_t heap_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

TEST_F(scene, cpu_runs_the_next_thread_between_switches)
{
	switch_task(SIDEBAND_SWITCH_IN, 1, 7, 100);
	switch_task(SIDEBAND_SWITCH_OUT, 1, 7, 200);
	switch_task(SIDEBAND_SWITCH_IN, 1, 8, 300);
	switch_task(SIDEBAND_SWITCH_IN, 1, 0, 400);
	switch_task(SIDEBAND_SWITCH_OUT, 2, 9, 500);

	EXPECT_EQ(7, on_cpu(1, 50).tid);
	EXPECT_EQ(200, on_cpu(1, 50).until);
	EXPECT_EQ(7, on_cpu(1, 199).tid);
	EXPECT_EQ(8, on_cpu(1, 200).tid);
	EXPECT_EQ(400, on_cpu(1, 200).until);
	EXPECT_STREQ(":8", on_cpu(1, 399).comm);
	EXPECT_STREQ("swapper", on_cpu(1, 400).comm);
	EXPECT_EQ(TIME_NEVER, on_cpu(1, 400).until);
	EXPECT_EQ(9, on_cpu(2, 10).tid);
	EXPECT_EQ(-1, on_cpu(3, 10).tid);
}

TEST_F(scene, threads_inherit_and_change_names)
{
	scene__comm(5, 5, 0, "shell", false);
	scene__fork(5, 6, 10, 5);
	scene__comm(5, 6, 20, "worker", false);
	scene__exit(5, 6, 30);
	scene__fork(6, 6, 40, 5);

	EXPECT_STREQ("shell", thread(6, 15).comm);
	EXPECT_EQ(20, thread(6, 15).until);
	EXPECT_STREQ("worker", thread(6, 35).comm);
	EXPECT_EQ(5, thread(6, 35).pid);
	EXPECT_STREQ("shell", thread(6, 40).comm);
	EXPECT_EQ(6, thread(6, 40).pid);
	EXPECT_STREQ(":77", thread(77, 0).comm);
	EXPECT_EQ(-1, thread(77, 0).pid);
}

TEST_F(scene, mapping_splits_what_it_overlaps)
{
	make_files();
	scene__mmap(1, 10, 16 * PAGE, 8 * PAGE, "a");
	scene__mmap(1, 20, 64 * PAGE, PAGE, "c");
	scene__mmap(1, 25, 17 * PAGE, PAGE, "//anon");
	scene__mmap(1, 30, 18 * PAGE, 2 * PAGE, "b");

	EXPECT_EQ(marker('a', 3), scene__byte(1, 29, 19 * PAGE));
	EXPECT_EQ(marker('b', 1), scene__byte(1, 30, 19 * PAGE));
	EXPECT_EQ(marker('a', 4), scene__byte(1, 30, 20 * PAGE));
	EXPECT_EQ(1, scene__code(1, 30, 17 * PAGE - 1).size);
	EXPECT_SAYS(scene__problem(1, 30, 17 * PAGE), "jitdump");
	EXPECT_EQ(NULL, scene__code(1, 30, 24 * PAGE).object);
	EXPECT_EQ(scene__view(1, 10).id, scene__view(1, 20).id);
	EXPECT_EQ(25, scene__view(1, 10).until);
	EXPECT_NE(scene__view(1, 29).id, scene__view(1, 30).id);
	EXPECT_EQ(NULL, scene__view(2, 10).space);
	EXPECT_EQ(0, scene__view(2, 10).id);
}

TEST_F(scene, fork_copies_and_exec_clears)
{
	make_files();
	scene__mmap(1, 10, PAGE, PAGE, "a");
	scene__fork(2, 2, 20, 1);
	scene__mmap(1, 30, 2 * PAGE, PAGE, "b");
	scene__mmap(2, 30, 2 * PAGE, PAGE, "c");
	scene__comm(2, 2, 40, "new", true);
	scene__mmap(2, 50, 3 * PAGE, PAGE, "d");

	EXPECT_EQ(scene__view(1, 25).id, scene__view(2, 25).id);
	EXPECT_NE(scene__view(1, 35).id, scene__view(2, 35).id);
	EXPECT_EQ(marker('a', 0), scene__byte(2, 35, PAGE));
	EXPECT_EQ(marker('c', 0), scene__byte(2, 35, 2 * PAGE));
	EXPECT_EQ(-1, scene__byte(2, 40, PAGE));
	EXPECT_EQ(30, machine__mapped_after(machine, 2, 2 * PAGE, 20));
	EXPECT_EQ(50, machine__mapped_after(machine, 2, 3 * PAGE, 20));
	EXPECT_EQ(TIME_NEVER, machine__mapped_after(machine, 2, PAGE, 45));
}

TEST_F(scene, the_same_mappings_get_their_id_back)
{
	make_files();
	scene__mmap(1, 10, PAGE, PAGE, "a");
	scene__mmap(1, 20, 2 * PAGE, PAGE, "b");
	scene__mmap(1, 30, 2 * PAGE, PAGE, "c");
	scene__mmap(1, 40, 2 * PAGE, PAGE, "b");
	EXPECT_NE(scene__view(1, 20).id, scene__view(1, 30).id);
	EXPECT_EQ(scene__view(1, 20).id, scene__view(1, 40).id);
	EXPECT_EQ(30, scene__view(1, 20).until);

	/* The ID of "b" now stands for "d" too, which the one of "c" has never had. */
	scene__mmap(1, 50, 4 * PAGE, PAGE, "d");
	scene__mmap(1, 60, 2 * PAGE, PAGE, "c");
	EXPECT_NE(scene__view(1, 30).id, scene__view(1, 60).id);
	EXPECT_NE(scene__view(1, 50).id, scene__view(1, 60).id);

	/* What was decoded under an ID before a late change is no longer known. */
	scene__mmap(1, 45, 4 * PAGE, PAGE, "a");
	scene__mmap(1, 70, 2 * PAGE, PAGE, "b");
	EXPECT_NE(scene__view(1, 50).id, scene__view(1, 70).id);
}

static u64 stay_after(enum sideband_kind kind, u64 time, s32 cpu)
{
	struct task task;

	scene__apply((struct sideband){ kind, time, cpu, 1, 1, {} });
	machine__task_on_cpu(machine, cpu, time, &task);
	return task.stay;
}

TEST_F(scene, a_stay_ends_when_the_thread_runs_elsewhere)
{
	u64 first = stay_after(SIDEBAND_SWITCH_IN, 10, 0), second;
	struct task before, after;

	stay_after(SIDEBAND_SWITCH_OUT, 20, 0);
	EXPECT_EQ(first, stay_after(SIDEBAND_SWITCH_IN, 30, 0));
	stay_after(SIDEBAND_SWITCH_OUT, 40, 0);
	stay_after(SIDEBAND_SWITCH_IN, 50, 1);
	second = stay_after(SIDEBAND_SWITCH_IN, 70, 0);
	EXPECT_NE(first, second);
	stay_after(SIDEBAND_SWITCH_OUT, 80, 0);
	EXPECT_EQ(second, stay_after(SIDEBAND_SWITCH_IN, 100, 0));

	stay_after(SIDEBAND_SWITCH_IN, 90, 1);
	machine__task_on_cpu(machine, 0, 70, &before);
	machine__task_on_cpu(machine, 0, 100, &after);
	EXPECT_NE(before.stay, after.stay);
}

TEST_F(scene, late_mapping_takes_its_place)
{
	u32 seen;

	make_files();
	scene__mmap(1, 10, PAGE, PAGE, "a");
	scene__mmap(1, 30, 2 * PAGE, PAGE, "b");
	seen = scene__view(1, 30).id;
	scene__mmap(1, 20, 2 * PAGE, 2 * PAGE, "c");

	EXPECT_EQ(marker('c', 0), scene__byte(1, 20, 2 * PAGE));
	EXPECT_EQ(marker('b', 0), scene__byte(1, 30, 2 * PAGE));
	EXPECT_EQ(marker('c', 1), scene__byte(1, 30, 3 * PAGE));
	EXPECT_NE(seen, scene__view(1, 20).id);
}

#define PIDS  4
#define PAGES 24
#define STEPS 300

/* A plain model: the marker of every page of every process at every time, or -1. */
static int model[STEPS][PIDS][PAGES];

static void random_step(u64 time)
{
	s32 pid = (s32)(random() % PIDS), parent = (s32)(random() % PIDS);
	u64 first = random() % PAGES, count = 1 + random() % 6, offset = random() % 2 * 8;
	char name[2] = { (char)('a' + random() % 4) };
	int *pages = model[time][pid];
	long what = random() % 12;
	struct sideband event;

	memcpy(model[time], model[time - 1], sizeof(model[0]));
	if (what == 0) {
		scene__comm(pid + 1, pid + 1, time, "exec", true);
		memset(pages, -1, sizeof(model[0][0]));
	} else if (what == 1 && parent != pid) {
		scene__fork(pid + 1, pid + 1, time, parent + 1);
		memcpy(pages, model[time][parent], sizeof(model[0][0]));
	} else {
		count = MIN(count, PAGES - first);
		event = scene__mmap_event(pid + 1, time, first * PAGE, count * PAGE, name);
		event.mmap.offset = offset * PAGE;
		scene__apply(event);
		for (u64 i = 0; i < count; i++)
			pages[first + i] = marker(name[0], offset + i);
	}
}

TEST_F(scene, random_histories_agree_with_a_plain_model)
{
	static int by_id[2 * STEPS][PAGES];

	make_files();
	for (unsigned int seed = 1; seed <= 20; seed++) {
		u64 time_watermark = seed % 2 ? 0 : STEPS / 2;

		srandom(seed);
		scene__machine(&(struct machine_options){});
		memset(model[0], -1, sizeof(model[0]));
		memset(by_id, -1, sizeof(by_id));
		for (s32 pid = 1; pid <= PIDS; pid++)
			scene__comm(pid, pid, 0, "start", true);
		for (u64 time = 1; time < STEPS; time++)
			random_step(time);
		machine__forget(machine, time_watermark);

		for (u64 i = time_watermark * PIDS * PAGES; i < (u64)STEPS * PIDS * PAGES; i++) {
			u64 time = i / PIDS / PAGES, page = i % PAGES;
			s32 pid = (s32)(i / PAGES % PIDS) + 1;
			struct view view = scene__view(pid, time);
			int byte = scene__byte(pid, time, page * PAGE);

			ASSERT_EQ(model[time][pid - 1][page], byte);
			if (time + 1 < STEPS)
				ASSERT_EQ(view.until > time + 1,
					  scene__view(pid, time + 1).id == view.id);
			if (byte < 0)
				continue;
			if (by_id[view.id][page] < 0)
				by_id[view.id][page] = byte;
			ASSERT_EQ(by_id[view.id][page], byte);
		}
	}
}

TEST_F(scene, forks_do_not_copy_mappings)
{
	size_t before;

	make_files();
	for (u64 i = 0; i < 20000; i++)
		scene__mmap(1, 1, 2 * i * PAGE, PAGE, "a");
	before = heap_in_use();
	for (s32 pid = 2; pid < 2002; pid++) {
		scene__fork(pid, pid, 2, 1);
		scene__mmap(pid, 3, PAGE, PAGE, "b");
	}
	EXPECT_LT(heap_in_use() - before, 2000 * 8192);
	EXPECT_EQ(marker('a', 0), scene__byte(2001, 3, 39998 * PAGE));
}

static void live_briefly(s32 pid, u64 time)
{
	char name[32];

	snprintf(name, sizeof(name), "/nowhere/%d", pid);
	scene__fork(pid, pid, time, 1);
	switch_task(SIDEBAND_SWITCH_IN, 0, pid, time + 1);
	/* A second thread calls exec, and is never heard of again. */
	scene__fork(pid, pid + 1, time + 2, pid);
	scene__comm(pid, pid, time + 3, "brief", true);
	scene__mmap(pid, time + 4, PAGE, PAGE, "b");
	scene__mmap(pid, time + 4, 2 * PAGE, PAGE, name);
	scene__mmap(pid, time + 4, 3 * PAGE, PAGE, "//anon");
	scene__mmap(1, time + 4, 2 * PAGE, PAGE, pid % 4 ? "c" : "d");
	scene__byte(pid, time + 4, PAGE);
	scene__exit(pid, pid, time + 5);
	machine__forget(machine, time);
}

TEST_F(scene, forgetting_keeps_memory_flat)
{
	size_t heap = 0, files = 0;

	make_files();
	scene__mmap(1, 0, PAGE, PAGE, "a");
	for (s32 i = 1; i <= 10000; i++) {
		live_briefly(2 * i, i * SECOND / 50);
		if (i == 1000) {
			heap = heap_in_use();
			files = scene__open_files();
		}
	}
	EXPECT_LT(heap_in_use(), heap + 65536);
	EXPECT_LE(scene__open_files(), files);
	EXPECT_EQ(marker('a', 0), scene__byte(1, 200 * SECOND, PAGE));
	EXPECT_EQ(NULL, scene__view(2, 200 * SECOND).space);
}

TEST_F(scene, process_outlives_its_first_thread)
{
	make_files();
	scene__mmap(1, 0, PAGE, PAGE, "a");
	scene__fork(1, 2, 10, 1);
	scene__exit(1, 1, 20);
	machine__forget(machine, 10 * SECOND);
	EXPECT_EQ(marker('a', 0), scene__byte(1, 10 * SECOND, PAGE));
}

TEST_F(scene, raw_code_is_everywhere)
{
	struct rtit_error error;

	make_files();
	ASSERT_EQ(0, machine__add_raw(machine, "a", 2 * PAGE, 4 * PAGE, 0x400000, &error));
	ASSERT_EQ(0, machine__add_raw(machine, "b", 15 * PAGE, UINT64_MAX, 0x401000, &error));
	EXPECT_EQ(marker('a', 2), scene__byte(-1, 0, 0x400fff));
	EXPECT_EQ(0x400fff, scene__code(-1, 0, 0x400fff).address);
	EXPECT_EQ(marker('b', 15), scene__byte(SCENE_KERNEL, 5, 0x401000));
	EXPECT_EQ(-1, scene__byte(-1, 0, 0x402000));

	EXPECT_EQ(-ERANGE, machine__add_raw(machine, "a", 16 * PAGE, UINT64_MAX, 0, &error));
	EXPECT_EQ(-ERANGE, machine__add_raw(machine, "a", 0, PAGE, UINT64_MAX - 5, &error));
	EXPECT_EQ(-ENOENT, machine__add_raw(machine, "z", 0, PAGE, 0, &error));
	EXPECT_EQ(-ENOEXEC, machine__add_elf(machine, "a", NULL, &error));
	EXPECT_SAYS(error.message, "--raw");
}

TEST_F(scene, filters_are_offsets_in_their_file)
{
	struct view view;

	make_files();
	scene__mmap(1, 0, 16 * PAGE, 4 * PAGE, "a");
	scene__mmap(1, 0, 32 * PAGE, 4 * PAGE, "b");
	view = scene__view(1, 0);
	EXPECT_FALSE(view__filtered_out(&view, 16 * PAGE));
	ASSERT_EQ(0, machine__add_filter(machine, scene__path("a"), PAGE, 16));
	EXPECT_FALSE(view__filtered_out(&view, 17 * PAGE + 15));
	EXPECT_TRUE(view__filtered_out(&view, 17 * PAGE + 16));
	EXPECT_TRUE(view__filtered_out(&view, 33 * PAGE));
	EXPECT_TRUE(view__filtered_out(&view, PAGE));
}

TEST_HARNESS_MAIN
