// SPDX-License-Identifier: GPL-2.0
/* The public interface on traces in memory: events, stacks, names, edges, and their reuse. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/user.h>
#include "rtit.h"
#include "spell.h"
#include "util/map.h"
#include <kselftest_harness.h>

#define BASE 0x1000
/* A loop that calls a function, which calls another through a register. */
#define CODE	 "nop; call 1020; jcc 1000; syscall; 1020: call*; ret; 1030: nop; ret; 1040: call 5000"
#define START	 "psb; mode64; psbend; pge 1000; "
#define LAP	 "tip 1030; tnt TTT; "
#define LAST_LAP "tip 1030; tnt TTN; pgd; "

static struct rtit_source *source;
static struct rtit_error error;
static struct rtit_totals totals = { .size = sizeof(totals) };
static struct bytes trace;
static char seen[1024];

#define see(...) snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), __VA_ARGS__)

#define EXPECT_FAILS(errnum, part, call)                                   \
	do {                                                               \
		EXPECT_EQ(-(errnum), call);                                \
		EXPECT_NE(NULL, strstr(error.message, part))               \
		TH_LOG("\"%s\" does not say \"%s\"", error.message, part); \
	} while (0)

static void add_code(const char *spelling)
{
	struct bytes code = {};

	spell__code(&code, BASE, "%s", spelling);
	if (rtit_source__add_bytes(source, "code", code.all.items, code.all.len, BASE, NULL))
		abort();
	memset(code.all.items, 0, code.all.len);
	vec_free(&code.all);
}

static void give_trace(void)
{
	seen[0] = '\0';
	if (rtit_source__set_trace(source, &(struct iovec){ trace.all.items, trace.all.len }, 1,
				   NULL))
		abort();
}

static void set_trace(const char *spelling)
{
	trace.all.len = 0;
	spell__trace(&trace, "%s", spelling);
	give_trace();
}

FIXTURE(memory){};

FIXTURE_SETUP(memory)
{
	ASSERT_EQ(0, rtit_source__open_memory(&source, NULL, NULL));
	add_code(CODE);
}

FIXTURE_TEARDOWN(memory)
{
	rtit_source__close(source);
	vec_free(&trace.all);
}

static int see_event(const struct rtit_event *event, void *context __maybe_unused)
{
	static const char *const reasons[] = { "",	   ":found", ":resumed", ":suspended",
					       ":unwound", ":lost",  ":end" };
	static const char marks[] = {
		[RTIT_EVENT_ERROR] = '!',
		[RTIT_EVENT_OVERFLOW] = '~',
		[RTIT_EVENT_SKIPPED] = '#',
	};

	if (event->type == RTIT_EVENT_BRANCH)
		see("%x>%x ", (int)event->from, (int)event->to);
	else if (event->type == RTIT_EVENT_CALL)
		see("(%u=%x%s ", event->depth, (int)event->to, reasons[event->reason]);
	else if (event->type == RTIT_EVENT_RETURN)
		see("%u)%s ", event->depth, reasons[event->reason]);
	else if (event->type == RTIT_EVENT_SKIPPED)
		see("#%s=%d ", event->name, (int)event->count);
	else if (event->type != RTIT_EVENT_EDGE)
		see("%c%s@%x ", marks[event->type], event->name, (int)event->from);
	return 0;
}

static const char *events(const char *spelling, u32 flags)
{
	set_trace(spelling);
	return rtit_source__events(source, flags, see_event, NULL, &totals, &error) ?
		       error.message :
		       seen;
}

static int see_problem(const struct rtit_problem *problem, void *context __maybe_unused)
{
	see("%s=%d ", problem->name, (int)problem->count);
	return 0;
}

static const char *problems(void)
{
	seen[0] = '\0';
	return rtit_source__problems(source, see_problem, NULL, &error) ? error.message : seen;
}

TEST_F(memory, each_call_follows_its_branch_and_has_a_return)
{
	EXPECT_STREQ(
		"0>1000 (1=1000:found 1001>1020 (2=1020 1020>1030 (3=1030 1031>1022 3) 1022>1006 2) 100c>0 (2=0 2):end 1):end ",
		events(START LAST_LAP, RTIT_READ_BRANCHES | RTIT_READ_CALLS));
	EXPECT_EQ(1U, totals.exact);
	EXPECT_STREQ("", problems());
	EXPECT_STREQ("(1=1000:found (2=1020 (3=1030 3) 2) (2=0 2):end 1):end ",
		     events(START LAST_LAP, RTIT_READ_CALLS));
}

