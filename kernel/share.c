// SPDX-License-Identifier: GPL-2.0
/*
 * Sharing the hardware with the kernel's intel_pt driver.
 *
 * That PMU is exclusive, so a disabled intel_pt event on each CPU acts as a lock: it keeps out
 * intel_pt users, and LBR and BTS where they conflict with PT. The driver holds these locks only
 * while it has events or buffers. For that time, a CPU hotplug state claims and releases the CPUs
 * that come and go. Those that are online are reached by IPIs, because a real-time task can keep a
 * CPU's hotplug thread from running.
 */
#include <linux/cpu.h>
#include <linux/cred.h>
#include <linux/device.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "driver.h"

/**
 * struct claim - the driver's claim on one CPU
 * @held: the rest is valid
 * @lock: the intel_pt event, if there is such a PMU
 * @group_lock: on kernels that need it, an event that keeps intel_pt out of hardware groups
 * @group_pmu: the PMU that @group_lock really has
 * @output_base: IA32_RTIT_OUTPUT_BASE as it was found
 * @output_mask_ptrs: IA32_RTIT_OUTPUT_MASK_PTRS as it was found
 * @ranges: the address MSRs as they were found
 *
 * intel_pt caches the values that it last wrote to these MSRs, and skips writing the same value
 * again. Unless they are restored, its next trace goes into pages that this driver has freed.
 */
struct claim {
	bool held;
	struct perf_event *lock;
	struct perf_event *group_lock;
	struct pmu *group_pmu;
	u64 output_base;
	u64 output_mask_ptrs;
	struct rtit_range ranges[RTIT_MAX_RANGES];
};

static DEFINE_PER_CPU(struct claim, claims);
static struct pmu *intel_pt __ro_after_init; /* or NULL */

static DEFINE_MUTEX(claim_mutex);
static atomic_t nr_users; /* to and from 0 only under claim_mutex */
static int hotplug_state;
static struct workqueue_struct *release_queue __ro_after_init;

static struct perf_event *create_idle_event(u32 type, u64 config, int cpu, struct task_struct *task)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.disabled = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, task, NULL, NULL);
}

static void drop_locks(struct claim *claim)
{
	if (claim->group_lock) {
		rtit_event_swap_pmu(claim->group_lock, claim->group_pmu);
		perf_event_release_kernel(claim->group_lock);
	}
	if (claim->lock)
		perf_event_release_kernel(claim->lock);
	claim->group_lock = NULL;
	claim->lock = NULL;
}

static int take_locks(struct claim *claim, unsigned int cpu)
{
	struct perf_event *lock = create_idle_event(intel_pt->type, 0, cpu, NULL);

	if (IS_ERR(lock))
		return PTR_ERR(lock);
	claim->lock = lock;
	if (!RTIT_GROUPS_CHANGE_CONTEXT)
		return 0;

	lock = create_idle_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, cpu, NULL);
	/* Without a core PMU, there are no hardware groups either. */
	if (IS_ERR(lock))
		return PTR_ERR(lock) == -ENOENT ? 0 : PTR_ERR(lock);
	claim->group_lock = lock;
	claim->group_pmu = rtit_event_swap_pmu(lock, intel_pt);
	return 0;
}

static void take_msrs(void *unused)
{
	struct claim *claim = this_cpu_ptr(&claims);

	claim->held = !rtit_tracer_foreign();
	if (!claim->held)
		return;
	rdmsrq(MSR_IA32_RTIT_OUTPUT_BASE, claim->output_base);
	rdmsrq(MSR_IA32_RTIT_OUTPUT_MASK, claim->output_mask_ptrs);
	rtit_ranges_read(claim->ranges, rtit_hw.nr_ranges);
	rtit_pmi_enable();
	rtit_tracer_veto(RTIT_VETO_UNCLAIMED, false);
}

static void restore_msrs(void *unused)
{
	struct claim *claim = this_cpu_ptr(&claims);

	claim->held = false;
	rtit_tracer_veto(RTIT_VETO_UNCLAIMED, true);
	if (rtit_tracer_foreign())
		return;
	wrmsrq(MSR_IA32_RTIT_OUTPUT_BASE, claim->output_base);
	wrmsrq(MSR_IA32_RTIT_OUTPUT_MASK, claim->output_mask_ptrs);
	rtit_ranges_write(claim->ranges, rtit_hw.nr_ranges);
	/* intel_pt clears Stopped only for a new event, so do not leave it set. */
	wrmsrq(MSR_IA32_RTIT_STATUS, 0);
}

static int claim_cpu(unsigned int cpu)
{
	struct claim *claim = per_cpu_ptr(&claims, cpu);
	const struct cred *old_cred;
	int err;

	/* A user who may trace a task need not be allowed to open CPU-wide events. */
	old_cred = override_creds(kernel_cred());
	err = intel_pt ? take_locks(claim, cpu) : 0;
	revert_creds(old_cred);
	if (!err)
		err = smp_call_function_single(cpu, take_msrs, NULL, true);
	if (!err && !claim->held) {
		pr_warn_ratelimited("firmware or a debugger is tracing CPU %u\n", cpu);
		err = -EBUSY;
	}
	if (err)
		drop_locks(claim);
	return err;
}

