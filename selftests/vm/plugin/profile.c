// SPDX-License-Identifier: GPL-2.0
/* The processors that can be emulated, and how CPUID describes them. */
#include <string.h>

#include "emulator.h"

#define CPUID_1_ECX_DTES64	BIT(2)
#define CPUID_1_ECX_VMX		BIT(5)
#define CPUID_1_ECX_PDCM	BIT(15)
#define CPUID_1_EDX_DS		BIT(21)
#define CPUID_7_EDX_HYBRID	BIT(15)
#define CPUID_7_EBX_PT		BIT(25)
#define CPUID_80000007_EDX_ITSC BIT(8)

#define SKYLAKE_FEATURES (CAP_CR3_FILTER | CAP_PSB_CYC | CAP_IP_FILTER | CAP_MTC)
#define SKYLAKE_OUTPUTS	 (CAP_TOPA | CAP_TOPA_MULTIPLE | CAP_SINGLE_RANGE)

#define GOLDEN_COVE_FEATURES (SKYLAKE_FEATURES | CAP_PTWRITE | CAP_PRESERVATION)

/* What Alder Lake, Alder Lake-N and Sapphire Rapids have in common. */
#define SINCE_ALDER_LAKE                                                          \
	.max_leaf = 0x1a, .ranges = 2, .mtc_periods = 0x249, .psb_periods = 0x3f, \
	.tsc_numerator = 750, .tsc_denominator = 2

/* A hybrid processor reports the counters that both kinds of core have. */
#define GRACEMONT_PERFMON                                     \
	{                                                     \
		[RAX] = 0x07300605, [RCX] = 7, [RDX] = 0x8603 \
	}

static const struct profile alderlake_atom = {
	SINCE_ALDER_LAKE,
	.signature = 0x90672,
	.features = GOLDEN_COVE_FEATURES,
	.outputs = SKYLAKE_OUTPUTS | CAP_LIP,
	.cyc_thresholds = 0x1fff,
	.quirks = QUIRK_DEFERS_TIPS | QUIRK_SMALL_SINGLE_RANGE,
	.perfmon = GRACEMONT_PERFMON,
	.core_type = 0x20000001,
};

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
		.quirks = QUIRK_PADS | QUIRK_NEEDS_BRANCH_EN | QUIRK_VMX_EXCLUDES_PT,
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
		SINCE_ALDER_LAKE,
		.signature = 0x90672,
		.features = GOLDEN_COVE_FEATURES,
		.outputs = SKYLAKE_OUTPUTS,
		.cyc_thresholds = 0x3f,
		.quirks = QUIRK_PADS | QUIRK_SMALL_SINGLE_RANGE,
		.perfmon = GRACEMONT_PERFMON,
		.core_type = 0x40000001,
		.odd_cpus = &alderlake_atom,
	},
	{
		.name = "alderlake-n",
		SINCE_ALDER_LAKE,
		.signature = 0xb06e0,
		.features = GOLDEN_COVE_FEATURES | CAP_POWER_EVENT | CAP_EVENT_TRACE |
			    CAP_TNT_DISABLE,
		.outputs = SKYLAKE_OUTPUTS | CAP_LIP,
		.cyc_thresholds = 0xffff,
		.quirks = QUIRK_DEFERS_TIPS | QUIRK_SMALL_SINGLE_RANGE,
		.perfmon = GRACEMONT_PERFMON,
		.core_type = 0x20000001,
	},
	{
		.name = "sapphirerapids",
		SINCE_ALDER_LAKE,
		.signature = 0x806f8,
		.features = GOLDEN_COVE_FEATURES,
		.outputs = SKYLAKE_OUTPUTS,
		.cyc_thresholds = 0x3f,
		.quirks = QUIRK_PADS,
		.perfmon = { [RAX] = 0x08300805, [RCX] = 0xf, [RDX] = 0x8604 },
		.has_pebs = true,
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
static const struct profile *machine = profiles;

bool profile_select(const char *name)
{
	for (machine = profiles; machine < profiles + COUNT_OF(profiles); machine++) {
		if (!strcmp(machine->name, name)) {
			profile = machine;
			return true;
		}
	}
	return false;
}

void profile_enter(const struct vcpu *v)
{
	profile = machine->odd_cpus && (v - vcpus) % 2 ? machine->odd_cpus : machine;
}

static void perfmon_leaf(struct vcpu *v)
{
	/* Version 2, seven architectural events, and four and three counters of 48 bits. */
	static const u32 plain[RBX + 1] = { [RAX] = 0x07300402, [RDX] = 0x603 };
	const u32 *leaf = profile->perfmon[RAX] ? profile->perfmon : plain;

	insn_set(v, leaf[RAX], leaf[RBX], leaf[RCX], leaf[RDX]);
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
		insn_merge(v, RCX,
			   (profile->has_pebs ? CPUID_1_ECX_DTES64 | CPUID_1_ECX_PDCM : 0) |
				   (profile->quirks & QUIRK_VMX_EXCLUDES_PT ? CPUID_1_ECX_VMX : 0));
		insn_merge(v, RDX, profile->has_pebs ? CPUID_1_EDX_DS : 0);
		break;
	case 7:
		if (subleaf == 0 && profile->outputs)
			insn_merge(v, RBX, CPUID_7_EBX_PT);
		if (subleaf == 0 && machine->odd_cpus)
			insn_merge(v, RDX, CPUID_7_EDX_HYBRID);
		break;
	case 0xa:
		perfmon_leaf(v);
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
	case 0x17 ... 0x1a:
		insn_set(v, leaf == 0x1a ? profile->core_type : 0, 0, 0, 0);
		break;
	case 0x80000007:
		insn_merge(v, RDX, CPUID_80000007_EDX_ITSC);
		break;
	default:
		break;
	}
}
