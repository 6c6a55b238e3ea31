/* SPDX-License-Identifier: GPL-2.0 */
/* When to take a snapshot, as a user says it. */
#ifndef RTIT_TRIGGER_TRIGGER_H
#define RTIT_TRIGGER_TRIGGER_H

#include "perfdata/mark.h"
#include "util/error.h"

struct trigger {
	enum trigger_kind kind;
	char *name; /* the function, or a USDT probe's PROVIDER:NAME; NULL for a crash */
	char *file; /* the program or library that has it, or NULL to search the target's */
	unsigned int nth; /* among functions of one name, from 1; or 0 */
	u64 threshold; /* of a slow or stuck call, in nanoseconds */
};

static inline bool trigger__times_calls(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_SLOW || trigger->kind == TRIGGER_STUCK;
}

/*
 * @kind and @value are an option of rtit catch without its dashes, and its argument:
 *
 *	on		FUNC[#N][@FILE]
 *	slower-than	FUNC[#N][@FILE]=TIME
 *	stuck		FUNC[#N][@FILE]=TIME
 *	on-usdt		PROVIDER:NAME[@FILE]
 *	on-crash	(@value is ignored)
 *
 * It opens no file. After a failure there is nothing to free.
 */
int trigger__parse(struct trigger *trigger, const char *kind, const char *value,
		   struct rtit_error *error);
void trigger__free(struct trigger *trigger);

#endif