TEST_F(memory, a_caller_is_found_by_a_return)
{
	EXPECT_STREQ("(1=1030:found 1) (1=1022:found 1):end ",
		     events("psb; mode64; psbend; pge 1030; tip 1022", RTIT_READ_CALLS));
}

/* It begins before a PSB, overflows, calls missing code, and goes on at the next PSB. */
#define TROUBLE             \
	"raw 1 2 3; " START \
	"tip 1030; ovf; fup 1040; tnt T; tnt T; psb; mode64; fup 1006; psbend; tnt N; pgd"

TEST_F(memory, errors_and_losses_come_in_order)
{
	EXPECT_STREQ(
		"#skipped=3 0>1000 (1=1000:found 1001>1020 (2=1020 1020>1030 (3=1030 "
		"~overflow@1030 3):lost 2):lost 1):lost 0>1040 (1=1040:found 1040>5000 (2=5000 "
		"!no_code@5000 2):lost 1):lost #skipped=1 (1=1006:found 100c>0 (2=0 2):end 1):end ",
		events(TROUBLE, RTIT_READ_BRANCHES | RTIT_READ_CALLS));
	EXPECT_EQ(1U, totals.errors);
	EXPECT_EQ(1U, totals.overflows);
	EXPECT_EQ(0U, totals.exact);
	EXPECT_STREQ("no_code=1 overflow=1 skipped=4 ", problems());
}

TEST_F(memory, errors_and_losses_cannot_be_turned_off)
{
	EXPECT_STREQ("#skipped=3 ~overflow@1030 !no_code@5000 #skipped=1 ", events(TROUBLE, 0));
	set_trace(TROUBLE);
	EXPECT_EQ(0, rtit_source__edges(source, see_event, NULL, NULL, NULL));
	EXPECT_STREQ("#skipped=3 ~overflow@1030 !no_code@5000 #skipped=1 ", seen);
	EXPECT_STREQ("#skipped=3 ", events("raw 1 2 3", 0));
	EXPECT_STREQ("", events("", 0));
	EXPECT_EQ(1U, totals.exact);
}

static int see_stack(const struct rtit_event *event, void *context __maybe_unused)
{
	struct rtit_frame frame = { .size = sizeof(frame) };
	u32 level = 0;

	if (event->type != RTIT_EVENT_BRANCH || event->from != 0x1031)
		return 0;
	for (; !rtit_source__frame(source, level, RTIT_NAME_LINE, &frame, &error); level++)
		see("%s %s %x from %x type %u, ", frame.function, frame.object, (int)frame.entry,
		    (int)frame.call_site, frame.type);
	return 100 + level;
}

TEST_F(memory, a_branch_has_its_stack)
{
	struct rtit_frame frame = { .size = sizeof(frame) };

	set_trace(START LAP LAST_LAP);
	EXPECT_EQ(103, rtit_source__events(source, RTIT_READ_BRANCHES | RTIT_READ_CALLS, see_stack,
					   NULL, &totals, NULL));
	EXPECT_STREQ(
		"[unknown] code 1030 from 1020 type 0, [unknown] code 1020 from 1001 type 0, [unknown] code 1000 from 0 type 5, ",
		seen);
	EXPECT_STREQ("there is no level 3 in a stack of depth 3", error.message);
	EXPECT_EQ(1U, totals.partial);
	EXPECT_STREQ("partial=1 ", problems());
	EXPECT_FAILS(ENOENT, "only in the callback",
		     rtit_source__frame(source, 0, 0, &frame, &error));
}

TEST_F(memory, added_code_is_located_at_any_time)
{
	struct rtit_location at = { .size = sizeof(at) };
	Dl_info program;

	EXPECT_EQ(0, rtit_source__locate(source, 0x1020, RTIT_NAME_LINE, &at, NULL));
	EXPECT_STREQ("code", at.object);
	EXPECT_EQ(0x1020U, at.address);
	EXPECT_EQ(NULL, at.function);
	EXPECT_FAILS(ENOENT, "no code is known at 0x5000",
		     rtit_source__locate(source, 0x5000, 0, &at, &error));
	EXPECT_EQ(NULL, at.object);

	ASSERT_NE(0, dladdr(seen, &program));
	ASSERT_EQ(0, rtit_source__add_elf(source, "/proc/self/exe", (uintptr_t)program.dli_fbase,
					  NULL));
	ASSERT_EQ(0,
		  rtit_source__locate(source, (uintptr_t)see_stack + 1, RTIT_NAME_LINE, &at, NULL));
	EXPECT_STREQ("see_stack", at.function);
	EXPECT_EQ(1U, at.offset);
	EXPECT_STREQ(basename(__FILE__), basename(at.file));
	at = (struct rtit_location){ .size = offsetof(struct rtit_location, symbol), .offset = 7 };
	EXPECT_EQ(0, rtit_source__locate(source, (uintptr_t)see_stack, 0, &at, NULL));
	EXPECT_EQ(7U, at.offset);
}

