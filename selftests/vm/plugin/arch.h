/* SPDX-License-Identifier: GPL-2.0 */
/* Constants from Intel's manual. The emulator shares none with the driver or the decoder. */
#ifndef VM_ARCH_H
#define VM_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define BIT(n)		(1ULL << (n))
#define BITS(high, low) ((~0ULL >> (63 - (high))) & (~0ULL << (low)))
#define FIELD(x, mask)	(((x) & (mask)) >> __builtin_ctzll(mask))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define unlikely(x)	__builtin_expect(!!(x), 0)

#define PAGE_BYTES 4096
#define MAXPHYADDR 40
#define WRMSR_SIZE 2

#define MSR_PLATFORM_INFO	   0xce
#define IA32_PMC0		   0xc1
#define IA32_PERFEVTSEL0	   0x186
#define IA32_MISC_ENABLE	   0x1a0
#define IA32_PERF_CAPABILITIES	   0x345
#define IA32_FIXED_CTR0		   0x309
#define IA32_FIXED_CTR_CTRL	   0x38d
#define IA32_PERF_GLOBAL_STATUS	   0x38e
#define IA32_PERF_GLOBAL_CTRL	   0x38f
#define IA32_PERF_GLOBAL_OVF_CTRL  0x390
#define IA32_RTIT_OUTPUT_BASE	   0x560
#define IA32_RTIT_OUTPUT_MASK_PTRS 0x561
#define IA32_RTIT_CTL		   0x570
#define IA32_RTIT_STATUS	   0x571
#define IA32_RTIT_CR3_MATCH	   0x572
#define IA32_RTIT_ADDR0_A	   0x580

#define MAX_RANGES 4

/* IA32_RTIT_CTL */
#define CTL_TRACE_EN	BIT(0)
#define CTL_CYC_EN	BIT(1)
#define CTL_OS		BIT(2)
#define CTL_USER	BIT(3)
#define CTL_PWR_EVT_EN	BIT(4)
#define CTL_FUP_ON_PTW	BIT(5)
#define CTL_CR3_FILTER	BIT(7)
#define CTL_TOPA	BIT(8)
#define CTL_MTC_EN	BIT(9)
#define CTL_TSC_EN	BIT(10)
#define CTL_DIS_RETC	BIT(11)
#define CTL_PTW_EN	BIT(12)
#define CTL_BRANCH_EN	BIT(13)
#define CTL_MTC_FREQ	BITS(17, 14)
#define CTL_CYC_THRESH	BITS(22, 19)
#define CTL_PSB_FREQ	BITS(27, 24)
#define CTL_EVENT_EN	BIT(31)
#define CTL_ADDR_CFG(n) (BITS(35, 32) << 4 * (n))
#define CTL_ADDR_CFGS	BITS(47, 32)
#define CTL_DIS_TNT	BIT(55)

enum {
	ADDR_CFG_UNUSED,
	ADDR_CFG_FILTER,
	ADDR_CFG_STOP
};

/* IA32_RTIT_STATUS */
#define STATUS_FILTER_EN       BIT(0)
#define STATUS_CONTEXT_EN      BIT(1)
#define STATUS_TRIGGER_EN      BIT(2)
#define STATUS_ERROR	       BIT(4)
#define STATUS_STOPPED	       BIT(5)
#define STATUS_PACKET_BYTE_CNT BITS(48, 32)

/* IA32_RTIT_OUTPUT_MASK_PTRS */
#define PTRS_LOWER_MASK		  BITS(6, 0)
#define PTRS_MASK_OR_TABLE_OFFSET BITS(31, 7)
#define PTRS_OUTPUT_OFFSET	  BITS(63, 32)

/* A ToPA entry */
#define TOPA_END  BIT(0)
#define TOPA_INT  BIT(2)
#define TOPA_STOP BIT(4)
#define TOPA_SIZE BITS(9, 6)
#define TOPA_BASE BITS(MAXPHYADDR - 1, 12)

/* CPUID.(EAX=14H,ECX=0):EBX */
#define CAP_CR3_FILTER	 BIT(0)
#define CAP_PSB_CYC	 BIT(1)
#define CAP_IP_FILTER	 BIT(2)
#define CAP_MTC		 BIT(3)
#define CAP_PTWRITE	 BIT(4)
#define CAP_POWER_EVENT	 BIT(5)
#define CAP_PRESERVATION BIT(6) /* of PSBs and PMIs; it cannot be turned on here */
#define CAP_EVENT_TRACE	 BIT(7)
#define CAP_TNT_DISABLE	 BIT(8)

/* CPUID.(EAX=14H,ECX=0):ECX */
#define CAP_TOPA	  BIT(0)
#define CAP_TOPA_MULTIPLE BIT(1)
#define CAP_SINGLE_RANGE  BIT(2)
#define CAP_LIP		  BIT(31)

#define RFLAGS_FIXED BIT(1)
#define RFLAGS_IF    BIT(9)
#define CR4_PCE	     BIT(8)
#define CR4_VMXE     BIT(13)

#define MISC_ENABLE_NO_BTS		 BIT(11)
#define PERF_CAPABILITIES_PEBS_FORMAT(n) ((n) << 8)
#define PERF_CAPABILITIES_PEBS_BASELINE	 BIT(14)

enum {
	VECTOR_DB = 1,
	VECTOR_NMI = 2,
	VECTOR_UD = 6,
	VECTOR_GP = 13,
	VECTOR_PF = 14
};

/* In the order of their encoding. */
enum gpr {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	REGS = 16
};

#endif
