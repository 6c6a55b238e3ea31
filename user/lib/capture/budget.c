// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include "capture/budget.h"

/*
 * A window's cost is known only after the pause before it has been chosen. If each pause depended
 * only on the last window's cost, cheap phases would be sampled more often. So each pause pays for
 * a window of average cost, and repays only part of the debt.
 */
#define AVERAGED_WINDOWS  8
#define REPAYMENT_DIVISOR 8

void budget__start(struct budget *budget, double share, u64 now, u64 cpu)
{
	*budget = (struct budget){
		.share = share,
		.began = now,
		.settled_at = now,
		.settled_cpu = cpu,
	};
	arc4random_buf(budget->seed, sizeof(budget->seed));
	budget__open_window(budget, now);
}

void budget__open_window(struct budget *budget, u64 now)
{
	budget->tracing = true;
	budget->since = now;
	budget->until = now + BUDGET_WINDOW_NS;
}

void budget__close_window(struct budget *budget, u64 now, u64 cpu)
{
	double cost = (double)(cpu - budget->settled_cpu), mean;

	budget->windows = MIN(budget->windows + 1, AVERAGED_WINDOWS);
	budget->average_cost += (cost - budget->average_cost) / budget->windows;
	budget->debt += cost - budget->share * (double)(now - budget->settled_at);
	/* Credit is limited to one window, or an idle target could use it all when it gets busy. */
	budget->debt = MAX(budget->debt, -budget->average_cost);
	budget->settled_at = now;
	budget->settled_cpu = cpu;

	mean = (budget->average_cost + budget->debt / REPAYMENT_DIVISOR) / budget->share;
	mean = MAX(mean - BUDGET_WINDOW_NS, (double)BUDGET_WINDOW_NS);
	budget->covered += now - budget->since;
	budget->tracing = false;
	budget->since = now;
	budget->until = now + (u64)(mean * (0.5 + erand48(budget->seed)));
}

struct duty budget__duty(const struct budget *budget, u64 now)
{
	return (struct duty){
		.covered = budget->covered + (budget->tracing ? now - budget->since : 0),
		.elapsed = now - budget->began,
	};
}
