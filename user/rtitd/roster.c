// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "rtitd/jobs.h"
#include "rtitd/log.h"
#include "rtitd/roster.h"
#include "rtitd/target.h"
#include "util/monotonic.h"

#define RETRY_MS 5000

struct member {
	char name[MAX_NAME_LENGTH + 1];
	json_t *json;
	u64 id; /* of its latest capture, or 0 */
	u64 identity; /* of that one's target */
	s64 next_try_ms;
	struct rtit_error complaint; /* the last that was logged */
};

static struct member members[MAX_JOBS];
static size_t nr_members;

static bool is_tracing(const struct member *member)
{
	struct job *job = jobs__find(member->id);
	bool tracing = job && job__is_tracing(job);

	job__put(job);
	return tracing;
}

static bool is_member(const char *name)
{
	for (size_t i = 0; i < nr_members; i++)
		if (!strcmp(members[i].name, name))
			return true;
	return false;
}

void roster__set(json_t *captures)
{
	const char *name;
	size_t kept = 0;
	json_t *json;

	for (struct member *member = members; member < members + nr_members; member++) {
		if (json_equal(member->json, json_object_get(captures, member->name)) &&
		    is_tracing(member)) {
			memmove(&members[kept++], member, sizeof(*member));
			continue;
		}
		jobs__remove(member->id);
		json_decref(member->json);
	}
	nr_members = kept;
	json_object_foreach(captures, name, json) {
		if (is_member(name))
			continue;
		members[nr_members] = (struct member){ .json = json_incref(json) };
		snprintf(members[nr_members++].name, sizeof(members[0].name), "%s", name);
	}
}

/* A descendant that has a capture of its own is left to that. */
static int exclude_others(const struct member *member, struct order *order)
{
	for (const struct member *other = members; other < members + nr_members; other++) {
		s32 pid = other == member ? 0 : target__read_pidfile(other->json);

		if (pid && pids__add(&order->excluded, pid))
			return -ENOMEM;
	}
	order->options.excluded = (struct pid_list){ order->excluded.items, order->excluded.len };
	return 0;
}

static int tend(struct member *member, struct rtit_error *error)
{
	struct job *job = jobs__find(member->id);
	struct order *order;
	int err;

	job__put(job);
	/* What a client has stopped stays so until the next reload. */
	if (member->id && !job)
		return 0;
	err = order__new(&order, member->json, member->name, error);
	if (err)
		return err;
	err = target__find(order, error);
	if (err || (member->id && order->identity == member->identity)) {
		order__free(order);
		return err;
	}
	if (exclude_others(member, order)) {
		order__free(order);
		return error__no_memory(error);
	}
	jobs__remove(member->id);
	member->id = 0;
	member->identity = order->identity;
	err = jobs__start(&job, order, error);
	if (err) {
		member->next_try_ms = monotonic_ms() + RETRY_MS;
		return err;
	}
	member->id = job__id(job);
	job__put(job);
	return 0;
}

void roster__tend(void)
{
	for (struct member *member = members; member < members + nr_members; member++) {
		struct rtit_error error = {};

		if (monotonic_ms() < member->next_try_ms)
			continue;
		if (tend(member, &error) && strcmp(error.message, member->complaint.message) != 0)
			log__line(LOG_WARNING, "capture %s is waiting: %s", member->name,
				  error.message);
		member->complaint = error;
	}
}
