// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include "image/omissions.h"

static const char *const explanations[] = {
	[OMITTED_AT_EXEC] =
		"from its exec on, where the kernel drops the events of a program that is set-user-ID, set-group-ID or unreadable; as root, "
		"trace it " SAY_BY_CPUS ", or " SAY_BY_PID " once it runs",
	[OMITTED_BUSY] = "because another tracer has it; stop that one first",
	[OMITTED_DENIED] = "for lack of permission; run as its owner, or as root",
};

void omissions__add(struct omissions *omissions, s32 pid, const char *comm,
		    enum omission_reason reason)
{
	if (omissions->count < MAX_NAMED_OMISSIONS) {
		struct omission *omission = &omissions->named[omissions->count];

		*omission = (struct omission){ .pid = pid, .reason = reason };
		snprintf(omission->comm, sizeof(omission->comm), "%.*s",
			 (int)sizeof(omission->comm) - 1, comm);
	}
	omissions->count++;
}

void omissions__merge(struct omissions *omissions, const struct omissions *more)
{
	u64 named = MIN(more->count, MAX_NAMED_OMISSIONS);

	for (const struct omission *it = more->named; it < more->named + named; it++)
		omissions__add(omissions, it->pid, it->comm, it->reason);
	omissions->count += more->count - named;
}

bool omissions__explain(const struct omissions *omissions, size_t index, struct rtit_error *text)
{
	const struct omission *omission;

	if (index >= omissions->count || index > MAX_NAMED_OMISSIONS)
		return false;
	if (index == MAX_NAMED_OMISSIONS) {
		error__format(text, "and %" PRIu64 " more of the target's processes went untraced",
			      omissions->count - index);
		return true;
	}
	omission = &omissions->named[index];
	error__format(text, "process %d (%.*s) was not traced %s", omission->pid,
		      (int)sizeof(omission->comm), omission->comm,
		      omission->reason < ARRAY_SIZE(explanations) ? explanations[omission->reason] :
								    "");
	return true;
}
