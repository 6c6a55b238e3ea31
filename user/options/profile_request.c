// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "options/profile_request.h"
#include "util/parse.h"

#define IMPLY_STACKS  (PROFILE_TREE | PROFILE_DURATIONS | PROFILE_THREADS | PROFILE_BY_TIME)
#define OF_ONE_OBJECT (PROFILE_COVERAGE | PROFILE_BLOCKS)

enum {
	KEY_CHILDREN = 0x100,
	KEY_DURATIONS,
	KEY_INLINE,
	KEY_WEIGHT,
	KEY_OBJECT,
};

const struct argp_option profile_request_options[] = {
	{ "children", KEY_CHILDREN, NULL, 0, "Add time, and totals that include callees", 0 },
	{ "call-graph", 'g', NULL, 0, "Show the call tree", 0 },
	{ "durations", KEY_DURATIONS, NULL, 0, "Show each function's median, p99 and slowest call",
	  0 },
	{ "sort", 's', "KEY", 0, "Count by function (the default), thread or line", 0 },
	{ "inline", KEY_INLINE, NULL, 0, "Count an inlined function as a function of its own", 0 },
	{ "weight", KEY_WEIGHT, "W", 0, "Weigh by instructions (the default) or time", 0 },
	{ "object", KEY_OBJECT, "FILE", 0, "For lcov and bolt: only this program or library", 0 },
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
	{ 's', PROFILE_THREADS, "thread", .spelling = "--sort thread" },
	{ 's', PROFILE_LINES, "line", .spelling = "--sort line" },
	{ 's', PROFILE_THREADS, .word = "tid" },
	{ 's', PROFILE_LINES, .word = "srcline" },
	{ 's', .word = "function" },
	{ 's', .word = "sym" },
	{ 's', .word = "symbol" },
	{},
};

static bool choose(struct profile_request *request, int key, const char *word)
{
	for (const struct choice *choice = choices; choice->key; choice++) {
		if (choice->key == key && (!choice->word || !strcasecmp(word, choice->word))) {
			request->asked |= choice->flag;
			return true;
		}
	}
	return false;
}

int profile_request__parse(struct profile_request *request, int key, char *arg,
			   struct rtit_error *error)
{
	char *word;

	switch (key) {
	case KEY_OBJECT:
		request->object = arg;
		return 0;
	case KEY_WEIGHT:
		request->asked &= ~PROFILE_BY_TIME;
		if (!choose(request, key, parse__trim(arg)))
			return error__set(error, EINVAL,
					  "--weight: '%s' is not instructions or time", arg);
		return 0;
	case 's':
		while ((word = strsep(&arg, ",")))
			if (!choose(request, key, parse__trim(word)))
				return error__set(error, EINVAL,
						  "--sort: '%s' is not function, thread or line",
						  word);
		return 0;
	default:
		return choose(request, key, "") ? 0 : -ENOENT;
	}
}

static int refuse(const struct profile_request *request, const char *option, unsigned int shown,
		  unsigned int needed, struct rtit_error *error)
{
	char names[128], *at = names;

	for (const struct profile_format *format = profile_formats; format->name; format++)
		if ((format->shows & shown) || (format->needs & needed))
			at = stpcpy(stpcpy(at, " "), format->name);
	*at = '\0';
	return error__set(error, EINVAL, "%s is not for --format %s, only for:%s", option,
			  request->format->name, names);
}

int profile_request__check(const struct profile_request *request, struct rtit_error *error)
{
	for (const struct choice *choice = choices; choice->key; choice++)
		if (request->asked & choice->flag & ~request->format->shows)
			return refuse(request, choice->spelling, choice->flag, 0, error);
	if (request->object && !(request->format->needs & OF_ONE_OBJECT))
		return refuse(request, "--object", 0, OF_ONE_OBJECT, error);
	return 0;
}

unsigned int profile_request__flags(const struct profile_request *request)
{
	unsigned int flags = request->asked | (request->asked & IMPLY_STACKS ? PROFILE_STACKS : 0);
	unsigned int needs = request->format->needs;

	if ((flags & PROFILE_LINES) && (flags & PROFILE_STACKS) && !(needs & PROFILE_LINES))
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
	return !left && !request->object;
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
