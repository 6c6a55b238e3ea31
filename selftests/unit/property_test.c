// SPDX-License-Identifier: GPL-2.0
/* Random programs: the decoder against what ran, against libipt, and against itself. */
#include <intel-pt.h>
#include <inttypes.h>
#include "digest.h"
#include "flow/interleave.h"
#include "replay.h"
#include "simulate.h"
#include <kselftest_harness.h>

#define SEEDS 100

#define EXPECT_FOR(seed, condition) \
	ASSERT_TRUE(condition)      \
	TH_LOG("with seed %u", seed)

static struct source *source_of(const struct simulation *run, unsigned int cuts)
{
	return replay__simple(&run->config, &run->code, &run->trace, cuts);
}

static bool matches_truth(const struct simulation *run, const char *words)
{
	vec_for_each(ip, &run->ips)
		if (strtoull(words, (char **)&words, 16) != *ip)
			return false;
	return !*words;
}

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid __maybe_unused, u64 ip,
		     void *context)
{
	const struct bytes *code = context;

	if (ip - CODE_BASE >= code->all.len)
		return -pte_nomap;
	size = MIN(size, code->all.len - (ip - CODE_BASE));
	memcpy(buffer, code->all.items + (ip - CODE_BASE), size);
	return size;
}

static bool libipt_matches_truth(struct simulation *run)
{
	struct pt_config config = { .size = sizeof(config),
				    .begin = run->trace.all.items,
				    .end = run->trace.all.items + run->trace.all.len };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	struct pt_event event;
	struct pt_insn insn;
	size_t count = 0;
	int status;

	pt_image_set_callback(pt_insn_get_image(decoder), read_code, &run->code);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status >= 0 && (count == run->ips.len || insn.ip != run->ips.items[count++]))
			break;
	}
	pt_insn_free_decoder(decoder);
	return status == -pte_eos && count == run->ips.len;
}

TEST(instructions_are_what_ran_and_what_libipt_finds)
{
	for (unsigned int seed = 1; seed <= 3 * SEEDS; seed++) {
		struct simulation run;

		simulate(&run, seed, 3000);
		EXPECT_FOR(seed,
			   matches_truth(&run, replay__decode(source_of(&run, 0), "i1ie", false)));
		EXPECT_FOR(seed, libipt_matches_truth(&run));
		simulation__free(&run);
	}
}

TEST(a_trace_in_pieces_decodes_as_it_does_whole)
{
	static const char *const letters[] = { "i7ibxwpIe", "qibpe", "qqip" };

	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct simulation run;

		simulate_with_damage(&run, seed, 3000);
		for (size_t i = 0; i < ARRAY_SIZE(letters); i++) {
			char *whole = strdup(replay__decode(source_of(&run, 0), letters[i], true));
			bool same = !strcmp(whole, replay__decode(source_of(&run, seed), letters[i],
								  true));

			free(whole);
			EXPECT_FOR(seed, same);
		}
		simulation__free(&run);
	}
}

TEST(the_fast_path_agrees_with_the_reference_path)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct simulation run;

		simulate_with_damage(&run, seed, 20000);
		for (int detail = DETAIL_TOTALS; detail <= DETAIL_CALLS; detail++) {
			struct digest reference = digest__of(source_of(&run, 0), detail,
							     REFERENCE_PATH, 1);

			EXPECT_FOR(seed, seed % 2 || (reference.instructions == 20000 &&
						      !reference.errors));
			EXPECT_FOR(seed,
				   digest__equal(reference, digest__of(source_of(&run, 0), detail,
								       FAST_PATH, 1)));
			EXPECT_FOR(seed,
				   digest__equal(reference, digest__of(source_of(&run, seed),
								       detail, FAST_PATH, 1)));
		}
		simulation__free(&run);
	}
}

TEST(a_loop_that_needs_no_trace_ends_the_fast_path)
{
	static const char *const loops[] = { "call 1006", "jmp 1006", "nop5; call 1006" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(loops); i++) {
		struct simulation run = { .config.no_retcomp = i % 2 };

		spell__code(&run.code, CODE_BASE, "jcc 1000; %s", loops[i / 2]);
		spell__trace(&run.trace, "psb; fup 1000; psbend; tnt T; tnt NT; psb; psbend");
		for (int detail = DETAIL_TOTALS; detail <= DETAIL_CALLS; detail++) {
			struct digest reference = digest__of(source_of(&run, 0), detail,
							     REFERENCE_PATH, 1);

			EXPECT_EQ(1U, reference.errors);
			EXPECT_TRUE(digest__equal(reference, digest__of(source_of(&run, 0), detail,
									FAST_PATH, 1)));
		}
		simulation__free(&run);
	}
}

static void repeat(struct bytes *trace, size_t size)
{
	for (size_t i = 0, once = trace->all.len; trace->all.len < size || i % once; i++)
		bytes__put(trace, trace->all.items[i], 1);
}

/* These traces are long enough to fill an interleaved group. */
TEST(interleaving_and_threads_agree_with_the_reference_path)
{
	for (unsigned int seed = 1; seed <= 6; seed++) {
		struct simulation run;

		simulate_with_damage(&run, seed, 300000);
		repeat(&run.trace, 3 << 19);
		for (int detail = DETAIL_TOTALS; detail <= DETAIL_EDGES; detail++) {
			struct digest reference = digest__of(source_of(&run, 0), detail,
							     REFERENCE_PATH, 1);

			EXPECT_FOR(seed,
				   digest__equal(reference, digest__of(source_of(&run, 0), detail,
								       FAST_PATH_AVX2, 1)));
			EXPECT_FOR(seed,
				   digest__equal(reference, digest__of(source_of(&run, 0), detail,
								       FAST_PATH, DIGEST_THREADS)));
		}
		simulation__free(&run);
	}
}

