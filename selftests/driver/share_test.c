// SPDX-License-Identifier: GPL-2.0
/* Coexistence with the kernel's own PT driver, and with other users of the PMI. */
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "lib/harness.h"

#define STEPS	 50000
#define WATCHDOG "/proc/sys/kernel/nmi_watchdog"

#define IA32_RTIT_OUTPUT_BASE	   0x560
#define IA32_RTIT_OUTPUT_MASK_PTRS 0x561
#define IA32_RTIT_ADDR0_A	   0x580
#define IA32_RTIT_ADDR0_B	   0x581

static struct perf_event_attr in_tree_attr(void)
{
	struct perf_event_attr attr = trace_attr();

	attr.type = in_tree_type();
	return attr;
}

/* The first driver to get an event, per-task or CPU-wide, blocks both kinds of the other driver. */
TEST_F(rtit, second_user_gets_ebusy)
{
	struct perf_event_attr attrs[2] = { self->attr };

	REQUIRE_IN_TREE();
	REQUIRE_ROOT();
	attrs[1] = in_tree_attr();
	for (int i = 0; i < 4; i++) {
		const struct perf_event_attr *second = &attrs[!(i & 1)];
		int cpu = cpu_at(cpu_count() - 1);
		int fd = event_open(&attrs[i & 1], i & 2 ? -1 : 0, i & 2 ? cpu : -1, -1, 0);

		ASSERT_GE(fd, 0);
		EXPECT_EQ(-EBUSY, event_try(second, 0, -1));
		EXPECT_EQ(-EBUSY, event_try(second, -1, cpu));
		close(fd);
		EXPECT_EQ(0, event_try(second, 0, -1));
	}
}

/* Linux 6.1 moves such a group to a context where the driver's locks do not see it. */
TEST_F(rtit, idle_user_in_a_hardware_group_keeps_us_out)
{
	struct perf_event_attr theirs,
		cycles = { .type = PERF_TYPE_HARDWARE, .size = sizeof(cycles) };
	int leader, sibling;

	REQUIRE_IN_TREE();
	REQUIRE_ROOT();
	theirs = in_tree_attr();
	theirs.disabled = 1;
	leader = event_open(&theirs, -1, cpu_at(0), -1, 0);
	ASSERT_GE(leader, 0);
	sibling = event_open(&cycles, -1, cpu_at(0), leader, 0);
	REQUIRE(sibling >= 0, "there is no cycle counter");
	EXPECT_EQ(-EBUSY, event_try(&self->attr, 0, -1));
	close(sibling);
	close(leader);
	EXPECT_EQ(0, event_try(&self->attr, 0, -1));
}

/* If it were admitted, the two drivers would write to each other's buffers. */
TEST_F(rtit, later_user_in_a_hardware_group_gets_ebusy)
{
	struct perf_event_attr theirs,
		cycles = { .type = PERF_TYPE_HARDWARE, .size = sizeof(cycles) };

	REQUIRE_IN_TREE();
	REQUIRE_ROOT();
	theirs = in_tree_attr();
	for (int i = 0; i < cpu_count(); i++) {
		int ours = event_open(&self->attr, 0, -1, -1, 0);
		int leader = event_open(&cycles, -1, cpu_at(i), -1, 0), sibling;

		ASSERT_GE(ours, 0);
		REQUIRE(leader >= 0, "there is no cycle counter");
		ASSERT_EQ(-EBUSY, event_open(&theirs, -1, cpu_at(i), leader, 0));
		close(ours);
		sibling = event_open(&theirs, -1, cpu_at(i), leader, 0);
		EXPECT_GE(sibling, 0);
		close(sibling);
		close(leader);
	}
}

