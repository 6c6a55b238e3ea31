/* SPDX-License-Identifier: GPL-2.0 */
/* Why a snapshot was taken. Stored verbatim in a NOTE_MARK; new members may be added at the end. */
#ifndef RTIT_PERFDATA_MARK_H
#define RTIT_PERFDATA_MARK_H

#include "util/types.h"

#define MARK_TEXT_SIZE 256

enum trigger_kind {
	TRIGGER_DEMAND = 0,
	TRIGGER_CALL = 1,
	TRIGGER_SLOW = 2,
	TRIGGER_CRASH = 3,
	TRIGGER_USDT = 4,
	TRIGGER_STUCK = 5,
};

/* The driver stopped the trace at @time. Without this flag, it continues for about @late longer. */
#define MARK_FROZEN BIT(0)
/* A stuck call was running already when rtit attached, which was at @start. */
#define MARK_BEGAN_EARLIER BIT(1)

struct trigger_mark {
	u32 kind; /* enum trigger_kind */
	u32 flags;
	u64 time;
	u64 late;
	u64 since; /* the thread's trace is complete from this time on */
	u64 start; /* when a slow or stuck call began */
	u64 ip; /* of the probe, or where the signal interrupted the thread */
	u64 address; /* si_addr of a fault */
	s32 signal;
	s32 code; /* si_code */
	s32 pid; /* these two are -1 on demand */
	s32 tid;
	char text[MARK_TEXT_SIZE]; /* the function, or PROVIDER:NAME; ends with a NUL */
};

_Static_assert(sizeof(struct trigger_mark) == 72 + MARK_TEXT_SIZE, "a stored format");

#endif
