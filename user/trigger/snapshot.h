/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a perf.data from stopped rings and a journal. */
#ifndef RTIT_TRIGGER_SNAPSHOT_H
#define RTIT_TRIGGER_SNAPSHOT_H

#include "trigger/journal.h"

/*
 * Write the trace that is later than @resumed, when tracing last went on after a pause. It fills in
 * @mark->since. The file appears whole or not at all.
 */
int snapshot__write(const struct journal *journal, struct trigger_mark *mark, u64 resumed,
		    const char *path, struct rtit_error *error);

#endif
