/* SPDX-License-Identifier: GPL-2.0 */
/* What a decoder must know about the processor and its trace configuration. */
#ifndef RTIT_PACKET_CONFIG_H
#define RTIT_PACKET_CONFIG_H

#include "util/types.h"

/* All 0 if unknown. */
struct cpu_model {
	u16 family;
	u8 model;
	u8 stepping;
};

/* From the TSC to perf's clock, as in struct perf_event_mmap_page. @mult is 0 if unknown. */
struct tsc_conversion {
	u64 zero;
	u32 mult;
	u16 shift;
};

struct trace_config {
	struct cpu_model cpu;
	struct tsc_conversion time;
	u32 tsc_art_numerator; /* CPUID 0x15 EBX; 0 if unknown */
	u32 tsc_art_denominator; /* CPUID 0x15 EAX */
	u8 max_nonturbo_ratio;
	u8 mtc_period; /* IA32_RTIT_CTL.MTCFreq */
	bool tsc; /* TSCEn */
	bool mtc; /* MTCEn */
	bool cyc; /* CYCEn */
	bool no_branch; /* BranchEn clear */
	bool no_tnt; /* DisTNT */
	bool no_retcomp; /* DisRETC */
	bool event_trace; /* the processor has Event Trace, so MODE.Exec carries IF */
	bool kernel; /* ring 0 may be traced */
	bool probed; /* a trigger has uprobes in the code */
	u64 probe_ip; /* of the probe that fired, or 0 */
	/* For naming events as perf does. */
	char modifiers[8]; /* such as ":u" */
	u16 name_width; /* of the longest name of a recorded event */
};

#endif
