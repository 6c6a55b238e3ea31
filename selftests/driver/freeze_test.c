// SPDX-License-Identifier: GPL-2.0
/* Freezing and thawing a trace by reading an event of rtit_freeze. */
#include "lib/harness.h"

#define KEY   0x7274697400000001ULL
#define STEPS 1000

static struct perf_event_attr freeze_attr(uint64_t key, bool thaw)
{
	return (struct perf_event_attr){
		.type = pmu_type(RTIT_FREEZE_PMU),
		.size = sizeof(struct perf_event_attr),
		.config = key,
		.config1 = thaw ? RTIT_FREEZE_CONFIG1_THAW : 0,
		.exclude_kernel = 1,
	};
}

static void read_once(struct perf_event_attr attr)
{
	int fd = event_open(&attr, 0, -1, -1, 0);
	uint64_t count;

	if (fd < 0 || read(fd, &count, sizeof(count)) != sizeof(count))
		die("cannot read an event of " RTIT_FREEZE_PMU);
	close(fd);
}

/* Walk three times, the second after reading @attr and the third after a thaw. */
static struct tally walk_around(struct perf_event_attr *trace, struct perf_event_attr attr)
{
	struct capture *capture;
	struct tally tally;

	trace->config2 = KEY;
	capture = capture_start(trace, 0, -1, 16);
	walk(STEPS);
	read_once(attr);
	walk(STEPS);
	usleep(20000);
	read_once(freeze_attr(KEY, true));
	walk(STEPS);
	capture_stop(capture);
	tally = tally_of(capture);
	capture_free(capture);
	return tally;
}

TEST_F(rtit, freeze_is_one_gap)
{
	struct tally tally;

	REQUIRE_ROOT();
	tally = walk_around(&self->attr, freeze_attr(KEY, false));
	EXPECT_EQ(2U * STEPS, tally.steps);
	EXPECT_EQ(1U, tally.gaps);
	EXPECT_EQ(0U, tally.breaks + tally.errors);
}

TEST_F(rtit, another_key_or_a_disabled_event_freezes_nothing)
{
	struct perf_event_attr attrs[] = { freeze_attr(KEY + 1, false), freeze_attr(KEY, false) };

	REQUIRE_ROOT();
	attrs[1].disabled = 1;
	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) {
		struct tally tally = walk_around(&self->attr, attrs[i]);

		EXPECT_TRUE(tally_whole(&tally, 3UL * STEPS));
	}
}

static uint64_t head_after_a_while(struct capture *capture)
{
	usleep(50000);
	capture_flush(capture);
	capture_drain(capture);
	return capture->size;
}

/*
 * The head once @target has run on for a while, and so has taken any interrupt that was on its way.
 */
static uint64_t settled_head(const struct capture *capture, const struct target *target)
{
	uint64_t enough = __atomic_load_n(target->progress, __ATOMIC_RELAXED) + 100000;

	while (__atomic_load_n(target->progress, __ATOMIC_RELAXED) < enough)
		usleep(1000);
	return __atomic_load_n(&capture->control->aux_head, __ATOMIC_ACQUIRE);
}

TEST_F(rtit, freeze_reaches_other_cpus)
{
	struct capture *capture;
	struct target target;
	uint64_t head;

	REQUIRE_ROOT();
	REQUIRE(cpu_count() > 1, "needs two CPUs");
	move_to(0, cpu_at(0));
	target = target_spawn(target_walk, 1, UINT64_MAX);
	move_to(target.pid, cpu_at(1));
	self->attr.config2 = KEY;
	capture = capture_start(&self->attr, target.pid, -1, 64);
	target_release(&target);
	while (!head_after_a_while(capture))
		;

	/* A flush would also stop the trace, so read the head before flushing. */
	read_once(freeze_attr(KEY, false));
	head = settled_head(capture, &target);
	EXPECT_EQ(head, head_after_a_while(capture));
	EXPECT_EQ(head, head_after_a_while(capture));
	read_once(freeze_attr(KEY, true));
	for (double end = now() + PATIENCE; head == head_after_a_while(capture) && now() < end;)
		;
	EXPECT_LT(head, capture->size);

	kill(target.pid, SIGKILL);
	target_reap(&target);
	capture_free(capture);
}

TEST_F(rtit, freeze_refuses)
{
	struct perf_event_attr attr = freeze_attr(0, false);

	REQUIRE_ROOT();
	EXPECT_EQ(-EINVAL, event_try(&attr, 0, -1));
	attr.config = KEY;
	attr.config1 = RTIT_FREEZE_CONFIG1_THAW << 1;
	EXPECT_EQ(-EINVAL, event_try(&attr, 0, -1));

	attr = freeze_attr(KEY, false);
	self->attr.config2 = KEY;
	ASSERT_TRUE(setting_change("/proc/sys/kernel/perf_event_paranoid", "2"));
	ASSERT_EQ(0, seteuid(NOBODY));
	EXPECT_EQ(0, event_try(&self->attr, 0, -1));
	EXPECT_EQ(-EACCES, event_try(&attr, 0, -1));
	ASSERT_EQ(0, seteuid(0));
}

TEST_HARNESS_MAIN
