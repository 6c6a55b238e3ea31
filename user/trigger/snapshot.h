/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a perf.data from stopped rings and a journal. */
#ifndef RTIT_TRIGGER_SNAPSHOT_H
#define RTIT_TRIGGER_SNAPSHOT_H

#include "trigger/journal.h"
#include "trigger/shared.h"

struct snapshot_request {
	const struct journal *journal;
	struct trigger_mark *mark; /* its @since is filled in */
	u64 resumed; /* when tracing last went on after a pause; earlier trace is left out */

	bool unwinds; /* add the real stacks, unless the trace has each thread from its start */
	bool attached; /* the target ran before tracing began */
	const struct stack_copy *copy; /* of the trigger's thread, or NULL */
	const struct stack_notes *earlier; /* for threads that can no longer be unwound */

	struct recording_id recording; /* is filled in */
};

/* The file appears whole or not at all. */
int snapshot__write(struct snapshot_request *request, const char *path, struct rtit_error *error);

#endif
