/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The user-space interface of the rtit driver, in addition to perf_event_open(2).
 */
#ifndef _UAPI_RTIT_H
#define _UAPI_RTIT_H

#include <linux/const.h>
#include <linux/types.h>

/* In attr.config1: a task whose reader falls behind waits instead of losing trace. */
#define RTIT_CONFIG1_LOSSLESS _BITULL(0)

/*
 * In the flags of a PERF_RECORD_AUX, within PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK: the task that the
 * record names starts waiting for its reader (HOLD), or has finished waiting (RELEASE). The
 * record's trace is PAD packets.
 */
#define RTIT_AUX_FLAG_HOLD    _BITULL(8)
#define RTIT_AUX_FLAG_RELEASE _BITULL(9)

/*
 * A trace event whose attr.config2 is not 0 can be frozen. Reading an event of this PMU that has
 * the same value in attr.config freezes all such trace events, or with THAW, resumes them.
 */
#define RTIT_FREEZE_PMU		 "rtit_freeze"
#define RTIT_FREEZE_CONFIG1_THAW _BITULL(0)

/**
 * struct rtit_pmu_info - the pmu_info file: what a decoder must know about the processor
 * @note_size: size of the header, which is this field and the next
 * @pmu_descsz: size of what follows the header
 * @x86_family: family of the boot CPU
 * @x86_model: model of the boot CPU
 * @x86_step: stepping of the boot CPU
 * @x86_tsc_max_nonturbo_ratio: MSR_PLATFORM_INFO bits 15:8
 * @x86_tsc_to_art_numerator: CPUID.15H:EBX, or 0 where it is not enumerated
 * @x86_tsc_to_art_denominator: CPUID.15H:EAX
 * @reserved: 0
 *
 * All fields are little-endian. The note may grow, so use the two size fields rather than sizeof.
 */
struct rtit_pmu_info {
	__u32 note_size;
	__u32 pmu_descsz;
	__u8 x86_family;
	__u8 x86_model;
	__u8 x86_step;
	__u8 x86_tsc_max_nonturbo_ratio;
	__u32 x86_tsc_to_art_numerator;
	__u32 x86_tsc_to_art_denominator;
	__u32 reserved;
};

#define RTIT_PMU_INFO_NOTE_SIZE 8
#define RTIT_PMU_INFO_SIZE_VER0 24

#endif /* _UAPI_RTIT_H */
