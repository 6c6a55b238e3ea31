// SPDX-License-Identifier: GPL-2.0
/* Durations, and profiles of a random walk through this program's own code. */
#include <err.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "analysis/histogram.h"
#include "options/profile_request.h"
#include "profile/json.h"
#include "session/session.h"
#include "source/open.h"
#include "kselftest_harness.h"
#include "scene.h"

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
/* This program, or a copy of it. */
static const char *walked = "/proc/self/exe";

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

static void begin_trace(struct walker *walker, u64 ip)
{
	for (int i = 0; i < 8; i++)
		fputs("\x02\x82", walker->out);
	fputs("\x99\x01\x02\x23", walker->out);
	put_ip(walker, OPCODE_TIP_PGE, ip);
}

static void write_walk(FILE *out, size_t size)
{
	struct walker walker = { out, .places = { (uintptr_t)profiler__new, (uintptr_t)write_walk },
				 .nr_places = 2 };

	begin_trace(&walker, walker.places[0]);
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

/* It closes @trace. */
static void start_trace(struct session *session, FILE *trace,
			const struct profiler_options *options)
{
	char path[32], *program = realpath(walked, NULL);
	struct rtit_error error;

	fflush(trace);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(trace));
	*session = (struct session){};
	if (source__open_raw(&session->source, path, &(struct cpu_model){}, NULL, &error) ||
	    machine__add_elf(source__machine(session->source), program, &base, &error) ||
	    session__start_profile(session, options, &error))
		errx(1, "%s", error.message);
	fclose(trace);
	free(program);
}

static void start_walk(struct session *session, unsigned int seed, size_t size,
		       const struct profiler_options *options)
{
	FILE *trace = tmpfile();

	dl_iterate_phdr(find_program, NULL);
	srandom(seed);
	write_walk(trace, size);
	start_trace(session, trace, options);
}

/* The session is closed by the time that this returns, so the profile must not need it. */
static struct profile finish_walk(struct session *session)
{
	struct rtit_error error;
	struct profile profile;

	if (session__run(session, NULL, NULL, &error) ||
	    session__profile(session, &profile, &error))
		errx(1, "%s", error.message);
	session__close(session);
	return profile;
}

static struct profile profile_of(unsigned int seed, unsigned int flags)
{
	struct session session;

	start_walk(&session, seed, 1 << 16,
		   &(struct profiler_options){ .flags = PROFILE_FUNCTIONS | flags });
	return finish_walk(&session);
}

/* The tree must have each instruction that the totals have and, unless full, in its function. */
static void check_sums(struct __test_metadata *_metadata, const struct profile *profile)
{
	struct share *shares = profile__shares(profile, 0, profile->nodes.len);

	ASSERT_EQ(1, profile->threads.len);
	ASSERT_LT(10000, profile->totals.instructions);
	ASSERT_LT(100, profile->functions.len);
	EXPECT_EQ(profile->totals.instructions, profile->nodes.items->total.instructions);
	for (size_t i = 0; !profile->truncated && i < profile->functions.len; i++)
		EXPECT_EQ(profile->functions.items[i].self.instructions,
			  shares[i].self.instructions);
	vec_for_each(call, &profile->calls)
		EXPECT_LE(call->total.instructions, shares[call->callee].total.instructions);
	free(shares);
}

TEST(every_instruction_is_in_one_stack)
{
	static const unsigned int extras[] = { 0, PROFILE_LINES | PROFILE_INLINED };

	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		struct profile profile = profile_of(2, PROFILE_STACKS | extras[i]);

		check_sums(_metadata, &profile);
		profile__free(&profile);
	}
}

/* The call in falls() returns to the first instruction of follows(). */
asm(".text\n.type returns, @function\nreturns: ret\n.size returns, 1");
asm(".type falls, @function\nfalls: call returns\n.size falls, 5");
asm(".type follows, @function\nfollows: nop; nop; syscall\n.size follows, 4");

