// SPDX-License-Identifier: GPL-2.0
/* What the rest of the system can do to a trace. Each test puts back the settings it changes. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define STEPS	20000
#define DEBUGFS "/sys/kernel/debug/"

/* The last CPU, or skip. */
static int unpluggable_cpu(struct __test_metadata *_metadata, char path[64])
{
	int cpu = cpu_at(cpu_count() - 1);

	snprintf(path, 64, "/sys/devices/system/cpu/cpu%d/online", cpu);
	REQUIRE(cpu_count() > 1 && !access(path, W_OK), "needs root, and a CPU to take offline");
	return cpu;
}

TEST_F(rtit, task_outlives_its_cpu)
{
	char online[64];
	int cpu = unpluggable_cpu(_metadata, online);
	struct capture *capture = capture_start(&self->attr, 0, -1, 16);
	struct tally tally;

	for (int round = 0; round < 2; round++) {
		move_to(0, cpu);
		walk_drained(capture, STEPS);
		ASSERT_TRUE(setting_change(online, "0"));
		walk_drained(capture, STEPS);
		ASSERT_TRUE(setting_change(online, "1"));
	}
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 4UL * STEPS));
}

/* The perf core does not bring the event back with its CPU, so its reader has to be told. */
TEST_F(rtit, cpu_goes_offline_while_traced)
{
	char online[64];
	int cpu = unpluggable_cpu(_metadata, online);
	struct capture *capture;
	struct tally tally;

	move_to(0, cpu);
	capture = capture_start(&self->attr, -1, cpu, 1024);
	walk(STEPS);
	ASSERT_TRUE(setting_change(online, "0"));
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_honest(&tally, STEPS));
	EXPECT_GE(tally.steps, STEPS / 2U);
	EXPECT_EQ(1U, capture->nr_partial);

	ASSERT_TRUE(setting_change(online, "1"));
	self->attr.type = in_tree_type();
	if (in_tree_type() >= 0)
		EXPECT_EQ(-EBUSY, event_try(&self->attr, -1, cpu));
}

/* Suspend to RAM clears the MSRs. The task that asks for it is the one left running. */
TEST_F(rtit, suspend)
{
	struct capture *capture;
	struct tally tally;

	REQUIRE(getenv("RTIT_TEST_SUSPEND"), "suspends the machine: set RTIT_TEST_SUSPEND=1");
	REQUIRE(strstr(file_text("/sys/power/mem_sleep") ?: "", "[deep]"), "no suspend to RAM");
	capture = capture_start(&self->attr, 0, -1, 16);
	walk_drained(capture, STEPS);
	REQUIRE(file_write("/sys/class/rtc/rtc0/wakealarm", "+5"), "needs root, and an RTC alarm");
	ASSERT_TRUE(file_write("/sys/power/state", "mem"));
	walk_drained(capture, STEPS);
	capture_stop(capture);

	tally = tally_of(capture);
	EXPECT_TRUE(tally_honest(&tally, 2UL * STEPS));
	EXPECT_GT(tally.steps, 3UL * STEPS / 2);
	EXPECT_EQ(1U, capture->nr_partial);
}

static struct perf_event_attr reader_attr;
static pid_t traced_pid;

static void read_for_ever(const struct target *reader)
{
	struct capture *capture = capture_start(&reader_attr, traced_pid, -1, 8);

	for (*reader->progress = 1;; usleep(3000))
		capture_drain(capture);
}

TEST_F(rtit, reader_or_target_killed)
{
	struct perf_event_attr lossless = lossless_attr();
	bool can_hold = !event_try(&lossless, 0, -1);
	unsigned short seed[3] = { 1 };

	for (int round = 0; round < 12; round++) {
		struct target both[2] = { target_spawn(target_walk, 1, UINT64_MAX) };

		reader_attr = round & 2 && can_hold ? lossless : self->attr;
		traced_pid = both[0].pid;
		both[1] = target_spawn(read_for_ever, 1, 0);
		target_release(&both[1]);
		while (!__atomic_load_n(both[1].progress, __ATOMIC_RELAXED))
			ASSERT_FALSE(target_exits(&both[1], 0.005));
		target_release(&both[0]);
		for (int i = round; i < round + 2; i++) {
			usleep((useconds_t)(erand48(seed) * 40000));
			kill(both[i % 2].pid, SIGKILL);
			EXPECT_EQ(SIGKILL, target_reap(&both[i % 2]));
		}
	}
	EXPECT_TRUE(driver_falls_idle());
	EXPECT_TRUE(traces_whole(&self->attr, 16, STEPS));
}

TEST_F(rtit, mapped_buffer_keeps_the_module)
{
	struct capture *capture = capture_start(&self->attr, 0, -1, 16);

	REQUIRE_ROOT();
	close(capture->fd);
	munmap(capture->control, capture->control->aux_offset);
	walk(STEPS);
	EXPECT_EQ(-1, syscall(SYS_delete_module, "rtit", 0));
	EXPECT_EQ(EWOULDBLOCK, errno);
	munmap(capture->aux, 16 * PAGE);
	EXPECT_TRUE(driver_falls_idle());
}

