/* SPDX-License-Identifier: GPL-2.0 */
/* The problems of a result whose trace may well have decoded without an error. */
#ifndef RTIT_ANALYSIS_DOUBTS_H
#define RTIT_ANALYSIS_DOUBTS_H

#include "analysis/analysis.h"

/* Returns 0 or -ENOMEM. */
int doubts__add(struct totals *totals, const struct analysis *analysis, struct source *source);

#endif