/* By the low bytes of their two ends. */
static u64 counts[256][256];

static int count_edge(const struct rtit_event *event, void *context __maybe_unused)
{
	struct rtit_location at = { .size = sizeof(at) };

	counts[(u8)event->from][(u8)event->to] += event->count;
	return event->type != RTIT_EVENT_EDGE ||
	       rtit_source__locate(source, event->from, 0, &at, NULL) ||
	       at.address != event->from ||
	       event->flags != (event->from == 0x1006 ? RTIT_BRANCH_CONDITIONAL : RTIT_BRANCH_CALL);
}

static const char *edges(void)
{
	memset(counts, 0, sizeof(counts));
	if (rtit_source__edges(source, count_edge, NULL, &totals, NULL))
		return "failed";
	seen[0] = '\0';
	for (int i = 0; i < 256 * 256; i++)
		if (counts[i / 256][i % 256])
			see("%x>%x=%d ", i / 256, i % 256, (int)counts[i / 256][i % 256]);
	return seen;
}

static void spell_laps(int laps)
{
	trace.all.len = 0;
	spell__trace(&trace, START);
	while (--laps)
		spell__trace(&trace, LAP);
	spell__trace(&trace, LAST_LAP);
}

static const char *edges_of_laps(int laps)
{
	static char text[64];

	snprintf(text, sizeof(text), "1>20=%d 6>0=%d 6>c=1 20>30=%d ", laps, laps - 1, laps);
	return text;
}

static int stop_reading(const struct rtit_event *event __maybe_unused, void *context __maybe_unused)
{
	return 5;
}

/* Short traces take the reference path, and long ones the caches of those before. */
TEST_F(memory, no_trace_has_the_counts_of_another)
{
	static const int laps[] = { 2, 5000, 3, 7000, 7000, 200000, 2, 5000 };

	for (size_t i = 0; i < 4 * ARRAY_SIZE(laps); i++) {
		int count = laps[i % ARRAY_SIZE(laps)];

		spell_laps(count);
		give_trace();
		EXPECT_STREQ(edges_of_laps(count), edges());
		EXPECT_EQ(7U * count + 1, totals.instructions);
		EXPECT_EQ(trace.all.len, totals.trace_bytes);
		EXPECT_EQ(1U, totals.exact);
		give_trace();
		if (i / ARRAY_SIZE(laps) == 1) {
			EXPECT_EQ(5, rtit_source__edges(source, stop_reading, NULL, NULL, NULL));
		} else if (i / ARRAY_SIZE(laps) == 2) {
			EXPECT_EQ(0, rtit_source__profile(source, NULL, NULL, &totals, NULL));
			EXPECT_EQ(7U * count + 1, totals.instructions);
		} else if (i / ARRAY_SIZE(laps) == 3) {
			EXPECT_EQ(5, rtit_source__events(source, RTIT_READ_CALLS, stop_reading,
							 NULL, NULL, NULL));
		}
	}
}

static int sum_event(const struct rtit_event *event, void *sum)
{
	*(u64 *)sum += mix_key(mix_key(event->type, event->from), event->to) * (event->count ?: 1);
	return 0;
}

TEST_F(memory, a_damaged_trace_decodes_as_in_a_new_source)
{
	struct rtit_source *used = source;
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		u64 sums[2] = {};

		trace.all.len = 0;
		for (int laps = rand_r(&seed) % 100; laps >= 0; laps--)
			spell__trace(&trace, START LAP LAP LAP LAP LAP LAST_LAP);
		for (int faults = rand_r(&seed) % 8; faults && trace.all.len; faults--)
			trace.all.items[rand_r(&seed) % trace.all.len] = rand_r(&seed);
		ASSERT_EQ(0, rtit_source__open_memory(&source, NULL, NULL));
		add_code(CODE);
		give_trace();
		EXPECT_EQ(0, rtit_source__edges(source, sum_event, &sums[0], NULL, NULL));
		rtit_source__close(source);
		source = used;
		give_trace();
		EXPECT_EQ(0, rtit_source__edges(source, sum_event, &sums[1], NULL, NULL));
		ASSERT_EQ(sums[0], sums[1]);
	}
}

