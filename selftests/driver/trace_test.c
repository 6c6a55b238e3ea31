// SPDX-License-Identifier: GPL-2.0
/* The trace matches what ran, for each kind of event and with each kind of filter. */
#include <fcntl.h>
#include <libgen.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/user.h>

#include "lib/harness.h"

#define STEPS	 20000
#define MAX_PATH 8192
#define CGROUP	 "/sys/fs/cgroup/rtit-selftest"

/* The bits of attr.aux_action, which older headers lack. */
#define AUX_START_PAUSED 1
#define AUX_PAUSE	 2
#define AUX_RESUME	 4

/* The instructions from the start of tour() to that of tour_end(). */
struct path {
	uint64_t ips[MAX_PATH];
	size_t length;
	bool done;
	uint64_t fib_calls;
	bool overflowed;
};

/* Single-stepping stops at each iteration of a REP instruction. */
static void path_add(struct path *path, uint64_t ip)
{
	path->fib_calls += ip == (uintptr_t)fib;
	if (path->done ||
	    (path->length ? path->ips[path->length - 1] == ip : ip != (uintptr_t)tour))
		return;
	path->ips[path->length++] = ip;
	path->done = ip == (uintptr_t)tour_end || path->length == MAX_PATH;
}

static void single_step(struct path *path)
{
	struct user_regs_struct regs;
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		raise(SIGSTOP);
		tour();
		_exit(0);
	}
	while (!path->done && waitpid(pid, NULL, 0) == pid &&
	       !ptrace(PTRACE_GETREGS, pid, NULL, &regs)) {
		path_add(path, regs.rip);
		ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL);
	}
	kill(pid, SIGKILL);
}

static int read_own_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t ip,
			 void *memory)
{
	ssize_t length = pread(*(int *)memory, buffer, size, (off_t)ip);

	(void)asid;
	return length > 0 ? (int)length : -pte_nomap;
}

/* Returns libipt's last status. */
static int decode(struct path *path, const struct capture *capture)
{
	struct pt_config config = decoder_config(capture->trace, capture->size);
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	int memory = open("/proc/self/mem", O_RDONLY), status;

	pt_image_set_callback(pt_insn_get_image(decoder), read_own_code, &memory);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		struct pt_event event;
		struct pt_insn insn;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			path->overflowed |= status >= 0 && event.type == ptev_overflow;
		} else {
			status = pt_insn_next(decoder, &insn, sizeof(insn));
			if (status >= 0)
				path_add(path, insn.ip);
		}
	}
	pt_insn_free_decoder(decoder);
	close(memory);
	return status;
}

TEST_F(rtit, same_instructions_as_single_stepping)
{
	static struct path stepped, traced;
	struct capture *capture;

	tour(); /* the first run binds symbols */
	single_step(&stepped);
	capture = capture_start(&self->attr, 0, -1, 64);
	tour();
	fib(12);
	capture_stop(capture);

	EXPECT_EQ(-pte_eos, decode(&traced, capture));
	REQUIRE(!traced.overflowed, "the processor overflowed");
	ASSERT_GT(stepped.length, 1000U);
	ASSERT_EQ(stepped.length, traced.length);
	EXPECT_EQ(0, memcmp(stepped.ips, traced.ips, sizeof(stepped.ips)));
	/* fib(n) makes 2 * fib(n + 1) - 1 calls, and the tour's is fib(7). */
	EXPECT_EQ(2 * 21 - 1 + 2 * 233 - 1U, traced.fib_calls);
	EXPECT_EQ(1U, capture->records[PERF_RECORD_ITRACE_START]);
}

TEST_F(rtit, thread_moves_between_cpus)
{
	struct capture *capture = capture_start(&self->attr, 0, -1, 16);
	struct tally tally;

	for (int i = 0; i < 2 * cpu_count(); i++) {
		move_to(0, cpu_at(i % cpu_count()));
		walk_drained(capture, STEPS);
	}
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 2UL * cpu_count() * STEPS));
	EXPECT_EQ(0U, tally.kernel_ips);
}

TEST_F(rtit, threads_inherit)
{
	struct target target = target_spawn(target_walk, 4, STEPS);
	struct tally tally = {};
	struct capture *capture;

	move_to(target.pid, cpu_at(0));
	self->attr.inherit = 1;
	capture = capture_start(&self->attr, target.pid, cpu_at(0), 256);
	target_release(&target);
	target_follow(&target, &capture, 1, 0);
	tally_add(&tally, capture, true);
	EXPECT_TRUE(tally_whole(&tally, 4UL * STEPS));
}

/* Two processes walk on one CPU, one after the other. Returns what the event saw of it. */
static struct tally two_walks(int fd, struct target *first, struct target *second)
{
	struct capture *capture = capture_new(fd);
	struct target *targets[] = { first, second };
	struct tally tally = {};

