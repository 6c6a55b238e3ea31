// SPDX-License-Identifier: GPL-2.0
/*
 * Making the traced task call a function, which may sleep, before it next runs in user mode.
 *
 * That is task work, which needs no signal and which the task's parent cannot see. A module cannot
 * queue task work, but the last fput() of a file runs the file's release() as task work. So each
 * hold keeps a file of its own, and drops it to stop the task.
 */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "driver.h"

static const struct file_operations hold_fops;

/* Without a file the task can no longer be held, and a full buffer is reported as a gap. */
static int renew_file(struct rtit_hold *hold)
{
	struct file *file = anon_inode_getfile("[" KBUILD_MODNAME "]", &hold_fops, NULL, O_RDONLY);

	hold->file = IS_ERR(file) ? NULL : file;
	return PTR_ERR_OR_ZERO(file);
}

/* A file that is dropped together with its hold has no private data. */
static int on_release(struct inode *inode, struct file *file)
{
	struct rtit_hold *hold = file->private_data;
	struct rtit_ring *ring;

	if (!hold)
		return 0;
	ring = hold->ring;
	renew_file(hold);
	if (hold->task == current)
		hold->wait(hold);
	else
		rtit_hold_end(hold);
	rtit_hold_put(hold);
	rtit_ring_put(ring);
	return 0;
}

static const struct file_operations hold_fops = { .owner = THIS_MODULE, .release = on_release };

/*
 * Tracing a task only needs permission to inspect it, but making it wait needs permission to stop
 * it. The task's user may also have changed since the event was opened.
 */
static bool may_stop(const struct rtit_owner *owner, kuid_t uid)
{
	return owner->privileged || uid_eq(owner->uid, uid) || uid_eq(owner->euid, uid);
}

/*
 * Kernel threads, workers and dying tasks never reach user mode. Use task_uid(), because
 * current_uid() may be temporarily overridden.
 */
bool rtit_hold_applies(const struct rtit_hold *hold)
{
	return !(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING)) &&
	       !fatal_signal_pending(current) && may_stop(&hold->owner, task_uid(current));
}

/* Whether the current task is yet to finish @hold->wait. */
bool rtit_hold_pending(const struct rtit_hold *hold)
{
	return READ_ONCE(hold->task) == current && hold->queued;
}

/*
 * Have the current task call @hold->wait for @ring. Returns whether it will. This takes no lock,
 * since the scheduler may be the caller. In an interrupt, fput() would use a workqueue instead.
 */
bool rtit_hold_current(struct rtit_hold *hold, struct rtit_ring *ring)
{
	struct task_struct *task;
	struct file *file;

	if (WARN_ON_ONCE(in_interrupt()) || !rtit_hold_applies(hold))
		return false;
	task = cmpxchg(&hold->task, NULL, current);
	if (task)
		return rtit_hold_pending(hold);
	hold->queued = false;
	file = hold->file;
	if (!file) {
		rtit_hold_end(hold);
		return false;
	}

	hold->file = NULL;
	hold->ring = ring;
	kref_get(&hold->ref);
	kref_get(&ring->ref);
	file->private_data = hold;
	hold->queued = rtit_fput_as_task_work(file);
	return hold->queued;
}

/* @hold->wait must call this. After it, a task can be held again. */
void rtit_hold_end(struct rtit_hold *hold)
{
	/* Pairs with the cmpxchg() in rtit_hold_current(). */
	smp_store_release(&hold->task, NULL);
}

static struct rtit_owner owner_of(struct perf_event *event)
{
	if (event->parent)
		return to_rtit_event(event->parent)->hold->owner;
	return (struct rtit_owner){ current_uid(), current_euid(),
				    ns_capable_noaudit(&init_user_ns, CAP_KILL) };
}

struct rtit_hold *rtit_hold_create(struct perf_event *event, void (*wait)(struct rtit_hold *hold))
{
	struct rtit_owner owner = owner_of(event);
	struct rtit_hold *hold;
	int err;

	if (!event->parent && !may_stop(&owner, task_uid(event->hw.target)))
		return ERR_PTR(-EPERM);
	hold = kzalloc(sizeof(*hold), GFP_KERNEL);
	if (!hold)
		return ERR_PTR(-ENOMEM);
	/* The traced program's fork() must not fail for want of a file. */
	err = renew_file(hold);
	if (err && !event->parent) {
		kfree(hold);
		return ERR_PTR(err);
	}
	kref_init(&hold->ref);
	hold->owner = owner;
	hold->wait = wait;
	return hold;
}

static void release_hold(struct kref *ref)
{
	struct rtit_hold *hold = container_of(ref, struct rtit_hold, ref);

	if (hold->file)
		fput(hold->file);
	kfree(hold);
}

void rtit_hold_put(struct rtit_hold *hold)
{
	kref_put(&hold->ref, release_hold);
}
