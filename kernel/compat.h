/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All differences between kernel versions, and every use of state that belongs to the perf core or
 * the scheduler. The rest of the driver is written for the newest kernel.
 */
#ifndef RTIT_COMPAT_H
#define RTIT_COMPAT_H

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/task.h>
#include <linux/syscore_ops.h>
#include <linux/user-return-notifier.h>
#include <asm/msr.h>

#include "probes.h"

#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifndef HAVE_MSRQ
#define rdmsrq	    rdmsrl
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq	    wrmsrl
#endif

#ifndef HAVE_KERNEL_CRED
static inline const struct cred *kernel_cred(void)
{
	return rcu_dereference_raw(init_task.cred);
}
#endif

#ifdef HAVE_CONST_BIN_ATTRIBUTE
#define __rtit_bin_const const
#else
#define __rtit_bin_const
#endif

/* Before this flag existed, AUX buffers were always allocated in the largest chunks available. */
#ifndef PERF_PMU_CAP_AUX_PREFER_LARGE
#define PERF_PMU_CAP_AUX_PREFER_LARGE 0
#endif

#ifdef PERF_PMU_CAP_AUX_PAUSE
static inline bool rtit_event_paused(struct perf_event *event)
{
	return READ_ONCE(event->hw.aux_paused);
}
#else
#define PERF_PMU_CAP_AUX_PAUSE 0
#define PERF_EF_PAUSE	       0
#define PERF_EF_RESUME	       0

static inline bool rtit_event_paused(struct perf_event *event)
{
	return false;
}
#endif

/*
 * When a buffer is full, perf_aux_output_begin() and perf_aux_output_end() set pending_disable, and
 * an irq_work then disables the event: not on CPU 0 of older kernels, and on some so late that it
 * undoes the reader's re-enabling. A child forked meanwhile would never be traced. The driver
 * resumes by itself, so these two put the old value back. That relies on the irq_work doing nothing
 * if it is 0, and on interrupts being off, so that the irq_work has not run yet.
 */
static inline void *rtit_aux_output_begin(struct perf_output_handle *handle,
					  struct perf_event *event)
{
	unsigned int pending = event->pending_disable;
	void *aux = perf_aux_output_begin(handle, event);

	event->pending_disable = pending;
	return aux;
}

static inline void rtit_aux_output_end(struct perf_output_handle *handle, unsigned long bytes)
{
	struct perf_event *event = handle->event;
	unsigned int pending = event->pending_disable;

	perf_aux_output_end(handle, bytes);
	event->pending_disable = pending;
}

/*
 * Between threads that inherited the same events, the perf core swaps contexts at a task switch and
 * does not call the PMU. This rules that out while @event's pins add up to more than 0. It relies
 * on context_equiv() refusing a context with a pin_count, which ctx->lock protects.
 */
static inline void rtit_context_pin(struct perf_event *event, int count)
{
	lockdep_assert_held(&event->ctx->lock);
	event->ctx->pin_count += count;
}

/*
 * The number of CPU-wide events of an exclusive PMU, in any context, or less than 0 if it has
 * per-task events. This relies on how exclusive_event_init() counts them.
 */
static inline int rtit_pmu_cpu_events(struct pmu *pmu)
{
	return -atomic_read(&pmu->exclusive_cnt);
}

/*
 * The perf core sends PERF_RECORD_ITRACE_START until this flag is set. Its helper is not exported.
 */
static inline void rtit_event_itrace_started(struct perf_event *event)
{
	event->attach_state |= PERF_ATTACH_ITRACE;
}

/*
 * Whether the core is stopping an event because a member of its group samples too often. This
 * relies on every other caller of stop() passing a flag.
 */
static inline bool rtit_stop_is_throttle(int flags)
{
	return !flags;
}

/*
 * Drop @file, and return whether that has queued its release as task work of the current task. It
 * has not if a lookup under RCU, which took the file for an earlier one at its address, has a
 * reference for a moment. This relies on task_work_add() putting new work at the head of the list.
 */
static inline bool rtit_fput_as_task_work(struct file *file)
{
	struct callback_head *head = READ_ONCE(current->task_works);

	fput(file);
	return READ_ONCE(current->task_works) != head;
}

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/*
 * Whether an interrupt may edit this CPU's list of user-return notifiers. The list has no lock, and
 * KVM, its only other user, adds to it with interrupts on. This relies on KVM doing so only between
 * vcpu_load() and vcpu_put(), when its thread has a preempt notifier.
 */
static inline bool rtit_user_return_list_idle(void)
{
#ifdef CONFIG_PREEMPT_NOTIFIERS
	return hlist_empty(&current->preempt_notifiers);
#else
	return true;
#endif
}

#ifndef CONFIG_USER_RETURN_NOTIFIER
/* Lossless events are refused, so these are never called. */
#define user_return_notifier rtit_user_return_notifier

