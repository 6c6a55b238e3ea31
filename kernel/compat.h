/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All differences between kernel versions. The rest of the driver is written for the newest one.
 */
#ifndef RTIT_COMPAT_H
#define RTIT_COMPAT_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/syscore_ops.h>
#include <linux/task_work.h>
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

#ifdef HAVE_CONTEXT_PMU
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
static inline bool rtit_context_would_keep_pmu(struct task_struct *task)
{
	return false;
}

static inline void rtit_context_forget_pmu(struct perf_event *event)
{
}
#endif

/* Where it exists, this keeps KASAN from allocating under the scheduler's lock. */
#ifndef HAVE_TWAF_NO_ALLOC
#define TWAF_NO_ALLOC 0
#endif

/* Debian exports task_work_add(). Mainline does not. */
#if defined(HAVE_TASK_WORK_EXPORT) || !defined(MODULE)
#define RTIT_CAN_HOLD_TASKS true

static inline int rtit_task_work_add(struct callback_head *work)
{
	return task_work_add(current, work, TWA_RESUME | TWAF_NO_ALLOC);
}
#else
#define RTIT_CAN_HOLD_TASKS false

static inline int rtit_task_work_add(struct callback_head *work)
{
	return -EOPNOTSUPP;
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
