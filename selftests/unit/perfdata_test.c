// SPDX-License-Identifier: GPL-2.0
/* perf.data spelled as words, apart from the reader's structures, and the spans that come of it. */
#include <limits.h>
#include <zstd.h>
#include "perfdata/writer.h"
#include "source/open.h"
#include "scene_fixture.h"

#define PAIR(low, high) ((u64)(high) << 32 | (u32)(low))
#define PSB		"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define FILE_NAME	"perf.data"
#define PMU		8
#define PID		100
#define TRUNCATED	1
#define PARTIAL		4

/* TID, TIME and CPU, then IDENTIFIER, which ends each of the kernel's records. */
#define SAMPLE_TYPE	 0x10086
#define STAMP(cpu, time) PAIR(PID, PID), time, cpu, 1

static u8 bytes[1 << 16];
static size_t used;
static struct source *source;
static struct rtit_error error;

static void put(const void *data, size_t size)
{
	memcpy(bytes + used, data, size);
	used += size;
}

static void put_words(u32 type, u16 misc, const u64 *words, size_t size)
{
	u64 header = PAIR(type, misc | (sizeof(header) + size) << 16);

	put(&header, sizeof(header));
	put(words, size);
}

#define put_record(type, misc, ...) \
	put_words(type, misc, (u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static void put_event(u32 type, u64 sample_type, u64 id)
{
	put_record(64, 0, PAIR(type, 64), 0x400, 1, sample_type, 0, BIT(18), 0, 0, id);
}

/* The pipe form, with the short AUXTRACE_INFO of the first perf that had one. Time is the TSC. */
static void start(bool snapshot)
{
	used = 0;
	put("PERFILE2\x10\0\0\0\0\0\0", 16);
	put_event(PMU, SAMPLE_TYPE, 1);
	put_record(70, 0, 1, PMU, 0, 1, 0, 1, 0x400, 0x800, 2, snapshot, 1);
}

static void put_trace(u32 cpu, u64 offset, const char *text)
{
	size_t size = roundup(strlen(text), 8);

	put_record(71, 0, size, offset, 0, PAIR(cpu, PID), cpu);
	strncpy((char *)bytes + used, text, size);
	used += size;
}

static void put_aux(u32 cpu, u64 time, u64 offset, u64 size, u64 flags)
{
	put_record(11, 0, offset, size, flags, STAMP(cpu, time));
}

static void put_switch(u32 cpu, u64 time, s32 tid)
{
	put_record(14, 0, PAIR(PID, tid), time, cpu, 1);
}

static void end_round(void)
{
	put_words(68, 0, (u64[]){ 0 }, 0);
}

static int open_bytes(size_t size, bool piped)
{
	char path[32] = FILE_NAME;
	int ends[2] = { -1, -1 }, err;

	source__close(source);
	source = NULL;
	unlink(FILE_NAME);
	scene__append(FILE_NAME, bytes, size);
	if (piped) {
		if (pipe(ends) || write(ends[1], bytes, size) != (ssize_t)size || close(ends[1]))
			abort();
		snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
	}
	err = source__open_file(&source, path, NULL, &error);
	close(ends[0]);
	return err;
}

/* Each span as "CPU:text", with ! for a loss, ^ for a restart and # for a PSB. */
static void spell_span(FILE *out, const struct span *span)
{
	fprintf(out, " %d:%s%s", span->cpu, span->lost ? "!" : "", span->restart ? "^" : "");
	for (size_t i = 0; i < span->size; i++) {
		bool psb = span->size - i >= 16 && !memcmp(span->data + i, PSB, 16);

		fputc(psb ? '#' : span->data[i] ?: '0', out);
		i += psb ? 15 : 0;
	}
}

static const char *spell(void)
{
	static char text[1024];
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct round round = {};

	fputc(' ', out);
	while (!round.last && !source__next(source, -1, &round, &error)) {
		for (size_t i = 0; i < round.nr_spans; i++) {
			spell_span(out, &round.spans[i]);
			source__release(source, &round.spans[i]);
		}
		for (size_t i = 0; i < round.nr_samples; i++)
			fprintf(out, " %s@%d", round.samples[i].event, (int)round.samples[i].time);
		if (round.lost_sideband)
			fputs(" sideband!", out);
	}
	fclose(out);
	return round.last ? text + strspn(text, " ") : error.message;
}

/* The fuzzer starts from these files. */
static void keep_as_seed(void)
{
	static int count;
	char path[PATH_MAX];

	if (!getenv("RTIT_SEEDS"))
		return;
	snprintf(path, sizeof(path), "%s/%d-%d", getenv("RTIT_SEEDS"), getpid(), count++);
	scene__run("cp " FILE_NAME " '%s'", path);
}

static const char *read_bytes(bool piped)
{
	return open_bytes(used, piped) ? error.message : spell();
}

#define EXPECT_SPANS(expected)                             \
	do {                                               \
		EXPECT_STREQ(expected, read_bytes(true));  \
		EXPECT_STREQ(expected, read_bytes(false)); \
		keep_as_seed();                            \
	} while (0)

TEST_F(scene, padding_is_not_trace)
{
	start(false);
	put_trace(0, 0, "abc");
	put_trace(0, 3, "defgh");
	put_aux(0, 10, 0, 8, 0);
	EXPECT_SPANS("0:abc 0:defgh");
	EXPECT_EQ(NULL, source__warning(source));
}

TEST_F(scene, a_gap_is_where_its_record_says_though_that_comes_later)
{
	start(false);
	put_trace(1, 0, "abcdefgh");
	end_round();
	put_aux(1, 10, 0, 3, TRUNCATED);
	put_aux(1, 11, 3, 0, TRUNCATED);
	put_aux(1, 12, 3, 2, PARTIAL);
	put_aux(1, 13, 5, 3, TRUNCATED);
	EXPECT_SPANS("1:abc 1:! 1:de 1:! 1:fgh 1:!");
}

TEST_F(scene, a_hole_in_the_offsets_and_lost_records_are_reported)
{
	start(false);
	put_trace(0, 4096, "abcdefgh");
	put_trace(0, 8192, "ijklmnop");
	put_record(2, 0, 1, 99, STAMP(0, 5));
	EXPECT_SPANS("0:abcdefgh 0:! 0:ijklmnop sideband!");
}

/* The exec of a set-user-ID program writes an exit record, and the thread lives on. */
TEST_F(scene, an_exit_is_no_preemption)
{
	struct task_states states = {};

	start(false);
	put_switch(0, 10, PID);
	put_record(4, 0, PAIR(PID, 1), PAIR(PID, 1), 20, STAMP(0, 20));
	put_record(3, 0, PAIR(PID, PID), 'a', STAMP(0, 30));
	put_trace(0, 0, "whatever");
	ASSERT_STREQ("0:whatever", read_bytes(false));
	ASSERT_EQ(0, machine__task_states(source__machine(source), 0, 40, &states));
	ASSERT_EQ(1UL, states.len);
	EXPECT_EQ(STATE_BLOCKED, (int)states.items[0].state);
	vec_free(&states);
}

TEST_F(scene, an_aux_record_that_goes_back_does_not_hang)
{
	start(false);
	put_trace(0, 0, "abcdefgh");
	put_aux(0, 10, 0, 5, 0);
	put_aux(0, 11, 0, 0, TRUNCATED);
	EXPECT_SPANS("0:abcde 0:! 0:fgh");
}

TEST_F(scene, trace_comes_oldest_first)
{
	start(false);
	put_aux(0, 30, 0, 1, 0);
	put_aux(0, 40, 1, 1, 0);
	put_trace(0, 0, "a");
	put_trace(0, 1, "d");
	put_aux(1, 20, 0, 1, 0);
	put_aux(1, 35, 1, 1, 0);
	put_trace(1, 0, "b");
	put_trace(1, 1, "c");
	EXPECT_SPANS("0:a 1:b 1:c 0:d");
}

TEST_F(scene, a_pipe_holds_trace_back_until_its_sideband_is_in)
{
	struct round round = {};
	struct task task;

	start(false);
	put_trace(0, 0, "abcdefgh");
	end_round();
	put_switch(0, 20, 102);
	put_switch(0, 10, 101);
	for (int i = 0; i < 4; i++)
		end_round();
	ASSERT_EQ(0, open_bytes(used, true));
	while (!round.nr_spans)
		ASSERT_EQ(0, source__next(source, -1, &round, &error));
	EXPECT_FALSE(round.last);
	EXPECT_EQ(-1, round.spans[0].tid);
	machine__task_on_cpu(source__machine(source), 0, 15, &task);
	EXPECT_EQ(101, task.tid);
	machine__task_on_cpu(source__machine(source), 0, 25, &task);
	EXPECT_EQ(102, task.tid);
}

TEST_F(scene, snapshots_lose_their_overlap)
{
	start(true);
	put_trace(0, 0, "a" PSB "1bcdefg");
	put_trace(0, 0, "a" PSB "1bcdefg");
	put_trace(0, 0, PSB "1bcdefg" PSB "22");
	put_trace(0, 0, "g" PSB "22hijkl");
	put_trace(0, 0, "z" PSB "9yxwvut");
	EXPECT_SPANS("0:^a#1bcdefg 0:#220000000 0:hijkl 0:^z#9yxwvut");
}

TEST_F(scene, samples_of_another_layout_and_their_trace)
{
	u64 text;

	start(false);
	/* With CALLCHAIN, RAW and AUX. */
	put_event(1, SAMPLE_TYPE | 0x20 | 0x400 | BIT(20), 2);
	put_record(78, 0, 2, 2, 'e' | 'v' << 8);
	memcpy(&text, "abcdefgh", sizeof(text));
	put_record(9, 0, 2, PAIR(PID, PID), 20, 1, 2, 0xaa, 0xbb, PAIR(4, 0), 8, text);
	put_record(9, 0, 2, PAIR(PID, PID), 10, 0, 0, PAIR(4, 0), 0);
	EXPECT_SPANS("1:^abcdefgh ev@10 ev@20");
}

TEST_F(scene, a_record_may_straddle_compressed_ones)
{
	u64 packed[32] = {};
	size_t before, size;

	start(false);
	before = used;
	put_aux(0, 10, 0, 3, TRUNCATED);
	put_aux(0, 11, 3, 2, TRUNCATED);
	size = ZSTD_compress(packed + 1, sizeof(packed) - sizeof(u64), bytes + before,
			     used - before, 1);
	used = before;
	put_words(81, 0, packed + 1, 16);
	put_trace(0, 0, "abcdefgh");
	/* The newer kind starts with its size. */
	packed[2] = size - 16;
	put_words(83, 0, packed + 2, roundup(size - 8, 8));
	EXPECT_SPANS("0:abc 0:! 0:de 0:! 0:fgh");
}

TEST_F(scene, sizes_that_lie_end_the_reading)
{
	static const u64 lies[][6] = {
		{ PAIR(3, 0) }, /* no size at all */
		{ PAIR(3, 16 << 16) }, /* no room for its sample ID */
		{ PAIR(71, 48 << 16), UINT64_MAX },
		{ PAIR(71, 16 << 16), 8 },
		{ PAIR(9, 16 << 16), 1 },
		{ PAIR(64, 48 << 16), PAIR(1, 4096) },
		{ PAIR(80, 24 << 16), 12, PAIR(-1, -1) },
		{ PAIR(81, 24 << 16), 1, 2 },
		{ PAIR(0xdead, 48 << 16) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lies); i++) {
		start(false);
		put_trace(0, 0, "abcdefgh");
		put(lies[i], sizeof(lies[i]));
		put_trace(0, 8, "unseen");
		EXPECT_SPANS("0:abcdefgh 0:!");
		ASSERT_TRUE(source__incomplete(source));
		EXPECT_SAYS(source__warning(source), "damaged at byte 248");
	}
}

static void write_file(bool finish)
{
	struct perf_event_attr attr = { .type = PMU, .config = 0xc600, .exclude_kernel = 1 };
	struct iovec pieces[] = { { "abc", 3 }, { "defgh", 5 } };
	struct meta meta = { .has_trace = true, .pmu_type = PMU, .event_trace = true };
	struct writer writer;
	FILE *file;

	pmu_info__init(&meta.pmu_info);
	meta.pmu_info.x86_family = 6;
	meta.pmu_info.x86_model = 94;
	meta.pmu_info.x86_tsc_to_art_numerator = 200;
	meta.filter = strdup("filter 0x10/0x20@/bin/sh");
	if (!events__add(&meta.events, &attr) ||
	    writer__open(&writer, "out", false, &meta, &error) ||
	    destination__publish(&writer.destination, &error))
		abort();
	writer__add_trace(&writer, (struct perf_auxtrace){ .cpu = 1 }, pieces, 2);
	if (finish ? writer__finish(&writer, &error) : writer__end_batch(&writer, &error))
		abort();
	writer__close(&writer);
	meta__free(&meta);
	file = fopen("out", "r");
	used = fread(bytes, 1, sizeof(bytes), file);
	fclose(file);
}

TEST_F(scene, an_unfinished_file_has_all_that_decoding_needs)
{
	const struct trace_config *config;

	write_file(false);
	put("half of what came next", 22);
	EXPECT_SPANS("1:abcdefgh 1:!");
	EXPECT_FALSE(source__incomplete(source));
	EXPECT_SAYS(source__warning(source), "unfinished");
	config = source__config(source);
	EXPECT_EQ(94, config->cpu.model);
	EXPECT_EQ(200U, config->tsc_art_numerator);
	EXPECT_EQ(3, config->mtc_period);
	EXPECT_TRUE(config->tsc && config->mtc && config->event_trace);
	EXPECT_FALSE(config->cyc || config->kernel || config->no_branch);
}

TEST_F(scene, a_file_cut_anywhere_is_called_truncated)
{
	for (int finish = 0; finish < 2; finish++) {
		write_file(finish);
		for (size_t size = 1; size < used; size++) {
			if (!open_bytes(size, false) && spell() != error.message) {
				ASSERT_TRUE(source__incomplete(source));
				EXPECT_SAYS(source__warning(source), "truncated");
			} else {
				EXPECT_SAYS(error.message, "truncated");
			}
		}
	}
	EXPECT_SPANS("1:abcdefgh");
}

TEST_HARNESS_MAIN
