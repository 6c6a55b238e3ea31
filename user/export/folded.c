// SPDX-License-Identifier: GPL-2.0
/* Folded stacks, as flame graph tools read them: "thread;caller;function weight". */
#include <inttypes.h>
#include <string.h>
#include "export/format.h"

/* A semicolon would begin another frame. */
static char *one_frame(char *text)
{
	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	return text;
}

/* The format has no comments, so a warning is a stack that weighs nothing. */
static int print_warnings(FILE *out, const struct profile *profile)
{
	char *warnings = text__warnings_string(profile), *rest = warnings, *line;

	if (!warnings)
		return -ENOMEM;
	while ((line = strsep(&rest, "\n")) && *line)
		fprintf(out, "[%s] 0\n", one_frame(line));
	free(warnings);
	return 0;
}

/* @path has room for the longest stack, and @ends for where each of its levels ends. */
static void print_stacks(FILE *out, const struct profile *profile, char **labels, char *path,
			 char **ends)
{
	vec_for_each(node, &profile->nodes) {
		u64 weight = profile__weight(profile, node->self);
		char *at = node->depth ? stpcpy(ends[node->depth - 1], ";") : path;

		at = stpcpy(at, label_of(labels, profile, node));
		if (!node->depth && profile__has(profile, PROFILE_THREADS))
			at += sprintf(at, "-%d", profile->threads.items[node->index].tid);
		ends[node->depth] = at;
		if (weight)
			fwrite(path, 1, at - path + sprintf(at, " %" PRIu64 "\n", weight), out);
	}
}

int folded__print(FILE *out, const struct profile *profile)
{
	size_t *lengths = calloc(profile->nodes.len + 1, sizeof(*lengths)), longest = 0,
	       deepest = 0;
	char **labels = text__labels(profile), **ends = NULL, *path = NULL;
	int err = -ENOMEM;

	if (!lengths || !labels)
		goto out;
	for (char **label = labels; *label; label++)
		one_frame(*label);
	for (size_t i = 0; i < profile->nodes.len; i++) {
		const struct call_node *node = &profile->nodes.items[i];

		lengths[i] = lengths[node->parent] + strlen(label_of(labels, profile, node)) + 1;
		longest = MAX(longest, lengths[i]);
		deepest = MAX(deepest, node->depth);
	}
	path = malloc(longest + 2 * sizeof(struct short_text));
	ends = calloc(deepest + 1, sizeof(*ends));
	if (path && ends) {
		print_stacks(out, profile, labels, path, ends);
		err = print_warnings(out, profile);
	}
out:
	free(ends);
	free(path);
	text__free_labels(labels);
	free(lengths);
	return err;
}
