// SPDX-License-Identifier: GPL-2.0
/*
 * AUX buffers: wrapping, filling up, flushing and snapshots. The tests named honest_* require only
 * that every loss is reported, so they hold even on a processor that drops its interrupts.
 */
#include <poll.h>

#include "lib/harness.h"

static uint64_t steps_to_fill(size_t pages)
{
	return pages * PAGE / BYTES_PER_STEP + 1;
}

TEST_F(rtit, wraps)
{
	for (size_t pages = 8; pages <= 128; pages *= 4)
		EXPECT_TRUE(traces_whole(&self->attr, pages, 5 * steps_to_fill(pages)));
}

/* The watermark bounds a region, and a table holds 511 of them. */
TEST_F(rtit, chained_tables)
{
	REQUIRE(cap("topa_multiple_entries"), "this processor has one ToPA entry");
	REQUIRE_ROOT();
	self->attr.aux_watermark = PAGE;
	EXPECT_TRUE(traces_whole(&self->attr, 1024, steps_to_fill(1024 + 128)));
}

TEST_F(rtit, wakes_at_watermark)
{
	struct capture *capture;
	struct pollfd fd;

	self->attr.aux_watermark = 2 * PAGE;
	capture = capture_start(&self->attr, 0, -1, 64);
	fd = (struct pollfd){ capture->fd, POLLIN, 0 };
	EXPECT_EQ(0, poll(&fd, 1, 0));
	walk(steps_to_fill(6));
	EXPECT_EQ(1, poll(&fd, 1, 0));
	EXPECT_GE(capture->control->aux_head, 2 * PAGE);
}

/* Each prefix is decoded afterwards, or the decoder would be traced too. */
TEST_F(rtit, read_flushes)
{
	struct capture *capture = capture_start(&self->attr, 0, -1, 64);
	size_t heads[5];

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		walk(10);
		capture_flush(capture);
		heads[i] = capture->control->aux_head;
	}
	capture_stop(capture);
	for (size_t i = 0; i < ARRAY_SIZE(heads); i++) {
		struct tally tally;

		capture->size = heads[i];
		tally = tally_of(capture);
		EXPECT_TRUE(tally_whole(&tally, 10 * (i + 1)));
	}
}

TEST_F(rtit, enabled_before_it_is_mapped)
{
	struct capture *capture = capture_new(event_open(&self->attr, 0, -1, -1, 0));
	struct tally tally;

	capture_enable(capture);
	usleep(20000);
	ASSERT_EQ(0, capture_map_aux(capture, 16, false));
	capture_flush(capture);
	walk(100);
	capture_stop(capture);
	tally = tally_of(capture);
	EXPECT_TRUE(tally_whole(&tally, 100));
}

/* The perf core stops an event as it maps it, and nothing here schedules this one in again. */
TEST_F(rtit, opened_enabled)
{
	self->attr.disabled = 0;
	move_to(0, cpu_at(0));
	for (int pid = 0; pid >= (geteuid() ? 0 : -1); pid--) {
		int fd = event_open(&self->attr, pid, cpu_at(0), -1, 0);
		struct capture *capture = capture_new(fd);
		struct tally tally;

		ASSERT_EQ(0, capture_map_aux(capture, 64, false));
		walk_rewind();
		walk(100);
		capture_stop(capture);
		tally = tally_of(capture);
		EXPECT_TRUE(tally_whole(&tally, 100));
		capture_free(capture);
	}
}

TEST_F(rtit, start_is_logged_for_an_event_opened_enabled)
{
	struct capture *capture;

	self->attr.disabled = 0;
	capture = capture_open(&self->attr, 0, -1, 64);
	/* A sleep whose timer has expired by the time that it is armed does not switch tasks. */
	for (long before = context_switches(); context_switches() == before;)
		usleep(1000);
	capture_stop(capture);
	EXPECT_GE(capture->records[PERF_RECORD_ITRACE_START], 1U);
}

/* Unread trace is never overwritten, at any buffer size, and a full wrap is not taken for empty. */
TEST_F(rtit, honest_when_unread)
{
	for (size_t pages = 1; pages <= 64; pages *= 2) {
		struct capture *capture = capture_start(&self->attr, 0, -1, pages);
		uint64_t steps = 3 * steps_to_fill(pages);
		struct tally tally;

		walk(steps);
		capture_stop(capture);
		tally = tally_of(capture);
		EXPECT_TRUE(tally_honest(&tally, steps));
		EXPECT_GE(tally.gaps, 1U);
		EXPECT_GT(tally.steps, 0U);
		EXPECT_LE(capture->size, pages * PAGE);
		capture_free(capture);
	}
}

