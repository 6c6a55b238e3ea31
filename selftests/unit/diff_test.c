// SPDX-License-Identifier: GPL-2.0
/* How functions and lines are matched between builds. */
#include <stdio.h>
#include <string.h>
#include "profile/diff.h"
#include "kselftest_harness.h"

FIXTURE(diff)
{
	struct profile inputs[NR_SIDES];
	struct diff diff;
	char text[1024];
};

FIXTURE_SETUP(diff)
{
}

FIXTURE_TEARDOWN(diff)
{
	diff__free(&self->diff);
	for_each_side(side)
		profile__free(&self->inputs[side]);
}

/* A name of "+" makes an unnamed function. */
static struct function *add(struct profile *profile, const char *object, const char *name,
			    u64 address, u64 instructions)
{
	const struct function function = { name,
					   object,
					   *name == '+' ? NULL : name,
					   .address = address,
					   .unnamed = *name == '+',
					   .calls = 1,
					   .self.instructions = instructions };

	if (profile__add_function(profile, &function))
		abort();
	return &profile->functions.items[profile->functions.len - 1];
}

static void add_line(struct profile *profile, u32 line, u64 instructions)
{
	const struct profile_line row = { "/src/a.c", line, .self.instructions = instructions };

	if (vec_add(&profile->lines, row))
		abort();
}

/* Each row that has changed, the largest first. */
static const char *changes(FIXTURE_DATA(diff) * self, unsigned int flag)
{
	const struct profile *old = &self->diff.sides[OLD], *new = &self->diff.sides[NEW];
	FILE *out = fmemopen(self->text, sizeof(self->text), "w");
	struct changes rows = {};

	diff__free(&self->diff);
	if (!out ||
	    diff__new(&self->diff, &self->inputs[OLD], &self->inputs[NEW],
		      PROFILE_FUNCTIONS | flag) ||
	    diff__list(&self->diff, flag, &rows))
		abort();
	self->text[0] = '\0';
	vec_for_each(row, &rows) {
		if (change__is_none(row))
			continue;
		if (flag == PROFILE_LINES)
			fprintf(out, "%u>%u", old->lines.items[row->index].line,
				new->lines.items[row->index].line);
		else
			fputs(function__label(&new->functions.items[row->index]), out);
		fprintf(out, " %+d; ",
			(int)(row->self[NEW].instructions - row->self[OLD].instructions));
	}
	fclose(out);
	vec_free(&rows);
	return self->text;
}

#define OLD_IN (&self->inputs[OLD])
#define NEW_IN (&self->inputs[NEW])

TEST_F(diff, parts_and_copies_are_their_function)
{
	add(OLD_IN, "/a/prog", "parse", 0x100, 50);
	add(OLD_IN, "/a/prog", "scan.isra.0", 0x200, 7);
	add(OLD_IN, "/a/prog", "runtime.clone", 0x300, 3);
	add(NEW_IN, "/b/prog", "parse", 0x180, 10);
	add(NEW_IN, "/b/prog", "parse.part.0", 0x280, 38);
	add(NEW_IN, "/b/prog", "parse.cold", 0x80, 2);
	add(NEW_IN, "/b/prog", "scan.constprop.1.llvm.123", 0x380, 9);
	add(NEW_IN, "/b/prog", "runtime.part", 0x400, 3);
	EXPECT_STREQ("runtime.part +3; runtime.clone -3; scan +2; ",
		     changes(self, PROFILE_FUNCTIONS));
}

TEST_F(diff, overloads_are_apart_and_rust_hashes_are_not)
{
	add(OLD_IN, "prog", "put", 1, 10)->signature = "put(int)";
	add(OLD_IN, "prog", "put", 2, 20)->signature = "put(char)";
	add(OLD_IN, "prog", "get", 3, 5)->signature = "get(int)";
	add(OLD_IN, "prog", "a::b", 4, 5)->signature = "a::b::h0123456789abcdef";
	add(NEW_IN, "prog", "put", 1, 21)->signature = "put(char) [clone .isra.0]";
	add(NEW_IN, "prog", "put", 2, 6)->signature = "put(int)";
	add(NEW_IN, "prog", "get", 3, 5)->signature = "get(long)";
	add(NEW_IN, "prog", "a::b", 4, 5)->signature = "a::b::hfedcba9876543210";
	EXPECT_STREQ("put(int) -4; put(char) +1; ", changes(self, PROFILE_FUNCTIONS));
}

