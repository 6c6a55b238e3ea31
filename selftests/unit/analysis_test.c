// SPDX-License-Identifier: GPL-2.0
/* The timeline, incident and slow-call analyses, on spelled traces of the code below. */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include "analysis/slices.h"
#include "export/incident.h"
#include "replay.h"
#include "session/session.h"
#include "source/internal.h"
#include "kselftest_harness.h"

#define FUNCTION(name, code) \
	asm(".text\n.type " name ", @function\n" name ": " code "\n.size " name ", . - " name)

FUNCTION("serve", "call handle; syscall");
FUNCTION("handle", "call parse.isra.0; call await; ret");
FUNCTION("parse.isra.0", "nop; ret");
FUNCTION("await", "syscall; ret");

#define IP(label, offset)                                     \
	({                                                    \
		u64 ip_;                                      \
		asm("lea " #label "(%%rip), %0" : "=r"(ip_)); \
		ip_ + (offset);                               \
	})
#define TID 7

/* In decimal, these TSC values are 1000, 1100, 1200, 3200, 3300 and 3400. */
#define UNTIL_SYSCALL "psb; tsc 3e8; mode64; psbend; pge %lx; tsc 44c; tip %lx; tsc 4b0; pgd"
#define FROM_SYSCALL  "tsc c80; pge %lx; tsc ce4; tip %lx; tsc d48"

/* A request, up to the return of handle(). It may begin with the end of the system call. */
static void spell_request(struct bytes *trace, bool whole)
{
	if (whole)
		spell__trace(trace, UNTIL_SYSCALL, IP(serve, 0), IP(handle, 5));
	else
		spell__trace(trace, "psb; tsc c80; mode64; psbend");
	spell__trace(trace, FROM_SYSCALL, IP(await, 2), IP(handle, 10));
}

static struct source *source_of(const struct bytes *trace, const struct trigger_mark *mark)
{
	const struct trace_config config = { .time.mult = 1, .tsc = true, .no_retcomp = true };
	struct source *source = replay__new(&config);
	char *program = realpath("/proc/self/exe", NULL);
	u64 base = IP(__executable_start, 0);
	struct rtit_error error;

	if (machine__add_elf(source__machine(source), program, &base, &error))
		errx(1, "%s", error.message);
	free(program);
	source->mark = mark;
	replay__add(source, &(struct span){ .cpu = -1, .tid = TID }, trace, 0);
	return source;
}

struct slice_printer {
	struct slice_writer writer;
	FILE *out;
};

static void ignore_track(struct slice_writer *writer __maybe_unused,
			 const struct track *track __maybe_unused)
{
}

static void print_slice(struct slice_writer *writer, const struct slice_event *event)
{
	FILE *out = container_of(writer, struct slice_printer, writer)->out;

	if (event->kind == SLICE_BEGIN)
		fprintf(out, "%s@%" PRIu64 "(", event->function->name, event->time);
	else
		fprintf(out, "%s%" PRIu64, event->kind == SLICE_END ? ")" : "!", event->time);
	fputs(event->kind == SLICE_BEGIN ? "" : " ", out);
}

/* Each slice as "NAME@BEGIN(...)END ", and each mark as "!TIME ". It lasts until the next call. */
static const char *timeline(struct slices_options options, const char *ending)
{
	static char text[512];
	struct slice_printer printer = { { ignore_track, print_slice },
					 fmemopen(text, sizeof(text), "w") };
	struct slices_summary summary;
	struct session session = {};
	struct analysis *analysis;
	struct bytes trace = {};
	struct rtit_error error;
	struct slices *slices;

	spell_request(&trace, true);
	spell__trace(&trace, ending, IP(serve, 5));
	session.source = source_of(&trace, NULL);
	options.time.to.ns = options.time.to.ns ?: TIME_NEVER;
	if (slices__new(&slices, &analysis, session.source, &options, &printer.writer, &error) ||
	    session__start(&session, analysis, &error) ||
	    session__run(&session, NULL, NULL, &error) || slices__finish(slices, &summary, &error))
		errx(1, "%s", error.message);
	fprintf(printer.out, "%" PRIu64 "/%" PRIu64, summary.written, summary.slices);
	fclose(printer.out);
	session__close(&session);
	vec_free(&trace.all);
	return text;
}

#define AWAIT "await@1200([untraced]@1200()3200 )3300 "

TEST(a_timeline_has_every_call)
{
	EXPECT_STREQ("serve@1000(handle@1100(parse.isra.0@1100()1100 " AWAIT ")3400 )3400 5/5",
		     timeline((struct slices_options){}, "tip %lx"));
}

TEST(a_timeline_keeps_the_longest_calls)
{
	EXPECT_STREQ("serve@1000(handle@1100(" AWAIT ")3400 )3400 4/5",
		     timeline((struct slices_options){ .max_slices = 4 }, "tip %lx"));
	EXPECT_STREQ("serve@1000(handle@1100()3400 )3400 2/5",
		     timeline((struct slices_options){ .min_duration = 2200 }, "tip %lx"));
}

TEST(a_timeline_is_cut_to_its_time_and_functions)
{
	const struct time_range time = { { 2250, true }, { 3350, false } };
	struct function_names names = {};

	ASSERT_EQ(0, vec_add(&names, "parse")	      ?:
			     vec_add(&names, "await") ?:
							vec_add(&names, "serv"));
	EXPECT_STREQ("serve@3250(handle@3250(await@3250()3300 )3350 )3350 3/3",
		     timeline((struct slices_options){ .time = time }, "tip %lx"));
	EXPECT_STREQ("parse.isra.0@1100()1100 " AWAIT "3/3",
		     timeline((struct slices_options){ .functions = names }, "tip %lx"));
}

TEST(a_gap_ends_every_slice_and_leaves_a_mark)
{
	EXPECT_STREQ("serve@1000(handle@1100(parse.isra.0@1100()1100 " AWAIT
		     "!3400 )3400 )3400 5/5",
		     timeline((struct slices_options){}, "ovf"));
}

FIXTURE(snapshot)
{
	struct trigger_mark mark;
	struct session sessions[2];
	struct incident incident;
	struct bytes trace;
	u64 overwritten; /* when the thread began a run whose trace is gone; or 0 */
	char *report;
};

FIXTURE_SETUP(snapshot)
{
	self->mark = (struct trigger_mark){ TRIGGER_SLOW,    MARK_FROZEN,	   .time = 3400,
					    .start = 1100,   .ip = IP(handle, 10), .tid = TID,
					    .text = "handle" };
}

FIXTURE_TEARDOWN(snapshot)
{
	incident__free(&self->incident);
	session__close(&self->sessions[0]);
	session__close(&self->sessions[1]);
	vec_free(&self->trace.all);
	free(self->report);
}

static void overwrite_run(struct machine *machine, u64 time)
{
	const struct sideband event = { SIDEBAND_SWITCH_IN, time, 1, TID, TID, {} };
	struct traced_period period = { time + 1000, time + 2000, 1, false };

	if (machine__apply(machine, &event, NULL) || machine__find_gaps(machine, &period, 1))
		abort();
}

/* The trace ends with the trap at the trigger's address. */
static void analyse(FIXTURE_DATA(snapshot) * self)
{
	struct rtit_error error;
	size_t size;
	FILE *out = open_memstream(&self->report, &size);

	spell__trace(&self->trace, "fup %lx; pgd", self->mark.ip);
	for (size_t i = 0; i < ARRAY_SIZE(self->sessions); i++) {
		self->sessions[i].source = source_of(&self->trace, &self->mark);
		if (self->overwritten)
			overwrite_run(source__machine(self->sessions[i].source), self->overwritten);
	}
	if (session__incident(&self->sessions[0], &self->sessions[1], &self->incident, &error))
		errx(1, "%s", error.message);
	incident__print(out, &self->incident);
	fclose(out);
}

#define EXPECT_REPORTS(text)                        \
	EXPECT_NE(NULL, strstr(self->report, text)) \
	TH_LOG("%s", self->report)

TEST_F(snapshot, a_slow_call_has_its_tree_and_its_culprit)
{
	spell_request(&self->trace, true);
	analyse(self);
	EXPECT_TRUE(self->incident.call.whole);
	EXPECT_REPORTS(
		"The largest part, 2.10 us, was in await, which spent 2.00 us in the kernel");
	EXPECT_REPORTS("  2.30 us 100.0%    200 ns         1             6  handle\n"
		       "  2.10 us  91.3%    100 ns         1             2    await\n"
		       "  2.00 us  87.0%   2.00 us         1             0      [untraced]\n"
		       "     0 ns   0.0%      0 ns         1             2    parse.isra.0\n");
	ASSERT_EQ(2, self->incident.thread.chain.len);
	EXPECT_EQ(IP(serve, 0), self->incident.thread.chain.items[1].at.ip);
}

TEST_F(snapshot, a_slow_call_that_began_before_the_trace_says_so)
{
	spell_request(&self->trace, false);
	analyse(self);
	EXPECT_FALSE(self->incident.call.whole);
	EXPECT_REPORTS("The snapshot has only 200 ns of this call");
	EXPECT_REPORTS("   200 ns 100.0%    100 ns         1             1  handle\n"
		       "   100 ns  50.0%    100 ns         1             1    await\n");
}

TEST_F(snapshot, a_crash_after_a_stray_return_shows_the_stack_before_it)
{
	const struct stray_return *stray = &self->incident.stray;

	self->mark.kind = TRIGGER_CRASH;
	self->mark.signal = SIGSEGV;
	self->mark.ip = 0x41414141;
	spell_request(&self->trace, true);
	spell__trace(&self->trace, "tip 41414141");
	analyse(self);
	ASSERT_EQ(2, stray->chain.len);
	EXPECT_EQ(IP(handle, 10), stray->chain.items[0].at.ip);
	EXPECT_EQ(IP(serve, 0), stray->chain.items[1].at.ip);
	EXPECT_EQ(6, self->incident.nr_branches);
	EXPECT_REPORTS("The last return went to 0x41414141 (not mapped) and not to its caller");
}

TEST_F(snapshot, another_thread_is_not_taken_for_the_one_that_fired)
{
	self->mark.tid = TID + 1;
	spell_request(&self->trace, true);
	analyse(self);
	EXPECT_FALSE(self->incident.thread.has_trace);
	EXPECT_REPORTS("The snapshot has no trace of that thread");
}

/* The only exit from user mode comes after the trigger. */
static void analyse_on_demand(FIXTURE_DATA(snapshot) * self, u64 time)
{
	self->mark = (struct trigger_mark){ TRIGGER_DEMAND, .time = time, .ip = IP(handle, 10),
					    .tid = -1 };
	spell_request(&self->trace, false);
	analyse(self);
}

TEST_F(snapshot, a_snapshot_on_demand_finds_a_thread_that_never_entered_the_kernel)
{
	analyse_on_demand(self, 3350);
	EXPECT_EQ(TID, self->incident.thread.state.tid);
	EXPECT_TRUE(self->incident.thread.has_trace);
	EXPECT_EQ(0, self->incident.others.len);
	ASSERT_EQ(1, self->incident.nr_blocks);
	EXPECT_STREQ("await", self->incident.blocks[0].symbol->name);
	EXPECT_REPORTS("was running");
}

TEST_F(snapshot, a_snapshot_on_demand_says_if_all_trace_came_after_it)
{
	analyse_on_demand(self, 3000);
	EXPECT_REPORTS("The snapshot has no trace of the target");
}

TEST_F(snapshot, a_snapshot_on_demand_takes_no_last_lines_from_an_earlier_run)
{
	self->overwritten = 3320;
	analyse_on_demand(self, 3350);
	EXPECT_EQ(0, self->incident.nr_blocks);
	EXPECT_REPORTS("The snapshot has no trace of the target");
}

TEST_HARNESS_MAIN
