/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's records, from a ring or from a file. */
#ifndef RTIT_PERFDATA_RECORD_H
#define RTIT_PERFDATA_RECORD_H

#include "image/sideband.h"
#include "perfdata/cursor.h"
#include "perfdata/events.h"

struct record {
	u32 type;
	u16 misc;
	struct cursor body; /* all that follows the header */
	bool lasting; /* @body is in the mapping of a file */
};

/* What a sample says, or the sample ID at the end of another record. */
struct stamp {
	const struct event *event;
	u64 time; /* 0 if absent */
	s32 cpu; /* these three are -1 if absent */
	s32 pid;
	s32 tid;
	u64 ip;
	u64 period;
	struct cursor aux; /* the trace in an AUX sample */
};

/* @header is followed by the rest of its record. */
struct record record__at(const void *header);

/* These return -EBADMSG for a record that is too short for its fields. */
int record__parse_sample(const struct record *record, const struct events *events,
			 struct stamp *stamp);

/* Take the sample ID off the end of the body. */
int record__take_stamp(struct record *record, const struct events *events, struct stamp *stamp);

/* After record__take_stamp(): 1 if the record is sideband, which points into its body, else 0. */
int record__to_sideband(const struct record *record, const struct stamp *stamp,
			struct sideband *sideband);

/* Fills in @event, and returns true, if @header is a record of a mapping or of a fork. */
bool record__to_mapping_or_fork(const struct perf_event_header *header, const struct events *events,
				struct sideband *event);

#endif
