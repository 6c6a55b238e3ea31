// SPDX-License-Identifier: GPL-2.0
/* Threads and stacks in traces of the kernel. */
#include <err.h>
#include "export/format.h"
#include "replay.h"
#include "scene.h"
#include "session/session.h"
#include <kselftest_harness.h>

#define TEXT 0xffffffff81000000

static const char kallsyms[] = "ffffffff81000000 T entry\n"
			       "ffffffff81000010 T schedule\n"
			       "ffffffff81000020 T __switch_to\n"
			       "ffffffff81000030 T start_trace\n"
			       "ffffffff81000040 T sched_in\n"
			       "ffffffff81000050 T _etext\n";

/* An MTC period is 0x80 TSC ticks, and a tick is a nanosecond. */
static const struct trace_config config = {
	.time.mult = 1,
	.tsc_art_numerator = 32,
	.tsc_art_denominator = 2,
	.mtc_period = 3,
	.tsc = true,
	.mtc = true,
	.kernel = true,
	.no_retcomp = true,
};

static void write_kernel(void)
{
	struct bytes code = {};

	/* The entry ends with SYSRET. */
	spell__code(&code, 0,
		    "call 10; raw 48 0f 07; 10: jmp 20; 20: nop; ret; 30: ret; 40: ret; 4f: nop");
	scene__begin_kcore((const u64[]){ TEXT }, 1, 0x50);
	scene__append("kcore", code.all.items, code.all.len);
	scene__append("kallsyms", kallsyms, strlen(kallsyms));
	vec_free(&code.all);
}

FIXTURE(kernel)
{
	struct source *source;
	struct bytes trace;
};

FIXTURE_SETUP(kernel)
{
	struct sideband text = scene__mmap_event(SCENE_KERNEL, 0, TEXT, 0x50, "[kernel.kallsyms]");
	struct bytes code = {};

	scene__begin();
	write_kernel();
	self->source = replay__new(&config);
	machine__set_kernel_dir(source__machine(self->source), ".");
	machine__apply(source__machine(self->source), &text, NULL);
	spell__code(&code, CODE_BASE, "call 1010; 1010: syscall; nop; syscall");
	replay__map(self->source, &code, CODE_BASE);
	vec_free(&code.all);
}

FIXTURE_TEARDOWN(kernel)
{
	vec_free(&self->trace.all);
	scene__end();
}

static void switch_task(struct source *source, enum sideband_kind kind, s32 tid, u64 time)
{
	machine__apply(source__machine(source), &(struct sideband){ kind, time, 0, tid, tid, {} },
		       NULL);
}

TEST_F(kernel, a_switch_changes_the_thread_though_mtcs_were_dropped)
{
	switch_task(self->source, SIDEBAND_SWITCH_IN, 7, 0x100);
	switch_task(self->source, SIDEBAND_SWITCH_OUT, 7, 0x700);
	switch_task(self->source, SIDEBAND_SWITCH_IN, 8, 0x800);
	spell__trace(&self->trace, "psb; tsc 200; tma 0; mode64; psbend; pge/6 %lx; pgd",
		     TEXT + 0x10);
	replay__add(self->source, &(struct span){ .cpu = 0, .tid = -1 }, &self->trace, 0);
	EXPECT_STREQ("ffffffff81000010@200/7 ffffffff81000020@200/8 ffffffff81000021@200/8",
		     replay__decode(self->source, "i1ie", true));
}

/*
 * A thread is switched out with the trace on, and its trace starts again two calls into the kernel.
 */
TEST_F(kernel, the_user_stack_outlasts_kernel_frames_that_were_not_traced)
{
	const struct profiler_options options = { .flags = PROFILE_FUNCTIONS | PROFILE_STACKS |
							   PROFILE_TREE };
	struct session session = { .source = self->source };
	struct rtit_error error;
	struct profile profile;
	char folded[1024] = "";
	FILE *out = fmemopen(folded, sizeof(folded), "w");

	switch_task(self->source, SIDEBAND_SWITCH_IN, 7, 0x100);
	switch_task(self->source, SIDEBAND_SWITCH_IN, 8, 0x210);
	switch_task(self->source, SIDEBAND_SWITCH_IN, 7, 0x800);
	spell__trace(
		&self->trace,
		"psb; tsc 200; tma 0; mode64; psbend; pge 1000; tip/6 %lx; fup/6 %lx; pgd; tsc 900; pge/6 %lx; tip/6 %lx; tip/6 %lx; tip 1012; pgd",
		TEXT, TEXT + 0x21, TEXT + 0x30, TEXT + 0x40, TEXT + 5);
	replay__add(self->source, &(struct span){ .cpu = 0, .tid = -1 }, &self->trace, 0);
	if (session__start_profile(&session, &options, &error) ||
	    session__run(&session, NULL, NULL, &error) ||
	    session__profile(&session, &profile, &error))
		errx(1, "%s", error.message);
	folded__print(out, &profile);
	fclose(out);
	EXPECT_SAYS(folded, "];entry;sched_in 1\n");
	EXPECT_SAYS(folded, "];entry 2\n");
	profile__free(&profile);
	session__close(&session);
}

TEST_HARNESS_MAIN
