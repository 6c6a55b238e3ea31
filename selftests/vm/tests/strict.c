// SPDX-License-Identifier: GPL-2.0
/*
 * Break each rule of the hardware once. Each test is named after the reason that the emulator must
 * report on the host, and passes here if the guest saw the #GP or the operational error.
 */
#include <err.h>
#include <sys/mman.h>

#include "bare.h"

#define ON	 (OS | BRANCH_EN | TOPA | TRACE_EN)
#define RANGE_ON (OS | BRANCH_EN | TRACE_EN)
#define NOT_RAM	 0xfee00000

static const struct bad_write {
	const char *reason, *profiles;
	uint64_t ctl; /* beforehand */
	uint32_t msr;
	uint64_t value;
} bad_writes[] = {
	{ "reserved bits", NULL, 0, RTIT_CTL, BIT(18) },
	{ "reserved bits", "skylake broadwell", 0, RTIT_CTL, PTW_EN },
	{ "reserved bits", "broadwell", 0, RTIT_CTL, MTC_EN },
	{ "reserved bits", NULL, 0, RTIT_STATUS, BIT(3) },
	{ "reserved bits", NULL, 0, OUTPUT_BASE, BIT(6) },
	{ "reserved bits", NULL, 0, OUTPUT_BASE, BIT(52) },
	{ "reserved bits", NULL, 0, CR3_MATCH, BIT(4) },
	{ "no such MSR on this processor", NULL, 0, ADDR2_A, 0 },
	{ "TraceEn is set", NULL, ON, RTIT_CTL, ON | TSC_EN },
	{ "TraceEn is set", NULL, ON, RTIT_STATUS, 0 },
	{ "TraceEn is set", NULL, ON, OUTPUT_BASE, 0 },
	{ "TraceEn is set", NULL, ON, OUTPUT_MASK_PTRS, 0 },
	{ "TraceEn is set", SKYLAKE_ON, ON, ADDR0_A, 0 },
	{ "the address is not canonical", SKYLAKE_ON, 0, ADDR0_B, BIT(47) },
	{ "unsupported MTCFreq", SKYLAKE_ON, 0, RTIT_CTL, MTC_FREQ(1) },
	{ "unsupported CycThresh", "skylake alderlake sapphirerapids", 0, RTIT_CTL,
	  CYC_THRESH(15) },
	{ "unsupported PSBFreq", SKYLAKE_ON, 0, RTIT_CTL, PSB_FREQ(6) },
	{ "reserved ADDRn_CFG", SKYLAKE_ON, 0, RTIT_CTL, ADDR0_FILTER | ADDR0_STOP },
	{ "no single-range output on this processor", "broadwell", 0, RTIT_CTL, RANGE_ON },
	{ "BranchEn is clear (erratum BDM106)", "broadwell", 0, RTIT_CTL, TOPA | TRACE_EN },
};

struct bad_output {
	const char *reason, *profiles;
	uint64_t ctl, base, pointers, entries[2];
};

static void try_output(const struct bad_output *bad)
{
	uint64_t status;

	if (!bare_on(bad->profiles))
		return;
	bare_reset();
	bare.table[0] = bad->entries[0];
	bare.table[1] = bad->entries[1];
	wrmsr(OUTPUT_BASE, bad->base);
	wrmsr(OUTPUT_MASK_PTRS, bad->pointers);
	wrmsr(RTIT_CTL, bad->ctl);
	/* Enough trace to reach the second entry. */
	for (int i = 0; i < 1000 && !((status = rdmsr(RTIT_STATUS)) & STATUS_ERROR); i++)
		;
	wrmsr(RTIT_CTL, 0);
	result(status & STATUS_ERROR, bad->reason);
}

/* A huge page goes back to its pool when it is unmapped, and nothing else takes it from there. */
static uint64_t freed_page(void)
{
	if (munmap(bare.buffer, BUFFER_BYTES))
		err(1, "munmap");
	return bare.buffer_address;
}

static void bad_outputs(void)
{
	const uint64_t table = bare.table_address, page = bare.buffer_address;
	const uint64_t end = table | ENTRY_END, beyond = PAGE << 32;
	const struct bad_output cases[] = {
		{ "the table is not aligned to 4 KiB", NULL, ON, table + 128, 0, { page, end } },
		{ "the table is not in RAM", NULL, ON, NOT_RAM, 0, { page, end } },
		{ "reserved bits", NULL, ON, table, 0, { page | BIT(1), end } },
		{ "END in the first entry", NULL, ON, table, 0, { end, end } },
		{ "END with INT or STOP", NULL, ON, table, 0, { page, end | ENTRY_INT } },
		{ "END with INT or STOP", NULL, ON, table, 0, { page, end | ENTRY_STOP } },
		{ "the region is not aligned to its size",
		  NULL,
		  ON,
		  table,
		  0,
		  { (page + PAGE) | ENTRY_SIZE(1), end } },
		{ "the region is not in RAM", NULL, ON, table, 0, { NOT_RAM, end } },
		{ "OutputOffset is beyond the region", NULL, ON, table, beyond, { page, end } },
		{ "only one output entry is supported", "broadwell", ON, table, 0, { page, page } },
		{ "END must point to its own table",
		  "broadwell",
		  ON,
		  table,
		  0,
		  { page, page | ENTRY_END } },
		{ "the mask is not contiguous", SKYLAKE_ON, RANGE_ON, page, 0x57f, {} },
		{ "the region is not aligned to its size",
		  SKYLAKE_ON,
		  RANGE_ON,
		  page + 128,
		  0xff,
		  {} },
		{ "a single range above 4 KiB (erratum ADL037)",
		  "alderlake alderlake-n",
		  RANGE_ON,
		  page,
		  0x1fff,
		  {} },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		try_output(&cases[i]);
	try_output(&(struct bad_output){
		"in a page that has been freed", NULL, ON, table, 0, { freed_page(), end } });
	try_output(&(struct bad_output){ "in a page that has been freed", NULL, ON, page, 0, {} });
}

int main(void)
{
	bare_open();
	for (size_t i = 0; i < COUNT_OF(bad_writes); i++) {
		const struct bad_write *bad = &bad_writes[i];

		if (!bare_on(bad->profiles))
			continue;
		bare_reset();
		result(wrmsr(RTIT_CTL, bad->ctl) && !wrmsr(bad->msr, bad->value), bad->reason);
	}
	bad_outputs();
	return plan();
}
