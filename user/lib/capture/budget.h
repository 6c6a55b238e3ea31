/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Schedules tracing to stay within a share of one CPU. Tracing runs in short windows, separated by
 * pauses of random length to avoid aliasing with a periodic target. Times are in nanoseconds.
 */
#ifndef RTIT_CAPTURE_BUDGET_H
#define RTIT_CAPTURE_BUDGET_H

#include "capture/options.h"

#define BUDGET_WINDOW_NS (5 * NS_PER_MS)

struct budget {
	double share;
	u64 began;
	u64 covered; /* by the windows that have closed */
	bool tracing;
	u64 since; /* when the current window or pause began */
	u64 until;

	double debt; /* CPU time that was used beyond the share */
	double average_cost; /* CPU time of a window and the pause before it */
	u32 windows; /* how many are in that average */
	u64 settled_at;
	u64 settled_cpu;
	unsigned short seed[3];
};

/* The first window opens @now. @cpu is the CPU time that the capture has used in all. */
void budget__start(struct budget *budget, double share, u64 now, u64 cpu);

/* Call these once @budget->until has come, and tracing has been turned off or on. */
void budget__close_window(struct budget *budget, u64 now, u64 cpu);
void budget__open_window(struct budget *budget, u64 now);

struct duty budget__duty(const struct budget *budget, u64 now);

#endif