TEST_F(diff, static_functions_are_apart_by_file)
{
	add(OLD_IN, "prog", "init", 1, 10)->file = "/old/a.c";
	add(OLD_IN, "prog", "init", 2, 20)->file = "/old/b.c";
	add(NEW_IN, "prog", "init", 1, 20)->file = "/new/b.c";
	add(NEW_IN, "prog", "init", 2, 13)->file = "/new/a.c";
	EXPECT_STREQ("init (a.c) +3; ", changes(self, PROFILE_FUNCTIONS));
}

TEST_F(diff, objects_are_matched_by_name_version_or_functions)
{
	add(OLD_IN, "/lib/libz.so.1.2", "step", 1, 10);
	add(OLD_IN, "/tmp/perf-12.map", "step", 1, 20);
	add(OLD_IN, "/a/libv1.so", "own", 1, 30);
	add(OLD_IN, "/a/libgone.so", "other", 1, 4);
	add(NEW_IN, "/opt/libz.so.1.3", "step", 2, 11);
	add(NEW_IN, "/tmp/perf-345.map", "step", 2, 22);
	add(NEW_IN, "/a/libv2.so", "own", 2, 33);
	EXPECT_STREQ("other -4; own +3; step +2; step +1; ", changes(self, PROFILE_FUNCTIONS));
}

TEST_F(diff, unnamed_code_is_matched_only_if_it_has_not_moved)
{
	add(OLD_IN, "/a/old", "+10", 0x10, 10);
	add(OLD_IN, "/a/old", "+20", 0x20, 20);
	add(NEW_IN, "/a/new", "+10", 0x10, 12);
	add(NEW_IN, "/a/new", "+20", 0x20, 25);
	EXPECT_STREQ("+20 +5; +10 +2; ", changes(self, PROFILE_FUNCTIONS));
	NEW_IN->functions.items[1].address = 0x28;
	EXPECT_STREQ("[unknown] +7; ", changes(self, PROFILE_FUNCTIONS));
	EXPECT_EQ(1, self->diff.summed_objects.len);
}

TEST_F(diff, lines_that_swap_their_counts_have_not_moved)
{
	static const u64 counts[NR_SIDES][6] = { { 7, 9, 100, 5, 3, 0 }, { 7, 9, 5, 100, 3, 1 } };

	for_each_side(side) {
		add(&self->inputs[side], "prog", "f", 1, 0);
		for (u32 i = 0; i < 6; i++)
			if (counts[side][i])
				add_line(&self->inputs[side], 10 + i, counts[side][i]);
	}
	EXPECT_STREQ("13>13 +95; 12>12 -95; 0>15 +1; ", changes(self, PROFILE_LINES));
}

/* A function of any size, moved down its file, with lines put in or taken out at one place. */
TEST_F(diff, a_patch_is_found_among_moved_lines)
{
	unsigned int seed = 1;
	char expected[64];

	add(OLD_IN, "prog", "f", 1, 0);
	add(NEW_IN, "prog", "f", 1, 0);
	for (int round = 0; round < 200; round++) {
		u32 count = 4 + rand_r(&seed) % (round % 50 ? 30 : 1500),
		    at = 2 + rand_r(&seed) % (count - 3);
		u32 line = 1, moved = rand_r(&seed) % 100, patch = 0;
		enum side longer = round % 2;

		OLD_IN->lines.len = 0;
		NEW_IN->lines.len = 0;
		for (u32 i = 0; i < count; i++, line += 1 + rand_r(&seed) % 3) {
			u64 instructions = 1 + rand_r(&seed) % 50;

			if (i == at) {
				patch = line + moved++;
				add_line(&self->inputs[longer], patch, 1000);
			}
			add_line(&self->inputs[!longer], line, instructions);
			add_line(&self->inputs[longer], line + moved, instructions);
		}
		snprintf(expected, sizeof(expected),
			 longer == NEW ? "0>%u +1000; " : "%u>0 -1000; ", patch);
		ASSERT_STREQ(expected, changes(self, PROFILE_LINES));
	}
}

TEST_HARNESS_MAIN
