// SPDX-License-Identifier: GPL-2.0
/* Lossless tracing: a task waits for its reader, but with a timeout, and unseen by its parent. */
#include <linux/capability.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/harness.h"

#define TIMEOUT	  "/sys/module/rtit/parameters/lossless_timeout_ms"
#define PAGES	  16
#define STEPS	  200000
#define MAPPINGS  2000
#define MAX_CPUS  4
#define PER_CPU	  4
#define DELAY_US  10000
#define PROMPTLY  5 /* seconds, and well short of the driver's time-out */
#define MEGABYTES 8

struct crowd {
	struct tally tally;
	uint64_t steps;
	size_t bytes;
	size_t lost_records;
	size_t fewest_gaps; /* of any CPU */
};

static int crowd_cpus(void)
{
	return cpu_count() < MAX_CPUS ? cpu_count() : MAX_CPUS;
}

/* Threads start on their creator's CPU, so move each one across the CPUs. */
static void roam(const struct target *target)
{
	struct target share = *target;

	share.steps /= crowd_cpus();
	for (int i = 0; i < crowd_cpus(); i++) {
		move_to(0, cpu_at((gettid() + i) % crowd_cpus()));
		target_walk(&share);
	}
}

/* More threads than CPUs, a small buffer for each CPU, and a slow reader. */
static struct crowd trace_crowd(struct perf_event_attr attr, uint64_t megabytes, int delay_us)
{
	int cpus = crowd_cpus(), threads = PER_CPU * cpus;
	uint64_t steps = (megabytes << 20) / BYTES_PER_STEP / threads / cpus * cpus;
	struct crowd crowd = { .steps = steps * threads, .fewest_gaps = SIZE_MAX };
	struct target target = target_spawn(roam, threads, steps);
	struct capture *captures[MAX_CPUS];

	attr.inherit = 1;
	attr.context_switch = 1;
	for (int i = 0; i < cpus; i++)
		captures[i] = capture_start(&attr, target.pid, cpu_at(i), PAGES);
	target_release(&target);
	target_follow(&target, captures, cpus, delay_us);
	for (int i = 0; i < cpus; i++) {
		tally_add(&crowd.tally, captures[i], true);
		crowd.bytes += captures[i]->size;
		crowd.lost_records += captures[i]->records[PERF_RECORD_LOST];
		if (captures[i]->nr_gaps < crowd.fewest_gaps)
			crowd.fewest_gaps = captures[i]->nr_gaps;
		capture_free(captures[i]);
	}
	return crowd;
}

TEST_F(rtit, crowd_loses_nothing)
{
	const char *megabytes = getenv("RTIT_TEST_MEGABYTES");
	struct crowd crowd;

	require_lossless(_metadata);
	crowd = trace_crowd(lossless_attr(), megabytes ? strtoul(megabytes, NULL, 10) : MEGABYTES,
			    DELAY_US);
	TH_LOG("%zu bytes, %lu steps, %lu gaps", crowd.bytes, crowd.tally.steps, crowd.tally.gaps);
	EXPECT_TRUE(tally_whole(&crowd.tally, crowd.steps));
	EXPECT_EQ(0U, crowd.lost_records);
}

/* A second gap on each CPU shows that it carried on after the first. */
TEST_F(rtit, honest_crowd_without_lossless)
{
	struct crowd crowd;
	uint64_t megabytes = 2;

	/* The threads must outlast two of the reader's sleeps, however fast the processor is. */
	do {
		crowd = trace_crowd(self->attr, megabytes, 10 * DELAY_US);
		ASSERT_TRUE(tally_honest(&crowd.tally, crowd.steps));
		megabytes *= 4;
	} while (crowd.fewest_gaps < 2 && megabytes <= 8192);
	EXPECT_GE(crowd.fewest_gaps, 2U);
}

/*
 * Create enough mappings to overflow the sideband ring, with far less trace. target->steps is the
 * delay after each, in microseconds.
 */
static void map_code(const struct target *target)
{
	for (int i = 0; i < MAPPINGS; i++) {
		munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
		(*target->progress)++;
		if (target->steps)
			for (double end = now() + (double)target->steps / 1e6; now() < end;)
				;
	}
}

static void check_sideband(struct __test_metadata *_metadata, uint64_t config, int pace_us)
{
	struct target target = target_spawn(map_code, 1, pace_us);
	struct perf_event_attr attr = lossless_attr();
	struct capture *capture;

	require_lossless(_metadata);
	attr.config = config;
	attr.mmap = 1;
	attr.mmap2 = 1;
	capture = capture_start(&attr, target.pid, -1, 64);
	target_release(&target);
	EXPECT_TRUE(target_gets_held(&target));
	EXPECT_LT(capture->control->aux_head, 32 * PAGE);
	target_follow(&target, &capture, 1, DELAY_US);
	EXPECT_EQ(0U, capture->records[PERF_RECORD_LOST]);
	EXPECT_EQ((size_t)MAPPINGS, capture->records[PERF_RECORD_MMAP2]);
}

