/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the registers of a thread of another process. */
#ifndef RTIT_TRIGGER_REGISTERS_H
#define RTIT_TRIGGER_REGISTERS_H

#include "trigger/shared.h"
#include "util/types.h"

/* In DWARF's numbering, where the return address stands for the instruction pointer. */
enum {
	DWARF_SP = 7,
	DWARF_IP = 16,
	NR_DWARF_REGISTERS
};

struct registers {
	u64 values[NR_DWARF_REGISTERS];
	bool all; /* otherwise only the stack and instruction pointers are known */
};

struct registers registers__of(const struct pt_regs *regs);

/* Without disturbing it. Returns -EBUSY unless it is blocked. */
int registers__of_blocked(s32 pid, s32 tid, struct registers *registers);

/* Stop the thread with ptrace, call @use, and let it go on. Returns a negative errno, or 0. */
int registers__with_stopped(s32 tid, void (*use)(void *context, const struct registers *registers),
			    void *context);

#endif
