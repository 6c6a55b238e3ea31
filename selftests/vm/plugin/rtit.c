// SPDX-License-Identifier: GPL-2.0
/* The RTIT MSRs, and the rules for writing them. */
#include <inttypes.h>

#include "emulator.h"

bool rtit_owns(u32 msr)
{
	return msr == IA32_RTIT_OUTPUT_BASE || msr == IA32_RTIT_OUTPUT_MASK_PTRS ||
	       (msr >= IA32_RTIT_CTL && msr <= IA32_RTIT_CR3_MATCH) ||
	       msr - IA32_RTIT_ADDR0_A < 2 * MAX_RANGES;
}

bool rtit_exists(u32 msr)
{
	return rtit_owns(msr) && profile->outputs && msr < IA32_RTIT_ADDR0_A + 2 * profile->ranges;
}

static u64 *find_register(struct rtit *rtit, u32 msr)
{
	switch (msr) {
	case IA32_RTIT_OUTPUT_BASE:
		return &rtit->output_base;
	case IA32_RTIT_OUTPUT_MASK_PTRS:
		return &rtit->output_mask_ptrs;
	case IA32_RTIT_CTL:
		return &rtit->ctl;
	case IA32_RTIT_STATUS:
		return &rtit->status;
	case IA32_RTIT_CR3_MATCH:
		return &rtit->cr3_match;
	default:
		return &rtit->addr[msr - IA32_RTIT_ADDR0_A];
	}
}

/* While trace is being written the output MSRs are stale, as the manual allows. */
u64 rtit_read(struct vcpu *v, u32 msr)
{
	u64 value = *find_register(&v->rtit, msr);

	if (msr == IA32_RTIT_OUTPUT_MASK_PTRS)
		return value | PTRS_LOWER_MASK;
	if (msr != IA32_RTIT_STATUS || !v->flow.trigger_en)
		return value;
	return value | STATUS_TRIGGER_EN | (v->flow.context_en ? STATUS_CONTEXT_EN : 0) |
	       (v->flow.filter_en && profile->ranges ? STATUS_FILTER_EN : 0);
}

static u64 with(u32 feature, u64 bits)
{
	return profile->features & feature ? bits : 0;
}

static u64 defined_bits(u32 msr)
{
	switch (msr) {
	case IA32_RTIT_OUTPUT_BASE:
		return BITS(MAXPHYADDR - 1, 7);
	case IA32_RTIT_CTL:
		return CTL_TRACE_EN | CTL_OS | CTL_USER | CTL_TOPA | CTL_TSC_EN | CTL_DIS_RETC |
		       CTL_BRANCH_EN | with(CAP_CR3_FILTER, CTL_CR3_FILTER) |
		       with(CAP_PSB_CYC, CTL_CYC_EN | CTL_CYC_THRESH | CTL_PSB_FREQ) |
		       with(CAP_IP_FILTER, BITS(31 + 4 * profile->ranges, 32)) |
		       with(CAP_MTC, CTL_MTC_EN | CTL_MTC_FREQ) |
		       with(CAP_PTWRITE, CTL_PTW_EN | CTL_FUP_ON_PTW) |
		       with(CAP_POWER_EVENT, CTL_PWR_EVT_EN) | with(CAP_EVENT_TRACE, CTL_EVENT_EN) |
		       with(CAP_TNT_DISABLE, CTL_DIS_TNT);
	case IA32_RTIT_STATUS:
		return STATUS_FILTER_EN | STATUS_CONTEXT_EN | STATUS_TRIGGER_EN | STATUS_ERROR |
		       STATUS_STOPPED | with(CAP_PSB_CYC, STATUS_PACKET_BYTE_CNT);
	case IA32_RTIT_CR3_MATCH:
		return BITS(63, 5);
	default:
		return ~0ULL;
	}
}

static bool offered(u32 bitmap, u64 encoding)
{
	return !encoding || (bitmap & BIT(encoding));
}

