// SPDX-License-Identifier: GPL-2.0
/* A profile in JSON: it is refused with a message, or it can be combined and written again. */
#include "fuzz.h"
#include "profile/json.h"

static void write_and_free(struct profile *profile)
{
	static FILE *nowhere;

	nowhere = nowhere ?: fopen("/dev/null", "we");
	fuzz__require(nowhere && !profile__write_json(nowhere, profile));
	profile__free(profile);
}

static void check_indices(const struct profile *profile)
{
	vec_for_each(line, &profile->lines)
		fuzz__require(line->function < profile->functions.len);
	vec_for_each(node, &profile->nodes) {
		size_t index = node - profile->nodes.items;

		fuzz__require(node->parent <= index && node->end > index &&
			      node->end <= profile->nodes.items[node->parent].end);
		fuzz__require(node->index <
			      (node->depth ? profile->functions.len : profile->threads.len));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	json_t *json = json_loadb((const char *)data, size, 0, NULL);
	struct profile profile, combined;
	struct rtit_error error = {};
	int err = profile__read_json(&profile, json, &error);

	json_decref(json);
	if (err) {
		fuzz__require(error.message[0]);
		return 0;
	}
	check_indices(&profile);
	fuzz__require(!profile__merge(&combined, &profile, &profile));
	write_and_free(&combined);
	fuzz__require(!profile__subtract(&combined, &profile, &profile));
	write_and_free(&combined);
	write_and_free(&profile);
	return 0;
}
