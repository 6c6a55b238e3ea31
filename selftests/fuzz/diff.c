// SPDX-License-Identifier: GPL-2.0
/* Two JSON profiles, separated by a NUL, are compared in every way. */
#include <string.h>
#include "export/diff.h"
#include "fuzz.h"
#include "profile/groups.h"
#include "profile/json.h"

static bool load(struct profile *profile, const u8 *data, size_t size)
{
	json_t *json = json_loadb((const char *)data, size, 0, NULL);
	bool loaded = json && !profile__read_json(profile, json, NULL);

	json_decref(json);
	return loaded;
}

/* However functions and lines are matched, no instruction is lost or counted twice. */
static void check_sums(const struct profile *input, const struct profile *side)
{
	u64 sum = 0;

	vec_for_each(function, &input->functions)
		sum += function->self.instructions;
	vec_for_each(function, &side->functions)
		sum -= function->self.instructions;
	vec_for_each(line, &input->lines)
		sum += line->self.instructions;
	vec_for_each(line, &side->lines)
		sum -= line->self.instructions;
	vec_for_each(node, &input->nodes)
		sum += node->self.instructions;
	vec_for_each(node, &side->nodes)
		sum -= node->self.instructions;
	if (sum)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "old", "new" };
	static FILE *out;
	const u8 *end = memchr(data, 0, size);
	struct profile old = {}, new = {};
	struct diff diff = {};

	out = out ?: fopen("/dev/null", "we");
	if (end && load(&old, data, end - data) && load(&new, end + 1, data + size - end - 1) &&
	    !diff__new(&diff, &old, &new,
		       PROFILE_FUNCTIONS | PROFILE_LINES | PROFILE_STACKS | PROFILE_TREE |
			       PROFILE_GROUPS | (new.flags &PROFILE_BY_TIME))) {
		check_sums(&old, &diff.sides[OLD]);
		check_sums(&new, &diff.sides[NEW]);
		diff__print(out, &diff, names);
		diff__print_json(out, &diff, names);
		diff__print_svg(out, &diff, names);
	}
	diff__free(&diff);
	profile__free(&old);
	profile__free(&new);
	return 0;
}