/* Overfill the buffer. Then only drain it, until the gap is reported and new trace follows. */
static uint64_t fill_and_resume(struct capture *capture)
{
	uint64_t steps = 2 * steps_to_fill(16);
	double end = now() + PATIENCE;
	size_t gaps = capture->nr_gaps;

	walk(steps);
	for (; capture->nr_gaps == gaps || capture->size == capture->gaps[gaps]; steps += STONES) {
		if (now() > end)
			die("the trace has not resumed, after %zu gaps", capture->nr_gaps);
		walk(STONES);
		capture_drain(capture);
	}
	return steps;
}

/* The task need not be scheduled again. For a CPU-wide event, that would not even help. */
static void check_resuming(struct __test_metadata *_metadata, const struct perf_event_attr *attr,
			   int cpu, bool cpu_wide)
{
	struct tally tally = {};
	struct capture *capture;
	uint64_t steps = 0;

	move_to(0, cpu);
	capture = capture_start(attr, cpu_wide ? -1 : 0, cpu_wide ? cpu : -1, 16);
	for (int round = 0; round < 3; round++)
		steps += fill_and_resume(capture);
	capture_stop(capture);
	tally_add(&tally, capture, cpu_wide);
	EXPECT_TRUE(tally_honest(&tally, steps));
	EXPECT_GE(tally.gaps, 3U);
	EXPECT_GT(tally.steps, cpu_wide ? 0 : steps_to_fill(16));
	EXPECT_EQ(0U, capture->nr_partial);
	capture_free(capture);
}

TEST_F(rtit, resumes_on_every_cpu)
{
	for (int i = 0; i < cpu_count(); i++)
		check_resuming(_metadata, &self->attr, cpu_at(i), false);
}

TEST_F(rtit, honest_cpu_wide_trace_resumes)
{
	REQUIRE_ROOT();
	check_resuming(_metadata, &self->attr, cpu_at(cpu_count() - 1), true);
}

TEST_F(rtit, honest_with_an_uneven_reader)
{
	unsigned short seed[3] = { 7, 8, 9 };

	for (size_t pages = 1; pages <= 32; pages *= 2) {
		struct capture *capture = capture_start(&self->attr, 0, -1, pages);
		struct tally tally;
		uint64_t steps = 0;

		for (int round = 0; round < 30; round++) {
			double share = erand48(seed) * erand48(seed) * 2;
			uint64_t stage = 1 + (uint64_t)(share * (double)steps_to_fill(pages));

			walk(stage);
			steps += stage;
			capture_drain(capture);
			if (erand48(seed) < 0.5)
				capture_flush(capture);
			if (erand48(seed) < 0.2)
				move_to(0, cpu_at(round % cpu_count()));
		}
		capture_stop(capture);
		tally = tally_of(capture);
		EXPECT_TRUE(tally_honest(&tally, steps));
		EXPECT_GT(tally.steps, steps_to_fill(pages));
		capture_free(capture);
	}
}

/* The reader writes aux_tail, so it may hold any value. */
TEST_F(rtit, survives_any_tail)
{
	struct capture *capture = capture_start(&self->attr, 0, -1, 16);
	const int64_t lags[] = { -1, 1, 16 * PAGE - 2, 16 * PAGE - 1, 16 * PAGE, INT64_MAX };
	uint64_t head;

	for (size_t i = 0; i < ARRAY_SIZE(lags); i++) {
		capture->control->aux_tail = capture->control->aux_head - lags[i];
		capture_flush(capture);
		walk(steps_to_fill(20));
		capture_flush(capture);
	}
	head = capture->control->aux_head;
	capture->control->aux_tail = head;
	capture_flush(capture);
	walk(100);
	capture_flush(capture);
	EXPECT_GT(capture->control->aux_head, head);
}

/* One page is the only size that is written as a single range. */
TEST_F(rtit, snapshot_ends_with_the_last_step)
{
	for (size_t pages = 1; pages <= 256; pages *= 16) {
		struct capture *capture = capture_new(event_open(&self->attr, 0, -1, -1, 0));
		uint64_t steps = 3 * steps_to_fill(pages) / 2;

		ASSERT_EQ(0, capture_map_aux(capture, pages, true));
		for (int round = 0; round < 2; round++) {
			struct tally tally;

			capture_enable(capture);
			walk(steps - 100);
			usleep(1000);
			walk(100);
			capture_take_snapshot(capture);
			tally = tally_of(capture);
			EXPECT_EQ((int)(steps % STONES), tally.next);
			EXPECT_EQ(0U, tally.breaks + tally.errors);
			EXPECT_GE(tally.steps, steps_to_fill(pages - 1) / 2 + 100);
		}
		capture_free(capture);
	}
}

TEST_HARNESS_MAIN