TEST_F(memory, no_trace_continues_another)
{
	EXPECT_STREQ("0>1000 1001>1020 1020>1030 ",
		     events(START "tip 1030; raw 6d 30", RTIT_READ_BRANCHES));
	EXPECT_STREQ("#skipped=1 ", events("tnt TTT", RTIT_READ_BRANCHES));
	spell_laps(20000);
	give_trace();
	rtit_source__stop(source);
	rtit_source__stop(source);
	EXPECT_EQ(0, rtit_source__events(source, 0, see_event, NULL, &totals, NULL));
	EXPECT_STREQ("#partial=0 ", seen);
	EXPECT_STREQ("", events(START LAST_LAP, 0));
	EXPECT_EQ(1U, totals.exact);
}

TEST_F(memory, new_code_replaces_what_was_decoded)
{
	static const u8 syscall[] = { 0x0f, 0x05 }, nop_syscall[] = { 0x90, 0x0f, 0x05 };
	static const char kernel[] = "psb; mode64; psbend; pge ffff800000001000; pgd";
	const u64 high = 0xffff800000001000;

	EXPECT_STREQ("", events(START LAST_LAP, 0));
	add_code("syscall");
	EXPECT_STREQ("0>1000 1000>0 ", events(START "pgd", RTIT_READ_BRANCHES));
	ASSERT_EQ(0, rtit_source__add_bytes(source, "old", syscall, sizeof(syscall), high, NULL));
	EXPECT_STREQ("0>1000 1000>0 ", events(kernel, RTIT_READ_BRANCHES));
	ASSERT_EQ(0, rtit_source__add_bytes(source, "new", nop_syscall, sizeof(nop_syscall), high,
					    NULL));
	EXPECT_STREQ("0>1000 1001>0 ", events(kernel, RTIT_READ_BRANCHES));
}