TEST(an_interrupt_between_two_functions_moves_no_instruction)
{
	const struct profiler_options options = { .flags = PROFILE_FUNCTIONS | PROFILE_STACKS |
							   PROFILE_INLINED | PROFILE_LINES };
	struct walker walker = { .out = tmpfile() };
	struct session session;
	struct profile profile;

	dl_iterate_phdr(find_program, NULL);
	asm("lea falls(%%rip), %0" : "=r"(walker.ip));
	begin_trace(&walker, walker.ip);
	put_ip(&walker, OPCODE_TIP, walker.ip + 5);
	interrupt(&walker, false);
	fputc(OPCODE_TIP_PGD, walker.out);
	start_trace(&session, walker.out, &options);
	profile = finish_walk(&session);
	ASSERT_LE(2, profile.functions.len);
	EXPECT_STREQ("follows", profile.functions.items[0].name);
	EXPECT_EQ(3, profile.functions.items[0].self.instructions);
	EXPECT_STREQ("falls", profile.functions.items[1].name);
	EXPECT_EQ(1, profile.functions.items[1].self.instructions);
	profile__free(&profile);
}

TEST(a_later_profile_less_an_earlier_one_is_the_rest)
{
	const struct profiler_options options = {
		PROFILE_FUNCTIONS | PROFILE_STACKS | PROFILE_INLINED, .monotonic = true
	};
	struct profile earlier, later, rest;
	struct session session;

	start_walk(&session, 2, 1 << 18, &options);
	ASSERT_EQ(1, session__step(&session, -1, NULL));
	ASSERT_EQ(0, session__profile(&session, &earlier, NULL));
	later = finish_walk(&session);
	ASSERT_EQ(0, profile__subtract(&rest, &later, &earlier));
	check_sums(_metadata, &earlier);
	check_sums(_metadata, &rest);
	EXPECT_EQ(later.totals.instructions - earlier.totals.instructions,
		  rest.totals.instructions);
	profile__free(&earlier);
	profile__free(&later);
	profile__free(&rest);
}

struct text {
	char *bytes;
	size_t size;
};

static struct text print(const struct profile *profile, const char *format_name)
{
	const struct profile_format *format;
	struct text text;
	FILE *out = open_memstream(&text.bytes, &text.size);

	if (profile_format__find(profile_formats, format_name, &format, NULL) ||
	    format->print(out, profile) || fclose(out) || !text.size)
		errx(1, "cannot write %s", format_name);
	return text;
}

static bool print_alike(const struct profile *one, const struct profile *other, const char *format)
{
	struct text a = print(one, format), b = print(other, format);
	bool same = a.size == b.size && !memcmp(a.bytes, b.bytes, a.size);

	free(a.bytes);
	free(b.bytes);
	return same;
}

static int read_text(struct profile *profile, const char *text, struct rtit_error *error)
{
	json_t *json = json_loads(text, 0, NULL);
	int err = profile__read_json(profile, json, error);

	json_decref(json);
	return err;
}

static void check_round_trips(struct __test_metadata *_metadata)
{
	static const unsigned int variants[] = {
		0,
		PROFILE_LINES,
		PROFILE_STACKS,
		PROFILE_STACKS | PROFILE_TREE,
		PROFILE_STACKS | PROFILE_THREADS,
		PROFILE_STACKS | PROFILE_TREE | PROFILE_INLINED | PROFILE_LINES |
			PROFILE_LINE_TOTALS,
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct profile profile = profile_of(3, variants[i]), copy;
		struct text json = print(&profile, "json");

		ASSERT_EQ(0, read_text(&copy, json.bytes, NULL));
		EXPECT_TRUE(print_alike(&profile, &copy, "text"));
		EXPECT_TRUE(print_alike(&profile, &copy, "json"));
		if (variants[i] & (PROFILE_TREE | PROFILE_THREADS)) {
			EXPECT_TRUE(print_alike(&profile, &copy, "folded"));
			/* The JSON has neither the date nor the lines of each stack. */
			profile.recorded.tv_sec = 1;
			copy.recorded = profile.recorded;
			EXPECT_TRUE(profile.line_nodes.len ||
				    print_alike(&profile, &copy, "pprof"));
			EXPECT_LT(0, copy.calls.len);
		}
		free(json.bytes);
		profile__free(&profile);
		profile__free(&copy);
	}
}

