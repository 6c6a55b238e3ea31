/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A timeline: each call as a slice of its thread's track, and marks for instant events. In a
 * trace without time, each instruction of a thread counts as a nanosecond.
 */
#ifndef RTIT_ANALYSIS_SLICES_H
#define RTIT_ANALYSIS_SLICES_H

#include "analysis/analysis.h"
#include "analysis/function_filter.h"
#include "util/time_range.h"

/* Perfetto never ends a slice that is within 255 others. A mark takes a level too. */
#define SLICES_MAX_DEPTH 250U

struct slices;

struct slices_options {
	u64 min_duration;
	/*
	 * Unless 0, the most slices to write. They are then kept until the end, and the minimum
	 * duration is raised until they fit.
	 */
	size_t max_slices;
	struct time_range time; /* slices are cut to this */
	struct function_names
		functions; /* if there are any: only their calls, and all within those */
	bool inlined; /* an inlined function gets a slice too */
};

struct track {
	u32 id; /* from 1 */
	s32 pid; /* -1 if unknown, and so is @tid */
	s32 tid;
	char comm[16];
};

enum slice_kind {
	SLICE_BEGIN, /* of .function */
	SLICE_END,
	SLICE_PTWRITE, /* of .value */
	SLICE_GAP, /* .value is the enum flow_error */
};

struct slice_event {
	u64 time;
	const struct track *track;
	union {
		const struct function *function; /* at the same address in each event */
		u64 value;
	};
	enum slice_kind kind;
};

/* Embed this. A track is described before its first event, and again if its name changes. */
struct slice_writer {
	void (*track)(struct slice_writer *writer, const struct track *track);
	void (*event)(struct slice_writer *writer, const struct slice_event *event);
};

struct slices_summary {
	u64 began; /* the whole trace's */
	u64 ended;
	u64 slices; /* that were asked for, whatever their duration */
	u64 below_max_depth; /* those that were asked for and are too deep; not in @slices */
	u64 written;
	u64 min_duration; /* as it was in the end */
	u64 marks_left_out;
	u64 too_deep;
	bool timed;
};

/* @writer is not called before decoding begins. *@slices lives as long as *@analysis. */
int slices__new(struct slices **slices, struct analysis **analysis, struct source *source,
		const struct slices_options *options, struct slice_writer *writer,
		struct rtit_error *error);

/* End every open slice, and write those that were kept back. */
int slices__finish(struct slices *slices, struct slices_summary *summary, struct rtit_error *error);

/* After that: the track of thread @tid, or NULL if it has none. */
const struct track *slices__track(const struct slices *slices, s32 tid);

#endif
