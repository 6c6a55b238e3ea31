// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include "trigger/trigger.h"
#include "util/parse.h"

static const struct form {
	const char *kind;
	const char *example;
} forms[] = {
	[TRIGGER_CALL] = { "on", "FUNC or FUNC@FILE" },
	[TRIGGER_SLOW] = { "slower-than", "FUNC=5ms or FUNC@FILE=200us" },
	[TRIGGER_CRASH] = { "on-crash", "" },
	[TRIGGER_USDT] = { "on-usdt", "PROVIDER:NAME or PROVIDER:NAME@FILE" },
	[TRIGGER_STUCK] = { "stuck", "FUNC=5s or FUNC@FILE=200ms" },
};

/* End the text at @separator, unless that is NULL, and return what followed it. */
static char *cut(char *separator)
{
	if (!separator)
		return NULL;
	*separator = '\0';
	return parse__trim(separator + 1);
}

/* These return what is wrong, or NULL. The name of a C++ function may hold '=' and '#'. */
static const char *take_threshold(struct trigger *trigger, char *text)
{
	const char *time = cut(strrchr(text, '='));

	if (!time || !parse__duration(time, &trigger->threshold))
		return "it must end with a time and its unit (ns, us, ms or s)";
	return NULL;
}

static const char *take_nth(struct trigger *trigger, char *name)
{
	char *mark = strrchr(name, '#');
	u64 nth;

	if (!mark || !parse__number(mark + 1, &nth))
		return NULL;
	cut(mark);
	trigger->nth = nth;
	return nth && nth <= UINT_MAX ? NULL : "functions of one name count from #1";
}

static const char *tidy_usdt(char *name)
{
	char *probe = cut(strchr(name, ':'));
	const char *provider = parse__trim(name);
	size_t size = strlen(provider);

	if (!probe || !*probe || !size)
		return "it needs a provider and a name, as 'readelf -n' lists them";
	memmove(name, provider, size + 1);
	name[size] = ':';
	memmove(name + size + 1, probe, strlen(probe) + 1);
	return NULL;
}

static const char *split(struct trigger *trigger, char *text, char **name, char **file)
{
	const char *fault = trigger__times_calls(trigger) ? take_threshold(trigger, text) : NULL;

	*file = cut(strchr(text, '@'));
	if (!fault)
		fault = trigger->kind == TRIGGER_USDT ? tidy_usdt(text) : take_nth(trigger, text);
	*name = parse__trim(text);
	if (!fault && !**name)
		fault = "it names no function";
	if (!fault && *file && !**file)
		fault = "it names no file after the @";
	return fault;
}

int trigger__parse(struct trigger *trigger, const char *kind, const char *value,
		   struct rtit_error *error)
{
	char *text, *name, *file;
	const char *fault;

	*trigger = (struct trigger){};
	for (size_t i = TRIGGER_CALL; i < ARRAY_SIZE(forms); i++)
		if (!strcasecmp(kind, forms[i].kind))
			trigger->kind = i;
	if (!trigger->kind)
		return error__set(
			error, EINVAL,
			"'%s' is not a trigger; use on, slower-than, stuck, on-crash or on-usdt",
			kind);
	if (trigger->kind == TRIGGER_CRASH)
		return 0;
	text = strdup(value);
	if (!text)
		return error__no_memory(error);
	fault = split(trigger, text, &name, &file);
	if (!fault) {
		trigger->name = strdup(name);
		trigger->file = file ? strdup(file) : NULL;
	}
	free(text);
	if (fault)
		return error__set(error, EINVAL, "%s '%s': %s; write %s", forms[trigger->kind].kind,
				  value, fault, forms[trigger->kind].example);
	if (trigger->name && !file == !trigger->file)
		return 0;
	trigger__free(trigger);
	return error__no_memory(error);
}

void trigger__free(struct trigger *trigger)
{
	free(trigger->name);
	free(trigger->file);
	*trigger = (struct trigger){};
}
