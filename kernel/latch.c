// SPDX-License-Identifier: GPL-2.0
/*
 * Trace events that were opened with the same key share a latch, and none of them traces while it
 * is shut.
 */
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "driver.h"

static LIST_HEAD(latches);
static DEFINE_MUTEX(latches_mutex);

static struct rtit_latch *create_latch(u64 key)
{
	struct rtit_latch *latch = kzalloc(sizeof(*latch), GFP_KERNEL);

	if (!latch || !zalloc_cpumask_var(&latch->cpus, GFP_KERNEL)) {
		kfree(latch);
		return NULL;
	}
	kref_init(&latch->ref);
	latch->key = key;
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
		/* Pairs with rtit_latch_set(). */
		smp_mb__after_atomic();
	}
	return READ_ONCE(latch->shut);
}

/* Returns whether that is a change. The caller must then notify each CPU of @latch->cpus. */
bool rtit_latch_set(struct rtit_latch *latch, bool shut)
{
	if (READ_ONCE(latch->shut) == shut)
		return false;
	WRITE_ONCE(latch->shut, shut);
	/* Either rtit_latch_shut() sees the change, or our caller sees its CPU. */
	smp_mb();
	return true;
}
