// SPDX-License-Identifier: GPL-2.0
/* In each mode of the processor, libipt decodes the trace of mix() to what really ran. */
#include <inttypes.h>
#include <stdio.h>
#include <x86intrin.h>

#include "../hypercall.h"
#include "bare.h"
#include "ipt.h"
#include "mix.h"

#define TIMED (MTC_EN | MTC_FREQ(3))

/* A little less than the 3 ms for which mix() sleeps, at 2.4 GHz. */
#define SLEEP_TICKS 7000000

static const struct mode {
	const char *name, *profiles;
	uint64_t ctl;
	enum pt_packet_type shows; /* a packet that the trace must hold */
} modes[] = {
	{ "user mode", NULL, USER, ppt_tip_pgd },
	{ "no return compression", NULL, USER | DIS_RETC, ppt_tip },
	{ "kernel mode", NULL, OS, ppt_pip },
	{ "user and kernel mode", NULL, USER | OS, ppt_fup },
	{ "overflows", NULL, USER | OS, ppt_ovf },
	{ "padding", "broadwell skylake alderlake sapphirerapids", USER, ppt_pad },
	{ "long TNT and deferred TIP", "goldmont", USER, ppt_tnt_64 },
	{ "MTC", SKYLAKE_ON, USER | TIMED, ppt_mtc },
	{ "MTC at its longest period", SKYLAKE_ON, USER | MTC_EN | MTC_FREQ(9), ppt_tma },
	{ "CYC", SKYLAKE_ON, USER | OS | TIMED | CYC_EN, ppt_cyc },
	{ "CYC with a threshold", SKYLAKE_ON, USER | TIMED | CYC_EN | CYC_THRESH(5), ppt_cyc },
	{ "a longer PSB period", SKYLAKE_ON, USER | PSB_FREQ(2), ppt_psb },
	{ "address filter", SKYLAKE_ON, USER | ADDR0_FILTER, ppt_tip_pge },
	{ "TraceStop", SKYLAKE_ON, USER | ADDR0_STOP, ppt_stop },
	{ "PTWRITE", "goldmont alderlake alderlake-n sapphirerapids", USER | PTW_EN, ppt_ptw },
	{ "PTWRITE with FUP", "goldmont alderlake alderlake-n sapphirerapids",
	  USER | PTW_EN | FUP_ON_PTW, ppt_ptw },
	{ "power events", "goldmont", USER | OS | PWR_EVT_EN, ppt_pwrx },
};

struct run {
	struct decoded decoded;
	uint64_t truth, began, ended;
};

static void nothing(void)
{
}

static void everything(void)
{
	mix_modes();
	mix();
}

static void trace(uint64_t ctl, void (*workload)(void), struct run *run)
{
	bare_reset();
	run->truth = hypercall(HYPERCALL_TRUTH, 0, 0);
	run->began = __rdtsc();
	wrmsr(RTIT_CTL, ctl | TSC_EN | BRANCH_EN | TOPA | TRACE_EN);
	workload();
	wrmsr(RTIT_CTL, 0);
	run->ended = __rdtsc();
	run->truth = hypercall(HYPERCALL_TRUTH, 0, 0) - run->truth;
	ipt_decode(bare.buffer, rdmsr(OUTPUT_MASK_PTRS) >> 32, ctl / MTC_FREQ(1) % 16,
		   &run->decoded);
}

/* The trace begins and ends between two RDTSCs, and covers the sleep of mix(). */
static bool time_is_right(const struct run *run)
{
	const struct decoded *decoded = &run->decoded;

	return decoded->first_tsc >= run->began && decoded->last_tsc <= run->ended &&
	       decoded->last_tsc > decoded->first_tsc + SLEEP_TICKS;
}

static bool is_right(const struct mode *mode, const struct run *run)
{
	const struct decoded *decoded = &run->decoded;

	if (decoded->errors || !decoded->instructions || !decoded->packets[mode->shows])
		return false;
	if ((mode->ctl & MTC_EN) && !time_is_right(run))
		return false;
	if ((mode->ctl & PTW_EN) && decoded->ptwrite_sum != MIX_PTWRITE_SUM)
		return false;
	if ((mode->ctl & ADDR0_STOP) && !(rdmsr(RTIT_STATUS) & STATUS_STOPPED))
		return false;
	if ((mode->ctl & ADDR0_FILTER) && (decoded->lowest_ip != (uintptr_t)mix_filtered_start ||
					   decoded->highest_ip >= (uintptr_t)mix_filtered_end))
		return false;
	if (!(mode->ctl & OS) && decoded->highest_ip >> 63)
		return false;
	if (!(mode->ctl & USER) && !(decoded->lowest_ip >> 63))
		return false;
	return mode->shows == ppt_ovf ? decoded->instructions < run->truth :
					decoded->instructions == run->truth;
}

/* A single range of one page wraps many times, and writes nothing outside itself. */
static void single_range(void)
{
	uint8_t *range = bare.buffer + PAGE;

	bare_reset();
	range[-1] = 0x5a;
	range[PAGE] = 0x5a;
	wrmsr(OUTPUT_BASE, bare.buffer_address + PAGE);
	wrmsr(OUTPUT_MASK_PTRS, PAGE - 1);
	wrmsr(RTIT_CTL, USER | BRANCH_EN | CR3_FILTER | TRACE_EN);
	mix();
	wrmsr(RTIT_CTL, 0);
	result(range[-1] == 0x5a && range[PAGE] == 0x5a && rdmsr(OUTPUT_MASK_PTRS) >> 32 < PAGE &&
		       !(rdmsr(RTIT_STATUS) & (STATUS_STOPPED | STATUS_ERROR)),
	       "a single range wraps");
}

int main(void)
{
	struct run run;
	uint64_t cr3;

	bare_open();
	/* The CR3 filter keeps out other processes, whose code is not available. */
	trace(OS, nothing, &run);
	cr3 = run.decoded.cr3;
	wrmsr(CR3_MATCH, bare.table_address);
	trace(USER | OS | CR3_FILTER, mix, &run);
	result(!run.truth && !run.decoded.instructions && run.decoded.packets[ppt_psb],
	       "the CR3 filter keeps out another address space");
	wrmsr(CR3_MATCH, cr3);
	if (bare_on(SKYLAKE_ON)) {
		wrmsr(ADDR0_A, (uintptr_t)mix_filtered_start);
		wrmsr(ADDR0_B, (uintptr_t)mix_filtered_end - 1);
		single_range();
	}
	for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
		if (!bare_on(mode->profiles))
			continue;
		set_fault(mode->shows == ppt_ovf ? "ovf=5" : "ovf=0");
		trace(mode->ctl | CR3_FILTER, everything, &run);
		printf("# %" PRIu64 " instructions decoded, %" PRIu64 " ran\n",
		       run.decoded.instructions, run.truth);
		result(is_right(mode, &run), mode->name);
	}
	return plan();
}