TEST_F(rtit, sideband_loses_nothing)
{
	REQUIRE(cap("topa_multiple_entries"), "one ToPA entry interrupts too seldom");
	check_sideband(_metadata, CONFIG_TSC, 0);
}

/* With no branch packets there is no interrupt, and only the timer tick checks the ring. */
TEST_F(rtit, sideband_without_trace_loses_nothing)
{
	self->attr.config = CONFIG_PT;
	REQUIRE(!event_try(&self->attr, 0, -1), "this processor needs BranchEn");
	check_sideband(_metadata, CONFIG_PT, 50);
}

struct held {
	struct target target;
	struct capture *capture;
};

static struct held start_a_task(struct __test_metadata *_metadata, target_fn *fn)
{
	struct held held = { .target = target_spawn(fn, 1, STEPS) };
	struct perf_event_attr attr = lossless_attr();

	require_lossless(_metadata);
	held.capture = capture_start(&attr, held.target.pid, -1, PAGES);
	target_release(&held.target);
	return held;
}

static struct held hold_a_task(struct __test_metadata *_metadata)
{
	struct held held = start_a_task(_metadata, target_walk);

	ASSERT_TRUE(target_gets_held(&held.target));
	return held;
}

/* The end of target_follow() also checks that the parent never saw a stop. */
TEST_F(rtit, held_task_carries_on)
{
	struct held held = hold_a_task(_metadata);
	struct tally tally;

	EXPECT_EQ(0, waitpid(held.target.pid, NULL, WNOHANG | WUNTRACED | WCONTINUED));
	target_follow(&held.target, &held.capture, 1, 0);
	tally = tally_of(held.capture);
	EXPECT_TRUE(tally_whole(&tally, STEPS));
}

TEST_F(rtit, each_wait_is_announced)
{
	struct held held = hold_a_task(_metadata);

	capture_drain(held.capture);
	EXPECT_GE(held.capture->nr_holds, 1U);
	target_follow(&held.target, &held.capture, 1, DELAY_US);
	EXPECT_EQ(held.capture->nr_holds, held.capture->nr_releases);
}

/* It spends nearly all of its time in the kernel, which is where a late interrupt then finds it. */
static void walk_between_system_calls(const struct target *target)
{
	for (uint64_t i = 0; i < target->steps; i += 20) {
		walk(20);
		syscall(SYS_getppid);
	}
}

TEST_F(rtit, system_calls_lose_nothing)
{
	struct held held = start_a_task(_metadata, walk_between_system_calls);
	struct tally tally;

	target_follow(&held.target, &held.capture, 1, 5 * DELAY_US);
	tally = tally_of(held.capture);
	EXPECT_TRUE(tally_whole(&tally, STEPS));
	EXPECT_GE(held.capture->nr_holds, 1U);
}

/* Each interrupt writes an AUX record. At the minimum stride there would be one for every 8 KiB. */
TEST_F(rtit, quiet_sideband_takes_few_interrupts)
{
	struct target target = target_spawn(target_walk, 1, (MEGABYTES << 20) / BYTES_PER_STEP);
	struct perf_event_attr attr = lossless_attr();
	struct capture *capture;

	require_lossless(_metadata);
	REQUIRE(cap("topa_multiple_entries"), "one ToPA entry has a fixed stride");
	capture = capture_start(&attr, target.pid, -1, 1024);
	target_release(&target);
	target_follow(&target, &capture, 1, DELAY_US);
	TH_LOG("%zu bytes, %zu AUX records", capture->size, capture->records[PERF_RECORD_AUX]);
	EXPECT_EQ(0U, capture->nr_gaps);
	EXPECT_LT(capture->records[PERF_RECORD_AUX], capture->size / (16 * PAGE));
}

TEST_F(rtit, held_task_can_be_killed)
{
	struct held held = hold_a_task(_metadata);

	kill(held.target.pid, SIGKILL);
	ASSERT_TRUE(target_exits(&held.target, PROMPTLY));
	EXPECT_EQ(SIGKILL, target_reap(&held.target));
	capture_free(held.capture);
	EXPECT_TRUE(driver_falls_idle());
}

TEST_F(rtit, held_task_keeps_the_module)
{
	struct held held;

	REQUIRE_ROOT();
	held = hold_a_task(_metadata);
	close(held.capture->fd);
	EXPECT_EQ(-1, syscall(SYS_delete_module, "rtit", 0));
	EXPECT_EQ(EWOULDBLOCK, errno);
}