static int release_cpu(unsigned int cpu)
{
	struct claim *claim = per_cpu_ptr(&claims, cpu);

	if (claim->held)
		smp_call_function_single(cpu, restore_msrs, NULL, true);
	drop_locks(claim);
	return 0;
}

/* A CPU that cannot be claimed must still come online. Events that run on it report a gap. */
static int on_cpu_online(unsigned int cpu)
{
	claim_cpu(cpu);
	return 0;
}

static void release_online_cpus(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		release_cpu(cpu);
}

/* On older kernels, an event in a hardware group does not conflict with a later lock event. */
static bool has_other_user(int nr_locks)
{
	return intel_pt && rtit_pmu_cpu_events(intel_pt) != nr_locks;
}

static int claim_online_cpus(void)
{
	unsigned int cpu;
	int err;

	for_each_online_cpu(cpu) {
		err = claim_cpu(cpu);
		if (err)
			return err;
	}
	if (has_other_user(num_online_cpus()))
		return -EBUSY;
	hotplug_state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN,
							     "perf/rtit:online", on_cpu_online,
							     release_cpu);
	return min(hotplug_state, 0);
}

static int claim_all_cpus(void)
{
	int err;

	/* Check first: claiming a CPU and backing out would write MSRs that this user is using. */
	if (has_other_user(0))
		return -EBUSY;
	cpus_read_lock();
	err = claim_online_cpus();
	if (err)
		release_online_cpus();
	cpus_read_unlock();
	return err;
}

/* Take a reference on the hardware for an event. Returns -EBUSY if somebody else is using PT. */
int rtit_share_claim(void)
{
	int ret = 0;

	mutex_lock(&claim_mutex);
	if (!atomic_read(&nr_users))
		ret = claim_all_cpus();
	if (!ret)
		atomic_inc(&nr_users);
	mutex_unlock(&claim_mutex);
	return ret;
}

void rtit_share_release(void)
{
	if (!atomic_dec_and_mutex_lock(&nr_users, &claim_mutex))
		return;
	cpus_read_lock();
	cpuhp_remove_state_nocalls_cpuslocked(hotplug_state);
	release_online_cpus();
	cpus_read_unlock();
	mutex_unlock(&claim_mutex);
}

/* Take a reference on the hardware for a buffer. Its event already holds one. */
void rtit_share_extend(void)
{
	atomic_inc(&nr_users);
}

static void on_release(struct work_struct *work)
{
	rtit_share_release();
}

static DECLARE_WORK(release_work, on_release);

/*
 * Buffers are freed under the mmap lock, where the hotplug lock must not be taken, so the last
 * reference is dropped from a work item. The work owns that reference until it runs, so no other
 * caller can drop the last reference while it is queued.
 */
void rtit_share_release_later(void)
{
	if (!atomic_add_unless(&nr_users, -1, 1))
		queue_work(release_queue, &release_work);
}

/*
 * A task's perf context may outlive the module, so it must not point to the module's PMUs. Create
 * the context with a dummy software event first.
 */
int rtit_share_prepare_context(struct perf_event *event)
{
	struct task_struct *task = event->hw.target;
	struct perf_event *first;

	if (!task || event->parent || !rtit_context_would_keep_pmu(task))
		return 0;
	first = create_idle_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, -1, task);
	return IS_ERR(first) ? PTR_ERR(first) : perf_event_release_kernel(first);
}

/* PMUs can be found by name only on their bus, and the bus only through an event's PMU. */
static int __init find_intel_pt(void)
{
	struct perf_event *event;
	struct device *dev;

	event = create_idle_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, -1, current);
	if (IS_ERR(event))
		return PTR_ERR(event);
	dev = event->pmu->dev;
	perf_event_release_kernel(event);
	if (!dev)
		return -ENODEV;

	dev = bus_find_device_by_name(dev->bus, NULL, "intel_pt");
	if (dev) {
		intel_pt = dev_get_drvdata(dev);
		put_device(dev);
	}
	return 0;
}

int __init rtit_share_init(const char *name)
{
	int err = find_intel_pt();

	if (err)
		return err;
	if (intel_pt && !strcmp(name, "intel_pt")) {
		pr_err("the kernel has its own intel_pt: boot with initcall_blacklist=pt_init\n");
		return -EBUSY;
	}
	/* Its work is bound to no CPU, so one real-time task cannot delay it. */
	release_queue = alloc_ordered_workqueue(KBUILD_MODNAME, 0);
	return release_queue ? 0 : -ENOMEM;
}

void rtit_share_exit(void)
{
	destroy_workqueue(release_queue);
}
