// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "options/profile_request.h"
#include "profile/groups.h"
#include "util/parse.h"

#define IMPLY_STACKS (PROFILE_TREE | PROFILE_DURATIONS | PROFILE_THREADS | PROFILE_BY_TIME)
#define SORT_KEYS    (PROFILE_FUNCTIONS | PROFILE_LINES | PROFILE_THREADS | PROFILE_GROUPS)

enum {
	KEY_CHILDREN = 0x100,
	KEY_DURATIONS,
	KEY_INLINE,
	KEY_WEIGHT,
};

const struct argp_option profile_request_options[] = {
	{ "children", KEY_CHILDREN, NULL, 0, "Add time, and totals that include callees", 0 },
	{ "call-graph", 'g', NULL, 0, "Show the call tree", 0 },
	{ "durations", KEY_DURATIONS, NULL, 0, "Show each function's median, p99 and slowest call",
	  0 },
	{ "sort", 's', "KEY", 0,
	  "Count by function (the default), line, object, thread, process or command", 0 },
	{ "inline", KEY_INLINE, NULL, 0, "Count an inlined function as a function of its own", 0 },
	{ "weight", KEY_WEIGHT, "W", 0, "Weigh by instructions (the default) or time", 0 },
	{},
};

/* What each option asks for. The later rows of a flag have perf's words for it. */
static const struct choice {
	int key;
	unsigned int flag;
	const char *word; /* the option's argument, if it has one */
	const char *spelling; /* for messages */
	const char *parameter; /* of a query, or NULL */
} choices[] = {
	{ KEY_CHILDREN, PROFILE_STACKS, NULL, "--children", "stacks" },
	{ 'g', PROFILE_TREE, NULL, "--call-graph", "tree" },
	{ KEY_DURATIONS, PROFILE_DURATIONS, NULL, "--durations", "durations" },
	{ KEY_INLINE, PROFILE_INLINED, .spelling = "--inline" },
	{ KEY_WEIGHT, PROFILE_BY_TIME, "time", "--weight time", "by_time" },
	{ KEY_WEIGHT, .word = "instructions" },
	{ 's', PROFILE_FUNCTIONS, "function", .spelling = "--sort function" },
	{ 's', PROFILE_LINES, "line", .spelling = "--sort line" },
	{ 's', PROFILE_TREE, "stack", .spelling = "--sort stack" },
	{ 's', PROFILE_OBJECTS, "object", .spelling = "--sort object" },
	{ 's', PROFILE_THREADS, "thread", .spelling = "--sort thread" },
	{ 's', PROFILE_PROCESSES, "process", .spelling = "--sort process" },
	{ 's', PROFILE_COMMANDS, "command", .spelling = "--sort command" },
	{ 's', PROFILE_FUNCTIONS, .word = "sym" },
	{ 's', PROFILE_FUNCTIONS, .word = "symbol" },
	{ 's', PROFILE_LINES, .word = "srcline" },
	{ 's', PROFILE_OBJECTS, .word = "dso" },
	{ 's', PROFILE_THREADS, .word = "tid" },
	{ 's', PROFILE_PROCESSES, .word = "pid" },
	{ 's', PROFILE_COMMANDS, .word = "comm" },
	{},
};

static const struct choice *find(int key, const char *word)
{
	for (const struct choice *choice = choices; choice->key; choice++)
		if (choice->key == key && (!choice->word || !strcasecmp(word, choice->word)))
			return choice;
	return NULL;
}

static int refuse_key(const char *word, unsigned int allowed, struct rtit_error *error)
{
	char names[128], *at = names;

	for (const struct choice *choice = choices; choice->key; choice++)
		if (choice->key == 's' && choice->spelling && (choice->flag & allowed))
			at = stpcpy(stpcpy(at, at == names ? "" : ", "), choice->word);
	return error__set(error, EINVAL, "--sort: '%s' is not one of %s", word, names);
}

