// SPDX-License-Identifier: GPL-2.0
/* The public interface, and the fields that only rtit script shows. */
#include <sys/mman.h>
#include <unistd.h>
#include "export/script.h"
#include "replay.h"
#include "session/session.h"
#include <kselftest_harness.h>

#define CODE  "nop; call 1010; syscall; 1010: ret"
#define TRACE "psb; tsc 100; cbr 1; mode64; psbend; pge 1000; cyc 6; tnt T; pgd; ovf"

/* It lasts as long as the test's process. */
static char *file_of(struct bytes *bytes)
{
	int fd = memfd_create("input", 0);
	char *path = NULL;

	if (write(fd, bytes->all.items, bytes->all.len) < 0 ||
	    asprintf(&path, "/proc/self/fd/%d", fd) < 0)
		abort();
	vec_free(&bytes->all);
	return path;
}

FIXTURE(api)
{
	struct rtit_source *source;
	struct rtit_error error;
	char *trace;
};

FIXTURE_SETUP(api)
{
	struct bytes code = {}, trace = {};
	char *path;

	spell__code(&code, CODE_BASE, CODE);
	spell__trace(&trace, TRACE);
	self->trace = file_of(&trace);
	ASSERT_EQ(0, rtit_source__open_raw(&self->source, self->trace, NULL, NULL));
	path = file_of(&code);
	EXPECT_EQ(0, rtit_source__add_code(self->source, path, 0, 0, CODE_BASE, NULL));
	free(path);
}

FIXTURE_TEARDOWN(api)
{
	rtit_source__close(self->source);
	free(self->trace);
}

static char seen[256];

#define see(...) snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), __VA_ARGS__)

static int see_packet(const struct rtit_packet *packet, void *stop_at)
{
	see("%s@%d ", packet->name, (int)packet->offset);
	return strcmp(packet->name, stop_at) ? 0 : 7;
}

TEST_F(api, packets_until_the_callback_has_enough)
{
	EXPECT_EQ(7, rtit_source__packets(self->source, see_packet, "TIP.PGE", NULL));
	EXPECT_STREQ("PSB@0 TSC@16 CBR@24 MODE.Exec@28 PSBEND@30 TIP.PGE@32 ", seen);
	EXPECT_EQ(-EBUSY, rtit_source__profile(self->source, NULL, NULL, NULL, &self->error));
	EXPECT_NE(NULL, strstr(self->error.message, "only once"));
}

static int see_branch(const struct rtit_branch *branch, void *context __maybe_unused)
{
	see("%x>%x/%x ", (int)branch->from, (int)branch->to, branch->flags);
	return 0;
}

TEST_F(api, branches_and_totals)
{
	struct rtit_totals totals = { .size = sizeof(totals) };

	EXPECT_EQ(0, rtit_source__branches(self->source, see_branch, NULL, &totals, NULL));
	EXPECT_STREQ("0>1000/100 1001>1010/2 1010>1006/4 1006>0/212 ", seen);
	EXPECT_EQ(4U, totals.instructions);
	EXPECT_EQ(1U, totals.overflows);
}

static int see_function(const struct rtit_function *function, void *context __maybe_unused)
{
	see("%s %d %d", function->name, (int)function->calls, (int)function->self_instructions);
	return 0;
}

TEST_F(api, an_older_struct_is_not_overrun)
{
	struct rtit_totals totals = { .size = offsetof(struct rtit_totals, calls), .calls = 99 };

	EXPECT_EQ(0, rtit_source__profile(self->source, see_function, NULL, &totals, NULL));
	EXPECT_STREQ("[unknown] 1 4", seen);
	EXPECT_EQ(3U, totals.branches);
	EXPECT_EQ(99U, totals.calls);
}

TEST_F(api, newer_options_are_refused_only_if_used)
{
	struct {
		struct rtit_options known;
		u64 newer;
	} options = { .known.size = sizeof(options) };
	struct rtit_source *source;

	EXPECT_EQ(0, rtit_source__open_raw(&source, self->trace, &options.known, NULL));
	rtit_source__close(source);
	options.newer = 1;
	EXPECT_EQ(-E2BIG, rtit_source__open_raw(&source, self->trace, &options.known, NULL));
	EXPECT_EQ(NULL, source);
	EXPECT_EQ(-EINVAL, rtit_source__open_process(&source, 0, NULL, NULL));
}

static const char *program = CODE;

static const char *script(const char *letters, const char *fields)
{
	const struct trace_config config = { .tsc = true, .cyc = true, .max_nonturbo_ratio = 1 };
	FILE *out = fmemopen(seen, sizeof(seen), "w");
	struct script_options options = { .nanoseconds = true };
	struct bytes code = {}, trace = {};
	struct analysis *itrace = NULL;
	struct session session = {};
	struct script *printer;

	spell__code(&code, CODE_BASE, "%s", program);
	spell__trace(&trace, TRACE);
	session.source = replay__simple(&config, &code, &trace, 0);
	printer = script__new(out, session.source, &options);
	if (itrace_options__parse(&options.itrace, letters, NULL) ||
	    script_options__fields(&options, fields, NULL) ||
	    itrace__new(&itrace, session.source, &options.itrace, script__reader(printer), NULL) ||
	    session__start(&session, itrace, NULL) || session__run(&session, NULL, NULL, NULL))
		abort();
	script__flush(printer);
	fclose(out);
	script__free(printer);
	session__close(&session);
	vec_free(&code.all);
	vec_free(&trace.all);
	return seen;
}

TEST(script_disassembles)
{
	EXPECT_STREQ(" ilen: 1 insn: 90\t\tnop\n ilen: 5 insn: e8 0a 00 00 00\t\tcall 0x1010\n"
		     " ilen: 1 insn: c3\t\tret\n ilen: 2 insn: 0f 05\t\tsyscall\n",
		     script("i1i", "insnlen,insn,disasm"));
}

TEST(script_gives_the_bytes_of_an_unknown_instruction)
{
	program = "nop; raw 0f 04 01 02 03 04 05 06 07";
	EXPECT_NE(NULL, strstr(script("e", "ip"), "0f 04 01 02 03 04 05 06"));
}

TEST(script_gives_cycles_to_the_branch_that_they_were_counted_at)
{
	const char *lines = script("b", "time,ipc"), *ipc = strstr(lines, "IPC");

	EXPECT_EQ(lines, strstr(lines, "    0.000000256:"));
	EXPECT_NE(NULL, strstr(lines, "0.000000262:  \t IPC: 0.50 (3/6) "));
	ASSERT_NE(NULL, ipc);
	EXPECT_EQ(NULL, strstr(ipc + 1, "IPC"));
}

TEST_HARNESS_MAIN
