// SPDX-License-Identifier: GPL-2.0
/*
 * Lossless tracing: while its reader is behind, a task waits on its way back to user mode.
 *
 * The wait is task work, so it needs no signal and the task's parent sees nothing. The reader moves
 * its tails with plain stores, so a timer watches them. The task itself does not poll, because each
 * wake-up would write to the buffers that are already nearly full.
 */
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timer.h>

#include "driver.h"

/* Fewer regions would leave no space between the reader's watermark and the skid reserve. */
#define MIN_PAGES 8

/*
 * The stride is the amount of trace between two checks of the sideband ring. These are relative to
 * that ring's size: the minimum stride, the maximum stride, and how much of the ring should fill
 * during one stride.
 */
#define MIN_STRIDE_DIV	16
#define MAX_STRIDE_MULT 4
#define STRIDE_FILL_DIV 8

static unsigned int lossless_timeout_ms = 10 * MSEC_PER_SEC;
module_param(lossless_timeout_ms, uint, 0644);
MODULE_PARM_DESC(lossless_timeout_ms, "How long a task waits for a reader that makes no progress");

struct owner {
	kuid_t uid;
	kuid_t euid;
	bool privileged;
};

/**
 * struct rtit_hold - state for making a lossless event's task wait
 * @ref: held by the event and, while @work is queued or running, by @task
 * @owner: the user who opened the event, or who opened its parent if it is inherited
 * @task: the task that is to wait, or NULL; the rest is valid only while it is set
 * @ring: the ring whose reader the task waits for
 * @work: runs the wait
 * @timer: watches the reader
 * @released: ends the wait
 * @progress: the reader's progress at the last check
 * @deadline: when to stop waiting unless the reader makes progress
 */
struct rtit_hold {
	struct kref ref;
	struct owner owner;
	struct task_struct *task;
	struct rtit_ring *ring;
	struct callback_head work;
	struct timer_list timer;
	struct completion released;
	u64 progress;
	unsigned long deadline;
};

/* The reader can write all of the control page, so nothing in it is used as an address or size. */
static u64 reader_progress(const struct rtit_ring *ring)
{
	return READ_ONCE(ring->control->aux_tail) + READ_ONCE(ring->control->data_tail);
}

static bool sideband_exceeds(const struct perf_event_mmap_page *control, unsigned int quarters)
{
	return READ_ONCE(control->data_head) - READ_ONCE(control->data_tail) >
	       READ_ONCE(control->data_size) / 4 * quarters;
}

/* When this returns true, one of the rings is past its watermark, so the reader has been woken. */
bool rtit_lossless_behind(const struct rtit_ring *ring)
{
	const struct perf_event_mmap_page *control = ring->control;

	if (!control || READ_ONCE(ring->unmapped) ||
	    reader_progress(ring) == READ_ONCE(ring->gave_up_at))
		return false;

	return sideband_exceeds(control, 2) ||
	       rtit_ring_low(ring, READ_ONCE(control->aux_head), READ_ONCE(control->aux_tail));
}

/* HOLD and RELEASE records are not throttled, so many tasks could overflow the sideband ring. */
bool rtit_lossless_may_mark(const struct rtit_ring *ring)
{
	return ring->control && !sideband_exceeds(ring->control, 3);
}

/*
 * Return how much trace may follow @head before the next interrupt. The stride doubles while the
 * task writes little sideband relative to its trace, and shrinks in proportion when it writes more.
 * A few short AUX transactions are too little data to estimate that ratio, so they leave the stride
 * unchanged.
 */
unsigned long rtit_lossless_stride(struct rtit_ring *ring, unsigned long head)
{
	struct rtit_stride *stride = &ring->stride;
	u64 data_head, sideband, bytes;

	if (!ring->control)
		return ring->size;

	data_head = READ_ONCE(ring->control->data_head);
	sideband = data_head - stride->data_head;
	if (head - stride->aux_head < stride->bytes / 2 && sideband < stride->sideband / 2)
		return stride->bytes;

	bytes = 2ULL * stride->bytes;
	if (sideband) {
		u64 traced = min_t(u64, head - stride->aux_head, U32_MAX);

		bytes = min(bytes, div64_u64(traced * stride->sideband, sideband));
	}
	stride->bytes = clamp_t(u64, bytes, stride->min, stride->max);
	stride->data_head = data_head;
	stride->aux_head = head;
	return stride->bytes;
}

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
	u64 progress = reader_progress(hold->ring);

	if (progress != hold->progress)
		restart_deadline(hold, progress);
	else if (time_after(jiffies, hold->deadline))
		WRITE_ONCE(hold->ring->gave_up_at, progress);

	if (rtit_lossless_behind(hold->ring))
		mod_timer(timer, jiffies + 1);
	else
		complete(&hold->released);
}

/*
 * Tracing a task only needs permission to inspect it, but making it wait needs permission to stop
 * it. The task's user may also have changed since the event was opened.
 */
static bool may_stop(const struct owner *owner, kuid_t uid)
{
	return owner->privileged || uid_eq(owner->uid, uid) || uid_eq(owner->euid, uid);
}

/*
 * Kernel threads and dying tasks never reach user mode. Use task_uid(), because current_uid() may
 * be temporarily overridden.
 */
