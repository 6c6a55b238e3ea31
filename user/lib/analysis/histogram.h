/* SPDX-License-Identifier: GPL-2.0 */
/* The distribution of a function's durations, in at most 16 KiB however many there are. */
#ifndef RTIT_ANALYSIS_HISTOGRAM_H
#define RTIT_ANALYSIS_HISTOGRAM_H

#include "profile/profile.h"

struct histogram;

/* Count a call. *@histogram is NULL before the first. */
int histogram__add(struct histogram **histogram, u64 began, u64 duration, s32 tid);
/* Add the calls of @more, which may be NULL. */
int histogram__merge(struct histogram **histogram, const struct histogram *more);
struct durations histogram__sum_up(const struct histogram *histogram);
void histogram__free(struct histogram *histogram);

#endif
