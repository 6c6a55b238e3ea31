// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include "capture/filter.h"
#include "image/host.h"
#include "util/file.h"
#include "util/parse.h"
#include "util/process.h"

#define SEPARATORS WHITE_SPACE ","
#define NAME_SIZE  1024

/* A number, or a function. */
struct bound {
	char name[NAME_SIZE]; /* empty if it was left out */
	u64 nth;
};

struct filter {
	const char *action;
	struct bound first;
	struct bound last;
	char file[PATH_MAX];
};

static void take_word(const char **text, const char *ends, char *word, size_t size)
{
	size_t length;

	*text += strspn(*text, WHITE_SPACE);
	length = strcspn(*text, ends);
	snprintf(word, size, "%.*s", (int)MIN(length, size), *text);
	*text += length;
}

static bool take_sign(const char **text, char sign)
{
	*text += strspn(*text, WHITE_SPACE);
	if (**text != sign)
		return false;
	++*text;
	return true;
}

static bool take_bound(const char **text, struct bound *bound)
{
	char nth[32];

	take_word(text, SEPARATORS "/@#", bound->name, sizeof(bound->name));
	if (!take_sign(text, '#'))
		return bound->name[0];
	take_word(text, SEPARATORS "/@", nth, sizeof(nth));
	return bound->name[0] && parse__number(nth, &bound->nth) && bound->nth <= INT_MAX;
}

static bool take_filter(const char **text, struct filter *filter)
{
	char action[16];

	memset(filter, 0, sizeof(*filter));
	take_word(text, SEPARATORS, action, sizeof(action));
	if (!strcasecmp(action, "filter"))
		filter->action = "filter";
	else if (!strcasecmp(action, "tracestop") || !strcasecmp(action, "stop"))
		filter->action = "stop";
	if (!filter->action || !take_bound(text, &filter->first))
		return false;
	if (take_sign(text, '/') && !take_bound(text, &filter->last))
		return false;
	if (!take_sign(text, '@'))
		return true;
	take_word(text, SEPARATORS, filter->file, sizeof(filter->file));
	return filter->file[0];
}

/* @path is NULL for the kernel. */
static int find_range(const struct filter *filter, const char *path, u64 *start, u64 *size,
		      struct rtit_error *error)
{
	const struct bound *first = &filter->first, *last = &filter->last;
	struct stat status;
	u64 last_start;
	int err = 0;

	*start = 0;
	*size = 0;
	if (!strcmp(first->name, "*"))
		*size = path && !stat(path, &status) ? status.st_size : 0;
	else if (!parse__number(first->name, start))
		err = host__find_symbol(path, first->name, first->nth, start, size, error);
	if (!err && last->name[0] && !parse__number(last->name, size)) {
		err = host__find_symbol(path, last->name, last->nth, &last_start, size, error);
		if (!err && last_start < *start)
			return error__set(error, EINVAL,
					  "in " SAY_FILTER ", %s comes before %s; swap them",
					  last->name, first->name);
		*size += err ? 0 : last_start - *start;
	}
	if (!err && !*size)
		return error__set(error, EINVAL,
				  "in " SAY_FILTER
				  ", '%s' has no size; give START / SIZE, a function, or * @ FILE",
				  first->name);
	return err;
}

static int add_filter(struct filters *filters, const struct filter *filter, s32 pid,
		      struct rtit_error *error)
{
	bool of_file = filter->file[0];
	char path[PATH_MAX] = "", *text;
	u64 start, size;
	int err = of_file ? process__find_file(pid, filter->file, path) : 0;

	if (err)
		return file__read_error(filter->file, -err, error);
	if (strpbrk(path, SEPARATORS))
		return error__set(
			error, EINVAL,
			"the kernel takes no space or comma in the path of a filter; move %s",
			path);
	err = find_range(filter, of_file ? path : NULL, &start, &size, error);
	if (err)
		return err;
	if (asprintf(&text, "%s%s%s 0x%" PRIx64 "/0x%" PRIx64 "%s%s", filters->text ?: "",
		     filters->text ? "," : "", filter->action, start, size, of_file ? "@" : "",
		     path) < 0)
		return error__no_memory(error);
	free(filters->text);
	filters->text = text;
	filters->count++;
	filters->of_files |= of_file;
	filters->of_kernel |= !of_file;
	return 0;
}

int filters__parse(struct filters *filters, const char *spec, s32 pid, struct rtit_error *error)
{
	const char *rest = spec;
	struct filter filter;
	int err;

	*filters = (struct filters){};
	do {
		if (!take_filter(&rest, &filter))
			return error__set(
				error, EINVAL,
				"cannot make sense of " SAY_FILTER
				" '%s'; give 'filter' or 'tracestop', then START [/ SIZE] [@ FILE], with no space or comma in FILE",
				spec);
		err = add_filter(filters, &filter, pid, error);
		rest += strspn(rest, SEPARATORS);
	} while (!err && *rest);
	return err;
}