static bool current_can_wait(const struct rtit_hold *hold)
{
	return !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)) &&
	       !fatal_signal_pending(current) && may_stop(&hold->owner, task_uid(current));
}

static void wait_for_reader(struct callback_head *work)
{
	struct rtit_hold *hold = container_of(work, struct rtit_hold, work);
	struct rtit_ring *ring = hold->ring;

	if (current_can_wait(hold) && rtit_lossless_behind(ring)) {
		bool marked = mark_wait(true);

		restart_deadline(hold, reader_progress(ring));
		reinit_completion(&hold->released);
		mod_timer(&hold->timer, jiffies + 1);
		wait_for_completion_state(&hold->released, TASK_KILLABLE | TASK_FREEZABLE);
		timer_delete_sync(&hold->timer);
		/* A RELEASE on its own could be paired with the HOLD of an earlier wait. */
		if (marked)
			mark_wait(false);
	}

	/* Tracing was left off because this work was pending. Restart it, or requeue the work. */
	local_irq_disable();
	/* Pairs with the cmpxchg() in rtit_hold_current(). */
	smp_store_release(&hold->task, NULL);
	rtit_tracer_retry();
	local_irq_enable();

	rtit_hold_put(hold);
	rtit_ring_put(ring);
}

/*
 * Make the current task wait for the reader of @ring. On success it will call rtit_tracer_retry()
 * before it next runs in user mode. This takes no lock, since the scheduler may be the caller.
 */
bool rtit_hold_current(struct rtit_hold *hold, struct rtit_ring *ring)
{
	struct task_struct *task;

	if (!current_can_wait(hold))
		return false;
	task = cmpxchg(&hold->task, NULL, current);
	if (task)
		return task == current;

	hold->ring = ring;
	if (rtit_task_work_add(&hold->work)) {
		WRITE_ONCE(hold->task, NULL);
		return false;
	}
	/* The work cannot run before we return: it runs in the current task. */
	kref_get(&hold->ref);
	kref_get(&ring->ref);
	return true;
}

static struct owner owner_of(struct perf_event *event)
{
	if (event->parent)
		return to_rtit_event(event->parent)->hold->owner;
	return (struct owner){ current_uid(), current_euid(),
			       ns_capable_noaudit(&init_user_ns, CAP_KILL) };
}

struct rtit_hold *rtit_hold_create(struct perf_event *event)
{
	struct rtit_hold *hold;
	struct owner owner;

	if (!(event->attach_state & PERF_ATTACH_TASK) || !event->attr.exclude_kernel ||
	    event->attr.write_backward)
		return ERR_PTR(-EINVAL);
	if (!RTIT_CAN_HOLD_TASKS) {
		pr_info_once("no lossless tracing: this kernel does not export task_work_add()\n");
		return ERR_PTR(-EOPNOTSUPP);
	}
	owner = owner_of(event);
	if (!event->parent && !may_stop(&owner, task_uid(event->hw.target)))
		return ERR_PTR(-EPERM);

	hold = kzalloc(sizeof(*hold), GFP_KERNEL);
	if (!hold)
		return ERR_PTR(-ENOMEM);
	kref_init(&hold->ref);
	hold->owner = owner;
	init_task_work(&hold->work, wait_for_reader);
	timer_setup(&hold->timer, watch_reader, 0);
	init_completion(&hold->released);
	return hold;
}

static void release_hold(struct kref *ref)
{
	kfree(container_of(ref, struct rtit_hold, ref));
}

void rtit_hold_put(struct rtit_hold *hold)
{
	kref_put(&hold->ref, release_hold);
}

static bool maps_control_page(struct vm_area_struct *vma, struct perf_event *event)
{
	struct file *file = vma->vm_file;

	return file && file->private_data == event && !vma->vm_pgoff;
}

/*
 * The perf core gives a PMU no access to the sideband ring, and exposes the AUX tail only during a
 * transaction. However, this function runs in the reader's mmap() of the AUX area, and the reader
 * has just written that area's size to its own mapping of the control page. So get the control page
 * from that mapping.
 */
int rtit_lossless_attach(struct rtit_ring *ring, struct perf_event *event)
{
	VMA_ITERATOR(iter, current->mm, 0);
	struct vm_area_struct *vma;
	struct page *page = NULL;
	u64 data_size;

	if (ring->snapshot || ring->size < MIN_PAGES * PAGE_SIZE ||
	    event->attr.aux_watermark > ring->size / 2)
		return -EINVAL;

	mmap_assert_locked(current->mm);
	while (!page && (vma = vma_next(&iter))) {
		if (maps_control_page(vma, event))
			page = rtit_get_first_page(vma);
	}
	if (!page)
		return -EFAULT;

	ring->control = page_address(page);
	ring->gave_up_at = U64_MAX;
	data_size = min_t(u64, READ_ONCE(ring->control->data_size), U32_MAX);
	ring->stride.min = clamp_t(u64, data_size / MIN_STRIDE_DIV, PAGE_SIZE, ring->size);
	ring->stride.bytes = ring->stride.min;
	ring->stride.max = clamp_t(u64, data_size * MAX_STRIDE_MULT, PAGE_SIZE, ring->size);
	ring->stride.sideband = data_size / STRIDE_FILL_DIV;
	return event->attr.watermark && event->attr.wakeup_watermark > data_size / 2 ? -EINVAL : 0;
}
