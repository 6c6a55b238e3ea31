/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of perf.data, beyond what <linux/perf_event.h> has. The names are perf's. */
#ifndef RTIT_PERFDATA_FORMAT_H
#define RTIT_PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include "util/types.h"

#define PERF_MAGIC	     "PERFILE2"
#define PERF_MAGIC_SIZE	     8
#define PERF_ALIGNMENT	     8
#define PERF_MAX_RECORD_SIZE UINT16_MAX

/* The directory form. */
#define PERF_DIR_DATA  "data"
#define PERF_DIR_KCORE "kcore_dir"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

struct perf_file_section {
	u64 offset;
	u64 size;
};

/* The pipe form has only this, and carries its events and features as records. */
struct perf_pipe_header {
	char magic[PERF_MAGIC_SIZE];
	u64 size;
};

struct perf_file_header {
	struct perf_pipe_header start;
	u64 attr_size; /* of each entry in @attrs: an attr, then the section of its IDs */
	struct perf_file_section attrs;
	struct perf_file_section data; /* followed by a section for each bit in @features */
	struct perf_file_section event_types;
	u64 features[4];
};

enum perf_feature {
	HEADER_BUILD_ID = 2,
	HEADER_HOSTNAME = 3,
	HEADER_OSRELEASE = 4,
	HEADER_ARCH = 6,
	HEADER_NRCPUS = 7,
	HEADER_CPUID = 9,
	HEADER_EVENT_DESC = 12,
	HEADER_AUXTRACE = 18,
};

/* Records that the recorder adds to the kernel's. */
enum perf_user_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_EVENT_TYPE = 65,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83,
	PERF_RECORD_LIMIT = 256, /* far above perf's types; this or higher means corruption */
};

#define PERF_EVENT_UPDATE_NAME	       2
#define PERF_RECORD_MISC_BUILD_ID_SIZE BIT(15)

/* The body of a HEADER_BUILD_ID record, before its path. */
struct perf_build_id {
	s32 pid;
	u8 bytes[20];
	u8 size;
	u8 reserved[3];
};

/* The body of an AUXTRACE record. @size bytes of trace follow the record, padding included. */
struct perf_auxtrace {
	u64 size;
	u64 offset;
	u64 reference;
	u32 idx;
	s32 tid;
	s32 cpu;
	u32 reserved;
};

#define PERF_AUXTRACE_INTEL_PT 1

/* The values in AUXTRACE_INFO. The filter and then caps/event_trace follow; old files end early. */
enum {
	INTEL_PT_PMU_TYPE,
	INTEL_PT_TIME_SHIFT,
	INTEL_PT_TIME_MULT,
	INTEL_PT_TIME_ZERO,
	INTEL_PT_CAP_USER_TIME_ZERO,
	INTEL_PT_TSC_BIT,
	INTEL_PT_NORETCOMP_BIT,
	INTEL_PT_HAVE_SCHED_SWITCH,
	INTEL_PT_SNAPSHOT_MODE,
	INTEL_PT_PER_CPU_MMAPS,
	INTEL_PT_MTC_BIT,
	INTEL_PT_MTC_FREQ_BITS,
	INTEL_PT_TSC_CTC_N,
	INTEL_PT_TSC_CTC_D,
	INTEL_PT_CYC_BIT,
	INTEL_PT_MAX_NONTURBO_RATIO,
	INTEL_PT_FILTER_STR_LEN,
	INTEL_PT_NR_VALUES,
};

/* INTEL_PT_HAVE_SCHED_SWITCH */
enum perf_switches {
	SWITCHES_NONE = 0,
	SWITCHES_OF_TASKS = 2,
	SWITCHES_CPU_WIDE = 3,
};

/* attr.config of a PT event is IA32_RTIT_CTL, except that bit 0 means "obey BranchEn". */
#define PT_CONFIG_PASSTHROUGH	 BIT(0)
#define PT_CONFIG_CYC_EN	 BIT(1)
#define PT_CONFIG_MTC_EN	 BIT(9)
#define PT_CONFIG_TSC_EN	 BIT(10)
#define PT_CONFIG_DIS_RETC	 BIT(11)
#define PT_CONFIG_BRANCH_EN	 BIT(13)
#define PT_CONFIG_MTC_FREQ_SHIFT 14
#define PT_CONFIG_MTC_FREQ	 (UINT64_C(0xf) << PT_CONFIG_MTC_FREQ_SHIFT)
#define PT_CONFIG_DIS_TNT	 BIT(55)

/*
 * Data that rtit stores with a trace and perf does not. Each note is a HEADER_EVENT_TYPE record,
 * which is deprecated and which perf skips in every file format. Readers skip an unknown version or
 * kind.
 */
/* From 7.2 on, perf warns of a PERF_RECORD_HEADER_EVENT_TYPE that is smaller. */
#define EVENT_TYPE_MIN_SIZE 80
#define NOTE_MAGIC	    "RTITNOTE"
#define NOTE_VERSION	    1

enum note_kind {
	NOTE_PMU_INFO = 1, /* the sysfs file */
	NOTE_VDSO = 2, /* an ELF image; there may be one for each of 64 and 32 bits */
	NOTE_MONOTONIC_OFFSET = 3, /* s64: perf's clock minus CLOCK_MONOTONIC */
	NOTE_MARK = 4, /* struct trigger_mark */
	NOTE_OMISSIONS = 5, /* struct omissions */
	NOTE_RECORDING_ID = 6, /* struct recording_id */
	NOTE_STACK = 7, /* struct stack_note, and its frames */
};

struct note_header {
	char magic[8];
	u16 version;
	u16 kind;
	u32 size; /* of what follows, without padding */
};

#endif
