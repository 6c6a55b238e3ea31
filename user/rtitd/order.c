// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "rtitd/order.h"
#include "rtitd/sentry.h"
#include "util/parse.h"

#define MAX_LIST_LENGTH 64
#define DAY_SECONDS	86400

const struct setting order_settings[] = {
	{ "pid", SETTING_PIDS, SCOPE_CLIENT, 1, INT32_MAX },
	{ "start_time", SETTING_NUMBER, SCOPE_CLIENT, 0, INT64_MAX },
	{ "on_exec", SETTING_FLAG, SCOPE_CLIENT, 0, 0 },
	{ "pidfile", SETTING_PATH, SCOPE_FILE, 0, 0 },
	{ "descendants", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "cpus", SETTING_CPUS, SCOPE_BOTH, 0, 0 },
	{ "cgroup_id", SETTING_NUMBER, SCOPE_CLIENT, 1, INT64_MAX },
	{ "cgroup", SETTING_TEXT, SCOPE_FILE, 0, 0 },

	{ "event", SETTING_TEXT, SCOPE_BOTH, 0, 0 },
	{ "filter", SETTING_TEXT, SCOPE_FILE, 0, 0 },
	{ "buffer_size", SETTING_SIZE, SCOPE_BOTH, CAPTURE_MIN_AUX_SIZE, CAPTURE_MAX_AUX_SIZE },
	{ "per_thread", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "lossless", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "cpu_budget", SETTING_PERCENT, SCOPE_BOTH, 0, 0 },
	{ "totals", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "stacks", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "durations", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "export", SETTING_FLAG, SCOPE_FILE, 0, 0 },

	{ "on", SETTING_LIST, SCOPE_BOTH, 0, 0 },
	{ "slower_than", SETTING_LIST, SCOPE_BOTH, 0, 0 },
	{ "on_usdt", SETTING_LIST, SCOPE_BOTH, 0, 0 },
	{ "on_crash", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "on_demand", SETTING_FLAG, SCOPE_BOTH, 0, 0 },
	{ "count", SETTING_NUMBER, SCOPE_BOTH, 0, INT32_MAX },
	{ "min_interval", SETTING_DURATION, SCOPE_BOTH, 0, DAY_SECONDS },
	{},
};

const struct setting *setting__find(const struct setting *table, const char *name,
				    enum setting_scope scope)
{
	for (; table->name; table++)
		if (table->scope & scope && !strcmp(table->name, name))
			return table;
	return NULL;
}

static bool is_text(const json_t *value)
{
	return json_string_length(value) && json_string_length(value) < PATH_MAX;
}

static bool is_list(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_text(json_array_get(value, i)))
			return false;
	return json_is_array(value) && json_array_size(value) <= MAX_LIST_LENGTH;
}

static bool is_cpu_list(const char *text)
{
	bool cpus[CAPTURE_MAX_CPUS];

	return text && (!strcasecmp(text, "all") || parse__list(text, cpus, ARRAY_SIZE(cpus)));
}

static bool is_pid(const json_t *value)
{
	return json_integer_value(value) > 0 && json_integer_value(value) <= INT32_MAX;
}

static bool is_pid_list(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_pid(json_array_get(value, i)))
			return false;
	return json_array_size(value) && json_array_size(value) <= CAPTURE_MAX_PIDS;
}

/* 0 if it is none. */
static double percent_of(const json_t *value)
{
	double percent = json_number_value(value);

	if (json_is_string(value) && !parse__percent(json_string_value(value), &percent))
		return 0;
	return percent;
}

int setting__check(const struct setting *setting, const json_t *value, struct rtit_error *error)
{
	static const char *const wanted[] = {
		[SETTING_FLAG] = "true or false",
		[SETTING_NUMBER] = "a whole number",
		[SETTING_SIZE] = "a size in bytes",
		[SETTING_DURATION] = "a time in seconds",
		[SETTING_PERCENT] = "a percentage from 0.1% to 100%",
		[SETTING_PIDS] = "a whole number or a list of at most 1024",
		[SETTING_CPUS] = "all, or a list of CPUs such as 0,2-3",
		[SETTING_TEXT] = "text, and not empty",
		[SETTING_PATH] = "a path that starts with /",
		[SETTING_LIST] = "a list of at most 64 texts, none of them empty",
	};
	double number = json_number_value(value);
	bool in_range = number >= (double)setting->min && number <= (double)setting->max;
	const bool valid[] = {
		[SETTING_FLAG] = json_is_boolean(value),
		[SETTING_NUMBER] = json_is_integer(value) && in_range,
		[SETTING_SIZE] = json_is_integer(value) && in_range,
		[SETTING_DURATION] = json_is_number(value) && in_range,
		[SETTING_PERCENT] = percent_of(value) >= CAPTURE_MIN_CPU_PERCENT &&
				    percent_of(value) <= 100,
		[SETTING_PIDS] = is_pid(value) || is_pid_list(value),
		[SETTING_CPUS] = is_cpu_list(json_string_value(value)),
		[SETTING_TEXT] = is_text(value),
		[SETTING_PATH] = is_text(value) && json_string_value(value)[0] == '/',
		[SETTING_LIST] = is_list(value),
	};

	if (valid[setting->type])
		return 0;
	if (!setting->max)
		return error__set(error, EINVAL, "must be %s", wanted[setting->type]);
	return error__set(error, EINVAL, "must be %s, from %" PRId64 " to %" PRId64,
			  wanted[setting->type], setting->min, setting->max);
}

