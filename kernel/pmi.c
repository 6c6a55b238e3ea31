// SPDX-License-Identifier: GPL-2.0
/*
 * The ToPA interrupt. It arrives as an NMI through the core PMU's LVTPC, which masks itself, and
 * it sets a bit in IA32_PERF_GLOBAL_STATUS.
 *
 * While any core PMU or intel_pt event exists, the kernel's handler runs before this one, clears
 * the bit, unmasks LVTPC and claims the NMI. Otherwise this handler must do that. So the bit only
 * decides who acknowledges the interrupt. The tracer reads the trace unit's own state to find out
 * whether there is work to do.
 */
#include <linux/percpu.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#include "driver.h"

#define TRACE_TOPA_PMI BIT_ULL(55)

/* Never cleared, because an interrupt can arrive after its trace has stopped. */
static DEFINE_PER_CPU(bool, has_traced);

void rtit_pmi_enable(void)
{
	__this_cpu_write(has_traced, true);
	/* apic_write() uses a static call that modules cannot link to. */
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	bool ours;
	u64 status;

	if (!__this_cpu_read(has_traced))
		return NMI_DONE;

	/* Acknowledge first: an interrupt raised from here on then gets an NMI of its own. */
	rdmsrq(MSR_CORE_PERF_GLOBAL_STATUS, status);
	ours = (status & TRACE_TOPA_PMI) && !rtit_tracer_foreign();
	if (ours) {
		wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, status & TRACE_TOPA_PMI);
		rtit_pmi_enable();
	}
	rtit_tracer_interrupt();
	return ours ? NMI_HANDLED : NMI_DONE;
}

/*
 * With single-entry ToPA, run first: tracing the other NMI handlers would use up the rest of the
 * region.
 */
static int hurry_nmi(unsigned int type, struct pt_regs *regs)
{
	rtit_tracer_interrupt();
	return NMI_DONE;
}

int __init rtit_pmi_init(void)
{
	int err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);

	if (err || rtit_hw.caps[RTIT_CAP_TOPA_MULTIPLE_ENTRIES])
		return err;
	err = register_nmi_handler(NMI_LOCAL, hurry_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME "-first");
	if (err)
		rtit_pmi_exit();
	return err;
}

void rtit_pmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME "-first");
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