static struct digest digest_on_cpus(const struct simulation *run, unsigned int seed,
				    enum flow_detail detail, enum digest_path path)
{
	/* That many streams fill a group. Call events are in order only within one. */
	unsigned int nr_cpus = detail == DETAIL_CALLS ? 1 : INTERLEAVE_SIZE;

	return digest__of(replay__on_cpus(&run->config, &run->code, &run->trace, nr_cpus, seed),
			  detail, path, 1);
}

TEST(fast_paths_agree_across_context_switches_with_and_without_avx2)
{
	if (!__builtin_cpu_supports("avx2"))
		TH_LOG("this processor has no AVX2, so only the scalar path is compared");
	for (unsigned int seed = 1; seed <= 36; seed++) {
		unsigned int switches = seed % 5 ? seed : 0;
		struct simulation run;

		simulate_with_damage(&run, seed, 20000);
		for (int detail = DETAIL_TOTALS; detail <= DETAIL_CALLS; detail++) {
			struct digest reference = digest_on_cpus(&run, switches, detail,
								 REFERENCE_PATH);

			EXPECT_FOR(seed, seed % 2 || (reference.instructions && !reference.errors));
			for (int path = FAST_PATH; path <= FAST_PATH_NO_AVX2; path++)
				EXPECT_FOR(seed,
					   digest__equal(reference, digest_on_cpus(&run, switches,
										   detail, path)));
		}
		simulation__free(&run);
	}
}

/* Two threads may link a block at once, each to a copy of its own. */
TEST(a_link_between_blocks_never_changes)
{
	struct block_cache *cache = block_cache__new(false);
	struct simulation run = {};
	struct block *block;
	struct source *source;
	struct view view;

	spell__code(&run.code, CODE_BASE, "jcc 1000; ret");
	source = source_of(&run, 0);
	machine__user_view(source__machine(source), -1, 0, &view);
	block = (struct block *)block_cache__get(cache, &view, MODE_64, CODE_BASE);
	ASSERT_TRUE(block);
	block->next[false] = block;
	EXPECT_TRUE(block__link(cache, &view, block, false) == block);
	EXPECT_TRUE(block->next[false] == block);
	block_cache__free(cache);
	source__close(source);
	simulation__free(&run);
}

/* More blocks and paths than the caches may hold: a row of branches, run through twice. */
TEST(caches_are_bounded_and_lose_nothing)
{
	const size_t branches = 6 * 300000;
	struct simulation run = {};

	for (size_t i = 0; i < branches; i++)
		bytes__put(&run.code, 0x0074, 2);
	spell__code(&run.code, CODE_BASE, "jmp*");
	for (size_t i = 0; i < 2 * branches; i += 6) {
		if (i % 60000 == 0)
			spell__trace(&run.trace, "psb; mode64; fup %zx; psbend",
				     CODE_BASE + 2 * (i % branches));
		bytes__put(&run.trace, 0x80, 1);
		if ((i + 6) % branches == 0)
			spell__trace(&run.trace, "tip %x", CODE_BASE);
	}
	for (unsigned int threads = 1; threads <= 2; threads++) {
		struct digest digest = digest__of(source_of(&run, 0), DETAIL_EDGES, FAST_PATH,
						  threads);

		EXPECT_EQ(2 * (branches + 1), digest.instructions);
		EXPECT_EQ(0U, digest.errors);
	}
	simulation__free(&run);
}

/* More matches and call events than the caches may hold: random runs of a loop, each five times. */
TEST(matches_are_bounded_and_lose_nothing)
{
	const size_t runs = 16000, size = 30;
	struct simulation run = {};
	unsigned int seed = 1;

	spell__code(&run.code, CODE_BASE, "call 1010; jcc 1000; jmp 1000; ret");
	for (size_t i = 0; i < 5 * runs; i++) {
		unsigned int bits = seed += !(i % 5);

		if (i % 500 == 0)
			spell__trace(&run.trace, "psb; mode64; fup 1000; psbend");
		/* Every other bit is a return. */
		for (size_t j = 0; j < size; j++)
			bytes__put(&run.trace, 0xd4 | (rand_r(&bits) & 0x2a), 1);
		spell__trace(&run.trace, "mtc 0");
	}
	for (int detail = DETAIL_EDGES; detail <= DETAIL_CALLS; detail++) {
		struct digest reference = digest__of(source_of(&run, 0), detail, REFERENCE_PATH, 1);

		EXPECT_LE(5 * runs * size * 9, reference.instructions);
		EXPECT_EQ(0U, reference.errors);
		EXPECT_TRUE(digest__equal(reference,
					  digest__of(source_of(&run, 0), detail, FAST_PATH, 1)));
	}
	simulation__free(&run);
}

TEST(a_stream_with_few_psbs_has_the_same_call_events)
{
	struct simulation run = {};
	struct digest reference;

	spell__code(&run.code, CODE_BASE, "call 1010; jcc 1000; jmp 1000; ret");
	for (size_t i = 0; i < 3 << 20; i++) {
		if (i % 100000 == 0 && i < 500000)
			spell__trace(&run.trace, "psb; mode64; fup 1000; psbend");
		bytes__put(&run.trace, i % 16 ? 0 : 0xfe, 1);
	}
	reference = digest__of(source_of(&run, 0), DETAIL_CALLS, REFERENCE_PATH, 1);
	EXPECT_EQ(9U * (3 << 16), reference.instructions);
	EXPECT_TRUE(digest__equal(reference,
				  digest__of(source_of(&run, 0), DETAIL_CALLS, FAST_PATH, 2)));
	simulation__free(&run);
}

TEST_HARNESS_MAIN
