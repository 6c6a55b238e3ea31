// SPDX-License-Identifier: GPL-2.0
/*
 * Freezing a trace at the instant of a trigger.
 *
 * Trace events opened with the same key share a latch, and none of them traces while it is shut.
 * Reading an rtit_freeze event with that key shuts the latch, or opens it. The interface is a perf
 * event read because that is the only way in which every type of tracing BPF program can call into
 * a module: on older kernels, a uprobe program cannot call a module's kfuncs.
 */
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "driver.h"

/**
 * struct rtit_latch - state shared by the events with the same key
 * @node: in the list of latches
 * @ref: held by each of the events
 * @key: the key that the events were opened with
 * @shut: none of them may trace
 * @spread: sends IPIs to the other CPUs after a change, which cannot be done from an NMI
 * @cpus: the CPUs that have ever read @shut; only these get an IPI
 */
struct rtit_latch {
	struct list_head node;
	struct kref ref;
	u64 key;
	bool shut;
	struct irq_work spread;
	cpumask_var_t cpus;
};

static LIST_HEAD(latches);
static DEFINE_MUTEX(latches_mutex);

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
	struct rtit_latch *latch = container_of(work, struct rtit_latch, spread);
	int cpu;

	raw_spin_lock(&nudges_lock);
	for_each_cpu_and(cpu, latch->cpus, cpu_online_mask)
		smp_call_function_single_async(cpu, per_cpu_ptr(&nudges, cpu));
	raw_spin_unlock(&nudges_lock);
}

static struct rtit_latch *create_latch(u64 key)
{
	struct rtit_latch *latch = kzalloc(sizeof(*latch), GFP_KERNEL);

	if (!latch || !zalloc_cpumask_var(&latch->cpus, GFP_KERNEL)) {
		kfree(latch);
		return NULL;
	}
	kref_init(&latch->ref);
	latch->key = key;
	latch->spread = IRQ_WORK_INIT_HARD(on_spread);
	list_add(&latch->node, &latches);
	return latch;
}

/* Find or create the latch of @key. Returns NULL if allocation fails. */
struct rtit_latch *rtit_latch_get(u64 key)
{
	struct rtit_latch *latch;

	mutex_lock(&latches_mutex);
	list_for_each_entry(latch, &latches, node) {
		if (latch->key == key) {
			kref_get(&latch->ref);
			goto out;
		}
	}
	latch = create_latch(key);
out:
	mutex_unlock(&latches_mutex);
	return latch;
}

static void release_latch(struct kref *ref)
{
	struct rtit_latch *latch = container_of(ref, struct rtit_latch, ref);

	list_del(&latch->node);
	irq_work_sync(&latch->spread);
	free_cpumask_var(latch->cpus);
	kfree(latch);
}

void rtit_latch_put(struct rtit_latch *latch)
{
	mutex_lock(&latches_mutex);
	kref_put(&latch->ref, release_latch);
	mutex_unlock(&latches_mutex);
}

/* Whether this CPU must not trace for @latch. The CPU is notified of later changes. */
bool rtit_latch_shut(struct rtit_latch *latch)
{
	int cpu = smp_processor_id();

	if (!cpumask_test_cpu(cpu, latch->cpus)) {
		cpumask_set_cpu(cpu, latch->cpus);
		/* Either this sees the change or on_spread() sees this CPU: see freeze_read(). */
		smp_mb__after_atomic();
	}
	return READ_ONCE(latch->shut);
}

/* This CPU stops tracing before the read returns. The others stop when they get the IPI. */
static void freeze_read(struct perf_event *event)
{
	bool shut = !(event->attr.config1 & RTIT_FREEZE_CONFIG1_THAW);
	struct rtit_latch *latch = event->pmu_private;

	local64_inc(&event->count);
	if (READ_ONCE(latch->shut) == shut) {
		/* Another CPU may have shut the latch, and its IPI may not have arrived yet. */
		if (shut)
			rtit_tracer_retry();
		return;
	}
	WRITE_ONCE(latch->shut, shut);
	/* Pairs with rtit_latch_shut(). */
	smp_mb();
	rtit_tracer_retry();
	irq_work_queue(&latch->spread);
}

static void freeze_destroy(struct perf_event *event)
{
	rtit_context_forget_pmu(event);
	rtit_latch_put(event->pmu_private);
}

static int freeze_event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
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
	event->pmu_private = rtit_latch_get(attr->config);
	if (!event->pmu_private)
		return -ENOMEM;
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
