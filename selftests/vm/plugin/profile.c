// SPDX-License-Identifier: GPL-2.0
/* The processors that can be emulated, and how CPUID describes them. */
#include <string.h>

#include "emulator.h"

#define CPUID_7_EBX_PT		BIT(25)
#define CPUID_80000007_EDX_ITSC BIT(8)

#define SKYLAKE_FEATURES (CAP_CR3_FILTER | CAP_PSB_CYC | CAP_IP_FILTER | CAP_MTC)
#define SKYLAKE_OUTPUTS	 (CAP_TOPA | CAP_TOPA_MULTIPLE | CAP_SINGLE_RANGE)

/*
 * The crystal runs at about 6 MHz, a quarter of a real one's rate, since the guest is slow. TMA's
 * nine bits of fast counter allow no ratio above 512.
 */
static const struct profile profiles[] = {
	{
		.name = "skylake",
		.signature = 0x506e3,
		.max_leaf = 0x16,
		.features = SKYLAKE_FEATURES,
		.outputs = SKYLAKE_OUTPUTS,
		.ranges = 2,
		.mtc_periods = 0x249,
		.cyc_thresholds = 0x3fff,
		.psb_periods = 0x3f,
		.tsc_numerator = 800,
		.tsc_denominator = 2,
		.quirks = QUIRK_PADS | QUIRK_PADS_WORDS,
	},
	{
		.name = "broadwell",
		.signature = 0x306d4,
		.max_leaf = 0x14,
		.features = CAP_CR3_FILTER,
		.outputs = CAP_TOPA,
		.quirks = QUIRK_PADS | QUIRK_NEEDS_BRANCH_EN,
	},
	{
		.name = "goldmont",
		.signature = 0x706a1,
		.max_leaf = 0x16,
		.features = SKYLAKE_FEATURES | CAP_PTWRITE | CAP_POWER_EVENT,
		.outputs = SKYLAKE_OUTPUTS | CAP_LIP,
		.ranges = 2,
		.mtc_periods = 0x249,
		.cyc_thresholds = 0xffff,
		.psb_periods = 0x3f,
		.tsc_numerator = 1250,
		.tsc_denominator = 3,
		.quirks = QUIRK_DEFERS_TIPS,
	},
	{
		.name = "alderlake",
		.signature = 0x90672,
		.max_leaf = 0x16,
		.features = SKYLAKE_FEATURES | CAP_PTWRITE | CAP_EVENT_TRACE | CAP_TNT_DISABLE,
		.outputs = SKYLAKE_OUTPUTS,
		.ranges = 2,
		.mtc_periods = 0x249,
		.cyc_thresholds = 0x3f,
		.psb_periods = 0x3f,
		.tsc_numerator = 750,
		.tsc_denominator = 2,
		.quirks = QUIRK_PADS | QUIRK_SMALL_SINGLE_RANGE,
	},
	{
		.name = "nopt",
		.signature = 0x506e3,
		.max_leaf = 0x16,
		.tsc_numerator = 800,
		.tsc_denominator = 2,
	},
};

const struct profile *profile = profiles;

bool profile_select(const char *name)
{
	for (profile = profiles; profile < profiles + COUNT_OF(profiles); profile++)
		if (!strcmp(profile->name, name))
			return true;
	return false;
}

static void pt_leaf(struct vcpu *v, u32 subleaf)
{
	u32 max_subleaf = profile->psb_periods ? 1 : 0;

	if (subleaf == 0)
		insn_set(v, max_subleaf, profile->features, profile->outputs, 0);
	else if (subleaf == 1)
		insn_set(v, profile->mtc_periods << 16 | profile->ranges,
			 profile->psb_periods << 16 | profile->cyc_thresholds, 0, 0);
	else
		insn_set(v, 0, 0, 0, 0);
}

static void set_eax(struct vcpu *v, u32 value)
{
	v->patch.value[RAX] = value;
	v->patch.replace = BIT(RAX);
}

void profile_cpuid(struct vcpu *v, u32 leaf, u32 subleaf)
{
	switch (leaf) {
	case 0:
		set_eax(v, profile->max_leaf);
		break;
	case 1:
		set_eax(v, profile->signature);
		break;
	case 7:
		if (subleaf == 0 && profile->outputs)
			insn_merge(v, RBX, CPUID_7_EBX_PT);
		break;
	case 0xa: /* version 2, 48-bit counters, seven architectural events */
		insn_set(v, 7 << 24 | 48 << 16 | GP_COUNTERS << 8 | 2, 0, 0,
			 48 << 5 | FIXED_COUNTERS);
		break;
	case 0x14:
		pt_leaf(v, subleaf);
		break;
	case 0x15: /* no crystal frequency: Linux would take it for that of QEMU's APIC timer */
		insn_set(v, profile->tsc_denominator, profile->tsc_numerator, 0, 0);
		break;
	case 0x16:
		insn_set(v, TSC_RATIO * 100, TSC_RATIO * 100, 100, 0);
		break;
	case 0x80000007:
		insn_merge(v, RDX, CPUID_80000007_EDX_ITSC);
		break;
	default:
		break;
	}
}
