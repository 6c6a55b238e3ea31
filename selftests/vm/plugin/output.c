// SPDX-License-Identifier: GPL-2.0
/* Bytes to memory, through ToPA or a single range, and the operational errors of both. */
#include <inttypes.h>
#include <string.h>

#include "emulator.h"

#define TOPA_DEFINED (TOPA_END | TOPA_INT | TOPA_STOP | TOPA_SIZE | TOPA_BASE)

/* With one-entry ToPA, the PMI comes when this much of the region is left. */
#define EARLY_PMI 512

u64 output_offset(const struct vcpu *v)
{
	return v->output.limit - v->output.room;
}

static bool one_entry(void)
{
	return !(profile->outputs & CAP_TOPA_MULTIPLE);
}

static void check_allocated(struct vcpu *v, const char *what, u64 address)
{
	if (page_is_free(v, address)) {
		violation(v, "%s at %#" PRIx64 " is in a page that has been freed", what, address);
		rtit_halt(v, STATUS_ERROR);
	}
}

static void fail(struct vcpu *v, const char *reason)
{
	const struct output *out = &v->output;

	if (v->rtit.ctl & CTL_TOPA)
		violation(v, "operational error: ToPA %#" PRIx64 "[%" PRIu64 "] = %#" PRIx64 ": %s",
			  out->table, out->index, out->entry, reason);
	else
		violation(v, "operational error: range %#" PRIx64 "+%#" PRIx64 ": %s", out->base,
			  out->size, reason);
	rtit_halt(v, STATUS_ERROR);
}

/* Read the current entry. Returns what is wrong with it, or NULL. */
static const char *read_entry(struct output *out)
{
	u64 address = out->table + out->index * sizeof(out->entry);

	if (out->table % PAGE_BYTES)
		return "the table is not aligned to 4 KiB";
	if (!qemu_ram(address))
		return "the table is not in RAM";
	qemu_read_physical(address, &out->entry, sizeof(out->entry));
	if (out->entry & ~TOPA_DEFINED)
		return "reserved bits";
	if (!(out->entry & TOPA_END))
		return one_entry() && out->index ? "only one output entry is supported" : NULL;
	if (out->entry & (TOPA_INT | TOPA_STOP))
		return "END with INT or STOP";
	if (!out->index)
		return "END in the first entry";
	if (one_entry() && (out->entry & TOPA_BASE) != out->table)
		return "END must point to its own table";
	return NULL;
}

static const char *find_region(struct output *out)
{
	const char *reason = read_entry(out);

	if (!reason && (out->entry & TOPA_END)) {
		out->table = out->entry & TOPA_BASE;
		out->index = 0;
		reason = read_entry(out);
	}
	out->base = out->entry & TOPA_BASE;
	out->size = (u64)PAGE_BYTES << FIELD(out->entry, TOPA_SIZE);
	return reason;
}

static const char *check_range(const struct output *out)
{
	if (out->size & (out->size - 1))
		return "the mask is not contiguous";
	if (out->size > PAGE_BYTES && (profile->quirks & QUIRK_SMALL_SINGLE_RANGE))
		return "a single range above 4 KiB (erratum ADL037)";
	return NULL;
}

/*
 * Open an output window from the current offset to the end of its page, or to an earlier offset at
 * which something must happen.
 */
static void open_window(struct vcpu *v)
{
	struct output *out = &v->output;
	u64 offset = out->limit, end = (offset | (PAGE_BYTES - 1)) + 1;

	if (end > out->size)
		end = out->size;
	if (one_entry() && end == out->size && offset < end - EARLY_PMI)
		end -= EARLY_PMI;
	out->next = qemu_ram(out->base + offset);
	if (!out->next) {
		fail(v, "the region is not in RAM");
		return;
	}
	out->limit = end;
	out->room = end - offset;
	check_allocated(v, "the output", out->base + offset);
}

static void open_region(struct vcpu *v)
{
	struct output *out = &v->output;
	bool topa = v->rtit.ctl & CTL_TOPA;
	const char *reason;

	if (topa)
		check_allocated(v, "the ToPA table", out->table);
	if (!v->flow.trigger_en)
		return;
	reason = topa ? find_region(out) : check_range(out);
	if (!reason && out->base % out->size)
		reason = "the region is not aligned to its size";
	if (!reason && out->limit >= out->size)
		reason = "OutputOffset is beyond the region";
	if (reason)
		fail(v, reason);
	else
		open_window(v);
}

void output_open(struct vcpu *v)
{
	u64 pointers = v->rtit.output_mask_ptrs;

	v->output = (struct output){
		.table = v->rtit.output_base,
		.index = FIELD(pointers, PTRS_MASK_OR_TABLE_OFFSET),
		.base = v->rtit.output_base,
		.size = (u64)(u32)(pointers | PTRS_LOWER_MASK) + 1,
		.limit = FIELD(pointers, PTRS_OUTPUT_OFFSET),
		.packet_bytes = FIELD(v->rtit.status, STATUS_PACKET_BYTE_CNT),
	};
	open_region(v);
}

/* Bring the MSRs up to date. */
void output_close(struct vcpu *v)
{
	struct output *out = &v->output;
	struct rtit *rtit = &v->rtit;

	if (rtit->ctl & CTL_TOPA) {
		rtit->output_base = out->table;
		rtit->output_mask_ptrs = out->index << 7;
	}
	rtit->output_mask_ptrs = output_offset(v) << 32 | (u32)rtit->output_mask_ptrs;
	rtit->status &= ~STATUS_PACKET_BYTE_CNT;
	if (profile->features & CAP_PSB_CYC)
		rtit->status |= (u64)out->packet_bytes << 32 & STATUS_PACKET_BYTE_CNT;
	/* The page was in use when the window opened, but may have been freed since. */
	if (out->room && !(rtit->status & STATUS_ERROR))
		check_allocated(v, "the output", out->base + output_offset(v));
	out->room = 0;
}

/* The pointers stay at the end of the region, or at its last byte, or move to the next entry. */
static void stop(struct vcpu *v)
{
	struct output *out = &v->output;

	if (fault_level(FAULT_STOP_OFFSET) == 1) {
		out->limit--;
	} else if (fault_level(FAULT_STOP_OFFSET)) {
		out->index++;
		out->limit = 0;
	}
	rtit_halt(v, STATUS_STOPPED);
}

static void window_full(struct vcpu *v)
{
	struct output *out = &v->output;

	if ((out->entry & TOPA_INT) && out->limit == out->size - (one_entry() ? EARLY_PMI : 0))
		pmu_topa_pmi(v);
	if (out->limit < out->size) {
		open_window(v);
	} else if (out->entry & TOPA_STOP) {
		stop(v);
	} else {
		out->index++;
		out->limit = 0;
		open_region(v);
	}
}

/* The window has room if and only if TriggerEn is set. A stop can cut a packet short. */
void output_write(struct vcpu *v, const void *bytes, size_t size)
{
	struct output *out = &v->output;

	for (const u8 *byte = bytes; size && out->room; size--) {
		*out->next++ = *byte++;
		out->packet_bytes++;
		if (unlikely(!--out->room))
			window_full(v);
	}
}
