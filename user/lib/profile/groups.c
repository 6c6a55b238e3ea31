// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>
#include "profile/groups.h"

const struct grouping groupings[] = {
	{ PROFILE_OBJECTS, "object", "objects", "calls" },
	{ PROFILE_COMMANDS, "command", "commands", "processes" },
	{ PROFILE_PROCESSES, "process", "processes", NULL },
	{},
};

static int compare_names(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static int compare_pids(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return ascending(a->pid, b->pid)				     ?:
		       ascending(b->self.instructions, a->self.instructions) ?:
									       compare_names(a, b);
}

static int compare_weights(const void *left, const void *right, void *profile)
{
	const struct group *a = left, *b = right;

	return ascending(profile__weight(profile, b->self), profile__weight(profile, a->self)) ?:
		       compare_pids(a, b);
}

/* A pseudo-function is in no object, so it stands for itself. */
static int list_parts(const struct profile *profile, unsigned int flag, struct groups *groups)
{
	int err = 0;

	vec_for_each(function, &profile->functions)
		if (!err && flag == PROFILE_OBJECTS)
			err = vec_add(groups,
				      (struct group){ function->object ?: function->name, -1,
						      function->calls, function->self });
	vec_for_each(task, &profile->tasks)
		if (!err && flag != PROFILE_OBJECTS)
			err = vec_add(groups,
				      (struct group){ task->comm,
						      flag == PROFILE_PROCESSES ? task->pid : -1,
						      task->processes,
						      { task->instructions, 0 } });
	return err;
}

int profile__groups(const struct profile *profile, unsigned int flag, struct groups *groups)
{
	bool by_pid = flag == PROFILE_PROCESSES;
	size_t kept = 0;

	if (list_parts(profile, flag, groups))
		return -ENOMEM;
	vec_sort(groups, by_pid ? compare_pids : compare_names);
	vec_for_each(part, groups) {
		struct group *last = kept ? &groups->items[kept - 1] : NULL;

		if (!last || (by_pid ? last->pid != part->pid : compare_names(last, part))) {
			groups->items[kept++] = *part;
			continue;
		}
		last->count += by_pid ? 0 : part->count;
		cost__add(&last->self, part->self);
	}
	groups->len = kept;
	if (kept)
		qsort_r(groups->items, kept, sizeof(struct group), compare_weights,
			(void *)profile);
	return 0;
}

int profile__regroup(struct profile *result, const struct profile *profile, unsigned int flag)
{
	struct groups groups = {};
	int err = profile__groups(profile, flag, &groups);
	char process[64];

	*result = (struct profile){
		.flags = PROFILE_FUNCTIONS | flag,
		.too_deep = profile->too_deep,
		.truncated = profile->truncated,
	};
	if (flag == PROFILE_OBJECTS)
		result->flags |= profile->flags & PROFILE_STACKS;
	err = err ?: totals__merge(&result->totals, &profile->totals);
	vec_for_each(group, &groups) {
		struct function function = { group->name, .self = group->self,
					     .total = group->self };

		function.calls = flag == PROFILE_OBJECTS ? group->count : 0;
		if (flag == PROFILE_PROCESSES) {
			snprintf(process, sizeof(process), "%d %s", group->pid, group->name);
			function.name = process;
		}
		err = err ?: profile__add_function(result, &function);
	}
	vec_free(&groups);
	if (err)
		profile__free(result);
	return err;
}
