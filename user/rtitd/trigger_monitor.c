// SPDX-License-Identifier: GPL-2.0
#include "rtitd/log.h"
#include "rtitd/trigger_monitor.h"
#include "rtitd/store.h"
#include "trigger/watch.h"

#define FIRE_POLL_MS 10
#define FIRE_POLLS   500

struct trigger_monitor {
	struct watch *watch;
	const char *label;
	struct trigger_counts *counts;
	bool on_demand;
	int resume_error;
	struct rtit_error why_not_resumed;
};

static void log_warning(const char *text)
{
	log__line(LOG_WARNING, "%s", text);
}

int trigger_monitor__open(struct trigger_monitor **opened, const struct capture_config *config,
			  struct live_source *live, const char *label,
			  struct trigger_counts *counts, struct rtit_error *error)
{
	struct trigger_monitor *monitor = calloc(1, sizeof(*monitor));
	struct watch_options options = config->watch;
	int err;

	options.warn = log_warning;
	if (!monitor)
		return error__no_memory(error);
	monitor->label = label;
	monitor->counts = counts;
	monitor->on_demand = config->on_demand;
	options.mapped_only = !config->name[0];
	err = store__prepare(error);
	if (!err)
		err = live ? watch__attach(&monitor->watch, live, &options, error) :
			     watch__open(&monitor->watch, &config->options, &options, error);
	if (err)
		free(monitor);
	else
		*opened = monitor;
	return err;
}

const struct capture *trigger_monitor__capture(const struct trigger_monitor *monitor)
{
	return watch__capture(monitor->watch);
}

void trigger_monitor__close(struct trigger_monitor *monitor)
{
	if (!monitor)
		return;
	watch__close(monitor->watch);
	free(monitor);
}

/* Tracing resumes at once, and does not wait for the store to reach the disk. */
static int write_snapshot(void *context, const char *path, struct snapshot_files *files,
			  struct rtit_error *error)
{
	struct trigger_monitor *monitor = context;
	int err = watch__save(monitor->watch, path, error);

	files->pins = watch__files(monitor->watch, &files->recording);
	monitor->resume_error = watch__resume(monitor->watch, &monitor->why_not_resumed);
	return err;
}

static int take_snapshot(struct trigger_monitor *monitor, char name[NAME_MAX],
			 struct rtit_error *error)
{
	static const char *const causes[] = {
		[TRIGGER_DEMAND] = "a request",	    [TRIGGER_CALL] = "a call of ",
		[TRIGGER_SLOW] = "a slow call of ", [TRIGGER_CRASH] = "a crash",
		[TRIGGER_USDT] = "the probe ",	    [TRIGGER_STUCK] = "a stuck call of ",
	};
	const struct trigger_mark mark = *watch__mark(monitor->watch);
	int err = store__add(monitor->label, write_snapshot, monitor, name, error);

	log__line(err ? LOG_ERR : LOG_NOTICE, "capture %s: %s%s %s %s", monitor->label,
		  causes[mark.kind], mark.text, err ? "left no snapshot:" : "is in the snapshot",
		  err ? error->message : name);
	monitor->counts->snapshots += !err;
	monitor->counts->failed += !!err;
	return err;
}

int trigger_monitor__watch(struct trigger_monitor *monitor, int timeout_ms,
			   struct rtit_error *error)
{
	char name[NAME_MAX];
	int state;

	if (monitor->resume_error) {
		*error = monitor->why_not_resumed;
		return monitor->resume_error;
	}
	state = watch__wait(monitor->watch, timeout_ms, error);
	if (state < 0)
		return state;
	/* A full disk must not end the capture: the next snapshot may fit. */
	if (state == WATCH_FIRED)
		take_snapshot(monitor, name, error);
	monitor->counts->missed = watch__missed(monitor->watch);
	return state != WATCH_ENDED && (monitor->on_demand || !watch__is_exhausted(monitor->watch));
}

int trigger_monitor__fire(struct trigger_monitor *monitor, char name[NAME_MAX],
			  struct rtit_error *error)
{
	watch__fire(monitor->watch);
	for (int polls = 0; polls < FIRE_POLLS; polls++) {
		int state = watch__wait(monitor->watch, FIRE_POLL_MS, error), err;
		bool ours;

		if (state < 0)
			return state;
		if (state != WATCH_FIRED)
			continue;
		/* A trigger may have come first. */
		ours = watch__mark(monitor->watch)->kind == TRIGGER_DEMAND;
		err = take_snapshot(monitor, name, error);
		if (ours)
			return err;
	}
	return error__set(error, EBUSY, "the capture's triggers left no room for it; try again");
}