static const char *check_ctl(u64 ctl)
{
	if (!offered(profile->mtc_periods, FIELD(ctl, CTL_MTC_FREQ)))
		return "unsupported MTCFreq";
	if (!offered(profile->cyc_thresholds, FIELD(ctl, CTL_CYC_THRESH)))
		return "unsupported CycThresh";
	if (!offered(profile->psb_periods, FIELD(ctl, CTL_PSB_FREQ)))
		return "unsupported PSBFreq";
	for (unsigned int n = 0; n < profile->ranges; n++)
		if (FIELD(ctl, CTL_ADDR_CFG(n)) > ADDR_CFG_STOP)
			return "reserved ADDRn_CFG";
	if (!(ctl & CTL_TRACE_EN))
		return NULL;
	if (!(ctl & CTL_TOPA) && !(profile->outputs & CAP_SINGLE_RANGE))
		return "no single-range output on this processor";
	if (!(ctl & CTL_BRANCH_EN) && (profile->quirks & QUIRK_NEEDS_BRANCH_EN))
		return "BranchEn is clear (erratum BDM106)";
	return NULL;
}

/* Why the write is a #GP, or NULL. */
static const char *check(const struct rtit *rtit, u32 msr, u64 value)
{
	if (!rtit_exists(msr))
		return "no such MSR on this processor";
	if (value & ~defined_bits(msr))
		return "reserved bits";
	if ((rtit->ctl & CTL_TRACE_EN) &&
	    (msr != IA32_RTIT_CTL || ((value & CTL_TRACE_EN) && value != rtit->ctl)))
		return "TraceEn is set";
	if (msr >= IA32_RTIT_ADDR0_A && (value + BIT(47)) >> 48)
		return "the address is not canonical";
	return msr == IA32_RTIT_CTL ? check_ctl(value) : NULL;
}

/* Clear TriggerEn. @status is STATUS_STOPPED or STATUS_ERROR, unless software stopped the trace. */
void rtit_halt(struct vcpu *v, u64 status)
{
	if (!v->flow.trigger_en)
		return;
	v->flow.trigger_en = false;
	v->flow.traced = false;
	v->flow.packet_en = false;
	v->rtit.status |= status;
	output_close(v);
}

/* VMXON, which clears TraceEn, or VMXOFF. Returns false if this profile does not model them. */
bool rtit_set_vmx(struct vcpu *v, bool on)
{
	if (!(profile->quirks & QUIRK_VMX_EXCLUDES_PT))
		return false;
	v->in_vmx = on;
	if (on && v->flow.trigger_en)
		v->flow.tick = 1;
	else if (on)
		v->rtit.ctl &= ~CTL_TRACE_EN;
	return true;
}

/* The WRMSR at @ip. Returns false if it is a #GP. */
bool rtit_write(struct vcpu *v, u32 msr, u64 value, u64 ip)
{
	const char *reason = check(&v->rtit, msr, value);
	bool toggles = msr == IA32_RTIT_CTL && ((value ^ v->rtit.ctl) & CTL_TRACE_EN);

	if (v->in_vmx && msr == IA32_RTIT_CTL)
		reason = "in VMX operation";
	if (reason) {
		violation(v, "#GP: WRMSR %#x, %#" PRIx64 " at %#" PRIx64 ": %s", msr, value, ip,
			  reason);
		return false;
	}
	if (toggles && v->flow.trigger_en) {
		flow_disable(v, ip);
		rtit_halt(v, 0);
	}
	if (msr == IA32_RTIT_STATUS)
		value &= ~(STATUS_FILTER_EN | STATUS_CONTEXT_EN | STATUS_TRIGGER_EN);
	*find_register(&v->rtit, msr) = value;
	if (toggles && (value & CTL_TRACE_EN) &&
	    !(v->rtit.status & (STATUS_STOPPED | STATUS_ERROR))) {
		v->flow.trigger_en = true;
		output_open(v);
		flow_enable(v, ip + WRMSR_SIZE);
	}
	return true;
}
