/* SPDX-License-Identifier: GPL-2.0 */
/* How a trace was recorded: everything in a perf.data except its trace, sideband and samples. */
#ifndef RTIT_PERFDATA_META_H
#define RTIT_PERFDATA_META_H

#include "image/omissions.h"
#include "packet/config.h"
#include "perfdata/mark.h"
#include "perfdata/pmu_info.h"
#include "perfdata/record.h"
#include "perfdata/stack_note.h"

struct known_file {
	char *path;
	struct build_id build_id;
};

struct meta_vdso {
	void *bytes;
	size_t size;
};

/* A zeroed one is empty. */
struct meta {
	struct events events;

	/* AUXTRACE_INFO */
	bool has_trace;
	u32 pmu_type;
	struct tsc_conversion time;
	enum perf_switches switches;
	bool snapshot;
	bool per_cpu;
	bool event_trace;
	char *filter; /* as the kernel takes it, or NULL */

	/* Where no note gives it, it is pieced together from AUXTRACE_INFO and HEADER_CPUID. */
	struct rtit_pmu_info pmu_info;
	bool has_pmu_info;
	struct recording_id recording;
	s64 monotonic_offset;
	struct trigger_mark mark;
	bool has_mark;
	struct omissions omissions; /* that the sideband does not show */

	struct stack_notes stacks;

	VEC(struct meta_vdso) vdsos;
	char release[65]; /* of the traced kernel, as a file says; or "" */
	VEC(struct known_file) files;
};

/* These return -EBADMSG for an invalid size, or -ENOMEM. */
int meta__add_event(struct meta *meta, struct cursor attr, struct cursor ids);
int meta__read_feature(struct meta *meta, u64 feature, struct cursor data);
/* Ignores records that hold no metadata. */
int meta__read_record(struct meta *meta, const struct record *record);

int meta__add_file(struct meta *meta, const char *path, const struct build_id *id);
int meta__add_vdso(struct meta *meta, const void *image, size_t size);
/*
 * For a recording, to allow decoding later and on another machine: give it an ID, and add the vDSOs
 * and, with @kernel, the kernel's build ID.
 */
int meta__add_host(struct meta *meta, bool kernel);

/* The PT event, or NULL. */
const struct event *meta__trace_event(const struct meta *meta);

/* Whether trace and records are on one clock. This and the next need a PT event. */
bool meta__is_timed(const struct meta *meta);
void meta__trace_config(const struct meta *meta, struct trace_config *config);

void meta__free(struct meta *meta);

#endif
