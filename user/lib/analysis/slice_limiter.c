// SPDX-License-Identifier: GPL-2.0
#include "analysis/slice_limiter.h"

static size_t count_lasting(const struct slice_limiter *limiter, u64 duration)
{
	size_t count = 0;

	vec_for_each(event, &limiter->events)
		count += event->kind == SLICE_END && event->value >= duration;
	return count;
}

/* The next of 1, 2, 5, 10, 20 and so on: a limit that is easy to say. */
static u64 next_round(u64 value)
{
	u64 power = 1;

	while (value / power >= 10)
		power *= 10;
	return power * (value < 1 ? 1 : value < 2 * power ? 2 : value < 5 * power ? 5 : 10);
}

/* Scans backwards. Every slice within a short one is short too, so a counter pairs them up. */
void slice_limiter__drop_short(struct slice_limiter *limiter)
{
	struct slice_event *items = limiter->events.items;
	size_t kept = limiter->events.len;

	for (size_t i = limiter->events.len; i--;) {
		struct limited_track *track = container_of(items[i].track, struct limited_track,
							   track);

		if (items[i].kind == SLICE_END && items[i].value < limiter->min_duration) {
			track->dropping++;
			limiter->nr_slices--;
		} else if (items[i].kind == SLICE_BEGIN && track->dropping) {
			track->dropping--;
		} else {
			items[--kept] = items[i];
		}
	}
	limiter->events.len -= kept;
	for (size_t i = 0; i < limiter->events.len; i++)
		items[i] = items[kept + i];
}

int slice_limiter__add(struct slice_limiter *limiter, const struct slice_event *event)
{
	if (event->kind > SLICE_END &&
	    limiter->nr_marks[event->kind - SLICE_PTWRITE]++ >= limiter->max_slices / 8) {
		limiter->marks_left_out++;
		return 0;
	}
	if (!vec_push(&limiter->events))
		return -ENOMEM;
	limiter->events.items[limiter->events.len - 1] = *event;
	if (event->kind != SLICE_END || ++limiter->nr_slices <= limiter->max_slices)
		return 0;
	do
		limiter->min_duration = next_round(limiter->min_duration);
	while (count_lasting(limiter, limiter->min_duration) > limiter->max_slices &&
	       limiter->min_duration < BIT(62));
	slice_limiter__drop_short(limiter);
	return 0;
}
