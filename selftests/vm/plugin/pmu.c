// SPDX-License-Identifier: GPL-2.0
/*
 * The core PMU, as far as it interacts with PT: the PMI that both share, and counters of cycles and
 * instructions that overflow. Other events count nothing.
 */
#include "emulator.h"

#define COUNTER_MASK	       BITS(47, 0)
#define CYCLES_PER_INSTRUCTION 8

#define EVTSEL_EVENT	   BITS(15, 0)
#define EVTSEL_USR	   BIT(16)
#define EVTSEL_OS	   BIT(17)
#define EVTSEL_INT	   BIT(20)
#define EVTSEL_EN	   BIT(22)
#define EVENT_CYCLES	   0x003c
#define EVENT_INSTRUCTIONS 0x00c0

#define FIXED_OS  BIT(0)
#define FIXED_USR BIT(1)
#define FIXED_PMI BIT(3)

#define GLOBAL_TRACE_TOPA_PMI BIT(55)
#define RDPMC_FIXED	      BIT(30)

#define APIC_ICR	   0xfee00300
#define APIC_LVTPC	   0xfee00340
#define LVT_VECTOR_MODE	   BITS(10, 0)
#define LVT_MASKED	   BIT(16)
#define LVT_NMI		   0x400
#define LVT_GUESTS	   (LVT_MASKED | 0xf5) /* KVM's vector for a mediated PMU */
#define ICR_ASSERT_TO_SELF (BIT(14) | BIT(18))

/* A PMI that finds LVTPC masked is lost; one that is delivered masks it. */
static void interrupt(void)
{
	u32 lvt, icr;

	qemu_read_physical(APIC_LVTPC, &lvt, sizeof(lvt));
	if (lvt & LVT_MASKED)
		return;
	icr = ICR_ASSERT_TO_SELF | (lvt & LVT_VECTOR_MODE);
	lvt |= LVT_MASKED;
	qemu_write_physical(APIC_LVTPC, &lvt, sizeof(lvt));
	qemu_write_physical(APIC_ICR, &icr, sizeof(icr));
}

static u64 global_bit(unsigned int counter)
{
	return BIT(counter < GP_COUNTERS ? counter : 32 + counter - GP_COUNTERS);
}

/* A fixed counter's setting, as if it were a general-purpose one's. */
static u64 event_select(const struct pmu *pmu, unsigned int counter)
{
	u64 control;

	if (counter < GP_COUNTERS)
		return pmu->select[counter];
	control = pmu->fixed_ctrl >> 4 * (counter - GP_COUNTERS);
	return EVTSEL_EN | (counter == GP_COUNTERS ? EVENT_INSTRUCTIONS : EVENT_CYCLES) |
	       (control & FIXED_OS ? EVTSEL_OS : 0) | (control & FIXED_USR ? EVTSEL_USR : 0) |
	       (control & FIXED_PMI ? EVTSEL_INT : 0);
}

static void reconfigure(struct pmu *pmu)
{
	pmu->active[0] = 0;
	pmu->active[1] = 0;
	for (unsigned int i = 0; i < COUNTERS; i++) {
		u64 select = event_select(pmu, i), event = select & EVTSEL_EVENT;

		if (!(select & EVTSEL_EN) || !(pmu->global_ctrl & global_bit(i)))
			continue;
		pmu->step[i] = event == EVENT_CYCLES ? CYCLES_PER_INSTRUCTION :
						       event == EVENT_INSTRUCTIONS;
		pmu->active[0] |= FIELD(select, EVTSEL_OS) << i;
		pmu->active[1] |= FIELD(select, EVTSEL_USR) << i;
	}
	pmu->busy = pmu->active[0] || pmu->active[1] || pmu->pmi_delay;
}

void pmu_reset(struct vcpu *v)
{
	v->pmu = (struct pmu){ .global_ctrl = BITS(GP_COUNTERS - 1, 0) };
}

