/* SPDX-License-Identifier: GPL-2.0 */
/* Parses perf's event syntax, ignoring case: PMU/TERM,TERM=VALUE/MODIFIERS or NAME:MODIFIERS. */
#ifndef RTIT_CAPTURE_EVENT_H
#define RTIT_CAPTURE_EVENT_H

#include "capture/pmu.h"

/*
 * Open the PMU that @spec names, and set the type, config and privilege levels of @attr. @spec may
 * be NULL. The defaults are perf's, but user mode only, and PSBs that suit a buffer of @aux_size.
 */
int event__parse_trace(const char *spec, const char *sysfs, u64 aux_size, struct pmu *pmu,
		       struct perf_event_attr *attr, struct rtit_error *error);

/* Check @spec as far as that needs no PMU. */
int event__check_trace(const char *spec, struct rtit_error *error);

/* Parse a sampling event, with its rate. Without u or k, @attr keeps its levels. */
int event__parse_sample(const char *spec, const char *sysfs, struct perf_event_attr *attr,
			struct rtit_error *error);

#endif
