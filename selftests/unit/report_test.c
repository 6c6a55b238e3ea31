// SPDX-License-Identifier: GPL-2.0
/* Durations, and reports of a walk through this program's own code that obeys no convention. */
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "analysis/histogram.h"
#include "analysis/profiler.h"
#include "source/open.h"
#include "kselftest_harness.h"

#define NR_PLACES  4096
#define OPCODE_FUP 0x1d

static int compare_values(const void *a, const void *b)
{
	return ascending(*(const u64 *)a, *(const u64 *)b);
}

static bool is_near(u64 value, u64 right)
{
	return MAX(value, right) - MIN(value, right) <= right / 64;
}

TEST(quantiles_are_within_their_stated_precision)
{
	static u64 values[1000];

	srandom(1);
	for (int round = 0; round < 300; round++) {
		size_t count = 1 + random() % ARRAY_SIZE(values);
		struct histogram *histogram = NULL;
		struct durations durations;

		for (size_t i = 0; i < count; i++) {
			values[i] = ((u64)random() << 33 ^ random()) >> (round % 60 + random() % 4);
			ASSERT_EQ(0, histogram__add(&histogram, ~values[i], values[i], 7));
		}
		durations = histogram__sum_up(histogram);
		histogram__free(histogram);
		qsort(values, count, sizeof(*values), compare_values);
		ASSERT_EQ(count, durations.count);
		ASSERT_EQ(values[0], durations.min);
		ASSERT_EQ(values[count - 1], durations.max);
		ASSERT_EQ(~durations.max, durations.slowest_began);
		ASSERT_TRUE(is_near(durations.median, values[(count - 1) / 2]));
		ASSERT_TRUE(is_near(durations.p99, values[(count * 99 - 1) / 100]));
	}
}

/* Where this program is loaded, and where its code is. */
static u64 base, code_start, code_size;

static int find_program(struct dl_phdr_info *info, size_t size __maybe_unused,
			void *context __maybe_unused)
{
	for (int i = info->dlpi_phnum; i--;) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD)
			base = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
			code_start = base;
			code_size = segment->p_filesz;
		}
	}
	return 1;
}

static bool is_code(u64 ip)
{
	return ip - code_start < code_size;
}

struct walker {
	FILE *out;
	u64 ip;
	u64 places[NR_PLACES]; /* that it has seen, and may be sent to */
	size_t nr_places;
	u64 returns[64];
	size_t depth;
};

static void put_ip(struct walker *walker, u8 opcode, u64 ip)
{
	fputc(opcode | 6 << 5, walker->out);
	fwrite(&ip, sizeof(ip), 1, walker->out);
	walker->ip = ip;
}

static u64 any_place(const struct walker *walker)
{
	if (!(random() % 16))
		return code_start + random() % code_size;
	return walker->places[random() % MIN(walker->nr_places, NR_PLACES)];
}

static void take_branch(struct walker *walker, const struct insn *insn)
{
	u64 next = walker->ip + insn->size;
	bool taken = random() % 2;

	if (insn_is_call(insn->kind))
		walker->returns[walker->depth++ % ARRAY_SIZE(walker->returns)] = next;
	if (insn->kind == INSN_JCC)
		fputc(taken ? 6 : 4, walker->out);
	if (insn->kind == INSN_RET && walker->depth && random() % 8)
		put_ip(walker, OPCODE_TIP,
		       walker->returns[--walker->depth % ARRAY_SIZE(walker->returns)]);
	else if (insn->kind > INSN_JCC)
		put_ip(walker, OPCODE_TIP, any_place(walker));
	else
		walker->ip = insn->kind != INSN_JCC || taken ? insn->target : next;
	if (insn_is_call(insn->kind) && is_code(walker->ip))
		walker->places[walker->nr_places++ % NR_PLACES] = taken ? walker->ip : next;
}

/* An interrupt, after which it goes on there or anywhere. */
static void interrupt(struct walker *walker, bool anywhere)
{
	put_ip(walker, OPCODE_FUP, walker->ip);
	fputc(OPCODE_TIP_PGD, walker->out);
	put_ip(walker, OPCODE_TIP_PGE, anywhere ? any_place(walker) : walker->ip);
}