static u64 *find_register(struct pmu *pmu, u32 msr)
{
	if (msr - IA32_PMC0 < GP_COUNTERS)
		return &pmu->count[msr - IA32_PMC0];
	if (msr - IA32_PERFEVTSEL0 < GP_COUNTERS)
		return &pmu->select[msr - IA32_PERFEVTSEL0];
	if (msr - IA32_FIXED_CTR0 < FIXED_COUNTERS)
		return &pmu->count[GP_COUNTERS + msr - IA32_FIXED_CTR0];
	switch (msr) {
	case IA32_FIXED_CTR_CTRL:
		return &pmu->fixed_ctrl;
	case IA32_PERF_GLOBAL_STATUS:
		return &pmu->global_status;
	case IA32_PERF_GLOBAL_CTRL:
		return &pmu->global_ctrl;
	default:
		return NULL;
	}
}

bool pmu_read(struct vcpu *v, u32 msr, u64 *value)
{
	const u64 *reg = find_register(&v->pmu, msr);

	if (reg)
		*value = *reg;
	return reg;
}

void pmu_write(struct vcpu *v, u32 msr, u64 value)
{
	u64 *reg = find_register(&v->pmu, msr);

	if (msr == IA32_PERF_GLOBAL_OVF_CTRL)
		v->pmu.global_status &= ~value;
	if (!reg || msr == IA32_PERF_GLOBAL_STATUS)
		return;
	if (msr - IA32_PMC0 < GP_COUNTERS)
		value = (int32_t)value & COUNTER_MASK;
	*reg = value;
	reconfigure(&v->pmu);
}

bool pmu_rdpmc(struct vcpu *v, u32 index, u64 *value)
{
	if (index - RDPMC_FIXED < FIXED_COUNTERS)
		return pmu_read(v, IA32_FIXED_CTR0 + index - RDPMC_FIXED, value);
	return index < GP_COUNTERS && pmu_read(v, IA32_PMC0 + index, value);
}

/* Raise the ToPA PMI, at the next block or with the skid that was asked for. */
void pmu_topa_pmi(struct vcpu *v)
{
	if (!v->pmu.pmi_delay)
		v->pmu.pmi_delay = 1 + fault_amount(FAULT_SKID);
	v->pmu.busy = true;
}

/*
 * Act as if KVM had given LVTPC to a guest, from one ToPA PMI to the next. Returns whether it has.
 */
static bool lend_lvtpc(struct vcpu *v)
{
	bool was_lent = v->pmu.guest_has_lvtpc;
	u32 lvt;

	v->pmu.guest_has_lvtpc = fault_level(FAULT_GUEST_LVTPC);
	if (!was_lent && !v->pmu.guest_has_lvtpc)
		return false;
	qemu_read_physical(APIC_LVTPC, &lvt, sizeof(lvt));
	/* Once the fault is off, the core PMU may have taken it long before this PMI. */
	if (was_lent && v->pmu.guest_has_lvtpc && lvt != LVT_GUESTS)
		violation(v, "LVTPC was taken from a guest");
	lvt = v->pmu.guest_has_lvtpc ? LVT_GUESTS : LVT_NMI;
	qemu_write_physical(APIC_LVTPC, &lvt, sizeof(lvt));
	return v->pmu.guest_has_lvtpc;
}

static void deliver_topa_pmi(struct vcpu *v)
{
	struct pmu *pmu = &v->pmu;

	pmu->pmi_delay = 0;
	reconfigure(pmu);
	if (lend_lvtpc(v) || fault_strikes(FAULT_LOST_PMI))
		return;
	pmu->global_status |= GLOBAL_TRACE_TOPA_PMI;
	interrupt();
}

/* A block is about to run. An interrupt raised now is taken after the block. */
void pmu_run(struct vcpu *v, unsigned int instructions)
{
	struct pmu *pmu = &v->pmu;

	for (u32 left = pmu->active[!!(v->state->mode & MODE_CPL)]; left; left &= left - 1) {
		unsigned int i = __builtin_ctz(left);

		pmu->count[i] += (u64)pmu->step[i] * instructions;
		if (pmu->count[i] <= COUNTER_MASK)
			continue;
		pmu->count[i] &= COUNTER_MASK;
		pmu->global_status |= global_bit(i);
		if (event_select(pmu, i) & EVTSEL_INT)
			interrupt();
	}
	if (pmu->pmi_delay && !--pmu->pmi_delay)
		deliver_topa_pmi(v);
}

/* Skid is counted in blocks, and a halted CPU runs none. */
void pmu_idle(struct vcpu *v)
{
	if (v->pmu.pmi_delay)
		deliver_topa_pmi(v);
}
