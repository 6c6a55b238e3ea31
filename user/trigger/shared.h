/* SPDX-License-Identifier: GPL-2.0 */
/* Definitions shared by the BPF programs and their loader. */
#ifndef RTIT_TRIGGER_SHARED_H
#define RTIT_TRIGGER_SHARED_H

#include <asm/ptrace.h>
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

/*
 * A call is identified by the stack address of its return address, which is the stack pointer at
 * both entry and exit. That distinguishes threads and recursive calls. A call unwound by an
 * exception or longjmp leaves a stale entry until another replaces it.
 */
struct call_key {
	__u64 frame;
	__u64 goroutine;
	__u32 process;
	__u32 trigger;
};

struct call {
	__u64 start;
	__u32 returns_to; /* the low half */
	__u16 looping;
	__u16 began_earlier; /* rtit found it on a stack when it attached, at @start */
	__s32 tid; /* only for --stuck, where this and the key's process are the loader's IDs */
	__u32 reserved;
};

#define STACK_COPY_PAGE	 4096
#define STACK_COPY_PAGES 32

/* The thread that fired a trigger, as it was then. */
struct stack_copy {
	struct pt_regs regs;
	__u64 start; /* the page of its stack pointer */
	__u64 pages; /* bit N is set if page N could be read */
	__u8 bytes[STACK_COPY_PAGES * STACK_COPY_PAGE];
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
