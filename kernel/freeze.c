// SPDX-License-Identifier: GPL-2.0
/*
 * Freezing a trace at the instant of a trigger.
 *
 * Reading an rtit_freeze event shuts the latch of its key, or opens it. The interface is a perf
 * event read because that is the only way in which every type of tracing BPF program can call into
 * a module: on older kernels, a uprobe program cannot call a module's kfuncs.
 */
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "driver.h"

/**
 * struct freezer - the driver's part of an rtit_freeze event
 * @latch: the latch of its key
 * @spread: sends IPIs to the other CPUs after a change, which cannot be done from an NMI
 */
struct freezer {
	struct rtit_latch *latch;
	struct irq_work spread;
};

static DEFINE_PER_CPU(call_single_data_t, nudges);
/* Two CPUs must not send one call_single_data_t at once. */
static DEFINE_RAW_SPINLOCK(nudges_lock);

static void on_nudge(void *unused)
{
	rtit_tracer_retry();
}

/* If sending fails with -EBUSY, the previous IPI is still pending and will see this change too. */
static void on_spread(struct irq_work *work)
{
	struct rtit_latch *latch = container_of(work, struct freezer, spread)->latch;
	int cpu;

	raw_spin_lock(&nudges_lock);
	for_each_cpu_and(cpu, latch->cpus, cpu_online_mask)
		smp_call_function_single_async(cpu, per_cpu_ptr(&nudges, cpu));
	raw_spin_unlock(&nudges_lock);
}

/* This CPU stops tracing before the read returns. The others stop when they get the IPI. */
static void freeze_read(struct perf_event *event)
{
	bool shut = !(event->attr.config1 & RTIT_FREEZE_CONFIG1_THAW);
	struct freezer *freezer = event->pmu_private;
	bool changed = rtit_latch_set(freezer->latch, shut);

	local64_inc(&event->count);
	/* Another CPU may have shut the latch, and its IPI may not have arrived yet. */
	if (changed || shut)
		rtit_tracer_retry();
	if (changed)
		irq_work_queue(&freezer->spread);
}

static void freeze_destroy(struct perf_event *event)
{
	struct freezer *freezer = event->pmu_private;

	rtit_context_forget_pmu(event);
	irq_work_sync(&freezer->spread);
	rtit_latch_put(freezer->latch);
	kfree(freezer);
}

static int freeze_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct freezer *freezer;
	int err;

	if (attr->type != event->pmu->type)
		return -ENOENT;
	if (!attr->config || (attr->config1 & ~RTIT_FREEZE_CONFIG1_THAW) || attr->inherit)
		return -EINVAL;
	/* Keys are not secret, and a key may refer to any user's trace. */
	if (!perfmon_capable())
		return -EACCES;
	err = rtit_share_prepare_context(event);
	if (err)
		return err;
	freezer = kzalloc(sizeof(*freezer), GFP_KERNEL);
	if (!freezer)
		return -ENOMEM;
	freezer->latch = rtit_latch_get(attr->config);
	if (!freezer->latch) {
		kfree(freezer);
		return -ENOMEM;
	}
	freezer->spread = IRQ_WORK_INIT_HARD(on_spread);
	event->pmu_private = freezer;
	event->destroy = freeze_destroy;
	return 0;
}

/* The perf core reads only an event that is scheduled in, so there is no state to keep. */
static int freeze_add(struct perf_event *event, int flags)
{
	return 0;
}

static void freeze_nop(struct perf_event *event, int flags)
{
}

PMU_FORMAT_ATTR(key, "config:0-63");
PMU_FORMAT_ATTR(thaw, "config1:0");

static struct attribute *format_attrs[] = { &format_attr_key.attr, &format_attr_thaw.attr, NULL };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group *groups[] = { &format_group, NULL };

static struct pmu freeze_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_NO_INTERRUPT,
	.task_ctx_nr = perf_sw_context,
	.attr_groups = groups,
	.event_init = freeze_event_init,
	.add = freeze_add,
	.del = freeze_nop,
	.start = freeze_nop,
	.stop = freeze_nop,
	.read = freeze_read,
};

int __init rtit_freeze_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(per_cpu_ptr(&nudges, cpu), on_nudge, NULL);
	return perf_pmu_register(&freeze_pmu, RTIT_FREEZE_PMU, -1);
}

void rtit_freeze_exit(void)
{
	perf_pmu_unregister(&freeze_pmu);
	/* This makes each CPU run any pending on_nudge(), which finishes with interrupts off. */
	kick_all_cpus_sync();
	synchronize_rcu();
}
