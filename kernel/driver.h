/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's internal interfaces. "The SDM" is the Intel 64 and IA-32 Architectures Software
 * Developer's Manual, volume 3, chapter "Intel Processor Trace".
 */
#ifndef RTIT_DRIVER_H
#define RTIT_DRIVER_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kref.h>
#include <linux/perf_event.h>

#include "compat.h"
#include "uapi/rtit.h"

/* caps.c: processor capabilities */

enum rtit_cap {
	RTIT_CAP_MAX_SUBLEAF,
	RTIT_CAP_CR3_FILTERING,
	RTIT_CAP_PSB_CYC,
	RTIT_CAP_IP_FILTERING,
	RTIT_CAP_MTC,
	RTIT_CAP_PTWRITE,
	RTIT_CAP_POWER_EVENT_TRACE,
	RTIT_CAP_EVENT_TRACE,
	RTIT_CAP_TNT_DISABLE,
	RTIT_CAP_TOPA_OUTPUT,
	RTIT_CAP_TOPA_MULTIPLE_ENTRIES,
	RTIT_CAP_SINGLE_RANGE_OUTPUT,
	RTIT_CAP_OUTPUT_SUBSYS,
	RTIT_CAP_PAYLOADS_LIP,
	RTIT_CAP_NUM_ADDRESS_RANGES,
	RTIT_CAP_MTC_PERIODS,
	RTIT_CAP_CYCLE_THRESHOLDS,
	RTIT_CAP_PSB_PERIODS,
	RTIT_NR_CAPS
};

/* IA32_RTIT_CTL has room for four ADDRn_CFG fields. */
#define RTIT_MAX_RANGES 4

/**
 * struct rtit_hw - the processor, as found when the module was loaded
 * @caps: CPUID leaf 14H, field by field
 * @info: the pmu_info note
 * @nr_ranges: address ranges that the driver can use
 * @needs_branch_en: tracing without BranchEn faults (erratum BDM106)
 * @vmx_excludes_pt: VMXON clears TraceEn, and IA32_RTIT_CTL cannot be written until VMXOFF
 */
struct rtit_hw {
	u32 caps[RTIT_NR_CAPS];
	struct rtit_pmu_info info;
	unsigned int nr_ranges;
	bool needs_branch_en;
	bool vmx_excludes_pt;
};

extern struct rtit_hw rtit_hw;

int rtit_hw_probe(void);
const char *rtit_cap_name(enum rtit_cap cap);

/* sysfs.c */

const struct attribute_group **rtit_sysfs_groups(void);

/* event.c: from perf_event_attr to IA32_RTIT_CTL */

/**
 * struct rtit_field - a field of attr.config, which has the layout of IA32_RTIT_CTL
 * @name: its file in format/
 * @mask: its bits
 * @needs: the capability required for a non-zero value
 * @values: for a field of several bits, the capability that is a bitmap of its valid values
 */
struct rtit_field {
	const char *name;
	u64 mask;
	enum rtit_cap needs;
	enum rtit_cap values;
};

#define RTIT_NR_FIELDS 14
extern const struct rtit_field rtit_fields[RTIT_NR_FIELDS];

/* The values of IA32_RTIT_ADDRn_A and IA32_RTIT_ADDRn_B. */
struct rtit_range {
	u64 a;
	u64 b;
};

/**
 * struct rtit_event - the driver's part of a perf event
 * @ctl: IA32_RTIT_CTL, without TraceEn and ToPA
 * @nr_ranges: address filters in use
 * @ranges: their bounds
 * @hold: state for making the task wait, or NULL if the event is not lossless
 * @latch: the latch that freezes the event, or NULL
 */
struct rtit_event {
	u64 ctl;
	unsigned int nr_ranges;
	struct rtit_range ranges[RTIT_MAX_RANGES];
	struct rtit_hold *hold;
	struct rtit_latch *latch;
};

static inline struct rtit_event *to_rtit_event(struct perf_event *event)
{
	return event->pmu_private;
}

int rtit_event_init(struct perf_event *event);

/* filter.c: address filters */

int rtit_filters_validate(struct list_head *filters);
void rtit_filters_sync(struct perf_event *event);
void rtit_ranges_read(struct rtit_range *ranges, unsigned int count);
void rtit_ranges_write(const struct rtit_range *ranges, unsigned int count);

/* ring.c: AUX buffers and their ToPA tables */

enum rtit_output {
	RTIT_OUTPUT_CHAINED,
	RTIT_OUTPUT_ONE_ENTRY,
	RTIT_OUTPUT_SINGLE_RANGE,
};

/**
 * struct rtit_stride - how much trace is written to a lossless buffer between two interrupts
 * @bytes: the current stride
 * @min: its lower bound
 * @max: its upper bound
 * @sideband: how much sideband should be written in one stride
 * @aux_head: the trace position when the stride was last updated
 * @data_head: the sideband position at that time
 */
struct rtit_stride {
	unsigned long bytes;
	unsigned long min;
	unsigned long max;
	unsigned long sideband;
	unsigned long aux_head;
	u64 data_head;
};