int sort_keys__parse(char *keys, unsigned int allowed, unsigned int *flags,
		     struct rtit_error *error)
{
	for (char *word; (word = strsep(&keys, ","));) {
		const struct choice *choice = find('s', parse__trim(word));

		if (!choice || !(choice->flag & allowed))
			return refuse_key(word, allowed, error);
		*flags |= choice->flag;
	}
	return 0;
}

int weight__parse(char *weight, unsigned int *flags, struct rtit_error *error)
{
	const struct choice *choice = find(KEY_WEIGHT, parse__trim(weight));

	if (!choice)
		return error__set(error, EINVAL, "--weight: '%s' is not instructions or time",
				  weight);
	*flags = (*flags & ~PROFILE_BY_TIME) | choice->flag;
	return 0;
}

int profile_request__parse(struct profile_request *request, int key, char *arg,
			   struct rtit_error *error)
{
	const struct choice *choice;

	if (key == 's')
		return sort_keys__parse(arg, SORT_KEYS | PROFILE_TREE, &request->asked, error);
	if (key == KEY_WEIGHT)
		return weight__parse(arg, &request->asked, error);
	choice = find(key, "");
	request->asked |= choice ? choice->flag : 0;
	return choice ? 0 : -ENOENT;
}

static int refuse(const struct profile_request *request, const struct choice *choice,
		  struct rtit_error *error)
{
	char names[128], *at = names;

	for (const struct profile_format *format = profile_formats; format->name; format++)
		if (format->shows & choice->flag)
			at = stpcpy(stpcpy(at, " "), format->name);
	*at = '\0';
	return error__set(error, EINVAL, "%s is not for --format %s, only for:%s", choice->spelling,
			  request->format->name, names);
}

int profile_request__check(const struct profile_request *request, struct rtit_error *error)
{
	unsigned int unshown = request->asked & ~(request->format->shows | PROFILE_FUNCTIONS);

	for (const struct choice *choice = choices; choice->key; choice++)
		if (unshown & choice->flag)
			return refuse(request, choice, error);
	if ((request->asked & PROFILE_TASKS) && (request->asked & PROFILE_BY_TIME))
		return error__set(
			error, EINVAL,
			"commands and processes have only instructions; for time, use --sort thread");
	return 0;
}

unsigned int profile_request__flags(const struct profile_request *request)
{
	unsigned int flags = request->asked | (request->asked & IMPLY_STACKS ? PROFILE_STACKS : 0);
	unsigned int needs = request->format->needs;

	if (request->with_lines && !(flags & PROFILE_FUNCTIONS))
		flags |= request->format->prefers;
	if ((flags & PROFILE_LINES) && ((flags | needs) & PROFILE_STACKS) &&
	    !(needs & PROFILE_LINES))
		flags |= PROFILE_LINE_TOTALS;
	return flags | needs;
}

bool profile_request__to_query(const struct profile_request *request, struct profile_query *query)
{
	unsigned int left = request->asked | (profile_request__flags(request) & PROFILE_STACKS);
	char *at = stpcpy(query->text, request->format->name);

	for (const struct choice *choice = choices; choice->key; choice++) {
		if (!choice->parameter || !(left & choice->flag))
			continue;
		at += sprintf(at, "&%s=1", choice->parameter);
		left &= ~choice->flag;
	}
	return !(left & ~PROFILE_FUNCTIONS);
}

void profile_request__from_query(struct profile_request *request,
				 bool (*is_set)(void *context, const char *name), void *context)
{
	for (const struct choice *choice = choices; choice->key; choice++)
		if (choice->parameter && is_set(context, choice->parameter))
			request->asked |= choice->flag;
}

int profile_format__find(const struct profile_format *formats, const char *name,
			 const struct profile_format **format, struct rtit_error *error)
{
	char names[128], *at = names;

	for (*format = formats; (*format)->name; ++*format) {
		if (!strcasecmp(name, (*format)->name))
			return 0;
		at = stpcpy(stpcpy(at, at == names ? "" : ", "), (*format)->name);
	}
	return error__set(error, EINVAL, "format '%s' is not one of %s", name, names);
}
