// SPDX-License-Identifier: GPL-2.0
/*
 * Lossless tracing: while its reader is behind, a task waits on its way back to user mode.
 *
 * The reader moves its tails with plain stores, so a timer watches them. The task itself does not
 * poll, because each wake-up would write to the buffers that are already nearly full.
 */
#include <linux/moduleparam.h>

#include "driver.h"

static unsigned int lossless_timeout_ms = 10 * MSEC_PER_SEC;
module_param(lossless_timeout_ms, uint, 0644);
MODULE_PARM_DESC(lossless_timeout_ms, "How long a task waits for a reader that makes no progress");

static bool mark_wait(bool begins)
{
	bool marked;

	local_irq_disable();
	marked = rtit_tracer_mark_wait(begins);
	local_irq_enable();
	return marked;
}

static void restart_deadline(struct rtit_hold *hold, u64 progress)
{
	hold->progress = progress;
	hold->deadline = jiffies + msecs_to_jiffies(READ_ONCE(lossless_timeout_ms));
}

static void watch_reader(struct timer_list *timer)
{
	struct rtit_hold *hold = container_of(timer, struct rtit_hold, timer);
	u64 progress = rtit_reader_progress(hold->ring);

	if (progress != hold->progress)
		restart_deadline(hold, progress);
	else if (time_after(jiffies, hold->deadline))
		WRITE_ONCE(hold->ring->gave_up_at, progress);

	if (rtit_reader_behind(hold->ring))
		mod_timer(timer, jiffies + 1);
	else
		complete(&hold->released);
}

static void wait_for_reader(struct rtit_hold *hold)
{
	if (rtit_hold_applies(hold) && rtit_reader_behind(hold->ring)) {
		bool marked = mark_wait(true);

		restart_deadline(hold, rtit_reader_progress(hold->ring));
		reinit_completion(&hold->released);
		mod_timer(&hold->timer, jiffies + 1);
		wait_for_completion_state(&hold->released, TASK_KILLABLE | TASK_FREEZABLE);
		timer_delete_sync(&hold->timer);
		/* A RELEASE on its own could be paired with the HOLD of an earlier wait. */
		if (marked)
			mark_wait(false);
	}

	/* Tracing was left off because this wait was pending. Restart it, or wait again. */
	local_irq_disable();
	rtit_hold_end(hold);
	rtit_tracer_end_wait();
	local_irq_enable();
}

struct rtit_hold *rtit_lossless_init(struct perf_event *event)
{
	struct rtit_hold *hold;

	if (!(event->attach_state & PERF_ATTACH_TASK) || !event->attr.exclude_kernel ||
	    event->attr.write_backward)
		return ERR_PTR(-EINVAL);
	if (!IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER)) {
		pr_info_once("lossless needs CONFIG_USER_RETURN_NOTIFIER, which KVM selects\n");
		return ERR_PTR(-EOPNOTSUPP);
	}
	hold = rtit_hold_create(event, wait_for_reader);
	if (!IS_ERR(hold)) {
		timer_setup(&hold->timer, watch_reader, 0);
		init_completion(&hold->released);
	}
	return hold;
}
