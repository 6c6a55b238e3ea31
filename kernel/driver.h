/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The driver's internal interfaces. "The SDM" is the Intel 64 and IA-32 Architectures Software
 * Developer's Manual, volume 3, chapter "Intel Processor Trace".
 *
 * Each file calls only those that are listed before it. tracer.c describes the whole.
 */
#ifndef RTIT_DRIVER_H
#define RTIT_DRIVER_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/perf_event.h>
#include <linux/timer.h>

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
 * @caps: CPUID leaf 14H, field by field, as far as all CPUs have it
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

/* filter.c: address filters */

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

int rtit_filters_validate(struct list_head *filters);
void rtit_filters_sync(struct perf_event *event);
bool rtit_filters_can_stop(u64 ctl);
void rtit_ranges_read(struct rtit_range *ranges, unsigned int count);
void rtit_ranges_write(const struct rtit_range *ranges, unsigned int count);

/* pmi.c: the ToPA interrupt's hardware */

void rtit_pmi_enable(void);
bool rtit_pmi_expected(void);
bool rtit_pmi_pending(void);
void rtit_pmi_acknowledge(void);

/* latch.c: what freezes a trace */

/**
 * struct rtit_latch - state shared by the events with the same key
 * @node: in the list of latches
 * @ref: held by each of the events
 * @key: the key that the events were opened with
 * @shut: none of them may trace
 * @cpus: the CPUs that have ever read @shut; only these get an IPI
 */
struct rtit_latch {
	struct list_head node;
	struct kref ref;
	u64 key;
	bool shut;
	cpumask_var_t cpus;
};

struct rtit_latch *rtit_latch_get(u64 key);
void rtit_latch_put(struct rtit_latch *latch);
bool rtit_latch_shut(struct rtit_latch *latch);
bool rtit_latch_set(struct rtit_latch *latch, bool shut);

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

struct rtit_ring *rtit_ring_alloc(struct perf_event *event, void **pages, int nr_pages,
				  bool snapshot);
int rtit_ring_build(struct rtit_ring *ring, struct perf_event *event);
void rtit_ring_put(struct rtit_ring *ring);
bool rtit_ring_low(const struct rtit_ring *ring, unsigned long head, unsigned long tail);
bool rtit_ring_arm(struct rtit_ring *ring, const struct perf_output_handle *handle,
		   unsigned long stride);
unsigned long rtit_ring_pad(struct rtit_ring *ring, const struct perf_output_handle *handle);
void rtit_ring_disarm(struct rtit_ring *ring);
struct rtit_progress rtit_ring_measure(struct rtit_ring *ring, unsigned long head, bool stopped);

/* reader.c: the progress of a lossless buffer's reader */

int rtit_reader_attach(struct rtit_ring *ring, struct perf_event *event);
u64 rtit_reader_progress(const struct rtit_ring *ring);
bool rtit_reader_behind(const struct rtit_ring *ring);
bool rtit_reader_may_mark(const struct rtit_ring *ring);
unsigned long rtit_reader_stride(struct rtit_ring *ring, unsigned long head);

/* hold.c: stopping a task before it returns to user mode */

struct rtit_owner {
	kuid_t uid;
	kuid_t euid;
	bool privileged;
};

/**
 * struct rtit_hold - state for making a lossless event's task wait
 * @ref: held by the event and, until @wait has returned, by @task
 * @owner: the user who opened the event, or who opened its parent if it is inherited
 * @wait: what the task calls
 * @task: the task that is to wait, or NULL; only that task may use the rest
 * @queued: the call is among that task's work
 * @file: dropping it queues the call; NULL while that is queued, or if none could be made
 * @ring: the ring whose reader the task waits for
 * @timer: watches the reader
 * @released: ends the wait
 * @progress: the reader's progress at the last check
 * @deadline: when to stop waiting unless the reader makes progress
 */
struct rtit_hold {
	struct kref ref;
	struct rtit_owner owner;
	void (*wait)(struct rtit_hold *hold);
	struct task_struct *task;
	bool queued;
	struct file *file;
	struct rtit_ring *ring;
	struct timer_list timer;
	struct completion released;
	u64 progress;
	unsigned long deadline;
};

struct rtit_hold *rtit_hold_create(struct perf_event *event, void (*wait)(struct rtit_hold *hold));
void rtit_hold_put(struct rtit_hold *hold);
bool rtit_hold_applies(const struct rtit_hold *hold);
bool rtit_hold_pending(const struct rtit_hold *hold);
bool rtit_hold_current(struct rtit_hold *hold, struct rtit_ring *ring);
void rtit_hold_end(struct rtit_hold *hold);

/* tracer.c: this CPU's trace unit. Call with interrupts off, except for init, exit and mapped. */

/* Why a CPU must not trace. */
enum rtit_veto {
	RTIT_VETO_UNCLAIMED,
	RTIT_VETO_SUSPEND,
	RTIT_VETO_SHUTDOWN,
	RTIT_VETO_THROTTLED,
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
void rtit_tracer_end_wait(void);
bool rtit_tracer_mark_wait(bool begins);
void rtit_tracer_interrupt(void);
void rtit_tracer_veto(enum rtit_veto reason, bool veto);
bool rtit_tracer_foreign(void);

/* lossless.c: the wait for the reader */

struct rtit_hold *rtit_lossless_init(struct perf_event *event);

/* nmi.c: the NMI handlers */

int rtit_nmi_init(void);
void rtit_nmi_exit(void);

/* power.c: suspend, reboot and panic */

void rtit_power_init(void);
void rtit_power_exit(void);

/* share.c: excluding other users of the hardware, and preserving their MSR state */

int rtit_share_init(const char *name);
void rtit_share_exit(void);
int rtit_share_claim(void);
void rtit_share_release(void);
void rtit_share_extend(void);
void rtit_share_release_later(void);
int rtit_share_prepare_context(struct perf_event *event);

/* freeze.c: stopping a trace from BPF */

int rtit_freeze_init(void);
void rtit_freeze_exit(void);

/* buffer.c: the life of an AUX area */

void *rtit_buffer_setup(struct perf_event *event, void **pages, int nr_pages, bool snapshot);
void rtit_buffer_free(void *aux);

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

int rtit_event_init(struct perf_event *event);

/* sysfs.c */

const struct attribute_group **rtit_sysfs_groups(void);

#endif /* RTIT_DRIVER_H */