struct user_return_notifier {
	void (*on_user_return)(struct user_return_notifier *notifier);
};

static inline void user_return_notifier_register(struct user_return_notifier *notifier)
{
}

static inline void user_return_notifier_unregister(struct user_return_notifier *notifier)
{
}
#endif

/*
 * Older kernels move a CPU-wide event that is grouped with a hardware event to the core PMU's
 * context, and look for a conflicting event only in that context. A module cannot open a group. So
 * the driver opens a disabled hardware event there, and gives it intel_pt as its PMU. This relies
 * on exclusive_event_match() comparing event->pmu under ctx->mutex, and on the core never calling
 * the PMU of a disabled kernel event. Returns the PMU that @event had, which it needs back to be
 * released.
 *
 * A group that is led by an uncore, power or cstate event has yet another context, and is not kept
 * out.
 */
static inline struct pmu *rtit_event_swap_pmu(struct perf_event *event, struct pmu *pmu)
{
	mutex_lock(&event->ctx->mutex);
	swap(event->pmu, pmu);
	mutex_unlock(&event->ctx->mutex);
	return pmu;
}

#ifdef HAVE_CONTEXT_PMU
#define RTIT_GROUPS_CHANGE_CONTEXT true

/*
 * Older kernels store the PMU of a task's first event in its perf context, without taking a
 * reference, and use that pointer after the event is gone. Returns true if @task has no context
 * yet.
 */
static inline bool rtit_context_would_keep_pmu(struct task_struct *task)
{
	return !READ_ONCE(task->perf_event_ctxp[perf_sw_context]);
}

/* Store the same value that the perf core would store when the task is next scheduled in. */
static inline void rtit_context_repoint(struct perf_event_context *ctx, struct pmu *pmu)
{
	unsigned long flags;

	if (!ctx || READ_ONCE(ctx->pmu) != pmu)
		return;
	raw_spin_lock_irqsave(&ctx->lock, flags);
	WRITE_ONCE(ctx->pmu, raw_cpu_ptr(pmu->pmu_cpu_context)->ctx.pmu);
	raw_spin_unlock_irqrestore(&ctx->lock, flags);
}

/*
 * A setuid exec drops a task's context. If that happens during perf_event_open(), the new context
 * is created for @event after all. If the open then fails, event->ctx is never set.
 */
static inline void rtit_context_forget_pmu(struct perf_event *event)
{
	struct task_struct *task = event->hw.target;

	if (!task)
		return;
	rcu_read_lock();
	rtit_context_repoint(event->ctx, event->pmu);
	rtit_context_repoint(READ_ONCE(task->perf_event_ctxp[perf_sw_context]), event->pmu);
	rcu_read_unlock();
}
#else
#define RTIT_GROUPS_CHANGE_CONTEXT false

static inline bool rtit_context_would_keep_pmu(struct task_struct *task)
{
	return false;
}

static inline void rtit_context_forget_pmu(struct perf_event *event)
{
}
#endif

/*
 * Take a reference on the first page of a perf mapping, if it is present. Newer kernels map it by
 * its frame number, older ones on a fault. Call with the mmap lock held.
 */
static inline struct page *rtit_get_first_page(struct vm_area_struct *vma)
{
	struct page *page = NULL;
#ifdef HAVE_FOLLOW_PFNMAP
	struct follow_pfnmap_args args = { .vma = vma, .address = vma->vm_start };

	if (!follow_pfnmap_start(&args)) {
		page = pfn_to_page(args.pfn);
		get_page(page);
		follow_pfnmap_end(&args);
		return page;
	}
#endif
	return get_user_pages_fast_only(vma->vm_start, 1, 0, &page) == 1 ? page : NULL;
}

#ifndef HAVE_SYSCORE_DATA
/* The callbacks took no argument, and lived in the object that is registered. */
struct rtit_syscore_ops {
	int (*suspend)(void *data);
	void (*resume)(void *data);
};

struct syscore {
	const struct rtit_syscore_ops *ops;
	struct syscore_ops old;
};

static const struct rtit_syscore_ops *rtit_syscore_callbacks __maybe_unused;

static inline int rtit_syscore_suspend(void)
{
	return rtit_syscore_callbacks->suspend(NULL);
}

static inline void rtit_syscore_resume(void)
{
	rtit_syscore_callbacks->resume(NULL);
}

static inline void register_syscore(struct syscore *syscore)
{
	rtit_syscore_callbacks = syscore->ops;
	syscore->old.suspend = rtit_syscore_suspend;
	syscore->old.resume = rtit_syscore_resume;
	register_syscore_ops(&syscore->old);
}

static inline void unregister_syscore(struct syscore *syscore)
{
	unregister_syscore_ops(&syscore->old);
}

#define syscore_ops rtit_syscore_ops
#endif

#endif /* RTIT_COMPAT_H */
