// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include "capture/options.h"
#include "options/setting.h"
#include "util/parse.h"

#define MAX_LIST_LENGTH 64

const struct setting *setting__find(const struct setting *table, const char *name,
				    unsigned int scope)
{
	for (; table->name; table++)
		if (table->scope & scope && !strcmp(table->name, name))
			return table;
	return NULL;
}

struct setting_name setting__spell(const struct setting *setting, unsigned int scope)
{
	struct setting_name name;

	if (scope != IN_CLI)
		snprintf(name.text, sizeof(name.text), scope == IN_API ? "\"%s\"" : "%s",
			 setting->name);
	else if (setting->letter)
		snprintf(name.text, sizeof(name.text), "-%c", setting->letter);
	else
		snprintf(name.text, sizeof(name.text), "--%s", setting->option);
	for (char *at = name.text; scope == IN_FILE && (at = strchr(at, '_'));)
		*at = '-';
	return name;
}

static bool is_text(const json_t *value, size_t least)
{
	return json_is_string(value) && json_string_length(value) >= least &&
	       json_string_length(value) < PATH_MAX;
}

static bool is_list(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (!is_text(json_array_get(value, i), 1))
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

double setting__percent(const json_t *value)
{
	double percent = json_number_value(value);

	if (json_is_string(value) && !parse__percent(json_string_value(value), &percent))
		return 0;
	return percent;
}

static bool is_valid(const struct setting *setting, const json_t *value)
{
	double number = json_number_value(value), percent = setting__percent(value);
	bool in_range = (number >= (double)setting->min && number <= (double)setting->max) ||
			(setting->allows_zero && number == 0);
	const bool valid[] = {
		[SETTING_FLAG] = json_is_boolean(value),
		[SETTING_NUMBER] = json_is_integer(value) && in_range,
		[SETTING_SIZE] = json_is_integer(value) && in_range,
		[SETTING_DURATION] = json_is_number(value) && in_range,
		[SETTING_PERCENT] = percent >= CAPTURE_MIN_CPU_PERCENT && percent <= 100,
		[SETTING_PIDS] = is_pid(value) || is_pid_list(value),
		[SETTING_CPUS] = is_cpu_list(json_string_value(value)),
		[SETTING_TEXT] = is_text(value, setting->min),
		[SETTING_PATH] = is_text(value, 1) && json_string_value(value)[0] == '/',
		[SETTING_LIST] = is_list(value),
	};

	return valid[setting->type];
}

static struct setting_name format_limit(const struct setting *setting, s64 limit, bool typed)
{
	static const char *const units[] = { "", "K", "M", "G", "T" };
	struct setting_name result;
	size_t unit = 0;

	for (; typed && setting->type == SETTING_SIZE && limit && !(limit % 1024) &&
	       unit + 1 < ARRAY_SIZE(units);
	     unit++)
		limit /= 1024;
	snprintf(result.text, sizeof(result.text), "%" PRId64 "%s", limit, units[unit]);
	return result;
}

/* What a value must be, as @typed text or else as JSON. */
static struct rtit_error describe(const struct setting *setting, bool typed)
{
	static const char *const kinds[][2] = {
		[SETTING_FLAG] = { "true or false" },
		[SETTING_NUMBER] = { "a whole number" },
		[SETTING_SIZE] = { "a size in bytes", "a size such as 512K or 4M" },
		[SETTING_DURATION] = { "a time in seconds",
				       "a time and its unit, such as 500ms or 10s" },
		[SETTING_PERCENT] = { "a percentage from 0.1% to 100%" },
		[SETTING_PIDS] = { "a whole number from 1, or a list of at most 1024" },
		[SETTING_CPUS] = { "all, or a list of CPUs such as 0,2-3" },
		[SETTING_TEXT] = { "text, and not empty" },
		[SETTING_PATH] = { "a path that starts with /" },
		[SETTING_LIST] = { "a list of at most 64 texts, none of them empty",
				   "text, not empty, and given at most 64 times" },
	};
	const char *kind = kinds[setting->type][typed] ?: kinds[setting->type][0];
	struct rtit_error text;

	error__format(&text, "%s", kind);
	if (setting->max)
		error__format(&text, "%s, from %s to %s%s", kind,
			      format_limit(setting, setting->min, typed).text,
			      format_limit(setting, setting->max, typed).text,
			      setting->allows_zero		? ", or 0" :
			      setting->type == SETTING_DURATION ? " s" :
								  "");
	return text;
}

int setting__check(const struct setting *setting, const json_t *value, struct rtit_error *error)
{
	if (is_valid(setting, value))
		return 0;
	return error__set(error, EINVAL, "%s must be %s", setting__spell(setting, IN_API).text,
			  describe(setting, false).message);
}

static json_t *parse_flag(const char *text)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(text, words[i]))
			return json_boolean(i % 2);
	return NULL;
}