/* How often the hotplug thread of @cpu has run, as text. */
static char *hotplug_thread_runs(int cpu)
{
	char wanted[32], *runs = NULL;
	glob_t names;

	snprintf(wanted, sizeof(wanted), "cpuhp/%d", cpu);
	if (glob("/proc/[0-9]*", 0, NULL, &names))
		return NULL;
	for (size_t i = 0; i < names.gl_pathc && !runs; i++)
		if (!strcmp(file_text("%s/comm", names.gl_pathv[i]) ?: "", wanted))
			runs = strdup(strstr(file_text("%s/status", names.gl_pathv[i]),
					     "voluntary_ctxt"));
	globfree(&names);
	return runs;
}

static void spin(const struct target *spinner)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return;
	__atomic_store_n(spinner->progress, 1, __ATOMIC_RELAXED);
	for (double end = now() + PATIENCE; now() < end;)
		;
}

/* The kernel may lend a starved thread some time, so check too that the CPU's own never ran. */
TEST_F(rtit, opens_beside_a_realtime_spinner)
{
	struct target spinner = target_spawn(spin, 1, 0);
	char *before, *after;

	REQUIRE(cpu_count() > 1, "needs two CPUs");
	before = hotplug_thread_runs(cpu_at(1));
	REQUIRE(before, "the kernel's threads are hidden");
	move_to(0, cpu_at(0));
	move_to(spinner.pid, cpu_at(1));
	target_release(&spinner);
	while (!__atomic_load_n(spinner.progress, __ATOMIC_RELAXED))
		REQUIRE(!target_exits(&spinner, 0.01), "needs the right to run in real time");
	EXPECT_TRUE(traces_whole(&self->attr, 16, 1000));
	EXPECT_FALSE(target_exits(&spinner, 0));
	kill(spinner.pid, SIGKILL);
	after = hotplug_thread_runs(cpu_at(1));
	EXPECT_STREQ(before, after);
	free(before);
	free(after);
}

/* Since Linux 6.16, a group stops as a whole when one of its events samples too often. */
TEST_F(rtit, honest_in_a_throttled_group)
{
	struct perf_event_attr clock = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(clock),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 200000,
	};
	struct capture *capture, *sampler;
	struct tally tally;
	uint64_t steps = 0;

	REQUIRE(setting_change("/proc/sys/kernel/perf_event_max_sample_rate", "100"), "needs root");
	capture = capture_open(&self->attr, 0, -1, 256);
	sampler = capture_new(event_open(&clock, 0, -1, capture->fd, 0));
	capture_enable(capture);
	for (double end = now() + PATIENCE;
	     sampler->records[PERF_RECORD_UNTHROTTLE] + capture->records[PERF_RECORD_UNTHROTTLE] <
		     5 &&
	     now() < end;
	     steps += 5000) {
		walk_drained(capture, 5000);
		capture_drain(sampler);
	}
	capture_stop(capture);
	tally = tally_of(capture);
	TH_LOG("%lu gaps", tally.gaps);
	EXPECT_GE(sampler->records[PERF_RECORD_UNTHROTTLE] +
			  capture->records[PERF_RECORD_UNTHROTTLE],
		  5U);
	EXPECT_TRUE(tally_honest(&tally, steps));
	EXPECT_GT(tally.packets[ppt_psb], tally.gaps / 2);
}

TEST_F(rtit, second_capture_of_a_task_gets_ebusy)
{
	ASSERT_GE(event_open(&self->attr, 0, -1, -1, 0), 0);
	EXPECT_EQ(-EBUSY, event_try(&self->attr, 0, -1));
}

TEST_F(rtit, alternates_with_intel_pt)
{
	struct perf_event_attr theirs;

	REQUIRE_IN_TREE();
	theirs = in_tree_attr();
	for (int i = 0; i < 6; i++) {
		move_to(0, cpu_at(i / 2 % cpu_count()));
		EXPECT_TRUE(traces_whole(&theirs, 64, 5000));
		EXPECT_TRUE(traces_whole(&self->attr, 8, 10000));
	}
}

