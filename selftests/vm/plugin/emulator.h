/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A QEMU plugin that gives an x86-64 guest Intel Processor Trace.
 *
 *   translate -> exec -> flow -> timing, packet -> output -> pmu (the PMI)
 *   insn -> profile (CPUID), rtit and pmu (MSRs), host (hypercalls)
 *
 * All virtual CPUs take turns on one thread, so nothing here is locked.
 */
#ifndef VM_EMULATOR_H
#define VM_EMULATOR_H

#include <Zydis/Zydis.h>

#include "arch.h"
#include "qemu.h"

#define MAX_CPUS       64
#define RETURN_DEPTH   64
#define MAX_DEFERRED   4
#define GP_COUNTERS    8
#define FIXED_COUNTERS 4
#define COUNTERS       (GP_COUNTERS + FIXED_COUNTERS)

/* Clocks, in units of 100 MHz. They differ, so that a decoder that confuses them is caught. */
#define TSC_RATIO  24
#define CORE_RATIO 16

/* An interrupt whose vector QEMU does not report. */
#define VECTOR_EXTERNAL (-1)

/* How the trace treats a block's last instruction. */
enum insn_kind {
	KIND_PLAIN,
	KIND_JUMP,
	KIND_CONDITIONAL,
	KIND_CALL,
	KIND_INDIRECT_JUMP,
	KIND_INDIRECT_CALL,
	KIND_RETURN,
	KIND_LAST_NEAR = KIND_RETURN,
	KIND_FAR,
	KIND_SYSTEM, /* SYSCALL, SYSENTER and their returns */
	KIND_IRET,
	KIND_LAST_BRANCH = KIND_IRET,
	KIND_INT,
	KIND_MOV_CR3,
	KIND_IFLAG,
	KIND_HALT,
};

/* A translation block. QEMU reuses one at any virtual address, so it holds only offsets. */
struct block {
	struct block *older;
	u16 count; /* instructions */
	u16 last; /* offset of the last one */
	u16 size;
	u8 kind;
	bool may_repeat; /* the last one can branch to itself */
	u16 offset[];
};

enum quirk {
	QUIRK_NEEDS_BRANCH_EN = BIT(0), /* BDM106 */
	QUIRK_SMALL_SINGLE_RANGE = BIT(1), /* ADL037 */
	QUIRK_PADS = BIT(2),
	QUIRK_DEFERS_TIPS = BIT(3), /* and uses long TNT packets */
	QUIRK_PADS_WORDS = BIT(4), /* so that no packet crosses an 8-byte boundary */
	QUIRK_VMX_EXCLUDES_PT = BIT(5),
};

struct profile {
	const char *name;
	u32 signature; /* CPUID.01H:EAX */
	u32 max_leaf;
	u32 features, outputs; /* CAP_ bits; no outputs means no PT */
	u32 ranges;
	u32 mtc_periods, cyc_thresholds, psb_periods;
	u32 tsc_numerator, tsc_denominator; /* TSC ticks to a tick of the crystal */
	u32 quirks;
	u32 perfmon[RBX + 1]; /* CPUID.0AH, by enum gpr; with 0, a plain version 2 */
	u32 core_type; /* CPUID.1AH:EAX */
	bool has_pebs; /* it can be programmed, but writes no records */
	const struct profile *odd_cpus; /* of a hybrid processor */
};

/* Register values that replace, or are ORed into, the results of QEMU's own instruction. */
struct patch {
	u8 replace, merge; /* by enum gpr */
	u32 value[RBX + 1];
};

struct rtit {
	u64 ctl, status, output_base, output_mask_ptrs, cr3_match;
	u64 addr[2 * MAX_RANGES];
};

struct flow {
	bool trigger_en, context_en, filter_en;
	bool traced; /* all three */
	bool packet_en; /* and BranchEn */
	bool halted;
	int mode; /* the last MODE.Exec sent */
	u32 psb_bytes; /* PacketByteCnt at which a PSB is due */
	u32 tick; /* blocks until the next clock read */
	u32 return_top, return_count;
	u64 returns[RETURN_DEPTH];
};

struct encoder {
	u64 tnt; /* bits so far, below a stop bit */
	u64 tnt_full; /* where the stop bit is in a full packet */
	u64 last_ip;
	bool last_ip_valid;
	bool overflow; /* packets are being lost */
	u32 deferred_count;
	u64 deferred[MAX_DEFERRED];
};

struct timing {
	u64 now; /* the TSC at the last clock read */
	u64 mtc; /* the last MTC period that the trace accounts for */
	u64 cycles; /* the core clock at the last CYC */
};

struct output {
	u8 *next; /* where the next byte goes */
	u32 room; /* bytes until something has to be checked */
	u32 packet_bytes; /* PacketByteCnt */
	u64 table, index, entry; /* ToPA only */
	u64 base, size; /* the region */
	u64 limit; /* the offset in the region at which the room ends */
};

struct pmu {
	bool busy; /* a counter is on, or a PMI is on its way */
	bool guest_has_lvtpc;
	u32 pmi_delay; /* in blocks; 0 if none is on its way */
	u64 global_ctrl, global_status, fixed_ctrl;
	u64 select[GP_COUNTERS];
	u64 count[COUNTERS];
	u16 active[2]; /* the counters that run in ring 0, and outside it */
	u8 step[COUNTERS]; /* what an instruction adds */
};