/* A new list of the items of @list, which may be NULL, and @item. Takes over @item. */
static json_t *appended(json_t *list, json_t *item)
{
	list = list ? json_copy(list) : json_array();
	if (!json_array_append_new(list, item))
		return list;
	json_decref(list);
	return NULL;
}

/* Separated by commas, or by the spaces and line ends of pidof and pgrep. */
static json_t *parse_pids(const char *text, json_t *earlier)
{
	json_t *list = earlier ? json_copy(earlier) : json_array();
	char *copy = strdup(text), *rest = copy, *word;
	bool valid = copy && text[strspn(text, "," WHITE_SPACE)];
	u64 pid;

	while (valid && (word = strsep(&rest, "," WHITE_SPACE)))
		valid = !*word || (parse__number(word, &pid) &&
				   !json_array_append_new(list, json_integer((json_int_t)pid)));
	free(copy);
	if (valid)
		return list;
	json_decref(list);
	return NULL;
}

/* NULL if @text is not of that type. An argument may be a path, which need not be UTF-8. */
static json_t *parse_value(const struct setting *setting, const char *text, unsigned int scope,
			   json_t *earlier)
{
	json_t *(*string)(const char *text) = scope == IN_CLI ? json_string_nocheck : json_string;
	u64 number;

	switch (setting->type) {
	case SETTING_FLAG:
		return parse_flag(text);
	case SETTING_NUMBER:
		return parse__number(text, &number) ? json_integer((json_int_t)number) : NULL;
	case SETTING_SIZE:
		/* perf spells the size of the AUX buffer "-m,SIZE". */
		text += setting->letter == 'm' && *text == ',';
		return parse__size(text, &number) ? json_integer((json_int_t)number) : NULL;
	case SETTING_DURATION:
		return parse__duration(text, &number) ? json_real((double)number / 1e9) : NULL;
	case SETTING_PIDS:
		return parse_pids(text, earlier);
	case SETTING_LIST:
		return appended(earlier, string(text));
	default:
		return string(text);
	}
}

/* On a command line, as in other programs, a later flag or number replaces an earlier one. */
static bool may_repeat(const struct setting *setting, unsigned int scope)
{
	return setting->type == SETTING_LIST || (scope == IN_CLI && setting->type <= SETTING_PIDS);
}

int setting__parse(const struct setting *setting, const char *text, unsigned int scope,
		   json_t *settings, struct rtit_error *error)
{
	struct setting_name name = setting__spell(setting, scope);
	json_t *earlier = json_object_get(settings, setting->name), *value;
	bool bad_encoding;

	if (earlier && !may_repeat(setting, scope))
		return error__set(error, EINVAL, "%s is given twice; keep one%s", name.text,
				  strcmp(setting->name, "filter") != 0 ?
					  "" :
					  ", with commas between the filters");
	value = parse_value(setting, text, scope, earlier);
	if (is_valid(setting, value))
		return json_object_set_new(settings, setting->name, value) ?
			       error__no_memory(error) :
			       0;
	bad_encoding = !value && setting->type >= SETTING_TEXT;
	json_decref(value);
	return error__set(error, EINVAL, "%s is '%s', but must be %s%s", name.text, text,
			  describe(setting, true).message,
			  bad_encoding ? "; save the file as UTF-8" : "");
}
