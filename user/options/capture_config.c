// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "options/capture_config.h"

#define DEFAULT_INTERVAL_SECONDS 1.0

/* Lists of settings, with a space between each two. */
#define PROCESSES "pid pidfile"
#define CPU_WIDE  "all_cpus cpus cgroup cgroup_id"
#define PROBES	  "on slower_than stuck on_usdt"
#define TRIGGERS  PROBES " on_crash on_demand"

/* Each of @settings needs one of @others, or else excludes all of them. */
static const struct rule {
	const char *settings;
	enum {
		NEEDS,
		EXCLUDES
	} relation;
	const char *others;
	const char *reason;
} rules[] = {
	{ PROCESSES, EXCLUDES, CPU_WIDE, "name one target, not both" },
	{ "per_thread lossless on_exec", EXCLUDES, CPU_WIDE, "it needs a process as the target" },
	{ "descendants", NEEDS, PROCESSES, "only a process has descendants" },
	{ "lossless backlog", EXCLUDES, "snapshot", "a snapshot overwrites old trace" },
	{ "cpu_budget", EXCLUDES, "lossless " TRIGGERS, "it leaves most of the time untraced" },
	{ "durations stacks lossless", NEEDS, "totals", "that is off by default with a trigger" },
	{ "count min_interval", NEEDS, TRIGGERS, "it has no effect without a trigger" },
	{ PROBES, EXCLUDES, "on_exec",
	  "rtitd finds functions only in a running program; give its PID, or use rtit catch" },
};

s64 capture_config__number(const struct capture_config *config, const char *name)
{
	return json_integer_value(json_object_get(config->json, name));
}

const char *capture_config__text(const struct capture_config *config, const char *name)
{
	return json_string_value(json_object_get(config->json, name));
}

static bool flag(const struct capture_config *config, const char *name, bool otherwise)
{
	const json_t *value = json_object_get(config->json, name);

	return value ? json_is_true(value) : otherwise;
}

static bool is_on(const struct capture_config *config, const char *name)
{
	const json_t *value = json_object_get(config->json, name);

	if (!strcmp(name, "totals"))
		return config->totals;
	return json_is_array(value) ? json_array_size(value) : value && !json_is_false(value);
}

