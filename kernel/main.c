// SPDX-License-Identifier: GPL-2.0
/*
 * A perf PMU for Intel Processor Trace.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/rcupdate.h>

#include "driver.h"

static char *name = "rtit";
module_param(name, charp, 0444);
MODULE_PARM_DESC(name, "Name of the PMU: rtit, or intel_pt to stand in for the kernel's driver");

static struct pmu rtit_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_AUX_PAUSE,
	.task_ctx_nr = perf_sw_context,
	.event_init = rtit_event_init,
	.add = rtit_tracer_add,
	.del = rtit_tracer_del,
	.start = rtit_tracer_start,
	.stop = rtit_tracer_stop,
	.read = rtit_tracer_read,
	.event_mapped = rtit_tracer_mapped,
	.setup_aux = rtit_buffer_setup,
	.free_aux = rtit_buffer_free,
	.addr_filters_validate = rtit_filters_validate,
	.addr_filters_sync = rtit_filters_sync,
};

static int __init rtit_init(void)
{
	int err;

	if (strcmp(name, "rtit") && strcmp(name, "intel_pt")) {
		pr_err("name must be rtit or intel_pt\n");
		return -EINVAL;
	}
	err = rtit_hw_probe();
	if (err)
		return err;
	err = rtit_share_init(name);
	if (err)
		return err;

	rtit_pmu.attr_groups = rtit_sysfs_groups();
	rtit_pmu.nr_addr_filters = rtit_hw.nr_ranges;
	if (rtit_hw.caps[RTIT_CAP_TOPA_MULTIPLE_ENTRIES])
		rtit_pmu.capabilities |= PERF_PMU_CAP_AUX_PREFER_LARGE;
	else
		rtit_pmu.capabilities |= PERF_PMU_CAP_AUX_NO_SG;

	rtit_tracer_init();
	err = rtit_nmi_init();
	if (err)
		goto err_share;
	rtit_power_init();
	err = rtit_freeze_init();
	if (err)
		goto err_power;
	err = perf_pmu_register(&rtit_pmu, name, -1);
	if (err)
		goto err_freeze;
	return 0;

err_freeze:
	rtit_freeze_exit();
err_power:
	rtit_power_exit();
	rtit_nmi_exit();
err_share:
	rtit_share_exit();
	return err;
}

static void __exit rtit_exit(void)
{
	perf_pmu_unregister(&rtit_pmu);
	/*
	 * On older kernels, perf_pmu_unregister() waits for tasks that are opening an event, while
	 * holding a lock that opening a software event needs. Let any task that is blocked on that
	 * lock finish before unregistering the second PMU.
	 */
	msleep(100);
	rtit_freeze_exit();
	rtit_share_exit();
	rtit_power_exit();
	rtit_nmi_exit();
	rtit_tracer_exit();
	/* The task that freed the last ring may have been preempted while still in module code. */
	synchronize_rcu_tasks();
}

/* When built in, run after the perf core has given its PMUs their devices. */
late_initcall(rtit_init);
module_exit(rtit_exit);

MODULE_DESCRIPTION("Intel Processor Trace PMU");
MODULE_LICENSE("GPL");