TEST(json_reads_back_to_the_same_output)
{
	check_round_trips(_metadata);
}

TEST(json_of_stripped_code_reads_back_too)
{
	struct profile profile;
	size_t unnamed = 0;

	scene__begin();
	scene__run("strip -o stripped /proc/%d/exe", getpid());
	walked = "stripped";
	check_round_trips(_metadata);
	profile = profile_of(3, 0);
	vec_for_each(function, &profile.functions)
		unnamed += function->unnamed;
	EXPECT_LT(100, unnamed);
	profile__free(&profile);
	scene__end();
}

#define WITH_FUNCTIONS(list) "{\"instructions\": 1, \"functions\": [" list "]}"
#define WITH_PARTS(list) \
	WITH_FUNCTIONS(  \
		"{\"name\": \"[unknown]\", \"object\": \"o\", \"calls\": 1, \"parts\": " list "}")
#define PART(object, more) "{\"name\": \"o+0x10\", \"object\": \"" object "\"" more "}"
#define AT_10		   ", \"address\": \"0x10\""
#define MOST		   "{\"name\": \"f\", \"calls\": 9223372036854775807}"

TEST(json_gives_the_identity_and_place_of_a_function)
{
	static const char text[] = WITH_FUNCTIONS(
		"{\"name\": \"f\", \"object\": \"o\", \"address\": \"0xffffffff81000000\", \"symbol\": \"_Z1fi\", \"signature\": \"f(int)\", \"file\": \"f.cc\", \"line\": 7}");
	const struct function *function;
	struct profile profile;

	ASSERT_EQ(0, read_text(&profile, text, NULL));
	function = profile.functions.items;
	EXPECT_EQ(0xffffffff81000000, function->address);
	EXPECT_STREQ("_Z1fi", function->symbol);
	EXPECT_STREQ("f(int)", function->signature);
	EXPECT_STREQ("f.cc", function->file);
	EXPECT_EQ(7, function->line);
	profile__free(&profile);

	ASSERT_EQ(0,
		  read_text(&profile, WITH_PARTS("[" PART("o", AT_10 ", \"calls\": 1") "]"), NULL));
	ASSERT_EQ(1, profile.functions.len);
	EXPECT_TRUE(profile.functions.items->unnamed);
	EXPECT_EQ(0x10, profile.functions.items->address);
	EXPECT_TRUE(profile__is_exact(&profile));
	profile__free(&profile);

	ASSERT_EQ(0, read_text(&profile,
			       "{\"exact\": false, \"instructions\": 1, \"functions\": []}", NULL));
	EXPECT_FALSE(profile__is_exact(&profile));
	profile__free(&profile);
}

