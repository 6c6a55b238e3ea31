// SPDX-License-Identifier: GPL-2.0
/*
 * Stopping the trace before the machine sleeps, reboots or panics. Suspend loses the MSRs, and a
 * trace left running across kexec would overwrite the next kernel.
 */
#include <linux/irq_work.h>
#include <linux/panic_notifier.h>
#include <linux/reboot.h>
#include <linux/smp.h>

#include "driver.h"

/* These run on the boot CPU. The others are offline by then, and so unclaimed. */
static int on_suspend(void *unused)
{
	rtit_tracer_veto(RTIT_VETO_SUSPEND, true);
	return 0;
}

static void on_resume(void *unused)
{
	rtit_tracer_veto(RTIT_VETO_SUSPEND, false);
	/*
	 * Stopping the trace queued irq_work with interrupts off, and its IPI was lost during
	 * suspend. No new IPI is sent while the queue is non-empty, so without this, no irq_work
	 * would ever run on this CPU again.
	 */
	irq_work_run();
}

static void shut_down_cpu(void *unused)
{
	rtit_tracer_veto(RTIT_VETO_SHUTDOWN, true);
}

static int on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	on_each_cpu(shut_down_cpu, NULL, true);
	return NOTIFY_DONE;
}

/* The other CPUs have halted. Stop before the trace leading to the panic is overwritten. */
static int on_panic(struct notifier_block *block, unsigned long action, void *unused)
{
	shut_down_cpu(NULL);
	return NOTIFY_DONE;
}

static const struct syscore_ops sleep_ops = { .suspend = on_suspend, .resume = on_resume };
static struct syscore sleep_hooks = { .ops = &sleep_ops };
static struct notifier_block reboot_block = { .notifier_call = on_reboot };
static struct notifier_block panic_block = { .notifier_call = on_panic };

void __init rtit_power_init(void)
{
	register_syscore(&sleep_hooks);
	register_reboot_notifier(&reboot_block);
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
}

void rtit_power_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
	unregister_reboot_notifier(&reboot_block);
	unregister_syscore(&sleep_hooks);
}
