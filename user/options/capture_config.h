/* SPDX-License-Identifier: GPL-2.0 */
/* What to trace and how, from a command line, an API request or a [capture] section. */
#ifndef RTIT_OPTIONS_CAPTURE_CONFIG_H
#define RTIT_OPTIONS_CAPTURE_CONFIG_H

#include "capture/options.h"
#include "options/setting.h"
#include "trigger/shared.h"
#include "trigger/watch.h"
#include "util/process.h"

#define MAX_NAME_LENGTH 32

extern const struct setting capture_settings[];

struct capture_config {
	json_t *json; /* the settings; never changed, and the strings of @options are in it */
	char name[MAX_NAME_LENGTH + 1]; /* of its section in the file, or empty */
	struct capture_options options;
	struct pids more_pids; /* for @options */
	struct trigger triggers[MAX_TRIGGERS];
	struct watch_options watch; /* with @triggers */
	bool on_demand;
	bool keeps_history; /* it has a trigger, or @on_demand */
	bool totals;
	bool stacks;
	bool durations;
	bool exported;

	/* The daemon sets these when it finds the target. */
	struct pids excluded;
	char *cgroup;
	u64 identity; /* differs for a new process or cgroup of the same number or name */
	char target[256]; /* for messages */
};

/*
 * Check the settings @json, which came from @scope: IN_API, IN_FILE or IN_CLI. @name is that of the
 * section, or NULL. It takes a reference to @json.
 */
int capture_config__new(struct capture_config **config, json_t *json, unsigned int scope,
			const char *name, struct rtit_error *error);
void capture_config__free(struct capture_config *config);

/* These give 0 or NULL for a setting that is absent. */
s64 capture_config__number(const struct capture_config *config, const char *name);
const char *capture_config__text(const struct capture_config *config, const char *name);

bool capture_settings__have_trigger(json_t *json);
/* The first of capture_settings[] in the groups @scope that @json has, or NULL. */
const struct setting *capture_settings__first_set(const json_t *json, unsigned int scope);

#endif
