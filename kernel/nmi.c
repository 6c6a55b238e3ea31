// SPDX-License-Identifier: GPL-2.0
/*
 * The NMI handlers.
 *
 * While any core PMU or intel_pt event exists, the kernel's handler runs before this one, clears
 * the ToPA interrupt's status bit, unmasks LVTPC and claims the NMI. Otherwise this handler must do
 * that. So the bit only decides who acknowledges the interrupt. The tracer reads the trace unit's
 * own state to find out whether there is work to do.
 */
#include <asm/nmi.h>

#include "driver.h"

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	bool ours;

	if (!rtit_pmi_expected())
		return NMI_DONE;

	/* Acknowledge first: an interrupt raised from here on then gets an NMI of its own. */
	ours = rtit_pmi_pending() && !rtit_tracer_foreign();
	if (ours)
		rtit_pmi_acknowledge();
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

int __init rtit_nmi_init(void)
{
	int err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);

	if (err || rtit_hw.caps[RTIT_CAP_TOPA_MULTIPLE_ENTRIES])
		return err;
	err = register_nmi_handler(NMI_LOCAL, hurry_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME "-first");
	if (err)
		rtit_nmi_exit();
	return err;
}

void rtit_nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME "-first");
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