static void write_walk(FILE *out, size_t size)
{
	struct walker walker = { out, .places = { (uintptr_t)profile__new, (uintptr_t)write_walk },
				 .nr_places = 2 };

	for (int i = 0; i < 8; i++)
		fputs("\x02\x82", out);
	fputs("\x99\x01\x02\x23", out);
	put_ip(&walker, OPCODE_TIP_PGE, walker.places[0]);
	for (size_t steps = 1; steps % 1024 || (size_t)ftell(out) < size; steps++) {
		struct insn insn;

		if (!is_code(walker.ip) || !(random() % 200) ||
		    !insn__decode(MODE_64, walker.ip, (const u8 *)(uintptr_t)walker.ip,
				  code_start + code_size - walker.ip, &insn))
			interrupt(&walker, !is_code(walker.ip) || random() % 2);
		else if (insn_is_branch(insn.kind))
			take_branch(&walker, &insn);
		else
			walker.ip += insn.size;
	}
}

FIXTURE(walk)
{
	struct source *source;
	struct profile *profile;
	struct report report;
	struct rtit_error error;
	FILE *trace;
};

FIXTURE_VARIANT(walk)
{
	struct profile_options options;
	size_t size;
};

FIXTURE_VARIANT_ADD(walk, calls){ { .functions = true, .stacks = true, .tree = true }, 1 << 20 };
FIXTURE_VARIANT_ADD(walk, monotonic){ { .functions = true, .stacks = true, .monotonic = true },
				      9 << 20 };
FIXTURE_VARIANT_ADD(walk, steps){
	{ .functions = true, .stacks = true, .lines = true, .inlined = true, .monotonic = true },
	1 << 18
};

FIXTURE_SETUP(walk)
{
	char path[32], *program = realpath("/proc/self/exe", NULL);

	dl_iterate_phdr(find_program, NULL);
	srandom(2);
	self->trace = tmpfile();
	ASSERT_NE(NULL, self->trace);
	write_walk(self->trace, variant->size);
	ASSERT_EQ(0, fflush(self->trace));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(self->trace));
	ASSERT_EQ(0,
		  source__open_raw(&self->source, path, &(struct cpu_model){}, NULL, &self->error));
	ASSERT_EQ(0, machine__add_elf(source__machine(self->source), program, &base, &self->error));
	ASSERT_EQ(0, profile__new(&self->profile, self->source, &variant->options, &self->error));
	free(program);
}

FIXTURE_TEARDOWN(walk)
{
	report__free(&self->report);
	profile__free(self->profile);
	source__close(self->source);
	fclose(self->trace);
}

/* The tree must have each instruction that the totals have, and unless full, in its function. */
static void check_sums(struct __test_metadata *_metadata, const struct report *report)
{
	struct share *shares = report__shares(report, 0, report->nodes.len);

	ASSERT_EQ(1, report->threads.len);
	ASSERT_LT(10000, report->totals.instructions);
	EXPECT_EQ(report->totals.instructions, report->nodes.items->total.instructions);
	for (size_t i = 0; !report->truncated && i < report->functions.len; i++)
		EXPECT_EQ(report->functions.items[i].self_instructions,
			  shares[i].self.instructions);
	vec_for_each(call, &report->calls)
		EXPECT_LE(call->total.instructions, shares[call->callee].total.instructions);
	free(shares);
}

TEST_F(walk, every_instruction_is_in_one_stack)
{
	struct pipeline *pipeline = profile__pipeline(self->profile);
	struct report earlier;
	u64 all;

	while (!pipeline__progress(pipeline).decoded && !self->report.totals.instructions) {
		report__free(&self->report);
		ASSERT_LE(0, pipeline__advance(pipeline, -1, &self->error));
		ASSERT_EQ(0, profile__report(self->profile, &self->report, &self->error));
	}
	earlier = self->report;
	while (pipeline__advance(pipeline, -1, &self->error) > 0)
		;
	ASSERT_EQ(0, profile__report(self->profile, &self->report, &self->error));
	check_sums(_metadata, &self->report);
	EXPECT_LT(100, self->report.functions.len);

	if (variant->options.monotonic) {
		all = self->report.totals.instructions;
		ASSERT_EQ(0, report__subtract(&self->report, &earlier));
		EXPECT_EQ(all - earlier.totals.instructions, self->report.totals.instructions);
		check_sums(_metadata, &self->report);
	}
	report__free(&earlier);
}

TEST_HARNESS_MAIN