/* Otherwise intel_pt would trace into our freed pages, or with our address filter. */
TEST_F(rtit, leaves_the_msrs_as_found)
{
	const off_t msrs[] = { IA32_RTIT_OUTPUT_BASE, IA32_RTIT_OUTPUT_MASK_PTRS, IA32_RTIT_ADDR0_A,
			       IA32_RTIT_ADDR0_B };
	int count = cap("num_address_ranges") ? 4 : 2, fd;
	uint64_t before[4], after;
	struct capture *capture;
	char path[32];

	move_to(0, cpu_at(0));
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu_at(0));
	fd = open(path, O_RDONLY);
	REQUIRE(fd >= 0, "needs root, and the msr module");
	for (int i = 0; i < count; i++)
		ASSERT_EQ(8, pread(fd, &before[i], 8, msrs[i]));

	self->attr.exclude_kernel = 0;
	capture = capture_open(&self->attr, 0, -1, 16);
	if (count > 2)
		ASSERT_EQ(0, ioctl(capture->fd, PERF_EVENT_IOC_SET_FILTER, "filter 0x1234/0x5678"));
	capture_enable(capture);
	capture_stop(capture);
	EXPECT_GT(capture->size, 0U);
	capture_free(capture);

	for (int i = 0; i < count; i++) {
		ASSERT_EQ(8, pread(fd, &after, 8, msrs[i]));
		EXPECT_EQ(before[i], after);
	}
}

/* A software event that is redirected to @maker's buffer can map it too, and so outlive it. */
static struct capture *orphan_of(struct __test_metadata *_metadata, struct perf_event_attr maker)
{
	struct capture *first = capture_open(&maker, 0, -1, 16), *heir;
	void *alias;
	int fd;

	maker.type = PERF_TYPE_SOFTWARE;
	maker.config = PERF_COUNT_SW_DUMMY;
	fd = event_open(&maker, 0, -1, -1, 0);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first->fd));
	alias = mmap(NULL, first->control->aux_offset, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	REQUIRE(alias != MAP_FAILED, "on this kernel no buffer outlives its event");
	heir = capture_new(fd);
	munmap(alias, first->control->aux_offset);
	ASSERT_EQ(0, capture_map_aux(heir, 16, false));
	capture_free(first);
	return heir;
}

static void walk_into(struct __test_metadata *_metadata, struct perf_event_attr *attr,
		      struct capture *orphan)
{
	int fd = event_open(attr, 0, -1, -1, 0);

	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, orphan->fd));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	walk(100);
	close(fd);
	capture_drain(orphan);
}

TEST_F(rtit, buffer_of_intel_pt_is_left_alone)
{
	struct capture *orphan;

	REQUIRE_IN_TREE();
	orphan = orphan_of(_metadata, in_tree_attr());
	walk_into(_metadata, &self->attr, orphan);
	EXPECT_EQ(0U, orphan->size);
	EXPECT_GE(orphan->nr_partial, 1U);
}

TEST_F(rtit, buffer_keeps_intel_pt_out)
{
	struct perf_event_attr theirs;
	struct capture *orphan;

	REQUIRE_IN_TREE();
	theirs = in_tree_attr();
	orphan = orphan_of(_metadata, self->attr);
	EXPECT_EQ(-EBUSY, event_try(&theirs, 0, -1));
	capture_free(orphan);
	for (double end = now() + PATIENCE; now() < end && event_try(&theirs, 0, -1);)
		usleep(10000);
	EXPECT_TRUE(traces_whole(&theirs, 64, 5000));
}

/* The inherited children of an event with cpu == -1 would all write to the buffer at once. */
TEST_F(rtit, buffer_is_not_shared_between_cpus)
{
	struct capture *orphan = orphan_of(_metadata, self->attr);

	self->attr.inherit = 1;
	walk_into(_metadata, &self->attr, orphan);
	EXPECT_EQ(0U, orphan->size);
	self->attr.inherit = 0;
	walk_into(_metadata, &self->attr, orphan);
	EXPECT_GT(orphan->size, 0U);
}

