// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "rtitd/jobs.h"
#include "rtitd/log.h"
#include "rtitd/reconciler.h"
#include "rtitd/target.h"
#include "util/monotonic.h"

#define RETRY_MS 5000

struct configured_capture {
	char name[MAX_NAME_LENGTH + 1];
	json_t *json;
	u64 id; /* of its latest capture, or 0 */
	u64 identity; /* of that one's target */
	s64 next_try_ms;
	struct rtit_error last_warning; /* the last that was logged */
};

static struct configured_capture entries[MAX_JOBS];
static size_t nr_entries;

static bool is_tracing(const struct configured_capture *entry)
{
	struct job *job = jobs__find(entry->id);
	bool tracing = job && job__is_tracing(job);

	job__put(job);
	return tracing;
}

static bool has_entry(const char *name)
{
	for (size_t i = 0; i < nr_entries; i++)
		if (!strcmp(entries[i].name, name))
			return true;
	return false;
}

void reconciler__set(json_t *captures)
{
	const char *name;
	size_t kept = 0;
	json_t *json;

	for (struct configured_capture *entry = entries; entry < entries + nr_entries; entry++) {
		if (json_equal(entry->json, json_object_get(captures, entry->name)) &&
		    is_tracing(entry)) {
			memmove(&entries[kept++], entry, sizeof(*entry));
			continue;
		}
		jobs__remove(entry->id);
		json_decref(entry->json);
	}
	nr_entries = kept;
	json_object_foreach(captures, name, json) {
		if (has_entry(name))
			continue;
		entries[nr_entries] = (struct configured_capture){ .json = json_incref(json) };
		snprintf(entries[nr_entries++].name, sizeof(entries[0].name), "%s", name);
	}
}

/* A descendant that has a capture of its own is left to that. */
static int exclude_others(const struct configured_capture *entry, struct capture_config *config)
{
	for (const struct configured_capture *other = entries; other < entries + nr_entries;
	     other++) {
		s32 pid = other == entry ? 0 : target__read_pidfile(other->json);

		if (pid && pids__add(&config->excluded, pid))
			return -ENOMEM;
	}
	config->options.excluded = (struct pid_list){ config->excluded.items,
						      config->excluded.len };
	return 0;
}

static int reconcile(struct configured_capture *entry, struct rtit_error *error)
{
	struct job *job = jobs__find(entry->id);
	struct capture_config *config;
	int err;

	job__put(job);
	/* What a client has stopped stays so until the next reload. */
	if (entry->id && !job)
		return 0;
	err = capture_config__new(&config, entry->json, IN_FILE, entry->name, error);
	if (err)
		return err;
	err = target__find(config, error);
	if (err || (entry->id && config->identity == entry->identity)) {
		capture_config__free(config);
		return err;
	}
	if (exclude_others(entry, config)) {
		capture_config__free(config);
		return error__no_memory(error);
	}
	jobs__remove(entry->id);
	entry->id = 0;
	entry->identity = config->identity;
	err = jobs__start(&job, config, error);
	if (err) {
		entry->next_try_ms = monotonic_ms() + RETRY_MS;
		return err;
	}
	entry->id = job__id(job);
	job__put(job);
	return 0;
}

void reconciler__run(void)
{
	for (struct configured_capture *entry = entries; entry < entries + nr_entries; entry++) {
		struct rtit_error error = {};

		if (monotonic_ms() < entry->next_try_ms)
			continue;
		if (reconcile(entry, &error) &&
		    strcmp(error.message, entry->last_warning.message) != 0)
			log__line(LOG_WARNING, "capture %s is waiting: %s", entry->name,
				  error.message);
		entry->last_warning = error;
	}
}
