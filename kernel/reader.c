// SPDX-License-Identifier: GPL-2.0
/*
 * What the driver knows of a lossless buffer's reader: how far it has got in the trace and in the
 * sideband ring, and so how often the driver must look.
 */
#include <linux/fs.h>
#include <linux/math64.h>

#include "driver.h"

/* Fewer regions would leave no space between the reader's watermark and the skid reserve. */
#define MIN_PAGES 8

/*
 * The stride is the amount of trace between two checks of the sideband ring. These are relative to
 * that ring's size: the minimum stride, the maximum stride, and how much of the ring should fill
 * during one stride.
 */
#define MIN_STRIDE_DIV	16
#define MAX_STRIDE_MULT 4
#define STRIDE_FILL_DIV 8

/* The reader can write all of the control page, so nothing in it is used as an address or size. */
u64 rtit_reader_progress(const struct rtit_ring *ring)
{
	return READ_ONCE(ring->control->aux_tail) + READ_ONCE(ring->control->data_tail);
}

static bool sideband_exceeds(const struct perf_event_mmap_page *control, unsigned int quarters)
{
	return READ_ONCE(control->data_head) - READ_ONCE(control->data_tail) >
	       READ_ONCE(control->data_size) / 4 * quarters;
}

/* When this returns true, one of the rings is past its watermark, so the reader has been woken. */
bool rtit_reader_behind(const struct rtit_ring *ring)
{
	const struct perf_event_mmap_page *control = ring->control;

	if (!control || READ_ONCE(ring->unmapped) ||
	    rtit_reader_progress(ring) == READ_ONCE(ring->gave_up_at))
		return false;

	return sideband_exceeds(control, 2) ||
	       rtit_ring_low(ring, READ_ONCE(control->aux_head), READ_ONCE(control->aux_tail));
}

/* HOLD and RELEASE records are not throttled, so many tasks could overflow the sideband ring. */
bool rtit_reader_may_mark(const struct rtit_ring *ring)
{
	return ring->control && !sideband_exceeds(ring->control, 3);
}

/*
 * Return how much trace may follow @head before the next interrupt. The stride doubles while the
 * task writes little sideband relative to its trace, and shrinks in proportion when it writes more.
 * A few short AUX transactions are too little data to estimate that ratio, so they leave the stride
 * unchanged.
 */
unsigned long rtit_reader_stride(struct rtit_ring *ring, unsigned long head)
{
	struct rtit_stride *stride = &ring->stride;
	u64 data_head, sideband, bytes;

	if (!ring->control)
		return ring->size;

	data_head = READ_ONCE(ring->control->data_head);
	sideband = data_head - stride->data_head;
	if (head - stride->aux_head < stride->bytes / 2 && sideband < stride->sideband / 2)
		return stride->bytes;

	bytes = 2ULL * stride->bytes;
	if (sideband) {
		u64 traced = min_t(u64, head - stride->aux_head, U32_MAX);

		bytes = min(bytes, div64_u64(traced * stride->sideband, sideband));
	}
	stride->bytes = clamp_t(u64, bytes, stride->min, stride->max);
	stride->data_head = data_head;
	stride->aux_head = head;
	return stride->bytes;
}

static bool maps_control_page(struct vm_area_struct *vma, struct perf_event *event)
{
	struct file *file = vma->vm_file;

	return file && file->private_data == event && !vma->vm_pgoff;
}

/*
 * The perf core gives a PMU no access to the sideband ring, and exposes the AUX tail only during a
 * transaction. However, this function runs in the reader's mmap() of the AUX area, and the reader
 * has just written that area's size to its own mapping of the control page. So get the control page
 * from that mapping.
 */
int rtit_reader_attach(struct rtit_ring *ring, struct perf_event *event)
{
	VMA_ITERATOR(iter, current->mm, 0);
	struct vm_area_struct *vma;
	struct page *page = NULL;
	u64 data_size;

	if (ring->snapshot || ring->size < MIN_PAGES * PAGE_SIZE ||
	    event->attr.aux_watermark > ring->size / 2)
		return -EINVAL;

	mmap_assert_locked(current->mm);
	while (!page && (vma = vma_next(&iter))) {
		if (maps_control_page(vma, event))
			page = rtit_get_first_page(vma);
	}
	if (!page)
		return -EFAULT;

	ring->control = page_address(page);
	ring->gave_up_at = U64_MAX;
	data_size = min_t(u64, READ_ONCE(ring->control->data_size), U32_MAX);
	ring->stride.min = clamp_t(u64, data_size / MIN_STRIDE_DIV, PAGE_SIZE, ring->size);
	ring->stride.bytes = ring->stride.min;
	ring->stride.max = clamp_t(u64, data_size * MAX_STRIDE_MULT, PAGE_SIZE, ring->size);
	ring->stride.sideband = data_size / STRIDE_FILL_DIV;
	return event->attr.watermark && event->attr.wakeup_watermark > data_size / 2 ? -EINVAL : 0;
}