/* Each part ends at a page that cannot be read. */
TEST_F(memory, a_ring_may_wrap_at_any_byte)
{
	const size_t room = 4 * PAGE_SIZE;
	u8 *ring = mmap(NULL, 4 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u8 *ends[] = { ring + 3 * room, ring + room };

	ASSERT_NE(MAP_FAILED, ring);
	ASSERT_EQ(0, mprotect(ends[0], room, PROT_NONE) || mprotect(ends[1], room, PROT_NONE));
	for (int laps = 2; laps <= 1000; laps += 998) {
		spell_laps(laps);
		for (size_t cut = 0; cut <= trace.all.len; cut += cut < 64 ? 1 : 509) {
			size_t rest = trace.all.len - cut;
			const struct iovec parts[] = {
				{ memcpy(ends[0] - cut, trace.all.items, cut), cut },
				{},
				{ memcpy(ends[1] - rest, trace.all.items + cut, rest), rest },
			};

			ASSERT_EQ(0,
				  rtit_source__set_trace(source, parts, ARRAY_SIZE(parts), NULL));
			ASSERT_STREQ(edges_of_laps(laps), edges());
		}
	}
}

static int is_in_place(const struct rtit_packet *packet, void *context __maybe_unused)
{
	return packet->bytes != trace.all.items + packet->offset;
}

TEST_F(memory, the_trace_is_not_copied)
{
	set_trace(START LAST_LAP);
	EXPECT_EQ(0, rtit_source__packets(source, is_in_place, NULL, NULL));
}

static int meddle(const struct rtit_event *event __maybe_unused, void *context __maybe_unused)
{
	return rtit_source__set_trace(source, NULL, 0, NULL) != -EBUSY ||
	       rtit_source__add_bytes(source, "nop", "\x90", 1, BASE, NULL) != -EBUSY ||
	       rtit_source__edges(source, meddle, NULL, NULL, NULL) != -EBUSY ||
	       rtit_source__problems(source, see_problem, NULL, NULL) != -ENODATA;
}

TEST_F(memory, calls_out_of_turn_are_refused)
{
	EXPECT_FAILS(ENODATA, "rtit_source__set_trace() first",
		     rtit_source__edges(source, meddle, NULL, NULL, &error));
	set_trace(START LAST_LAP);
	EXPECT_FAILS(ENODATA, "not been decoded",
		     rtit_source__problems(source, see_problem, NULL, &error));
	EXPECT_EQ(0, rtit_source__events(source, RTIT_READ_CALLS, meddle, NULL, NULL, NULL));
	EXPECT_FAILS(EBUSY, "set its trace again",
		     rtit_source__edges(source, meddle, NULL, NULL, &error));
}

TEST_F(memory, bad_arguments_are_named)
{
	struct rtit_location at = { .size = sizeof(at) };
	struct rtit_source *other = source;

	EXPECT_FAILS(EINVAL, "source is NULL", rtit_source__open_memory(NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "path is NULL", rtit_source__open_file(&other, NULL, NULL, &error));
	EXPECT_EQ(NULL, other);
	EXPECT_FAILS(EINVAL, "path is NULL", rtit_source__open_raw(&other, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "source is NULL",
		     rtit_source__profile(NULL, NULL, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "source is NULL", rtit_source__set_trace(NULL, NULL, 0, &error));
	EXPECT_FAILS(EINVAL, "part 0", rtit_source__set_trace(source, NULL, 1, &error));
	EXPECT_FAILS(EINVAL, "part 0",
		     rtit_source__set_trace(source, &(struct iovec){ NULL, 1 }, 1, &error));
	EXPECT_FAILS(EINVAL, "use rtit_source__open_file()",
		     rtit_source__set_trace(source, &(struct iovec){ "PERFILE2", 8 }, 1, &error));
	EXPECT_FAILS(EINVAL, "path is NULL", rtit_source__add_elf(source, NULL, 0, &error));
	EXPECT_FAILS(ENOENT, "cannot open none", rtit_source__add_elf(source, "none", 0, &error));
	EXPECT_FAILS(EINVAL, "has no bytes",
		     rtit_source__add_bytes(source, "code", "", 0, BASE, &error));
	EXPECT_FAILS(ERANGE, "does not fit",
		     rtit_source__add_bytes(source, "code", "ab", 2, UINT64_MAX, &error));
	EXPECT_FAILS(EINVAL, "location is NULL",
		     rtit_source__locate(source, BASE, 0, NULL, &error));
	EXPECT_FAILS(EINVAL, "source is NULL", rtit_source__locate(NULL, BASE, 0, &at, &error));
	EXPECT_FAILS(EINVAL, "no flag 0x2", rtit_source__locate(source, BASE, 3, &at, &error));
	EXPECT_FAILS(EINVAL, "rtit_frame.size",
		     rtit_source__frame(source, 0, 0, &(struct rtit_frame){}, &error));
	rtit_source__stop(NULL);

	/* None of these uses up the trace. */
	set_trace(START LAST_LAP);
	EXPECT_FAILS(EINVAL, "source is NULL",
		     rtit_source__events(NULL, 0, see_event, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "source is NULL",
		     rtit_source__edges(NULL, see_event, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "callback is NULL",
		     rtit_source__events(source, 0, NULL, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "callback is NULL",
		     rtit_source__branches(source, NULL, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "callback is NULL",
		     rtit_source__decoded_packets(source, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "no flag 0x4",
		     rtit_source__events(source, 4, see_event, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "rtit_totals.size",
		     rtit_source__edges(source, see_event, NULL, &(struct rtit_totals){}, &error));
	EXPECT_EQ(0, rtit_source__edges(source, see_event, NULL, NULL, NULL));
}

/* Each is refused before anything is traced. */
TEST(bad_captures_are_named)
{
	static const int pids[] = { 1, 2, -3 };
	static const struct {
		struct rtit_capture capture;
		const char *part;
	} cases[] = {
		{ {}, "name one target" },
		{ { .pids = pids, .nr_pids = 1, .cpus = "0" }, "name one target" },
		{ { .nr_pids = 1 }, "must point to" },
		{ { .pids = pids, .nr_pids = 3 }, "-3 is not the ID" },
		{ { .pids = pids, .nr_pids = 2, .flags = RTIT_CAPTURE_ON_EXEC }, "one process" },
		{ { .cpus = "all", .flags = RTIT_CAPTURE_LOSSLESS }, "need rtit_capture.pids" },
		{ { .cpus = "all", .flags = BIT(40) }, "no flag 0x10000000000" },
		{ { .cpus = "all", .aux_size = 1 }, "from 8K to 1G" },
		{ { .cpus = "all", .backlog = 1 }, "from 64K" },
		{ { .cpus = "all", .backlog = BIT(20), .flags = RTIT_CAPTURE_SNAPSHOT },
		  "backlog 0" },
	};

	EXPECT_FAILS(EINVAL, "capture is NULL",
		     rtit_source__open_capture(&source, NULL, NULL, &error));
	EXPECT_FAILS(EINVAL, "rtit_capture.size",
		     rtit_source__open_capture(&source, &cases->capture, NULL, &error));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rtit_capture capture = cases[i].capture;

		capture.size = sizeof(capture);
		EXPECT_FAILS(EINVAL, cases[i].part,
			     rtit_source__open_capture(&source, &capture, NULL, &error));
	}
}

TEST_HARNESS_MAIN