	if (capture_map_aux(capture, 1024, false))
		die("cannot map the AUX area: %m");
	capture_enable(capture);
	for (int i = 0; i < 2; i++) {
		move_to(targets[i]->pid, cpu_at(cpu_count() - 1));
		target_release(targets[i]);
		while (!target_exits(targets[i], 0.002))
			capture_drain(capture);
		target_reap(targets[i]);
	}
	capture_stop(capture);
	tally_add(&tally, capture, true);
	return tally;
}

TEST_F(rtit, cpu_wide)
{
	struct target first = target_spawn(target_walk, 1, STEPS);
	struct target second = target_spawn(target_walk, 1, 7);
	struct tally tally;

	REQUIRE_ROOT();
	tally = two_walks(event_open(&self->attr, -1, cpu_at(cpu_count() - 1), -1, 0), &first,
			  &second);
	EXPECT_TRUE(tally_whole(&tally, STEPS + 7));
}

TEST_F(rtit, cgroup)
{
	struct target inside = target_spawn(target_walk, 1, STEPS);
	struct target outside = target_spawn(target_walk, 1, STEPS);
	struct tally tally;
	char pid[16];
	int fd;

	REQUIRE(!access("/sys/fs/cgroup/cgroup.procs", W_OK), "needs root, and /sys/fs/cgroup");
	mkdir(CGROUP, 0755);
	snprintf(pid, sizeof(pid), "%d", inside.pid);
	ASSERT_TRUE(file_write(CGROUP "/cgroup.procs", pid));
	fd = event_open(&self->attr, open(CGROUP, O_RDONLY), cpu_at(cpu_count() - 1), -1,
			PERF_FLAG_PID_CGROUP);
	tally = two_walks(fd, &inside, &outside);
	EXPECT_TRUE(tally_whole(&tally, STEPS));
	EXPECT_EQ(0, rmdir(CGROUP));
}

/* A walk and a system call, with @filter if it is not NULL. */
static struct tally traced_walk(const struct perf_event_attr *attr, const char *filter)
{
	struct capture *capture = capture_open(attr, 0, -1, 1024);
	struct tally tally;

	if (filter && ioctl(capture->fd, PERF_EVENT_IOC_SET_FILTER, filter))
		die("%s: %m", filter);
	capture_enable(capture);
	fib(10);
	walk(STEPS);
	usleep(1000);
	capture_stop(capture);
	tally = tally_of(capture);
	capture_free(capture);
	return tally;
}

TEST_F(rtit, kernel_mode)
{
	struct tally tally;

	REQUIRE_ROOT();
	self->attr.exclude_kernel = 0;
	tally = traced_walk(&self->attr, NULL);
	EXPECT_TRUE(tally_whole(&tally, STEPS));
	EXPECT_GT(tally.kernel_ips, 0U);

	self->attr.exclude_user = 1;
	tally = traced_walk(&self->attr, NULL);
	EXPECT_TRUE(tally_honest(&tally, 0));
	EXPECT_GT(tally.kernel_ips, 0U);
}

TEST_F(rtit, branches_off)
{
	struct tally tally;

	self->attr.config = CONFIG_PT;
	REQUIRE(!event_try(&self->attr, 0, -1), "this processor needs BranchEn");
	tally = traced_walk(&self->attr, NULL);
	EXPECT_TRUE(tally_honest(&tally, 0));
	EXPECT_GT(tally.packets[ppt_psb], 0U);
	EXPECT_EQ(0U, tally.packets[ppt_tsc]);
}

TEST_F(rtit, timing_packets)
{
	struct tally tally;

	REQUIRE(cap("mtc") && cap("psb_cyc"), "this processor has no MTC or CYC packets");
	self->attr.config |= CONFIG_CYC | CONFIG_MTC |
			     (uint64_t)__builtin_ctz(cap("mtc_periods") & ~1U) << CONFIG_MTC_PERIOD;
	tally = traced_walk(&self->attr, NULL);
	EXPECT_TRUE(tally_whole(&tally, STEPS));
	EXPECT_GT(tally.packets[ppt_tsc], 0U);
	EXPECT_GT(tally.packets[ppt_mtc], 0U);
	EXPECT_GT(tally.packets[ppt_cyc], 0U);
}

TEST_F(rtit, ptwrite)
{
	struct capture *capture;

	REQUIRE(cap("ptwrite"), "this processor has no PTWRITE");
	self->attr.config |= CONFIG_PTW;
	capture = capture_start(&self->attr, 0, -1, 16);
	asm volatile("ptwrite %0" : : "r"(42UL));
	capture_stop(capture);
	EXPECT_EQ(1U, tally_of(capture).packets[ppt_ptw]);
}

/*
 * The linker maps code at its offset in the file. The perf core cannot take a space in the path,
 * so name the file from its folder. /proc/self/exe is the dynamic linker that was installed with
 * it.
 */