s64 order__number(const struct order *order, const char *name)
{
	return json_integer_value(json_object_get(order->json, name));
}

const char *order__text(const struct order *order, const char *name)
{
	return json_string_value(json_object_get(order->json, name));
}

static bool has(const struct order *order, const char *name)
{
	return json_object_get(order->json, name);
}

static bool flag(const struct order *order, const char *name, bool otherwise)
{
	return has(order, name) ? json_is_true(json_object_get(order->json, name)) : otherwise;
}

static int check_settings(json_t *json, enum setting_scope scope, struct rtit_error *error)
{
	struct rtit_error why;
	const char *name;
	json_t *value;

	if (!json_is_object(json))
		return error__set(error, EINVAL, "a capture is an object, as {\"pid\": 1234}");
	json_object_foreach(json, name, value) {
		const struct setting *setting = setting__find(order_settings, name, scope);

		if (!setting && setting__find(order_settings, name, SCOPE_FILE))
			return error__set(error, EINVAL,
					  "\"%s\" can be set only in rtitd's configuration file",
					  name);
		if (!setting)
			return error__set(error, EINVAL, "a capture has no setting \"%s\"", name);
		if (setting__check(setting, value, &why))
			return error__set(error, EINVAL, "\"%s\" %s", name, why.message);
	}
	return 0;
}

static int check_together(const struct order *order, struct rtit_error *error)
{
	const struct capture_options *options = &order->options;
	bool process = has(order, "pid") || has(order, "pidfile");
	bool wide = has(order, "cpus") || has(order, "cgroup") || has(order, "cgroup_id");
	const char *conflict = NULL;

	if (process == wide)
		conflict = order->name[0] ? "name one target: pidfile, or else cpus or cgroup" :
					    "name one target: pid, or else cpus or cgroup_id";
	else if (wide && (options->on_exec || options->per_thread || options->lossless))
		conflict = "lossless, per_thread and on_exec need a process as the target";
	else if (wide && options->descendants)
		conflict = "descendants needs a process as the target";
	else if (options->on_exec && json_array_size(json_object_get(order->json, "pid")) > 1)
		conflict = "on_exec is for one process";
	else if (options->cpu_budget && (options->lossless || order->triggers))
		conflict = "a CPU budget leaves gaps, so it does not go with lossless or a trigger";
	else if (!order->totals && !order->triggers)
		conflict = "without totals and without a trigger, the capture would do nothing";
	else if (!order->totals && (order->stacks || options->lossless))
		conflict =
			"stacks, durations and lossless need totals, off by default with a trigger";
	else if (!order->triggers && (has(order, "count") || has(order, "min_interval")))
		conflict = "count and min_interval need a trigger";
	return conflict ? error__set(error, EINVAL, "%s", conflict) : 0;
}

static void read_settings(struct order *order)
{
	const char *cpus = order__text(order, "cpus");

	order->options = (struct capture_options){
		.on_exec = flag(order, "on_exec", false),
		.cpus = cpus && strcasecmp(cpus, "all") != 0 ? cpus : NULL,
		.event = order__text(order, "event"),
		.filter = order__text(order, "filter"),
		.aux_size = order__number(order, "buffer_size"),
		.per_thread = flag(order, "per_thread", false),
		.lossless = flag(order, "lossless", false),
		.descendants = flag(order, "descendants", has(order, "pidfile")),
		.cpu_budget = percent_of(json_object_get(order->json, "cpu_budget")) / 100,
		.consumer = CONSUMER_SERVICE,
	};
	order->exported = flag(order, "export", false);
	order->triggers = sentry__is_wanted(order->json);
	order->totals = flag(order, "totals", !order->triggers);
	/* A scraper draws flame graphs, which are nothing without stacks. */
	order->stacks = flag(order, "stacks", order->exported && order->totals);
	order->durations = flag(order, "durations", false);
	order->stacks |= order->durations;
}

int order__new(struct order **made, json_t *json, const char *name, struct rtit_error *error)
{
	int err = check_settings(json, name ? SCOPE_FILE : SCOPE_CLIENT, error);
	struct order *order;

	if (err)
		return err;
	order = calloc(1, sizeof(*order));
	if (!order)
		return error__no_memory(error);
	order->json = json_incref(json);
	snprintf(order->name, sizeof(order->name), "%s", name ?: "");
	read_settings(order);
	err = check_together(order, error) ?: sentry__check(order, error);
	if (err)
		order__free(order);
	else
		*made = order;
	return err;
}

void order__free(struct order *order)
{
	if (!order)
		return;
	json_decref(order->json);
	vec_free(&order->more_pids);
	vec_free(&order->excluded);
	free(order->cgroup);
	free(order);
}