static pid_t traced_pid;

static void read_nothing(const struct target *reader)
{
	struct perf_event_attr attr = lossless_attr();

	capture_start(&attr, traced_pid, -1, PAGES);
	*reader->progress = 1;
	pause();
}

TEST_F(rtit, released_when_the_reader_dies)
{
	struct target target = target_spawn(target_walk, 1, STEPS), reader;

	require_lossless(_metadata);
	traced_pid = target.pid;
	reader = target_spawn(read_nothing, 1, 0);
	target_release(&reader);
	while (!__atomic_load_n(reader.progress, __ATOMIC_RELAXED))
		ASSERT_FALSE(target_exits(&reader, 0.01));
	target_release(&target);
	ASSERT_TRUE(target_gets_held(&target));

	kill(reader.pid, SIGKILL);
	ASSERT_TRUE(target_exits(&target, PROMPTLY));
	EXPECT_EQ(0, target_reap(&target));
	EXPECT_TRUE(driver_falls_idle());
}

TEST_F(rtit, released_when_the_reader_stops)
{
	struct tally tally;
	struct held held;

	require_lossless(_metadata);
	REQUIRE(setting_change(TIMEOUT, "1500"), "needs root");
	held = hold_a_task(_metadata);
	ASSERT_TRUE(target_exits(&held.target, PROMPTLY));
	target_follow(&held.target, &held.capture, 1, 0);
	tally = tally_of(held.capture);
	EXPECT_TRUE(tally_honest(&tally, STEPS));
	EXPECT_GE(tally.gaps, 1U);
}

/* The time-out is for a reader that has stopped, and not for one that is slow. */
TEST_F(rtit, held_while_the_reader_creeps)
{
	struct held held;

	require_lossless(_metadata);
	REQUIRE(setting_change(TIMEOUT, "1000"), "needs root");
	held = hold_a_task(_metadata);
	for (int i = 0; i < 20; i++) {
		held.capture->control->aux_tail++;
		EXPECT_FALSE(target_exits(&held.target, 0.1));
	}
	EXPECT_TRUE(target_gets_held(&held.target));
}

TEST_F(rtit, only_for_tasks_in_user_mode)
{
	struct perf_event_attr attr = lossless_attr();

	REQUIRE_ROOT();
	EXPECT_EQ(-EINVAL, event_try(&attr, -1, cpu_at(0)));
	attr.exclude_kernel = 0;
	EXPECT_EQ(-EINVAL, event_try(&attr, 0, -1));
}

TEST_F(rtit, only_for_buffers_that_can_wake_the_reader)
{
	struct perf_event_attr attr = lossless_attr();
	struct capture *capture;

	require_lossless(_metadata);
	attr.aux_watermark = 8 * PAGE;
	capture = capture_new(event_open(&attr, 0, -1, -1, 0));
	EXPECT_EQ(-ENOMEM, capture_map_aux(capture, 16, true));
	EXPECT_EQ(-ENOMEM, capture_map_aux(capture, 4, false));
	EXPECT_EQ(-ENOMEM, capture_map_aux(capture, 8, false));
	EXPECT_EQ(0, capture_map_aux(capture, 16, false));
	capture_free(capture);

	attr.watermark = 1;
	attr.wakeup_watermark = UINT32_MAX;
	capture = capture_new(event_open(&attr, 0, -1, -1, 0));
	EXPECT_EQ(-ENOMEM, capture_map_aux(capture, 16, false));
}

static void walk_as_nobody(const struct target *target)
{
	if (setuid(NOBODY))
		die("setuid: %m");
	target_walk(target);
}

static void drop_cap_kill(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, caps))
		die("capget: %m");
	caps[0].effective &= ~(1U << CAP_KILL);
	if (syscall(SYS_capset, &header, caps))
		die("capset: %m");
}

TEST_F(rtit, only_for_those_who_may_stop_the_task)
{
	struct perf_event_attr attr = lossless_attr();
	struct held held;

	REQUIRE_ROOT();
	held = start_a_task(_metadata, walk_as_nobody);
	EXPECT_TRUE(target_gets_held(&held.target));

	drop_cap_kill();
	EXPECT_EQ(-EPERM, event_try(&attr, held.target.pid, -1));
	capture_free(held.capture);
}

TEST_F(rtit, not_held_once_it_is_another_users)
{
	struct held held;

	REQUIRE_ROOT();
	drop_cap_kill();
	held = start_a_task(_metadata, walk_as_nobody);
	EXPECT_TRUE(target_exits(&held.target, PROMPTLY));
	capture_stop(held.capture);
	EXPECT_GE(held.capture->nr_gaps, 1U);
}

TEST_HARNESS_MAIN
