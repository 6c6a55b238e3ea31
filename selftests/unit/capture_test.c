// SPDX-License-Identifier: GPL-2.0
/* What users type for a capture, against a made-up sysfs; and the reading of rings. */
#include <inttypes.h>
#include <sys/user.h>
#include "capture/event.h"
#include "capture/filter.h"
#include "capture/ring.h"
#include "util/escape.h"
#include "util/parse.h"
#include "scene_fixture.h"

static struct perf_event_attr attr;
static struct rtit_error error;

static void make_sysfs(void)
{
	scene__run(
		"mkdir -p bus/event_source/devices && cd bus/event_source/devices && "
		"mkdir -p intel_pt/caps intel_pt/format cpu/caps cpu/format cpu/events && "
		"echo 4 >cpu/type && echo 3 >cpu/caps/max_precise && "
		"echo config:0-7,32-35 >cpu/format/event && echo config:8-15 >cpu/format/umask && "
		"echo event=0xcd,umask=0x1 >cpu/events/mem-loads && cd intel_pt && echo 8 >type && "
		"echo 1 >caps/mtc && echo 249 >caps/mtc_periods && echo 1 >caps/psb_cyc && "
		"echo 3f >caps/psb_periods && cd format && echo config:1 >cyc && "
		"echo config:9 >mtc && echo config:12 >ptw && echo config:14-17 >mtc_period && "
		"echo config:24-27 >psb_period");
}

/* The config in hexadecimal, the privilege levels and the precision; or the error. */
static const char *spell_attr(int err)
{
	static char text[64];

	snprintf(text, sizeof(text), "%u %llx %s%s%.*s", attr.type, attr.config,
		 attr.exclude_user ? "" : "u", attr.exclude_kernel ? "" : "k", attr.precise_ip,
		 "ppp");
	return err ? error.message : text;
}

static const char *trace(const char *spec, u64 aux_size)
{
	struct pmu pmu = {};
	int err;

	attr = (struct perf_event_attr){};
	err = event__parse_trace(spec, ".", aux_size, &pmu, &attr, &error);
	pmu__close(&pmu);
	return spell_attr(err);
}

static const char *sample(const char *spec)
{
	attr = (struct perf_event_attr){ .exclude_kernel = 1 };
	return spell_attr(event__parse_sample(spec, ".", &attr, &error));
}

TEST_F(scene, trace_events)
{
	make_sysfs();
	/* What perf chooses on a Skylake. */
	EXPECT_STREQ("8 300e601 u", trace(NULL, BIT(22)));
	EXPECT_STREQ("8 100e601 u", trace("intel_pt", BIT(15)));
	EXPECT_STREQ("8 500e403 uk", trace("intel_pt/cyc,mtc=0,psb_period=5/uk", BIT(22)));
	EXPECT_STREQ("8 500e403 uk",
		     trace(" Intel_PT/CYC, mtc = 0,psb_period=0x5,/UK\r\n", BIT(22)));
	EXPECT_STREQ("8 300e601 k", trace("//k", BIT(22)));
	EXPECT_SAYS(trace("intel_pt/cyc", 0), "lacks the /");
	EXPECT_SAYS(trace("/cycle/", 0), "has cyc, mtc, mtc_period, psb_period, ptw");
	EXPECT_SAYS(trace("/cyc=yes/", 0), "cyc takes a number");
	EXPECT_SAYS(trace("/mtc_period=16/", 0), "too big");
	EXPECT_SAYS(trace("/mtc_period=4/", 0), "see mtc_periods");
	EXPECT_SAYS(trace("/ptw/", 0), "see ptwrite");
	EXPECT_SAYS(trace("//p", 0), "not a modifier");
	EXPECT_SAYS(trace("cpu//", 0), "not Intel PT");
}

TEST_F(scene, sampling_events)
{
	make_sysfs();
	EXPECT_STREQ("0 0 uppp", sample("cycles:P"));
	EXPECT_TRUE(attr.freq && attr.sample_freq);
	EXPECT_STREQ("0 4 kpp", sample("Branches/period=500/kpp"));
	EXPECT_TRUE(!attr.freq && attr.sample_period == 500);
	EXPECT_STREQ("4 1c4 u", sample("r01C4"));
	EXPECT_STREQ("4 1000002c4 u", sample("cpu/event=0x1c4,umask=2/"));
	EXPECT_STREQ("4 1cd uppp", sample("cpu/mem-loads/P"));
	EXPECT_SAYS(sample("cycle"), "not an event");
	scene__run("cd bus/event_source/devices && mv cpu cpu_core");
	scene__run("echo 2 >bus/event_source/devices/cpu_core/caps/max_precise");
	EXPECT_STREQ("0 0 upp", sample("cycles:P"));
	scene__run("rm -r bus/event_source/devices/cpu_core");
	EXPECT_STREQ("0 0 u", sample("cycles:P"));
}

/* With the directory left out. */
static const char *filter(const char *spec)
{
	static char text[PATH_MAX];
	size_t length = strlen(scene__path(""));
	struct filters filters;
	int err = filters__parse(&filters, spec, 0, &error);

	snprintf(text, sizeof(text), "%s", err ? error.message : filters.text);
	free(filters.text);
	for (char *at; (at = strstr(text, scene__path("")));)
		memmove(at, at + length, strlen(at + length) + 1);
	return text;
}

