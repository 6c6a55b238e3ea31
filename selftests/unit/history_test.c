// SPDX-License-Identifier: GPL-2.0
/* Loop folding, and gdb's window and server. */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include "analysis/loop_folder.h"
#include "gdb/server.h"
#include "replay.h"
#include "session/session.h"
#include "kselftest_harness.h"

struct words {
	u32 *items;
	size_t len;
	size_t cap;
};

struct folding {
	struct loop_folder folder;
	VEC(struct history_row) rows;
	struct words expected;
	unsigned int seed;
	size_t most_held;
};

static void take_rows(struct folding *folding, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (vec_add(&folding->rows, folding->folder.rows.items[i]))
			abort();
	loop_folder__take(&folding->folder, count);
}

/* A row's key is kept in its thread ID. */
static void add_row(struct folding *folding, enum row_kind kind, s32 key)
{
	const struct history_row row = { .tid = key, .kind = kind };
	struct loop_folder *folder = &folding->folder;

	if (vec_add(&folding->expected, key << 8 | kind) ||
	    (kind == ROW_CALL	? loop_folder__enter(folder, &row, key) :
	     kind == ROW_RETURN ? loop_folder__leave(folder, &row) :
				  loop_folder__add(folder, &row, key)))
		abort();
	if (folder->rows.len > folding->most_held)
		take_rows(folding, folder->rows.len / 2);
}

/* Statements that depend only on @seed, but now and then on the folding's own. */
static void run_body(struct folding *folding, unsigned int seed, int depth)
{
	for (int left = rand_r(&seed) % 4; left >= 0; left--) {
		int choice = depth ? rand_r(&seed) % 3 : 0, key = rand_r(&seed) % 3;
		unsigned int inner = rand_r(&seed) + !(rand_r(&folding->seed) % 50);

		if (choice == 0)
			add_row(folding, ROW_LINE, key);
		for (int times = choice == 1 ? 1 + rand_r(&seed) % 5 : 0; times; times--)
			run_body(folding, inner, depth - 1);
		if (choice == 2) {
			add_row(folding, ROW_CALL, key);
			if (key)
				run_body(folding, inner, depth - 1);
			add_row(folding, ROW_RETURN, key);
		}
	}
}

static void unfold(const struct history_row *rows, size_t count, struct words *words)
{
	for (const struct history_row *row = rows; row < rows + count; row++) {
		for (u64 i = 0; row->kind == ROW_REPEAT && i < row->times; i++)
			unfold(row - row->rows, row->rows, words);
		if (row->kind != ROW_REPEAT &&
		    (vec_add(words,
			     row->tid << 8 | (row->kind == ROW_LEAF ? ROW_CALL : row->kind)) ||
		     (row->kind == ROW_LEAF && vec_add(words, row->tid << 8 | ROW_RETURN))))
			abort();
	}
}

TEST(folded_rows_unfold_to_what_ran)
{
	size_t rows = 0, words = 0;

	for (unsigned int seed = 1; seed <= 2000; seed++) {
		struct folding folding = { .seed = seed,
					   .most_held = seed % 2 ? SIZE_MAX : 2 + seed % 50 };
		struct words unfolded = {};

		run_body(&folding, seed, 5);
		take_rows(&folding, folding.folder.rows.len);
		unfold(folding.rows.items, folding.rows.len, &unfolded);
		ASSERT_EQ(folding.expected.len, unfolded.len) TH_LOG("seed %u", seed);
		for (size_t i = 0; i < unfolded.len; i++)
			ASSERT_EQ(folding.expected.items[i], unfolded.items[i]);
		rows += folding.rows.len;
		words += unfolded.len;
		loop_folder__free(&folding.folder);
		vec_free(&folding.rows);
		vec_free(&folding.expected);
		vec_free(&unfolded);
	}
	EXPECT_LT(2 * rows, words);
}

/* Two NOPs and a system call, again and again. */
#define CODE   "nop; nop; syscall; nop; nop; syscall; nop; nop; syscall; nop; jmp*"
#define START  "psb; tsc 10; mode64; psbend; "
#define FIRST  100
#define SECOND 101

FIXTURE(window)
{
	struct window_options options;
	struct session session;
	struct bytes code;
	struct bytes traces[2];
	const struct window *window;
};

FIXTURE_SETUP(window)
{
	self->options = (struct window_options){ 100, .time.to.ns = TIME_NEVER };
	self->session.source = replay__new(&(struct trace_config){ .time.mult = 1, .tsc = true });
	spell__code(&self->code, CODE_BASE, CODE);
	replay__map(self->session.source, &self->code, CODE_BASE);
}

FIXTURE_TEARDOWN(window)
{
	session__close(&self->session);
	vec_free(&self->code.all);
	vec_free(&self->traces[0].all);
	vec_free(&self->traces[1].all);
}

static void switch_to(FIXTURE_DATA(window) * self, u64 time, s32 cpu, s32 tid)
{
	const struct sideband event = { SIDEBAND_SWITCH_IN, time, cpu, FIRST, tid, {} };

	if (machine__apply(source__machine(self->session.source), &event, NULL))
		abort();
}

