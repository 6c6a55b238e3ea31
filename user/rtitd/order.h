/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a capture is to be. A client sends it as a JSON object, and a section of the configuration
 * file is turned into one, so that both have the same settings and the same checks.
 */
#ifndef RTITD_ORDER_H
#define RTITD_ORDER_H

#include <jansson.h>
#include "capture/options.h"
#include "util/error.h"
#include "util/process.h"

#define MAX_NAME_LENGTH 32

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

enum setting_scope {
	SCOPE_CLIENT = 1,
	SCOPE_FILE = 2, /* only the administrator names paths, and chooses what is exported */
	SCOPE_BOTH = 3,
};

struct setting {
	const char *name; /* NULL ends a table */
	enum setting_type type;
	enum setting_scope scope;
	s64 min; /* with @max, for numbers, sizes and durations */
	s64 max;
};

extern const struct setting order_settings[];

/* NULL if @table has none by that name in @scope. */
const struct setting *setting__find(const struct setting *table, const char *name,
				    enum setting_scope scope);
/* The message says what the value must be, and is to follow the setting's name. */
int setting__check(const struct setting *setting, const json_t *value, struct rtit_error *error);

struct order {
	json_t *json; /* never changed; the strings of @options are in it */
	char name[MAX_NAME_LENGTH + 1]; /* empty unless it is from the configuration file */
	struct capture_options options;
	bool totals;
	bool stacks;
	bool durations;
	bool triggers;
	bool exported;

	/* After target__find(). */
	struct pids more_pids;
	struct pids excluded;
	char *cgroup;
	u64 identity; /* differs for a new process or cgroup of the same number or name */
	char target[256]; /* for people */
};

/* @name is NULL for a client's order. It takes a reference to @json. */
int order__new(struct order **order, json_t *json, const char *name, struct rtit_error *error);
void order__free(struct order *order);

/* These give 0 or NULL for a setting that is absent. */
s64 order__number(const struct order *order, const char *name);
const char *order__text(const struct order *order, const char *name);

#endif
