/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A setting is defined once, in a table, for the command line, the configuration file and the HTTP
 * API. The first two turn text into the JSON value that the third sends, so all have one check.
 */
#ifndef RTIT_OPTIONS_SETTING_H
#define RTIT_OPTIONS_SETTING_H

#include <jansson.h>
#include "util/error.h"

enum setting_type {
	SETTING_FLAG,
	SETTING_NUMBER,
	SETTING_SIZE, /* in JSON, bytes */
	SETTING_DURATION, /* in JSON, seconds */
	SETTING_PERCENT, /* in JSON, a number or text such as "5%" */
	SETTING_PIDS, /* a number, or a list of them */
	SETTING_CPUS,
	SETTING_TEXT,
	SETTING_PATH,
	SETTING_LIST, /* of strings */
};

/* Where a setting may be given. The command line has groups, of which a subcommand takes some. */
enum setting_scope {
	IN_API = 1 << 0,
	IN_FILE = 1 << 1, /* only the administrator names paths, and chooses what is exported */
	IN_CLI_TARGET = 1 << 2,
	IN_CLI_TRACING = 1 << 3,
	IN_CLI_TRIGGERS = 1 << 4,
	IN_CLI_START = 1 << 5,
	IN_CLI_RECORD = 1 << 6,
	IN_CLI = (1 << 7) - IN_CLI_TARGET,
};

struct setting {
	const char *name; /* in JSON, and with dashes in the file; NULL ends a table */
	enum setting_type type;
	unsigned int scope;
	s64 min; /* with @max, for numbers, sizes and durations; of a text, the least length */
	s64 max;
	bool allows_zero; /* although that is below @min */
	/* On the command line. */
	bool negated; /* the option turns off a flag that is on by default */
	char letter;
	const char *option; /* the long name, or NULL */
	const char *argument;
	const char *help;
};

struct setting_name {
	char text[32];
};

/* NULL if @table has none of that name in @scope. */
const struct setting *setting__find(const struct setting *table, const char *name,
				    unsigned int scope);

/* Below, @scope is IN_API, IN_FILE or IN_CLI. */

/* Its name as a user writes it there. */
struct setting_name setting__spell(const struct setting *setting, unsigned int scope);
/* Check a value that came as JSON. */
int setting__check(const struct setting *setting, const json_t *value, struct rtit_error *error);
/* Parse and check @text, and put it in the object @settings. A list is extended. */
int setting__parse(const struct setting *setting, const char *text, unsigned int scope,
		   json_t *settings, struct rtit_error *error);

/* The value of a SETTING_PERCENT, or 0. */
double setting__percent(const json_t *value);

#endif
