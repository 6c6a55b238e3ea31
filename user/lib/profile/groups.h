/* SPDX-License-Identifier: GPL-2.0 */
/* The sums of a profile by object, by command or by process. */
#ifndef RTIT_PROFILE_GROUPS_H
#define RTIT_PROFILE_GROUPS_H

#include "profile/profile.h"

#define PROFILE_TASKS  (PROFILE_COMMANDS | PROFILE_PROCESSES)
#define PROFILE_GROUPS (PROFILE_OBJECTS | PROFILE_TASKS)

/* Its strings are the profile's. */
struct group {
	const char *name; /* of a process, the one under which it ran the most */
	s32 pid; /* of a process; otherwise -1 */
	u64 count; /* the calls of an object's functions, or the processes of a command */
	struct cost self; /* only objects have time */
};

/* The heaviest first. */
struct groups {
	struct group *items;
	size_t len;
	size_t cap;
};

/* What is counted by one flag of PROFILE_GROUPS. */
struct grouping {
	unsigned int flag;
	const char *name; /* "object" */
	const char *plural;
	const char *count; /* what group.count is, or NULL if it is not shown */
};

/* A flag of 0 ends it. */
extern const struct grouping groupings[];

/* Fill in @groups, which starts empty. Returns 0 or -ENOMEM; free @groups in either case. */
int profile__groups(const struct profile *profile, unsigned int flag, struct groups *groups);

/* Make a profile whose "functions" are the groups of @profile. Returns 0 or -ENOMEM. */
int profile__regroup(struct profile *result, const struct profile *profile, unsigned int flag);

#endif