TEST_F(scene, filters)
{
	scene__run("printf '%%s\\n' '.globl _start' '.type a,@function' '.type b,@function' "
		   "'_start: .skip 16' 'a: .skip 32' '.size a,32' 'b: .skip 8' '.size b,8' >p.s && "
		   "as p.s -o p.o && ld -z separate-code p.o -o p && printf 12345 >five");
	EXPECT_STREQ("filter 0x1010/0x20@p", filter("filter a @ p"));
	EXPECT_STREQ("filter 0x1010/0x28@p", filter(" FILTER a #1/b@./p\r\n"));
	EXPECT_STREQ("filter 0x1010/0x4@p,stop 0x1030/0x8@p",
		     filter("filter a/4@p, tracestop b @p"));
	EXPECT_STREQ("filter 0x0/0x5@five,filter 0x10/0x20",
		     filter("filter * @ five filter 16/0x20"));
	EXPECT_SAYS(filter("filter b / a @ p"), "comes before");
	EXPECT_SAYS(filter("filter 16 @ p"), "has no size");
	EXPECT_SAYS(filter("filter a @ absent"), "No such file");
	EXPECT_SAYS(filter("start a @ p"), "cannot make sense");
	EXPECT_SAYS(filter(""), "cannot make sense");
}

static u64 size_of(const char *text)
{
	u64 bytes;

	return parse__size(text, &bytes) ? bytes : 0;
}

TEST(sizes_and_lists)
{
	static const char *const same[] = {
		"65536", "64k", "64K", " 64 KiB\r\n", "64kb", "0.0625M"
	};
	static const char *const wrong[] = { "", "K", "-1", "64KK", "1,5M", "64 K x", "1e30" };
	static const char *const wrong_lists[] = { "", "1,", "3-1", "1-", "0-6", "1 2", "-1" };
	bool members[6] = {};

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		EXPECT_EQ(65536U, size_of(same[i]));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(0U, size_of(wrong[i]));
	ASSERT_TRUE(parse__list("0, 2 - 3,5\n", members, ARRAY_SIZE(members)));
	EXPECT_EQ(0, memcmp(members, "\1\0\1\1\0\1", sizeof(members)));
	for (size_t i = 0; i < ARRAY_SIZE(wrong_lists); i++)
		EXPECT_FALSE(parse__list(wrong_lists[i], members, ARRAY_SIZE(members)));
}

TEST(text_stays_text)
{
	static const char *const cases[][3] = {
		/* as it is, for a terminal, in JSON */
		{ "f<\"\xc3\xa9\xf0\x9f\x98\x80\">", NULL, NULL },
		{ "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f", NULL },
		{ "\xc2\x9b\xe2\x80\xae", "\\xc2\\x9b\\xe2\\x80\\xae", NULL },
		{ "\xff\xc0\x80", "\\xff\\xc0\\x80", "\\xff\\xc0\\x80" },
		{ "\xed\xa0\x80\xe2\x80", "\\xed\\xa0\\x80\\xe2\\x80",
		  "\\xed\\xa0\\x80\\xe2\\x80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *terminal = escape__terminal(cases[i][0]);
		json_t *json = escape__json(cases[i][0]);

		EXPECT_STREQ(cases[i][1] ?: cases[i][0], terminal);
		EXPECT_STREQ(cases[i][2] ?: cases[i][0], json_string_value(json));
		free(terminal);
		json_decref(json);
	}
}

static const char *spell_trace(const struct ring_trace *trace)
{
	static char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 " %.*s %.*s", trace->offset, (int)trace->size[0],
		 trace->data[0], (int)trace->size[1], trace->data[1]);
	return text;
}

TEST(trace_that_wraps)
{
	u8 aux[8] = "abc";
	struct ring ring = { .aux = aux, .aux_size = sizeof(aux), .head = 3 };
	struct ring_trace trace;

	ring__take_snapshot(&ring, &trace);
	EXPECT_STREQ("0 abc ", spell_trace(&trace));
	memcpy(aux, "ijcdefgh", sizeof(aux));
	ring.head = 10;
	ring__take(&ring, &trace);
	EXPECT_STREQ("3 defgh ij", spell_trace(&trace));
	ring.head = 2;
	ring__take_snapshot(&ring, &trace);
	EXPECT_STREQ("10 cdefgh ij", spell_trace(&trace));
}

static int copy_record(void *context, const struct perf_event_header *record)
{
	memcpy(context, record, record->size);
	return 0;
}

TEST(a_record_that_wraps)
{
	static u64 memory[PAGE_SIZE / sizeof(u64) + 4];
	struct ring ring = { .page = (void *)memory, .data_size = 32 };
	const u64 header = UINT64_C(24) << 48 | PERF_RECORD_COMM, words[] = { 2, 0, header, 1 };
	u64 scratch[4], record[4] = {};

	memcpy(memory + PAGE_SIZE / sizeof(u64), words, sizeof(words));
	ring.page->data_tail = 48;
	ring.page->data_head = 72;
	EXPECT_EQ(0, ring__drain(&ring, scratch, copy_record, record));
	EXPECT_EQ(0, memcmp(record, (u64[]){ header, 1, 2, 0 }, sizeof(record)));
	EXPECT_EQ(72U, ring.page->data_tail);
}

TEST_HARNESS_MAIN