/**
 * struct rtit_ring - an AUX buffer, cut into output regions of one size
 * @pmu: distinguishes this from another PMU's buffer, so it must be the first member
 * @ref: held by the perf core and by each task that waits for the reader
 * @pages: the buffer, which belongs to the perf core
 * @size: its size in bytes, a power of two
 * @region: the size of a region, a power of two
 * @output: how the processor is told where to write
 * @snapshot: the processor overwrites the buffer continuously, and never interrupts
 * @in_gap: trace is being lost, and the reader has been told
 * @unmapped: the reader has unmapped the buffer, so @pages is no longer valid
 * @int_at: the position at which the processor will interrupt
 * @stop_at: the position at which it will stop
 * @control: the reader's control page, if the buffer is lossless
 * @stride: the most trace that may be written between two interrupts
 * @gave_up_at: the reader's progress when a task's wait last timed out
 * @nr_tables: the length of @tables
 * @tables: ToPA tables, a page each
 *
 * A position is a running total of bytes, like aux_head. Only one CPU at a time writes to a ring.
 */
struct rtit_ring {
	const struct pmu *pmu;
	struct kref ref;
	void **pages;
	unsigned long size;
	unsigned long region;
	enum rtit_output output;
	bool snapshot;
	bool in_gap;
	bool unmapped;
	unsigned long int_at;
	unsigned long stop_at;
	struct perf_event_mmap_page *control;
	struct rtit_stride stride;
	u64 gave_up_at;
	unsigned int nr_tables;
	u64 **tables;
};

/**
 * struct rtit_progress - what the processor has done since rtit_ring_arm()
 * @end: the position that it has reached; in a snapshot buffer, the offset
 * @due: it has raised the interrupt, or is about to
 * @full: it has reached the STOP entry, or reports an invalid position
 */
struct rtit_progress {
	unsigned long end;
	bool due;
	bool full;
};

void *rtit_ring_setup(struct perf_event *event, void **pages, int nr_pages, bool snapshot);
void rtit_ring_free(void *aux);
void rtit_ring_put(struct rtit_ring *ring);
bool rtit_ring_low(const struct rtit_ring *ring, unsigned long head, unsigned long tail);
bool rtit_ring_arm(struct rtit_ring *ring, const struct perf_output_handle *handle);
unsigned long rtit_ring_pad(struct rtit_ring *ring, const struct perf_output_handle *handle);
void rtit_ring_disarm(struct rtit_ring *ring);
struct rtit_progress rtit_ring_measure(struct rtit_ring *ring, unsigned long head, bool stopped);

/* tracer.c: this CPU's trace unit. Call with interrupts off, except for init, exit and mapped. */

/* Why a CPU must not trace. */
enum rtit_veto {
	RTIT_VETO_UNCLAIMED,
	RTIT_VETO_SUSPEND,
	RTIT_VETO_SHUTDOWN,
};

void rtit_tracer_init(void);
void rtit_tracer_exit(void);
int rtit_tracer_add(struct perf_event *event, int flags);
void rtit_tracer_del(struct perf_event *event, int flags);
void rtit_tracer_start(struct perf_event *event, int flags);
void rtit_tracer_stop(struct perf_event *event, int flags);
void rtit_tracer_read(struct perf_event *event);
void rtit_tracer_mapped(struct perf_event *event, struct mm_struct *mm);
void rtit_tracer_retry(void);
bool rtit_tracer_mark_wait(bool begins);
void rtit_tracer_interrupt(void);
void rtit_tracer_veto(enum rtit_veto reason, bool veto);
bool rtit_tracer_foreign(void);

/* pmi.c: the ToPA interrupt */

int rtit_pmi_init(void);
void rtit_pmi_exit(void);
void rtit_pmi_enable(void);

/* share.c: excluding other users of the hardware, and preserving their MSR state */

int rtit_share_init(const char *name);
void rtit_share_exit(void);
int rtit_share_claim(void);
void rtit_share_release(void);
void rtit_share_extend(void);
void rtit_share_release_later(void);
int rtit_share_prepare_context(struct perf_event *event);

/* lossless.c: making a task wait for its reader */

struct rtit_hold *rtit_hold_create(struct perf_event *event);
void rtit_hold_put(struct rtit_hold *hold);
bool rtit_hold_current(struct rtit_hold *hold, struct rtit_ring *ring);
int rtit_lossless_attach(struct rtit_ring *ring, struct perf_event *event);
bool rtit_lossless_behind(const struct rtit_ring *ring);
bool rtit_lossless_may_mark(const struct rtit_ring *ring);
unsigned long rtit_lossless_stride(struct rtit_ring *ring, unsigned long head);

/* freeze.c: stopping a trace from BPF */

int rtit_freeze_init(void);
void rtit_freeze_exit(void);
struct rtit_latch *rtit_latch_get(u64 key);
void rtit_latch_put(struct rtit_latch *latch);
bool rtit_latch_shut(struct rtit_latch *latch);

/* power.c: suspend, reboot and panic */

void rtit_power_init(void);
void rtit_power_exit(void);

#endif /* RTIT_DRIVER_H */