static const char *own_range(const char *action, const void *start, size_t size)
{
	static char *path;
	static char filter[128];

	if (!path) {
		path = realpath(program_invocation_name, NULL);
		if (!path || chdir(dirname(path)))
			die("cannot find this program: %m");
	}
	snprintf(filter, sizeof(filter), "%s %#tx/%#zx@%s", action,
		 (const char *)start - __executable_start, size, program_invocation_short_name);
	return filter;
}

#define REQUIRE_RANGES() REQUIRE(cap("num_address_ranges"), "this processor has no address filters")

/*
 * The first step enters the range, and is a TIP.PGE. Only code outside it has conditional branches.
 */
TEST_F(rtit, filter)
{
	struct tally tally;

	REQUIRE_RANGES();
	tally = traced_walk(&self->attr,
			    own_range("filter", stones_start, stones_end - stones_start));
	REQUIRE(!tally.packets[ppt_ovf], "the processor overflowed");
	EXPECT_EQ(STEPS - 1U, tally.steps);
	EXPECT_EQ(STEPS % STONES, tally.next);
	EXPECT_EQ(0U, tally.packets[ppt_tnt_8] + tally.packets[ppt_tnt_64] + tally.errors);
}

TEST_F(rtit, filter_bounds_need_not_be_canonical)
{
	struct tally tally;

	REQUIRE_RANGES();
	REQUIRE_ROOT();
	self->attr.exclude_kernel = 0;
	tally = traced_walk(&self->attr, "filter 0x8000000000000000/0xffffffffffffffff");
	EXPECT_TRUE(tally_honest(&tally, 0));
	EXPECT_GT(tally.kernel_ips, 0U);

	tally = traced_walk(&self->attr, "filter 0x1000/0x7000000000000000");
	EXPECT_TRUE(tally_whole(&tally, STEPS));

	tally = traced_walk(&self->attr, "filter 0x8000000000000000/0x1000");
	EXPECT_TRUE(tally_honest(&tally, 0));
	EXPECT_EQ(0U, tally.kernel_ips);
}

TEST_F(rtit, impossible_filters_refused)
{
	static const char *const filters[] = {
		"start 0x1000/0x10", "stop 0x1000",
		"filter 1/1,filter 3/1,filter 5/1,filter 7/1,filter 9/1"
	};
	int fd;

	REQUIRE_RANGES();
	REQUIRE_ROOT();
	self->attr.exclude_kernel = 0;
	fd = event_open(&self->attr, 0, -1, -1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		EXPECT_EQ(-1, ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filters[i]));
		EXPECT_EQ(EOPNOTSUPP, errno);
	}
}

/* The stop holds until the task is next scheduled in, so try until that does not happen. */
TEST_F(rtit, trace_stop)
{
	struct tally tally = {};
	long switches = 1;

	REQUIRE_RANGES();
	for (int try = 0; try < 100 && switches; try++) {
		struct capture *capture = capture_open(&self->attr, 0, -1, 16);

		ASSERT_EQ(0, ioctl(capture->fd, PERF_EVENT_IOC_SET_FILTER,
				   own_range("stop", tour_end, 1)));
		capture_enable(capture);
		walk(100);
		switches = -context_switches();
		tour_end();
		walk(10);
		capture_flush(capture);
		walk(10);
		switches += context_switches();
		capture_stop(capture);
		tally = tally_of(capture);
		capture_free(capture);
	}
	ASSERT_EQ(0, switches);
	EXPECT_TRUE(tally_whole(&tally, 100));
	EXPECT_EQ(1U, tally.packets[ppt_stop]);
}

static void set_aux_action(struct perf_event_attr *attr, uint32_t action)
{
	memcpy((char *)attr + offsetof(struct perf_event_attr, aux_sample_size) + sizeof(uint32_t),
	       &action, sizeof(action));
}

static int act_on_call(struct capture *capture, uintptr_t function, uint32_t action)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = function,
		.bp_len = sizeof(long),
		.exclude_kernel = 1,
	};

	set_aux_action(&attr, action);
	return event_open(&attr, 0, -1, capture->fd, 0);
}

/* The untraced walks are whole circles, so the traced ones look like one continuous walk. */
TEST_F(rtit, pause_and_resume)
{
	struct capture *capture;
	struct tally tally;

	set_aux_action(&self->attr, AUX_START_PAUSED);
	REQUIRE(event_try(&self->attr, 0, -1) != -EINVAL, "this kernel has no AUX pause");
	capture = capture_open(&self->attr, 0, -1, 16);
	ASSERT_GE(act_on_call(capture, (uintptr_t)fib, AUX_RESUME), 0);
	ASSERT_GE(act_on_call(capture, (uintptr_t)tour_end, AUX_PAUSE), 0);
	capture_enable(capture);
	for (int i = 0; i < 3; i++) {
		walk(STONES);
		fib(0);
		walk_drained(capture, STEPS);
		tour_end();
	}
	walk(STONES);
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 3UL * STEPS));
}

TEST_HARNESS_MAIN
