// SPDX-License-Identifier: GPL-2.0
/*
 * Processor capabilities and errata.
 */
#include <linux/bitfield.h>
#include <linux/cpu.h>
#include <asm/cpufeature.h>

#include "driver.h"

#define LEAF_PROCESSOR_TRACE 0x14
#define LEAF_TSC	     0x15

#define PLATFORM_INFO_MAX_NON_TURBO_RATIO GENMASK_ULL(15, 8)
#define VMX_MISC_PT_IN_VMX_OPERATION	  BIT_ULL(14)

enum {
	EAX,
	EBX,
	ECX,
	EDX,
	NR_REGS
};

struct rtit_hw rtit_hw __ro_after_init;

static const struct {
	const char *name;
	u8 subleaf;
	u8 reg;
	u32 mask;
} cap_table[RTIT_NR_CAPS] = {
	[RTIT_CAP_MAX_SUBLEAF] = { "max_subleaf", 0, EAX, GENMASK(31, 0) },
	[RTIT_CAP_CR3_FILTERING] = { "cr3_filtering", 0, EBX, BIT(0) },
	[RTIT_CAP_PSB_CYC] = { "psb_cyc", 0, EBX, BIT(1) },
	[RTIT_CAP_IP_FILTERING] = { "ip_filtering", 0, EBX, BIT(2) },
	[RTIT_CAP_MTC] = { "mtc", 0, EBX, BIT(3) },
	[RTIT_CAP_PTWRITE] = { "ptwrite", 0, EBX, BIT(4) },
	[RTIT_CAP_POWER_EVENT_TRACE] = { "power_event_trace", 0, EBX, BIT(5) },
	[RTIT_CAP_EVENT_TRACE] = { "event_trace", 0, EBX, BIT(7) },
	[RTIT_CAP_TNT_DISABLE] = { "tnt_disable", 0, EBX, BIT(8) },
	[RTIT_CAP_TOPA_OUTPUT] = { "topa_output", 0, ECX, BIT(0) },
	[RTIT_CAP_TOPA_MULTIPLE_ENTRIES] = { "topa_multiple_entries", 0, ECX, BIT(1) },
	[RTIT_CAP_SINGLE_RANGE_OUTPUT] = { "single_range_output", 0, ECX, BIT(2) },
	[RTIT_CAP_OUTPUT_SUBSYS] = { "output_subsys", 0, ECX, BIT(3) },
	[RTIT_CAP_PAYLOADS_LIP] = { "payloads_lip", 0, ECX, BIT(31) },
	[RTIT_CAP_NUM_ADDRESS_RANGES] = { "num_address_ranges", 1, EAX, GENMASK(2, 0) },
	[RTIT_CAP_MTC_PERIODS] = { "mtc_periods", 1, EAX, GENMASK(31, 16) },
	[RTIT_CAP_CYCLE_THRESHOLDS] = { "cycle_thresholds", 1, EBX, GENMASK(15, 0) },
	[RTIT_CAP_PSB_PERIODS] = { "psb_periods", 1, EBX, GENMASK(31, 16) },
};

const char *rtit_cap_name(enum rtit_cap cap)
{
	return cap_table[cap].name;
}

static bool __init is_count(enum rtit_cap cap)
{
	return cap == RTIT_CAP_MAX_SUBLEAF || cap == RTIT_CAP_NUM_ADDRESS_RANGES;
}

/*
 * The cores of a hybrid processor differ, and a task may run on any, so keep what all of them have.
 */
static void __init intersect_caps(void *unused)
{
	unsigned int cap;
	u32 regs[NR_REGS];

	for (cap = 0; cap < RTIT_NR_CAPS; cap++) {
		u32 mask = cap_table[cap].mask, value = 0;

		if (cap_table[cap].subleaf <= rtit_hw.caps[RTIT_CAP_MAX_SUBLEAF]) {
			cpuid_count(LEAF_PROCESSOR_TRACE, cap_table[cap].subleaf, &regs[EAX],
				    &regs[EBX], &regs[ECX], &regs[EDX]);
			value = (regs[cap_table[cap].reg] & mask) >> __ffs(mask);
		}
		rtit_hw.caps[cap] = is_count(cap) ? min(rtit_hw.caps[cap], value) :
						    rtit_hw.caps[cap] & value;
	}
}

static void __init read_caps(void)
{
	unsigned int cpu;

	memset(rtit_hw.caps, 0xff, sizeof(rtit_hw.caps));
	cpus_read_lock();
	for_each_online_cpu(cpu)
		smp_call_function_single(cpu, intersect_caps, NULL, true);
	cpus_read_unlock();
	rtit_hw.nr_ranges = min_t(u32, rtit_hw.caps[RTIT_CAP_NUM_ADDRESS_RANGES], RTIT_MAX_RANGES);
}

static void __init read_info(void)
{
	struct rtit_pmu_info *info = &rtit_hw.info;
	u64 platform;

	BUILD_BUG_ON(sizeof(*info) != RTIT_PMU_INFO_SIZE_VER0);
	BUILD_BUG_ON(offsetof(struct rtit_pmu_info, x86_family) != RTIT_PMU_INFO_NOTE_SIZE);

	info->note_size = RTIT_PMU_INFO_NOTE_SIZE;
	info->pmu_descsz = sizeof(*info) - RTIT_PMU_INFO_NOTE_SIZE;
	info->x86_family = boot_cpu_data.x86;
	info->x86_model = boot_cpu_data.x86_model;
	info->x86_step = boot_cpu_data.x86_stepping;
	if (!rdmsrq_safe(MSR_PLATFORM_INFO, &platform))
		info->x86_tsc_max_nonturbo_ratio = FIELD_GET(PLATFORM_INFO_MAX_NON_TURBO_RATIO,
							     platform);
	if (boot_cpu_data.cpuid_level >= LEAF_TSC) {
		info->x86_tsc_to_art_numerator = cpuid_ebx(LEAF_TSC);
		info->x86_tsc_to_art_denominator = cpuid_eax(LEAF_TSC);
	}
}

static bool __init is_broadwell(void)
{
	u8 model = boot_cpu_data.x86_model;

	return boot_cpu_data.x86 == 6 &&
	       (model == 0x3d || model == 0x47 || model == 0x4f || model == 0x56);
}

static void __init read_hardware(void)
{
	u64 misc;

	read_caps();
	read_info();
	rtit_hw.needs_branch_en = is_broadwell();
	if (boot_cpu_has(X86_FEATURE_VMX)) {
		rdmsrq(MSR_IA32_VMX_MISC, misc);
		rtit_hw.vmx_excludes_pt = !(misc & VMX_MISC_PT_IN_VMX_OPERATION);
	}
}

int __init rtit_hw_probe(void)
{
	u64 status;

	if (!boot_cpu_has(X86_FEATURE_INTEL_PT)) {
		pr_err("this processor has no Intel Processor Trace, or a hypervisor hides it\n");
		return -ENODEV;
	}
	read_hardware();

	if (!rtit_hw.caps[RTIT_CAP_TOPA_OUTPUT]) {
		pr_err("this processor cannot write its trace through ToPA tables\n");
		return -ENODEV;
	}
	if (!boot_cpu_has(X86_FEATURE_APIC) || rdmsrq_safe(MSR_CORE_PERF_GLOBAL_STATUS, &status)) {
		pr_err("there is no PMU or no local APIC to deliver the trace's interrupts\n");
		return -ENODEV;
	}
	return 0;
}