static bool is_listed(const struct setting *setting, const char *list)
{
	size_t length = strlen(setting->name);

	for (const char *at = list; (at = strstr(at, setting->name)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static const struct setting *first_on(const struct capture_config *config, const char *list)
{
	for (const struct setting *setting = capture_settings; setting->name; setting++)
		if (is_listed(setting, list) && is_on(config, setting->name))
			return setting;
	return NULL;
}

bool capture_settings__have_trigger(json_t *json)
{
	return first_on(&(struct capture_config){ .json = json }, TRIGGERS);
}

/* "A or B", of the settings in @list that exist in @scope. */
static struct rtit_error spell_all(const char *list, unsigned int scope)
{
	struct rtit_error text = {};
	size_t length = 0;

	for (const struct setting *setting = capture_settings; setting->name; setting++)
		if ((setting->scope & scope) && is_listed(setting, list))
			length += sprintf(text.message + length, "%s%s", length ? " or " : "",
					  setting__spell(setting, scope).text);
	return text;
}

static int check_rules(const struct capture_config *config, unsigned int scope,
		       struct rtit_error *error)
{
	/* The command line may instead have a CMD, or a source that is not a target. */
	if (scope != IN_CLI && !first_on(config, PROCESSES " " CPU_WIDE))
		return error__set(error, EINVAL, "name one target: %s",
				  spell_all(PROCESSES " " CPU_WIDE, scope).message);
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		const struct setting *setting = first_on(config, rule->settings);
		const struct setting *other = first_on(config, rule->others);

		if (setting && rule->relation == NEEDS && !other)
			return error__set(error, EINVAL, "%s needs %s: %s",
					  setting__spell(setting, scope).text,
					  spell_all(rule->others, scope).message, rule->reason);
		if (setting && rule->relation == EXCLUDES && other)
			return error__set(error, EINVAL, "%s does not go with %s: %s",
					  setting__spell(setting, scope).text,
					  setting__spell(other, scope).text, rule->reason);
	}
	if (config->options.on_exec && config->more_pids.len)
		return error__set(error, EINVAL, "\"on_exec\" is for one process");
	if (!config->totals && !config->keeps_history)
		return error__set(
			error, EINVAL,
			"without totals and without a trigger, the capture would do nothing");
	return 0;
}

/* The other two scopes have checked each value as they parsed it. */
static int check_request(json_t *json, struct rtit_error *error)
{
	const char *name;
	json_t *value;

	if (!json_is_object(json))
		return error__set(error, EINVAL, "a capture is an object, as {\"pid\": 1234}");
	json_object_foreach(json, name, value) {
		const struct setting *setting = setting__find(capture_settings, name, IN_API);

		if (!setting && setting__find(capture_settings, name, IN_FILE))
			return error__set(error, EINVAL,
					  "\"%s\" can be set only in rtitd's configuration file",
					  name);
		if (!setting)
			return error__set(error, EINVAL, "a capture has no setting \"%s\"", name);
		if (setting__check(setting, value, error))
			return -EINVAL;
	}
	return 0;
}

static void read_settings(struct capture_config *config)
{
	const json_t *interval = json_object_get(config->json, "min_interval");
	const char *cpus = capture_config__text(config, "cpus");
	u64 backlog = capture_config__number(config, "backlog");

	config->options = (struct capture_options){
		.descendants = flag(config, "descendants", is_on(config, "pidfile")),
		.on_exec = flag(config, "on_exec", false),
		.cpus = cpus && strcasecmp(cpus, "all") != 0 ? cpus : NULL,
		.cgroup = capture_config__text(config, "cgroup"),
		.event = capture_config__text(config, "event"),
		.filter = capture_config__text(config, "filter"),
		.sample = capture_config__text(config, "sample"),
		.aux_size = capture_config__number(config, "buffer_size"),
		.per_thread = flag(config, "per_thread", false),
		.snapshot = flag(config, "snapshot", false),
		.lossless = flag(config, "lossless", false),
		.backlog = backlog || !is_on(config, "backlog") ? backlog : CAPTURE_NO_BACKLOG,
		.cpu_budget = setting__percent(json_object_get(config->json, "cpu_budget")) / 100,
	};
	config->watch = (struct watch_options){
		.triggers = config->triggers,
		.count = capture_config__number(config, "count"),
		.min_interval = (u64)(NS_PER_S * (interval ? json_number_value(interval) :
							     DEFAULT_INTERVAL_SECONDS)),
		.unwind = flag(config, "unwind", true),
		.keep_files = flag(config, "buildid_cache", true),
	};
	config->on_demand = flag(config, "on_demand", false);
	config->keeps_history = first_on(config, TRIGGERS);
	config->exported = flag(config, "export", false);
	config->totals = flag(config, "totals", !config->keeps_history);
	config->durations = flag(config, "durations", false);
	/* A scraper draws flame graphs, which need stacks. */
	config->stacks = flag(config, "stacks", config->exported && config->totals) ||
			 config->durations;
}

static int read_pids(struct capture_config *config, struct rtit_error *error)
{
	const json_t *pids = json_object_get(config->json, "pid");

	config->options.pid = (s32)json_integer_value(json_array_get(pids, 0) ?: pids);
	for (size_t i = 1; i < json_array_size(pids); i++)
		if (pids__add(&config->more_pids, (s32)json_integer_value(json_array_get(pids, i))))
			return error__no_memory(error);
	config->options.more_pids = (struct pid_list){ config->more_pids.items,
						       config->more_pids.len };
	return 0;
}

static int read_triggers(struct capture_config *config, unsigned int scope,
			 struct rtit_error *error)
{
	struct rtit_error why;

	for (const struct setting *setting = capture_settings; setting->name; setting++) {
		const json_t *value = json_object_get(config->json, setting->name);
		size_t count = json_array_size(value) + json_is_true(value);

		for (size_t i = 0; is_listed(setting, PROBES " on_crash") && i < count; i++) {
			if (config->watch.nr_triggers == MAX_TRIGGERS)
				return error__set(error, EINVAL,
						  "a capture takes at most %d triggers",
						  MAX_TRIGGERS);
			if (trigger__parse(&config->triggers[config->watch.nr_triggers],
					   setting->option,
					   json_string_value(json_array_get(value, i)), &why))
				return error__set(error, EINVAL, "%s%s",
						  scope == IN_CLI ? "--" : "", why.message);
			config->watch.nr_triggers++;
		}
	}
	return 0;
}

int capture_config__new(struct capture_config **result, json_t *json, unsigned int scope,
			const char *name, struct rtit_error *error)
{
	int err = scope == IN_API ? check_request(json, error) : 0;
	struct capture_config *config = err ? NULL : calloc(1, sizeof(*config));

	if (!config)
		return err ?: error__no_memory(error);
	config->json = json_incref(json);
	snprintf(config->name, sizeof(config->name), "%s", name ?: "");
	read_settings(config);
	err = read_pids(config, error) ?: read_triggers(config, scope, error);
	err = err ?: check_rules(config, scope, error);
	if (err)
		capture_config__free(config);
	else
		*result = config;
	return err;
}

void capture_config__free(struct capture_config *config)
{
	if (!config)
		return;
	while (config->watch.nr_triggers)
		trigger__free(&config->triggers[--config->watch.nr_triggers]);
	json_decref(config->json);
	vec_free(&config->more_pids);
	vec_free(&config->excluded);
	free(config->cgroup);
	free(config);
}
