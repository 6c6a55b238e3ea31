/* SPDX-License-Identifier: GPL-2.0 */
/* Definitions shared by the BPF programs and their loader. */
#ifndef RTIT_TRIGGER_SHARED_H
#define RTIT_TRIGGER_SHARED_H

#include <linux/types.h>

#define MAX_TRIGGERS	 16
#define MAX_TRACED_CPUS	 8192
#define CONDITION_ALWAYS 16

/* What a probe is to do. The last three are for the branches of a function that is timed. */
enum site_role {
	SITE_FIRES,
	SITE_ENTRY,
	SITE_EXIT,
	SITE_MAY_EXIT, /* an indirect jump: a tail call, or a switch */
	SITE_LOOPS, /* a jump to the entry, which begins no new call */
};

union site_cookie {
	__u64 value;
	struct {
		__u8 trigger;
		__u8 role;
		__u8 condition; /* the low four bits of a Jcc's opcode, or CONDITION_ALWAYS */
		__u8 go; /* in code from Go's compiler */
	};
};

/* Times are CLOCK_MONOTONIC's, and IDs those in the loader's PID namespace. */
struct hit {
	__u64 time;
	__u64 start;
	__u64 ip;
	__u64 address;
	__s32 signal;
	__s32 code;
	__s32 pid;
	__s32 tid;
	__u32 trigger;
	__u32 frozen;
};

#endif
