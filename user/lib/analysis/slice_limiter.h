/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the longest slices of a timeline, up to a limit, in their original order. */
#ifndef RTIT_ANALYSIS_SLICE_LIMITER_H
#define RTIT_ANALYSIS_SLICE_LIMITER_H

#include "analysis/slices.h"

/* The track of each event that a limiter is given must be part of one of these. */
struct limited_track {
	struct track track;
	u32 dropping; /* private: dropped slices whose beginning is still to be found */
};

struct slice_limiter {
	size_t max_slices; /* slices; there may be an eighth as many marks of each kind */
	u64 min_duration; /* it only rises */
	size_t nr_slices; /* that have ended */
	size_t nr_marks[2];
	u64 marks_left_out;
	VEC(struct slice_event) events; /* the value of a SLICE_END is the slice's duration */
};

int slice_limiter__add(struct slice_limiter *limiter, const struct slice_event *event);
/* Drop the slices that are shorter than @limiter->min_duration. */
void slice_limiter__drop_short(struct slice_limiter *limiter);

#endif
