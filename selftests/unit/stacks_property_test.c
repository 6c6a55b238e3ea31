// SPDX-License-Identifier: GPL-2.0
/* Random programs with symbols: call stacks from logs and summaries, against the reference path. */
#include <inttypes.h>
#include <stdio.h>
#include "digest.h"
#include "replay.h"
#include "scene_fixture.h"
#include "simulate.h"

#define EXPECT_FOR(seed, condition) \
	ASSERT_TRUE(condition)      \
	TH_LOG("with seed %u", seed)

/* Functions begin at some of the targets of branches. Some have no symbol, and some are stubs. */
static void link_program(const struct simulation *run, unsigned int seed)
{
	static const char *const suffixes[] = { "", "", "", "@plt", ".cold", NULL };
	bool *is_target = calloc(run->code.all.len + 1, sizeof(*is_target));
	unsigned int one_in = 1 + seed / 2 % 4, count = 0;
	FILE *file = fopen("program.s", "w");
	size_t start = 0;

	if (!is_target || !file)
		err(1, "program.s");
	for (size_t i = 1; i < run->ips.len; i++)
		if (run->ips.items[i] - run->ips.items[i - 1] > 6)
			is_target[run->ips.items[i] - CODE_BASE] = true;
	for (size_t at = 1; at <= run->code.all.len; at++) {
		const char *suffix = suffixes[rand_r(&seed) % ARRAY_SIZE(suffixes)];
		char name[32];

		if (at < run->code.all.len && (!is_target[at] || rand_r(&seed) % one_in))
			continue;
		count += !suffix || *suffix != '.';
		snprintf(name, sizeof(name), "\"f%u%s%s\"", count, suffix ?: "",
			 suffix && *suffix == '.' ? ".1" : "");
		if (suffix)
			fprintf(file, ".type %s, @function\n.size %s, %zu\n%s:\n", name, name,
				at - start, name);
		count += suffix && *suffix == '.';
		while (start < at)
			fprintf(file, ".byte %u\n", run->code.all.items[start++]);
	}
	fclose(file);
	free(is_target);
	scene__run("as program.s && ld a.out -e 0 -Ttext=%x -o program", CODE_BASE);
}

static void switch_thread(struct source *source, enum sideband_kind kind, u64 time, s32 cpu,
			  s32 tid)
{
	const struct sideband event = { kind, time, cpu, tid, tid, {} };
	struct rtit_error error;

	if (machine__apply(source__machine(source), &event, &error))
		errx(1, "%s", error.message);
}

static struct digest stacks_in(struct source *source, enum digest_path path, unsigned int threads)
{
	struct rtit_error error;

	if (machine__add_elf(source__machine(source), "program", NULL, &error))
		errx(1, "%s", error.message);
	return digest__of_stacks(source, path, threads);
}

/* One thread, which at some of its switches moves to another of @nr_cpus. */
static struct source *migrating(const struct simulation *run, unsigned int nr_cpus,
				unsigned int seed)
{
	struct source *source = replay__on_cpus(&run->config, NULL, &run->trace, 0, 0);
	size_t start = 0;
	s32 cpu = 0;

	for (size_t i = 0; i <= run->switches.len; i++) {
		size_t end = i < run->switches.len ? run->switches.items[i] : run->trace.all.len;
		const struct bytes part = { { run->trace.all.items + start, end - start, 0 } };

		switch_thread(source, SIDEBAND_SWITCH_IN, TSC_AT(start), cpu, 100);
		switch_thread(source, SIDEBAND_SWITCH_OUT, TSC_AT(end) - 1, cpu, 100);
		replay__add(source, &(struct span){ .stream = cpu, .cpu = cpu, .tid = -1 }, &part,
			    0);
		cpu = rand_r(&seed) % 4 ? cpu : (s32)(rand_r(&seed) % nr_cpus);
		start = end;
	}
	return source;
}

/* The same trace on each CPU, where three threads take turns if there is a seed for @switches. */
static struct digest stacks_of(const struct simulation *run, unsigned int nr_cpus,
			       unsigned int switches, enum digest_path path, unsigned int threads)
{
	struct source *source = replay__on_cpus(&run->config, NULL, &run->trace, nr_cpus, 0);

	for (s32 cpu = 0; switches && cpu < (s32)nr_cpus; cpu++)
		vec_for_each(offset, &run->switches)
			switch_thread(source, SIDEBAND_SWITCH_IN, TSC_AT(*offset), cpu,
				      100 + 3 * cpu + rand_r(&switches) % 8 / 3);
	return stacks_in(source, path, threads);
}

TEST_F_TIMEOUT(scene, summaries_agree_with_the_reference_path, 120)
{
	for (unsigned int seed = 1; seed <= 100; seed++) {
		unsigned int switches = seed % 7 ? 0 : seed;
		struct digest reference;
		struct simulation run;

		simulate_with_damage(&run, seed, 30000);
		link_program(&run, seed);
		reference = stacks_of(&run, 1, switches, REFERENCE_PATH, 1);
		EXPECT_FOR(seed,
			   seed % 2 || (reference.instructions == 30000 && !reference.errors));
		EXPECT_FOR(seed,
			   digest__equal(reference, stacks_of(&run, 1, switches, FAST_PATH, 1)));
		simulation__free(&run);
	}
}

TEST_F_TIMEOUT(scene, segments_agree_with_the_reference_path, 120)
{
	for (unsigned int seed = 2; seed <= 12; seed += 2) {
		struct digest reference;
		struct simulation run;

		simulate(&run, seed, 300000);
		link_program(&run, seed);
		reference = stacks_of(&run, 1, seed, REFERENCE_PATH, 1);
		EXPECT_FOR(seed, reference.instructions == 300000 && !reference.errors);
		EXPECT_FOR(seed, digest__equal(reference, stacks_of(&run, 1, seed, FAST_PATH, 1)));
		simulation__free(&run);
	}
}

TEST_F_TIMEOUT(scene, a_thread_has_the_same_stacks_on_any_cpus, 120)
{
	for (unsigned int seed = 22; seed <= 34; seed += 2) {
		struct digest reference;
		struct simulation run;

		simulate(&run, seed, 400000);
		link_program(&run, seed);
		reference = stacks_in(migrating(&run, 1, seed), REFERENCE_PATH, 1);
		EXPECT_FOR(seed, reference.instructions == 400000 && !reference.errors);
		EXPECT_FOR(seed, digest__equal(reference,
					       stacks_in(migrating(&run, 3, seed), FAST_PATH, 2)));
		simulation__free(&run);
	}
}

/* Guesses about coroutines depend on how the CPUs take turns, so the reference path may differ. */
TEST_F_TIMEOUT(scene, stacks_do_not_depend_on_the_number_of_threads, 120)
{
	for (unsigned int seed = 3; seed <= 6; seed++) {
		struct simulation run;
		struct digest one;

		simulate_with_damage(&run, seed, 40000);
		link_program(&run, seed);
		one = stacks_of(&run, 40, seed, FAST_PATH_AVX2, 1);
		EXPECT_FOR(seed, seed % 2 || (one.instructions == 40 * 40000 && !one.errors));
		EXPECT_FOR(seed, digest__equal(one, stacks_of(&run, 40, seed, FAST_PATH, 3)));
		simulation__free(&run);
	}
}

TEST_HARNESS_MAIN