TEST(json_that_is_not_a_profile_is_refused)
{
#define WITH_TREE(nodes) \
	"{\"instructions\": 1, \"functions\": [{\"name\": \"f\"}], \"tree\": [" nodes "]}"
#define THREAD "{\"name\": \"t\", \"parent\": null},"
	static const char *const bad[][2] = {
		{ "[]", "instructions" },
		{ "{\"instructions\": 1}", "functions" },
		{ "{\"instructions\": -1, \"functions\": []}", "instructions" },
		{ "{\"instructions\": 1, \"functions\": [{}]}", "name" },
		{ WITH_FUNCTIONS("7"), "functions" },
		{ WITH_FUNCTIONS("{\"name\": \"f\", \"object\": 7}"), "object" },
		{ WITH_FUNCTIONS("{\"name\": \"f\", \"address\": \"here\"}"), "address" },
		{ WITH_FUNCTIONS("{\"name\": \"f\", \"line\": 4294967296}"), "line" },
		{ WITH_FUNCTIONS(MOST "," MOST), "calls" },
		{ WITH_PARTS("7"), "parts" },
		{ WITH_PARTS("[]"), "parts" },
		{ WITH_PARTS("[" PART("o", ", \"calls\": 1") "]"), "parts" },
		{ WITH_PARTS("[" PART("o", AT_10 ", \"calls\": 2") "]"), "parts" },
		{ WITH_PARTS("[" PART("other", AT_10 ", \"calls\": 1") "]"), "parts" },
		{ WITH_TREE(THREAD "{\"function_index\": 0, \"part_index\": 1, \"parent\": 0}"),
		  "part_index" },
		{ WITH_TREE("{\"name\": \"f\", \"parent\": 0}"), "parent" },
		{ WITH_TREE(THREAD "{\"name\": \"f\", \"parent\": 1}"), "parent" },
		{ WITH_TREE(THREAD THREAD "{\"name\": \"f\", \"parent\": 0}"), "parent" },
		{ WITH_TREE(THREAD "{\"name\": \"g\", \"parent\": 0}"), "function_index" },
		{ WITH_TREE(THREAD "{\"function_index\": 1, \"parent\": 0}"), "function_index" },
	};
	struct rtit_error error;
	struct profile profile;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ASSERT_EQ(-EBADMSG, read_text(&profile, bad[i][0], &error));
		EXPECT_NE(NULL, strstr(error.message, bad[i][1]));
	}
	ASSERT_EQ(0,
		  read_text(&profile, WITH_TREE(THREAD "{\"name\": \"f\", \"parent\": 0}"), NULL));
	EXPECT_EQ(2, profile.nodes.items->end);
	profile__free(&profile);
}

/* Add @sign times the counts of each node to the entry for its chain of callers. */
static void count_chains(struct map *chains, const struct profile *profile, s64 sign)
{
	u64 *keys = calloc(profile->nodes.len, sizeof(*keys));

	for (size_t i = 0; i < profile->nodes.len; i++) {
		const struct call_node *node = &profile->nodes.items[i];
		s64 *counts;

		if (node->depth)
			keys[i] = mix_key(keys[node->parent],
					  function__hash(&profile->functions.items[node->index]));
		counts = map__get(chains, keys[i]) ?: calloc(3, sizeof(*counts));
		map__put(chains, keys[i], counts);
		counts[0] += sign * (s64)node->calls;
		counts[1] += sign * (s64)node->self.instructions;
		counts[2] += sign * (s64)node->total.instructions;
	}
	free(keys);
}

TEST(merging_two_call_trees_gives_their_sums)
{
	struct profile one = profile_of(4, PROFILE_STACKS), other = profile_of(5, PROFILE_STACKS);
	struct profile sum, rest;
	struct map chains = {};
	const s64 *counts;

	ASSERT_EQ(0, profile__merge(&sum, &one, &other));
	check_sums(_metadata, &sum);
	EXPECT_EQ(one.totals.instructions + other.totals.instructions, sum.totals.instructions);
	count_chains(&chains, &one, 1);
	count_chains(&chains, &other, 1);
	/* Some chains are in both trees, and each appears once in the sum. */
	EXPECT_GT(one.nodes.len + other.nodes.len - 1, chains.len);
	EXPECT_EQ(chains.len, sum.nodes.len);
	count_chains(&chains, &sum, -1);
	for (size_t cursor = 0; (counts = map__next(&chains, &cursor));)
		ASSERT_TRUE(!counts[0] && !counts[1] && !counts[2]);
	ASSERT_EQ(0, profile__subtract(&rest, &sum, &other));
	totals__free(&rest.totals);
	totals__free(&one.totals);
	EXPECT_TRUE(print_alike(&one, &rest, "folded"));
	map__free(&chains, free);
	profile__free(&one);
	profile__free(&other);
	profile__free(&sum);
	profile__free(&rest);
}

TEST_HARNESS_MAIN
