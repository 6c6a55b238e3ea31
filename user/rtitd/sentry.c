// SPDX-License-Identifier: GPL-2.0
#include "rtitd/log.h"
#include "rtitd/sentry.h"
#include "rtitd/store.h"
#include "trigger/shared.h"
#include "trigger/watch.h"

#define DEFAULT_INTERVAL_SECONDS 1.0
#define FIRE_POLL_MS		 10
#define FIRE_POLLS		 500

struct sentry {
	struct watch *watch;
	const char *label;
	struct sentry_counts *counts;
	bool on_demand;
	int resume_error;
	struct rtit_error why_not_resumed;
};

struct triggers {
	struct trigger items[MAX_TRIGGERS];
	size_t count;
};

/* The settings that list triggers, and what trigger__parse() calls them. */
static const char *const kinds[][2] = {
	{ "on", "on" },
	{ "slower_than", "slower-than" },
	{ "on_usdt", "on-usdt" },
};

static bool is_set(const json_t *json, const char *name)
{
	return json_is_true(json_object_get(json, name));
}

static bool names_code(const json_t *json)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (json_array_size(json_object_get(json, kinds[i][0])))
			return true;
	return false;
}

bool sentry__is_wanted(const json_t *json)
{
	return names_code(json) || is_set(json, "on_crash") || is_set(json, "on_demand");
}

static int add_trigger(struct triggers *triggers, const char *kind, const char *value,
		       struct rtit_error *error)
{
	int err;

	if (triggers->count == MAX_TRIGGERS)
		return error__set(error, EINVAL, "a capture takes at most %d triggers",
				  MAX_TRIGGERS);
	err = trigger__parse(&triggers->items[triggers->count], kind, value, error);
	triggers->count += !err;
	return err;
}

/* Whether or not it succeeds, call free_triggers(). */
static int parse_triggers(struct triggers *triggers, const json_t *json, struct rtit_error *error)
{
	int err = is_set(json, "on_crash") ? add_trigger(triggers, "on-crash", "", error) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const json_t *list = json_object_get(json, kinds[i][0]);

		for (size_t n = 0; !err && n < json_array_size(list); n++)
			err = add_trigger(triggers, kinds[i][1],
					  json_string_value(json_array_get(list, n)), error);
	}
	return err;
}

static void free_triggers(struct triggers *triggers)
{
	while (triggers->count)
		trigger__free(&triggers->items[--triggers->count]);
}

int sentry__check(const struct order *order, struct rtit_error *error)
{
	struct triggers triggers = {};
	int err = parse_triggers(&triggers, order->json, error);

	free_triggers(&triggers);
	if (!err && order->options.on_exec && names_code(order->json))
		err = error__set(
			error, EINVAL,
			"rtitd finds functions only in a program that is running; start it and give its PID, or use rtit catch");
	return err;
}

int sentry__open(struct sentry **opened, const struct order *order, struct source *source,
		 const char *label, struct sentry_counts *counts, struct rtit_error *error)
{
	const json_t *interval = json_object_get(order->json, "min_interval");
	struct sentry *sentry = calloc(1, sizeof(*sentry));
	struct triggers triggers = {};
	struct watch_options options = {
		.triggers = triggers.items,
		.mapped_only = !order->name[0],
		.count = order__number(order, "count"),
		.min_interval = (u64)(1e9 * (interval ? json_number_value(interval) :
							DEFAULT_INTERVAL_SECONDS)),
	};
	int err;

	if (!sentry)
		return error__no_memory(error);
	sentry->label = label;
	sentry->counts = counts;
	sentry->on_demand = is_set(order->json, "on_demand");
	err = store__prepare(error) ?: parse_triggers(&triggers, order->json, error);
	options.nr_triggers = triggers.count;
	if (!err)
		err = source ? watch__attach(&sentry->watch, source, &options, error) :
			       watch__open(&sentry->watch, &order->options, &options, error);
	free_triggers(&triggers);
	if (err)
		free(sentry);
	else
		*opened = sentry;
	return err;
}

const struct capture *sentry__capture(const struct sentry *sentry)
{
	return watch__capture(sentry->watch);
}

void sentry__close(struct sentry *sentry)
{
	if (!sentry)
		return;
	watch__close(sentry->watch);
	free(sentry);
}

/* Tracing resumes at once, and does not wait for the store to reach the disk. */
static int write_snapshot(void *context, const char *path, struct rtit_error *error)
{
	struct sentry *sentry = context;
	int err = watch__save(sentry->watch, path, error);

	sentry->resume_error = watch__resume(sentry->watch, &sentry->why_not_resumed);
	return err;
}

static int take_snapshot(struct sentry *sentry, char name[NAME_MAX], struct rtit_error *error)
{
	static const char *const causes[] = {
		[TRIGGER_DEMAND] = "a request",	    [TRIGGER_CALL] = "a call of ",
		[TRIGGER_SLOW] = "a slow call of ", [TRIGGER_CRASH] = "a crash",
		[TRIGGER_USDT] = "the probe ",
	};
	const struct trigger_mark mark = *watch__mark(sentry->watch);
	int err = store__add(sentry->label, write_snapshot, sentry, name, error);

	log__line(err ? LOG_ERR : LOG_NOTICE, "capture %s: %s%s %s %s", sentry->label,
		  causes[mark.kind], mark.text, err ? "left no snapshot:" : "is in the snapshot",
		  err ? error->message : name);
	sentry->counts->snapshots += !err;
	sentry->counts->failed += !!err;
	return err;
}

int sentry__watch(struct sentry *sentry, int timeout_ms, struct rtit_error *error)
{
	char name[NAME_MAX];
	int state;

	if (sentry->resume_error) {
		*error = sentry->why_not_resumed;
		return sentry->resume_error;
	}
	state = watch__wait(sentry->watch, timeout_ms, error);
	if (state < 0)
		return state;
	/* A full disk must not end the capture: the next snapshot may fit. */
	if (state == WATCH_FIRED)
		take_snapshot(sentry, name, error);
	sentry->counts->missed = watch__missed(sentry->watch);
	return state != WATCH_ENDED && (sentry->on_demand || !watch__is_spent(sentry->watch));
}

int sentry__fire(struct sentry *sentry, char name[NAME_MAX], struct rtit_error *error)
{
	watch__fire(sentry->watch);
	for (int polls = 0; polls < FIRE_POLLS; polls++) {
		int state = watch__wait(sentry->watch, FIRE_POLL_MS, error), err;
		bool ours;

		if (state < 0)
			return state;
		if (state != WATCH_FIRED)
			continue;
		/* A trigger may have come first. */
		ours = watch__mark(sentry->watch)->kind == TRIGGER_DEMAND;
		err = take_snapshot(sentry, name, error);
		if (ours)
			return err;
	}
	return error__set(error, EBUSY, "the capture's triggers left no room for it; try again");
}