/* A user may trace exactly what they may count. Sets a bit for each kind that was allowed. */
static void try_as_nobody(const struct target *target)
{
	struct perf_event_attr ours = trace_attr(), plain = ours, lossless = lossless_attr();

	plain.type = PERF_TYPE_SOFTWARE;
	plain.config = PERF_COUNT_SW_DUMMY;
	if (setuid(NOBODY))
		die("setuid: %m");
	for (int kind = 0; kind < 3; kind++) {
		int pid = kind == 2 ? -1 : 0, result;

		ours.exclude_kernel = kind != 1;
		plain.exclude_kernel = kind != 1;
		result = event_try(&ours, pid, cpu_at(0));
		if (result != event_try(&plain, pid, cpu_at(0)))
			die("kind %d: %s", kind, strerror(-result));
		*target->progress |= !result << kind;
	}
	if (*target->progress && !traces_whole(&ours, 16, STEPS))
		die("the trace is wrong");
	if (*target->progress && event_try(&lossless, 0, -1) != -EOPNOTSUPP &&
	    !traces_whole(&lossless, 16, STEPS))
		die("the lossless trace is wrong");
}

/* Level 3 is Debian's. Other kernels treat it as 2. */
TEST_F(rtit, unprivileged_user)
{
	static const char *const levels[] = { "-1", "0", "1", "2", "3" };
	const uint64_t allowed[] = { 7, 7, 3, 1, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		struct target target;

		REQUIRE(setting_change("/proc/sys/kernel/perf_event_paranoid", levels[i]),
			"needs root");
		target = target_spawn(try_as_nobody, 1, 0);
		target_release(&target);
		EXPECT_EQ(0, target_reap(&target));
		EXPECT_EQ(allowed[i], *target.progress | !strcmp(levels[i], "3"));
	}
}

static void require_fault_injection(struct __test_metadata *_metadata)
{
	REQUIRE(setting_change(DEBUGFS "failslab/ignore-gfp-wait", "N") &&
			setting_change(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N"),
		"needs root, and a kernel with fault injection");
	setting_change(DEBUGFS "fail_page_alloc/min-order", "0");
	setting_change(DEBUGFS "fail_page_alloc/verbose", "0");
	setting_change(DEBUGFS "failslab/verbose", "0");
}

/*
 * Make the @nth allocation of @knob's task fail. Returns whether the previous request caused a
 * failure.
 */
static bool fail_nth(int knob, int nth)
{
	char text[16] = "";
	bool struck = pread(knob, text, sizeof(text) - 1, 0) > 0 && text[0] == '0';

	if (pwrite(knob, text, snprintf(text, sizeof(text), "%d", nth), 0) < 0)
		die("fail-nth: %m");
	return struck;
}

/*
 * Returns the number of failures. A failed high-order page allocation is not one: the buffer just
 * gets chunks of mixed orders.
 */
static int fail_each_allocation(struct __test_metadata *_metadata, int knob, bool in_mmap)
{
	struct perf_event_attr attr = lossless_attr();
	bool struck = true;
	int failures = 0;

	if (event_try(&attr, 0, -1))
		attr = trace_attr();
	for (int nth = 1; struck; nth++) {
		struct capture *capture = NULL;
		struct tally tally;
		int result;

		if (in_mmap)
			capture = capture_new(event_open(&attr, 0, -1, -1, 0));
		fail_nth(knob, nth);
		result = in_mmap ? capture_map_aux(capture, 512, false) : event_try(&attr, 0, -1);
		struck = fail_nth(knob, 0);
		failures += !!result;
		EXPECT_TRUE(!result || (struck && result == -ENOMEM));
		if (!capture)
			continue;
		if (!result) {
			capture_enable(capture);
			walk_drained(capture, STEPS);
			capture_stop(capture);
			tally = tally_of(capture);
			EXPECT_TRUE(tally_whole(&tally, STEPS));
		}
		capture_free(capture);
	}
	EXPECT_TRUE(driver_falls_idle());
	return failures;
}

TEST_F(rtit, failed_allocations)
{
	int knob = open("/proc/thread-self/fail-nth", O_RDWR);

	require_fault_injection(_metadata);
	EXPECT_GE(fail_each_allocation(_metadata, knob, false), 3);
	EXPECT_GE(fail_each_allocation(_metadata, knob, true), 3);
	/* When the claim of one CPU fails, the others must be released. */
	self->attr.type = in_tree_type();
	if (in_tree_type() >= 0)
		EXPECT_TRUE(traces_whole(&self->attr, 64, STEPS));
}

TEST_HARNESS_MAIN
