/* SPDX-License-Identifier: GPL-2.0 */
/* Exact totals of a source, and of each function in it. */
#ifndef RTIT_ANALYSIS_PROFILE_H
#define RTIT_ANALYSIS_PROFILE_H

#include "analysis/report.h"
#include "pipeline/pipeline.h"

struct profile;

int profile__new(struct profile **profile, struct source *source,
		 const struct profile_options *options, struct rtit_error *error);
void profile__free(struct profile *profile);

/* Drive this with pipeline__advance(). */
struct pipeline *profile__pipeline(struct profile *profile);

/* What was decoded so far. Not while the pipeline is advancing. */
int profile__report(struct profile *profile, struct report *report, struct rtit_error *error);
/* The same, but only the totals, and without their problems. */
void profile__count(struct profile *profile, struct totals *totals);

#endif
