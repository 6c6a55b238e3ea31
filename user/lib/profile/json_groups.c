// SPDX-License-Identifier: GPL-2.0
#include "profile/groups.h"
#include "profile/json_parts.h"

static json_t *group_json(const struct profile *profile, const struct grouping *grouping,
			  const struct group *group)
{
	json_t *json = json_pack("{so sI sI}", "name", escape__json(group->name),
				 grouping->count ?: "pid",
				 grouping->count ? (json_int_t)group->count : group->pid,
				 "instructions", (json_int_t)group->self.instructions);

	if (grouping->flag == PROFILE_OBJECTS && profile__has(profile, PROFILE_STACKS))
		json = extend(json, json_pack("{sI}", "time_ns", (json_int_t)group->self.time));
	return json;
}

static json_t *list_json(const struct profile *profile, const struct grouping *grouping)
{
	u64 least = profile__least_shown(profile);
	struct groups groups = {};
	json_t *list = profile__groups(profile, grouping->flag, &groups) ? NULL : json_array();

	vec_for_each(group, &groups)
		if (profile__shows(profile, least, group->self, group->self))
			list = append(list, group_json(profile, grouping, group));
	vec_free(&groups);
	return list;
}

json_t *groups_json(const struct profile *profile)
{
	json_t *json = json_object();

	for (const struct grouping *grouping = groupings; grouping->flag; grouping++)
		if (profile__has(profile, grouping->flag))
			json = extend(json, json_pack("{so}", grouping->plural,
						      list_json(profile, grouping)));
	return json;
}
