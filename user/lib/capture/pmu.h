/* SPDX-License-Identifier: GPL-2.0 */
/* A PMU, as sysfs describes it. */
#ifndef RTIT_CAPTURE_PMU_H
#define RTIT_CAPTURE_PMU_H

#include <limits.h>
#include "perfdata/format.h"
#include "perfdata/pmu_info.h"
#include "util/error.h"
#include "util/vec.h"

#define SYSFS	     "/sys"
#define PMU_RTIT     "rtit"
#define PMU_INTEL_PT "intel_pt"

struct pmu_cap {
	char name[NAME_MAX + 1];
	u32 value;
};

struct pmu {
	char name[NAME_MAX + 1];
	char dir[PATH_MAX];
	u32 type;

	/* Of a PT PMU only. */
	VEC(struct pmu_cap) caps; /* in order of name; event_trace is always among them */
	struct rtit_pmu_info info;
	bool is_rtit; /* true under any PMU name; @info is the driver's own note */
};

/* Any PMU. Returns -ENOENT if there is none of that name. */
int pmu__open(struct pmu *pmu, const char *sysfs, const char *name);

/* Open the PT PMU @name or, if that is NULL, rtit or else intel_pt. Close it even on failure. */
int pmu__open_pt(struct pmu *pmu, const char *sysfs, const char *name, struct rtit_error *error);
void pmu__close(struct pmu *pmu);

/* Returns 0 if the capability is absent. */
u32 pmu__cap(const struct pmu *pmu, const char *name);

/* Set a field of format/. Returns -ENOENT if there is none, -ERANGE if @value does not fit. */
int pmu__set_field(const struct pmu *pmu, struct perf_event_attr *attr, const char *name,
		   u64 value);

/* The names in format/, with commas, for a message. */
void pmu__list_fields(const struct pmu *pmu, char *list, size_t size);

/* The core PMU's highest precise_ip, or -1 where it does not say. */
int pmu__max_precise(const char *sysfs);

#endif
