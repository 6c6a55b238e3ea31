/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A driver in user space, over /dev/cpu/0/msr, for guests in which no other driver is tracing. It
 * takes its constants from the kernel's and libipt's view of the manual, not from the emulator's.
 */
#ifndef VM_TESTS_BARE_H
#define VM_TESTS_BARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BIT(n)	    (1ULL << (n))
#define COUNT_OF(a) (sizeof(a) / sizeof(*(a)))
#define PAGE	    4096UL

enum {
	OUTPUT_BASE = 0x560,
	OUTPUT_MASK_PTRS = 0x561,
	RTIT_CTL = 0x570,
	RTIT_STATUS = 0x571,
	CR3_MATCH = 0x572,
	ADDR0_A = 0x580,
	ADDR0_B = 0x581,
	ADDR2_A = 0x584,
};

#define TRACE_EN      BIT(0)
#define CYC_EN	      BIT(1)
#define OS	      BIT(2)
#define USER	      BIT(3)
#define PWR_EVT_EN    BIT(4)
#define FUP_ON_PTW    BIT(5)
#define CR3_FILTER    BIT(7)
#define TOPA	      BIT(8)
#define MTC_EN	      BIT(9)
#define TSC_EN	      BIT(10)
#define DIS_RETC      BIT(11)
#define PTW_EN	      BIT(12)
#define BRANCH_EN     BIT(13)
#define MTC_FREQ(n)   ((uint64_t)(n) << 14)
#define CYC_THRESH(n) ((uint64_t)(n) << 19)
#define PSB_FREQ(n)   ((uint64_t)(n) << 24)
#define ADDR0_FILTER  BIT(32)
#define ADDR0_STOP    BIT(33)

#define STATUS_ERROR   BIT(4)
#define STATUS_STOPPED BIT(5)

#define ENTRY_END     BIT(0)
#define ENTRY_INT     BIT(2)
#define ENTRY_STOP    BIT(4)
#define ENTRY_SIZE(n) ((uint64_t)(n) << 6)

#define SKYLAKE_ON "skylake goldmont alderlake alderlake-n sapphirerapids"

#define BUFFER_ORDER 9
#define BUFFER_BYTES (PAGE << BUFFER_ORDER)

/* One physically contiguous region and a table, which bare_reset() points at the region. */
struct bare {
	uint8_t *buffer;
	uint64_t *table;
	uint64_t buffer_address, table_address;
};

extern struct bare bare;

void bare_open(void);
void bare_reset(void);
bool bare_on(const char *profiles);
uint64_t physical_address(const void *page);
uint64_t rdmsr(uint32_t msr);
bool wrmsr(uint32_t msr, uint64_t value);
void set_fault(const char *setting);
void result(bool passed, const char *name);
int plan(void);

#endif