struct vcpu {
	struct cpu_state *state;
	const struct block *block; /* begun and not yet accounted for */
	u64 block_ip;
	bool software_interrupt; /* the exception being delivered comes from INT n */
	bool in_vmx;
	struct patch patch;
	struct flow flow;
	struct encoder encoder;
	struct output output;
	struct timing timing;
	struct rtit rtit;
	struct pmu pmu;
	void *cpu; /* QEMU's */
};

/* plugin.c */
extern struct vcpu vcpus[MAX_CPUS], *running;
extern unsigned int vcpu_count;
void machine_reset(void);
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));
void violation(struct vcpu *v, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* profile.c */
extern const struct profile *profile; /* of the running CPU */
bool profile_select(const char *name);
void profile_enter(const struct vcpu *v);
void profile_cpuid(struct vcpu *v, u32 leaf, u32 subleaf);

/* translate.c */
struct qemu_plugin_tb;
const ZydisDecoder *translate_decoder(const struct vcpu *v);
void translate_block(struct qemu_plugin_tb *tb);
void translate_forget(void);

/* exec.c */
extern u64 exec_reached_last;
void exec_block(unsigned int cpu, void *block);
void exec_settle(struct vcpu *v);
void exec_pause(struct vcpu *v);
void exec_stop_at(struct vcpu *v, u64 ip);
void exec_exception(struct vcpu *v, int vector);
void exec_delivered(struct vcpu *v, u64 from, int vector);

/* insn.c */
void insn_cpuid(unsigned int cpu, void *offset);
void insn_rdtsc(unsigned int cpu, void *offset);
void insn_rdmsr(unsigned int cpu, void *offset);
void insn_wrmsr(unsigned int cpu, void *offset);
void insn_read_cr4(unsigned int cpu, void *offset);
void insn_cli(unsigned int cpu, void *offset);
void insn_after(unsigned int cpu, void *unused);
void insn_set(struct vcpu *v, u32 eax, u32 ebx, u32 ecx, u32 edx);
void insn_set_edx_eax(struct vcpu *v, u64 value);
void insn_merge(struct vcpu *v, enum gpr reg, u32 bits);
bool insn_emulate(struct vcpu *v);

/* truth.c */
extern u64 truth_instructions;
bool truth_log_to(int fd);
void truth_branch(const struct vcpu *v, bool was_traced, u64 from, u64 to);
bool truth_save(void);

/* rtit.c */
bool rtit_owns(u32 msr);
bool rtit_exists(u32 msr);
u64 rtit_read(struct vcpu *v, u32 msr);
bool rtit_write(struct vcpu *v, u32 msr, u64 value, u64 ip);
void rtit_halt(struct vcpu *v, u64 status);
bool rtit_set_vmx(struct vcpu *v, bool on);

/* flow.c */
void flow_enable(struct vcpu *v, u64 ip);
void flow_disable(struct vcpu *v, u64 ip);
void flow_retire(struct vcpu *v, enum insn_kind kind, u64 from, u64 next, u64 to);
void flow_interrupt(struct vcpu *v, u64 from, int vector);
void flow_boundary(struct vcpu *v, u64 ip);

/* event.c */
int event_mode(const struct vcpu *v);
void event_interrupt(struct vcpu *v, u64 from, int vector, bool enters_context);
void event_iret(struct vcpu *v, u64 from, bool enters_context);
void event_iflag(struct vcpu *v, u64 ip, bool set);
void event_ptwrite(struct vcpu *v, u64 ip, u64 payload, size_t size);
void event_halt(struct vcpu *v, u64 ip);
void event_wake(struct vcpu *v);

/* timing.c */
u64 timing_tsc(void);
void timing_restart(struct vcpu *v);
void timing_announce(struct vcpu *v);
void timing_update(struct vcpu *v);
void timing_tick(struct vcpu *v);
void timing_cyc(struct vcpu *v);

/* output.c */
void output_open(struct vcpu *v);
void output_close(struct vcpu *v);
void output_write(struct vcpu *v, const void *bytes, size_t size);
u64 output_offset(const struct vcpu *v);

/* pages.c */
extern u64 pages_vmemmap;
bool page_is_free(struct vcpu *v, u64 address);

/* pmu.c */
void pmu_reset(struct vcpu *v);
bool pmu_read(struct vcpu *v, u32 msr, u64 *value);
void pmu_write(struct vcpu *v, u32 msr, u64 value);
bool pmu_rdpmc(struct vcpu *v, u32 index, u64 *value);
void pmu_run(struct vcpu *v, unsigned int instructions);
void pmu_idle(struct vcpu *v);
void pmu_topa_pmi(struct vcpu *v);

/* fault.c */
enum fault {
	FAULT_SKID,
	FAULT_LOST_PMI,
	FAULT_SPURIOUS_PMI,
	FAULT_OVF,
	FAULT_FIRMWARE,
	FAULT_STOP_OFFSET,
	FAULT_STRAY_STOP,
	FAULT_LATE_PSB,
	FAULT_GUEST_LVTPC,
	FAULTS
};

bool fault_configure(const char *setting);
u32 fault_level(enum fault fault);
bool fault_strikes(enum fault fault);
u32 fault_amount(enum fault fault);

/* host.c */
void host_call(struct vcpu *v);

#endif
