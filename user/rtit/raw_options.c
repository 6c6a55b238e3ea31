// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "rtit/raw_options.h"
#include "util/parse.h"

/* Cut ":NUMBER" off the end of @path. A file's name may have colons of its own. */
static bool take_base(char *path, u64 *base)
{
	char *colon = strrchr(path, ':');

	if (!colon || !parse__number(colon + 1, base))
		return false;
	*colon = '\0';
	return true;
}

/* Cut ":FROM" or ":FROM-TO" off the end of the path, if it is there. */
static void take_range(struct cli_image *image)
{
	char *colon = strrchr(image->path, ':');
	char *dash = colon ? strchr(colon, '-') : NULL;
	u64 to = UINT64_MAX;

	if (dash && !parse__number(dash + 1, &to))
		return;
	if (dash)
		*dash = '\0';
	if (take_base(image->path, &image->from))
		image->to = to;
	else if (dash)
		*dash = '-';
}

int raw_options__add_image(const struct argp_state *state, const char *arg, bool elf)
{
	struct cli *cli = state->input;
	struct cli_image *image = vec_push(&cli->images);

	if (!image)
		return -ENOMEM;
	*image = (struct cli_image){ .path = strdup(arg), .to = UINT64_MAX, .elf = elf };
	if (!image->path)
		return -ENOMEM;
	image->has_base = take_base(image->path, &image->base);
	if (elf)
		return 0;
	if (!image->has_base)
		cli__usage_error(state,
				 "--raw takes FILE[:FROM-TO]:BASE, as code:0x400000, not '%s'",
				 arg);
	take_range(image);
	if (image->from >= image->to)
		cli__usage_error(state, "in --raw '%s', FROM must be below TO", arg);
	return 0;
}

void raw_options__set_cpu_model(const struct argp_state *state, const char *arg)
{
	struct cli *cli = state->input;
	char copy[64], *rest = copy;
	u64 parts[3] = {};
	bool valid = strchr(arg, '/');

	snprintf(copy, sizeof(copy), "%s", arg);
	for (size_t i = 0; valid && rest; i++)
		valid = i < ARRAY_SIZE(parts) && parse__number(strsep(&rest, "/"), &parts[i]) &&
			parts[i] <= UINT8_MAX;
	if (!valid)
		cli__usage_error(state,
				 "--cpu-model takes FAMILY/MODEL/STEPPING, as 6/94/3, not '%s'",
				 arg);
	cli->cpu = (struct cpu_model){ parts[0], parts[1], parts[2] };
}
