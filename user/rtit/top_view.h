/* SPDX-License-Identifier: GPL-2.0 */
/* Which functions rtit top lists, in which order, and what the keys do to that. */
#ifndef RTIT_TOP_VIEW_H
#define RTIT_TOP_VIEW_H

#include "profile/profile.h"
#include "rtit/top_code.h"

#define TOP_FILTER_SIZE 128

enum top_column {
	TOP_CALLS,
	TOP_INSTRUCTIONS,
	TOP_SELF_TIME,
	TOP_TOTAL_TIME,
	NR_TOP_COLUMNS
};

/* The parts of the list, in order. Outside a function's own page, all lines are of the second. */
enum top_part {
	TOP_CALLERS,
	TOP_FUNCTIONS,
	TOP_CALLEES,
};

struct top_line {
	const struct function *function;
	u64 key; /* its function__hash() */
	u64 values[NR_TOP_COLUMNS];
	u64 rank; /* the value that it is sorted by */
	enum top_part part;
};

struct top_view {
	struct profile all; /* since the start */
	struct profile recent; /* since the update before */
	u64 whole_time; /* what the times since the last update are shares of */
	s64 interval_ms; /* between the last two updates; 0 if there is no rate to show */
	VEC(struct top_line) lines;
	size_t selected;
	u64 selected_key; /* the selection stays with its function as the order changes; or 0 */
	enum top_part selected_part;
	VEC(u64) history; /* the functions whose pages were opened; the last is showing */
	struct top_code code;
	unsigned int grouping; /* one of PROFILE_GROUPS if the functions stand for those; or 0 */
	const char *narrowed; /* or NULL */
	char filter[TOP_FILTER_SIZE];
	enum top_column order;
	bool by_name;
	bool cumulative; /* counts since the start, and not rates */
	bool typing; /* the user is typing the filter */
	bool paused;
	bool ended; /* the source has ended */
	bool quit;
};

/* Whether it shows counts since the start. */
bool top_view__is_cumulative(const struct top_view *view);

/* One of its two profiles. */
const struct profile *top_view__profile(const struct top_view *view);

/* Make the lines again from that profile. Returns 0 or -ENOMEM. */
int top_view__update(struct top_view *view);

/* @key is as getch() gives it, and @page is how many lines fit. It updates the view. */
int top_view__press(struct top_view *view, int key, size_t page);
void top_view__free(struct top_view *view);

#endif