/* Each of the driver's RDMSRs is a sample that reads its event, into a ring that never fills. */
TEST_F(rtit, read_by_a_tracepoint_in_the_driver)
{
	const char *id = file_text("/sys/kernel/tracing/events/msr/read_msr/id");
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = strtoul(id ?: "", NULL, 10),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_READ,
		.read_format = PERF_FORMAT_GROUP,
	};
	struct perf_event_mmap_page *samples;
	struct capture *capture;
	struct tally tally;

	REQUIRE(id, "needs root, and the msr tracepoints");
	capture = capture_open(&self->attr, 0, -1, 64);
	samples = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED,
		       event_open(&attr, 0, -1, capture->fd, 0), 0);
	ASSERT_NE(MAP_FAILED, samples);
	capture_enable(capture);
	walk(100);
	capture_flush(capture);
	walk(100);
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 200));
	EXPECT_GT(samples->data_head, 0U);
}

static struct perf_event_attr racer_attr;

/* In each round, the open either fails or yields a complete trace of its own. */
static void race(const struct target *racer)
{
	unsigned short seed[3] = { racer_attr.type };

	while (*racer->progress < racer->steps) {
		int fd = event_open(&racer_attr, 0, -1, -1, 0);
		struct capture *capture;
		struct tally tally;

		if (fd != -EBUSY) {
			capture = capture_new(fd);
			if (capture_map_aux(capture, 16, false))
				die("cannot map the AUX area: %m");
			capture_enable(capture);
			walk(1000);
			capture_stop(capture);
			tally = tally_of(capture);
			capture_free(capture);
			if (!tally_whole(&tally, 1000))
				die("PMU %u got a wrong trace", racer_attr.type);
			(*racer->progress)++;
		}
		usleep((useconds_t)(erand48(seed) * 5000));
	}
}

TEST_F(rtit, races_with_intel_pt)
{
	struct target racers[2];

	REQUIRE_IN_TREE();
	for (int i = 0; i < 2; i++) {
		racer_attr = i ? in_tree_attr() : self->attr;
		racers[i] = target_spawn(race, 1, 30);
	}
	for (int i = 0; i < 2; i++)
		target_release(&racers[i]);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(0, target_reap(&racers[i]));
}

/* Both interrupts share one LVT entry, and neither may make the other lose data. */
TEST_F(rtit, beside_cycle_sampling)
{
	struct perf_event_attr cycles = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(cycles),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1000003,
		.sample_type = PERF_SAMPLE_IP,
	};

	/* On a hybrid processor an event counts on one kind of core, which its CPU chooses. */
	for (int round = 0; round < 4; round++) {
		int cpu = cpu_at(round % 2 * (cpu_count() - 1));
		int fd = event_open(&cycles, 0, cpu, -1, 0);
		struct capture *sampler;

		REQUIRE(fd >= 0, "cycles cannot be sampled");
		move_to(0, cpu);
		sampler = capture_new(fd);
		EXPECT_TRUE(traces_whole(&self->attr, 16, 4UL * STEPS));
		capture_drain(sampler);
		EXPECT_GT(sampler->records[PERF_RECORD_SAMPLE], 0U);
		capture_free(sampler);
	}
}

TEST_F(rtit, with_and_without_the_watchdog)
{
	struct capture *capture;
	struct tally tally;

	REQUIRE(setting_change(WATCHDOG, "1"), "needs root, and an NMI watchdog");
	capture = capture_start(&self->attr, 0, -1, 16);
	for (int i = 0; i < 4; i++) {
		walk_drained(capture, STEPS);
		ASSERT_TRUE(setting_change(WATCHDOG, i % 2 ? "1" : "0"));
	}
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 4UL * STEPS));
}

TEST_HARNESS_MAIN
