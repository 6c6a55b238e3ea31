// SPDX-License-Identifier: GPL-2.0
/*
 * The ToPA interrupt's hardware. The interrupt arrives as an NMI through the core PMU's LVTPC,
 * which masks itself, and it sets a bit in IA32_PERF_GLOBAL_STATUS.
 */
#include <linux/percpu.h>
#include <asm/apic.h>
#include <asm/irq_vectors.h>

#include "driver.h"

#define TRACE_TOPA_PMI BIT_ULL(55)

/* Never cleared, because an interrupt can arrive after its trace has stopped. */
static DEFINE_PER_CPU(bool, has_traced);

/*
 * While a guest with a mediated PMU runs, KVM gives LVTPC a vector of its own, and the status bits
 * are the guest's. The core PMU's flag for that is not exported.
 */
static bool is_guests(u32 lvtpc)
{
	return (lvtpc & APIC_MODE_MASK) == APIC_DM_FIXED &&
	       (lvtpc & APIC_VECTOR_MASK) >= FIRST_EXTERNAL_VECTOR;
}

/* apic_read() and apic_write() use static calls that modules cannot link to. */
void rtit_pmi_enable(void)
{
	__this_cpu_write(has_traced, true);
	if (!is_guests(apic->read(APIC_LVTPC)))
		apic->write(APIC_LVTPC, APIC_DM_NMI);
}

/* Whether an NMI on this CPU may concern the driver. */
bool rtit_pmi_expected(void)
{
	return __this_cpu_read(has_traced);
}

/* Whether there is a ToPA interrupt that nobody has acknowledged. */
bool rtit_pmi_pending(void)
{
	u64 status;

	rdmsrq(MSR_CORE_PERF_GLOBAL_STATUS, status);
	return (status & TRACE_TOPA_PMI) && !is_guests(apic->read(APIC_LVTPC));
}

void rtit_pmi_acknowledge(void)
{
	u64 status;

	rdmsrq(MSR_CORE_PERF_GLOBAL_STATUS, status);
	wrmsrq(MSR_CORE_PERF_GLOBAL_OVF_CTRL, status & TRACE_TOPA_PMI);
	rtit_pmi_enable();
}