static const struct thread_window *collect(FIXTURE_DATA(window) * self, s32 tid)
{
	struct window_collector *collector;
	struct analysis *analysis;
	struct rtit_error error;

	for (s32 cpu = 0; cpu < 2; cpu++)
		replay__add(self->session.source,
			    &(struct span){ .stream = cpu, .cpu = cpu, .tid = -1 },
			    &self->traces[cpu], 0);
	if (window_collector__new(&collector, &analysis, self->session.source, &self->options,
				  &(struct cutoff){}, &error) ||
	    session__start(&self->session, analysis, &error) ||
	    session__run(&self->session, NULL, NULL, &error))
		errx(1, "%s", error.message);
	self->window = window_collector__finish(collector);
	vec_for_each(thread, &self->window->threads)
		if ((*thread)->tid == tid)
			return *thread;
	errx(1, "thread %d has no window", tid);
}

TEST_F(window, it_has_exactly_the_last_instructions)
{
	const struct thread_window *thread;

	self->options.instructions = 4;
	switch_to(self, 1, 0, FIRST);
	spell__trace(&self->traces[0], START "pge 1000; pgd; pge 1004; pgd");
	thread = collect(self, FIRST);
	EXPECT_EQ(4, thread->instructions);
	EXPECT_EQ(BIT(2), thread->blocks.items[0].starts);
	EXPECT_EQ(0x1008, thread->next_ip);
	EXPECT_EQ(START_AT_LIMIT, thread->start);
}

TEST_F(window, it_begins_after_an_overflow)
{
	const struct thread_window *thread;

	switch_to(self, 1, 0, FIRST);
	spell__trace(&self->traces[0], START "pge 1000; pgd; ovf; fup 1009; pgd");
	thread = collect(self, FIRST);
	EXPECT_EQ(2, thread->instructions);
	EXPECT_EQ(START_AFTER_GAP, thread->start);
}

/* The error is the second thread's, and the first resumes just where it would have. */
TEST_F(window, a_thread_that_ran_in_the_gap_of_another_cpu_is_cut_there)
{
	const struct thread_window *thread;

	switch_to(self, 1, 0, FIRST);
	switch_to(self, 1, 1, SECOND);
	switch_to(self, 0x200, 1, FIRST);
	switch_to(self, 0x300, 1, SECOND);
	spell__trace(&self->traces[0], START "pge 1000; pgd; tsc 400; pge 1004; pgd");
	spell__trace(&self->traces[1], START "pge 1000; pgd; ovf; tsc 500; pge 1004; pgd");
	thread = collect(self, FIRST);
	EXPECT_EQ(3, thread->instructions);
	EXPECT_EQ(START_AFTER_GAP, thread->start);
}

TEST_F(window, one_that_did_not_is_left_whole)
{
	switch_to(self, 1, 0, FIRST);
	switch_to(self, 1, 1, SECOND);
	spell__trace(&self->traces[0], START "pge 1000; pgd; tsc 400; pge 1004; pgd");
	spell__trace(&self->traces[1], START "pge 1000; pgd; ovf; tsc 500; pge 1004; pgd");
	EXPECT_EQ(6, collect(self, FIRST)->instructions);
}

TEST_F(window, code_outside_the_filters_is_a_gap)
{
	const struct thread_window *thread;

	switch_to(self, 1, 0, FIRST);
	spell__trace(&self->traces[0], START "pge 100c; pgd 9000; pge 1000; pgd");
	thread = collect(self, FIRST);
	EXPECT_EQ(3, thread->instructions);
	EXPECT_EQ(START_AFTER_FILTER, thread->start);
}

TEST_F(window, a_gap_at_its_end_is_noted)
{
	const struct thread_window *thread;

	switch_to(self, 1, 0, FIRST);
	spell__trace(&self->traces[0], START "pge 1000; pgd; ovf");
	thread = collect(self, FIRST);
	EXPECT_EQ(3, thread->instructions);
	EXPECT_EQ(START_AFTER_GAP, thread->interruption);
}

TEST_F(window, so_is_a_later_run_that_a_snapshot_has_overwritten)
{
	struct traced_period periods[] = { { 1, 0x900, 0, true }, { 0x500, 0x900, 1, false } };

	switch_to(self, 1, 0, FIRST);
	switch_to(self, 0x100, 0, 0);
	switch_to(self, 0x200, 1, FIRST);
	switch_to(self, 0x300, 1, SECOND);
	ASSERT_EQ(0, machine__find_gaps(source__machine(self->session.source), periods, 2));
	spell__trace(&self->traces[0], START "pge 1000; pgd");
	spell__trace(&self->traces[1], "psb; tsc 510; mode64; psbend; pge 1000; pgd");
	EXPECT_EQ(START_AFTER_GAP, collect(self, FIRST)->interruption);
	EXPECT_EQ(START_OF_TRACE, self->window->threads.items[0]->interruption);
}

TEST_F(window, the_server_refuses_a_bad_checksum_and_reads_only_what_is_there)
{
	static const char requests[] = "$m1000,2#00$m1000,2#8c$m9000,2#94$Hgp1.5#b3";
	struct gdb_server server;
	struct gdb_target target;
	char replies[128] = "";
	FILE *out = fmemopen(replies, sizeof(replies), "w");

	switch_to(self, 1, 0, FIRST);
	spell__trace(&self->traces[0], START "pge 1000; pgd");
	collect(self, FIRST);
	ASSERT_EQ(0, gdb_target__init(&target, self->window, NULL));
	gdb_server__init(&server, &target, out);
	EXPECT_EQ(0, gdb_server__feed(&server, requests, strlen(requests)));
	fclose(out);
	EXPECT_STREQ("-+$9090#d2+$E01#a6+$E01#a6", replies);
	gdb_server__free(&server);
	gdb_target__free(&target);
}

TEST_HARNESS_MAIN
