// SPDX-License-Identifier: GPL-2.0
/*
 * AUX buffers and their ToPA tables.
 *
 * The buffer is divided into equal-sized regions, so converting between a position and a ToPA entry
 * is simple arithmetic. The regions are given to the processor in one of three ways:
 *
 *  chained       every region has an entry, and the tables form a circle through END entries;
 *  one entry     the only table has one region, and the driver moves it along at each interrupt;
 *  single range  no table: for a snapshot buffer of one page.
 */
#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "driver.h"

#define TOPA_END  BIT_ULL(0)
#define TOPA_INT  BIT_ULL(2)
#define TOPA_STOP BIT_ULL(4)
#define TOPA_SIZE GENMASK_ULL(9, 6)

#define TOPA_MAX_REGION SZ_128M
#define TOPA_PER_TABLE	(PAGE_SIZE / sizeof(u64) - 1)

/* With one entry, the interrupt comes when at most this much of the region is left. */
#define ONE_ENTRY_MARGIN 512

#define PTRS_LOWER_MASK		  GENMASK_ULL(6, 0)
#define PTRS_MASK_OR_TABLE_OFFSET GENMASK_ULL(31, 7)
#define PTRS_OUTPUT_OFFSET	  GENMASK_ULL(63, 32)

static void *address_of(const struct rtit_ring *ring, unsigned long pos)
{
	return ring->pages[(pos & (ring->size - 1)) >> PAGE_SHIFT] + offset_in_page(pos);
}

static unsigned long region_index(const struct rtit_ring *ring, unsigned long pos)
{
	return (pos & (ring->size - 1)) >> __ffs(ring->region);
}

static u64 *entry_of(const struct rtit_ring *ring, unsigned long pos)
{
	unsigned long index = region_index(ring, pos);

	return &ring->tables[index / TOPA_PER_TABLE][index % TOPA_PER_TABLE];
}

static u64 make_entry(const struct rtit_ring *ring, unsigned long pos)
{
	return virt_to_phys(address_of(ring, round_down(pos, ring->region))) |
	       FIELD_PREP(TOPA_SIZE, get_order(ring->region));
}

/* A region must be contiguous and aligned to its size. The pages come in chunks of any order. */
static unsigned long largest_region(void **pages, int nr_pages)
{
	unsigned long bounds = TOPA_MAX_REGION | (unsigned long)nr_pages << PAGE_SHIFT;
	int i;

	for (i = 0; i < nr_pages; i++) {
		if (!i || pages[i] != pages[i - 1] + PAGE_SIZE)
			bounds |= virt_to_phys(pages[i]) | (unsigned long)i << PAGE_SHIFT;
	}
	return BIT(__ffs(bounds));
}

/*
 * The processor can interrupt and stop only at the end of a region, so small regions use the buffer
 * well. But it fetches a ToPA entry for each region, and with single-entry ToPA each region costs
 * an interrupt.
 */
static unsigned long wanted_region(const struct rtit_ring *ring, struct perf_event *event)
{
	unsigned long region;

	if (!rtit_hw.caps[RTIT_CAP_TOPA_MULTIPLE_ENTRIES])
		region = ring->size / (ring->control ? 8 : 4);
	else
		region = min(ring->size / 32, ring->stride.min);
	region = min_not_zero(max(region, PAGE_SIZE), (unsigned long)event->attr.aux_watermark);
	return rounddown_pow_of_two(max(region, PAGE_SIZE));
}

static void link_tables(struct rtit_ring *ring)
{
	unsigned long left = ring->size / ring->region, pos = 0;
	unsigned int table, i;

	if (ring->output == RTIT_OUTPUT_ONE_ENTRY)
		left = 1;
	for (table = 0; table < ring->nr_tables; table++) {
		u64 *next = ring->tables[(table + 1) % ring->nr_tables];

		for (i = 0; i < TOPA_PER_TABLE && left; i++, left--, pos += ring->region)
			ring->tables[table][i] = make_entry(ring, pos);
		ring->tables[table][i] = virt_to_phys(next) | TOPA_END;
	}
}

static void release_ring(struct kref *ref)
{
	struct rtit_ring *ring = container_of(ref, struct rtit_ring, ref);
	unsigned int i;

	for (i = 0; i < ring->nr_tables; i++)
		free_page((unsigned long)ring->tables[i]);
	if (ring->control)
		put_page(virt_to_page(ring->control));
	kvfree(ring->tables);
	kfree(ring);
	module_put(THIS_MODULE);
}

void rtit_ring_put(struct rtit_ring *ring)
{
	kref_put(&ring->ref, release_ring);
}

static int node_of(const struct perf_event *event)
{
	return event->cpu < 0 ? NUMA_NO_NODE : cpu_to_node(event->cpu);
}

static int build_tables(struct rtit_ring *ring, int node)
{
	unsigned int count = 1;

	/* A single range of more than 4 KiB is broken on some parts: TGL052, ADL037, RPL017. */
	if (ring->snapshot && ring->size == SZ_4K && rtit_hw.caps[RTIT_CAP_SINGLE_RANGE_OUTPUT]) {
		ring->output = RTIT_OUTPUT_SINGLE_RANGE;
		return 0;
	}
	if (rtit_hw.caps[RTIT_CAP_TOPA_MULTIPLE_ENTRIES]) {
		ring->output = RTIT_OUTPUT_CHAINED;
		count = DIV_ROUND_UP(ring->size / ring->region, TOPA_PER_TABLE);
	} else {
		ring->output = RTIT_OUTPUT_ONE_ENTRY;
		/* A snapshot buffer has no interrupts, so nothing would advance the entry. */
		if (ring->snapshot && ring->region != ring->size)
			return -ENOMEM;
	}

	ring->tables = kvmalloc_array(count, sizeof(*ring->tables), GFP_KERNEL);
	if (!ring->tables)
		return -ENOMEM;
	while (ring->nr_tables < count) {
		struct page *page = alloc_pages_node(node, GFP_KERNEL | __GFP_ZERO, 0);

		if (!page)
			return -ENOMEM;
		ring->tables[ring->nr_tables++] = page_address(page);
	}
	link_tables(ring);
	return 0;
}

/* The ring has no regions until rtit_ring_build(). */
struct rtit_ring *rtit_ring_alloc(struct perf_event *event, void **pages, int nr_pages,
				  bool snapshot)
{
	struct rtit_ring *ring = kzalloc_node(sizeof(*ring), GFP_KERNEL, node_of(event));

	if (!ring)
		return NULL;
	/* The perf core's module reference ends with the event, but the buffer can outlive it. */
	__module_get(THIS_MODULE);
	kref_init(&ring->ref);
	ring->pmu = event->pmu;
	ring->pages = pages;
	ring->size = (unsigned long)nr_pages << PAGE_SHIFT;
	ring->snapshot = snapshot;
	ring->stride.min = ring->size;
	return ring;
}

int rtit_ring_build(struct rtit_ring *ring, struct perf_event *event)
{
	ring->region = largest_region(ring->pages, ring->size >> PAGE_SHIFT);
	if (!ring->snapshot)
		ring->region = min(ring->region, wanted_region(ring, event));
	return build_tables(ring, node_of(event));
}

/*
 * The position at which the processor must stop to avoid overwriting the data at @tail. Two bytes
 * stay free, because perf_aux_output_begin() fails with fewer, and without a handle the driver
 * cannot report anything. That rounds up to a whole region, which a buffer of one or two regions
 * cannot spare.
 */
static unsigned long stop_for(const struct rtit_ring *ring, unsigned long tail)
{
	unsigned long spare = ring->size > 2 * ring->region ? 2 : 0;

	return round_down(tail + ring->size - spare, ring->region);
}

static unsigned long tail_of(const struct rtit_ring *ring, const struct perf_output_handle *handle)
{
	return handle->head + handle->size + 1 - ring->size;
}

static unsigned long next_region(const struct rtit_ring *ring, unsigned long pos)
{
	return round_down(pos, ring->region) + ring->region;
}

/* The interrupt is not precise: this much room is kept for what is written until it arrives. */
static unsigned long skid_room(const struct rtit_ring *ring)
{
	return max(ring->size / 4, ring->region);
}

/* Whether no more than the room for skid is left. */
bool rtit_ring_low(const struct rtit_ring *ring, unsigned long head, unsigned long tail)
{
	return (long)(stop_for(ring, tail) - head) <= (long)skid_room(ring);
}

static void point_at(const struct rtit_ring *ring, unsigned long pos)
{
	unsigned long index = region_index(ring, pos);
	u64 selector = 0;
	void *base;

	if (ring->output == RTIT_OUTPUT_SINGLE_RANGE) {
		base = ring->pages[0];
		selector = FIELD_GET(PTRS_MASK_OR_TABLE_OFFSET, ring->size - 1);
	} else if (ring->output == RTIT_OUTPUT_ONE_ENTRY) {
		base = ring->tables[0];
	} else {
		base = ring->tables[index / TOPA_PER_TABLE];
		selector = index % TOPA_PER_TABLE;
	}
	wrmsrq(MSR_IA32_RTIT_OUTPUT_BASE, virt_to_phys(base));
	wrmsrq(MSR_IA32_RTIT_OUTPUT_MASK,
	       PTRS_LOWER_MASK | FIELD_PREP(PTRS_MASK_OR_TABLE_OFFSET, selector) |
		       FIELD_PREP(PTRS_OUTPUT_OFFSET, pos & (ring->region - 1)));
}

/*
 * There is always a STOP entry, so that a late or lost interrupt loses new trace rather than
 * overwriting unread trace. That entry also has INT set, so that the driver learns of the stop.
 */
static bool place_marks(struct rtit_ring *ring, const struct perf_output_handle *handle,
			unsigned long stride)
{
	unsigned long first = next_region(ring, handle->head);
	unsigned long stop = stop_for(ring, tail_of(ring, handle));
	long ahead;

	if ((long)(stop - first) < 0)
		return false;

	if (ring->output == RTIT_OUTPUT_ONE_ENTRY) {
		ring->int_at = first - ONE_ENTRY_MARGIN;
		ring->stop_at = first;
		ring->tables[0][0] = make_entry(ring, handle->head) | TOPA_INT | TOPA_STOP;
		return true;
	}

	ahead = min3((long)(round_up(handle->wakeup, ring->region) - first),
		     (long)(stop - skid_room(ring) - first),
		     (long)(round_down(stride, ring->region) - ring->region));
	ring->int_at = first + max(ahead, 0L);
	ring->stop_at = stop;
	*entry_of(ring, ring->int_at - 1) |= TOPA_INT;
	*entry_of(ring, ring->stop_at - 1) |= TOPA_INT | TOPA_STOP;
	return true;
}

/*
 * Program this CPU's trace unit to write to the space that @handle grants, and to interrupt within
 * @stride bytes. Returns false if that space is less than the rest of the current region. The
 * processor caches ToPA entries, so TraceEn must be clear.
 */
bool rtit_ring_arm(struct rtit_ring *ring, const struct perf_output_handle *handle,
		   unsigned long stride)
{
	if (!ring->snapshot && !place_marks(ring, handle, stride))
		return false;
	point_at(ring, handle->head);
	return true;
}

/*
 * Write the minimum number of PAD packets after which tracing can continue. Returns that number, or
 * 0 if there is no room.
 */
unsigned long rtit_ring_pad(struct rtit_ring *ring, const struct perf_output_handle *handle)
{
	unsigned long rest = next_region(ring, handle->head) - handle->head, bytes = 1;

	if (ring->output == RTIT_OUTPUT_ONE_ENTRY && rest - bytes <= ONE_ENTRY_MARGIN)
		bytes = rest;
	if ((long)(stop_for(ring, tail_of(ring, handle)) - handle->head) <= (long)bytes)
		return 0;
	memset(address_of(ring, handle->head), 0, bytes);
	return bytes;
}

void rtit_ring_disarm(struct rtit_ring *ring)
{
	if (ring->snapshot || ring->output != RTIT_OUTPUT_CHAINED)
		return;
	*entry_of(ring, ring->int_at - 1) &= ~TOPA_INT;
	*entry_of(ring, ring->stop_at - 1) &= ~(TOPA_INT | TOPA_STOP);
}

/* The buffer offset that the output MSRs point to, or -EFAULT if they point to another buffer. */
static long read_offset(const struct rtit_ring *ring, unsigned long head)
{
	unsigned long index = region_index(ring, head);
	unsigned int table = 0;
	u64 base, ptrs;

	rdmsrq(MSR_IA32_RTIT_OUTPUT_MASK, ptrs);
	if (ring->output == RTIT_OUTPUT_CHAINED) {
		rdmsrq(MSR_IA32_RTIT_OUTPUT_BASE, base);
		while (virt_to_phys(ring->tables[table]) != base) {
			if (++table == ring->nr_tables)
				return -EFAULT;
		}
		index = table * TOPA_PER_TABLE + FIELD_GET(PTRS_MASK_OR_TABLE_OFFSET, ptrs);
	}
	return (index * ring->region + FIELD_GET(PTRS_OUTPUT_OFFSET, ptrs)) & (ring->size - 1);
}

/*
 * Whether a stopped processor that seems to have written @bytes from @head has filled the STOP
 * entry. Editions of the SDM leave OutputOffset at the size of that region, or at one less. A
 * processor might also move on to the next entry, which with single-entry ToPA is the same region.
 * After a full wrap, the offset equals the starting offset.
 */
static bool at_stop_entry(const struct rtit_ring *ring, unsigned long head, unsigned long bytes)
{
	unsigned long end = head + bytes;

	if (ring->output == RTIT_OUTPUT_ONE_ENTRY && IS_ALIGNED(end, ring->region))
		return true;
	return ((ring->stop_at - end) & (ring->size - 1)) <= 1;
}

/*
 * See how far the processor has got from @head. @stopped is IA32_RTIT_STATUS.Stopped. The output
 * MSRs are stale unless TraceEn is clear.
 */
struct rtit_progress rtit_ring_measure(struct rtit_ring *ring, unsigned long head, bool stopped)
{
	long offset = read_offset(ring, head);
	struct rtit_progress progress = {};
	unsigned long room, bytes;

	if (offset < 0)
		return (struct rtit_progress){ .end = head, .due = true, .full = true };
	if (ring->snapshot)
		return (struct rtit_progress){ .end = offset };

	room = ring->stop_at - head;
	bytes = (offset - head) & (ring->size - 1);
	/* TraceStop also sets Stopped, but before the STOP entry is reached. */
	if (bytes > room || (stopped && at_stop_entry(ring, head, bytes))) {
		bytes = room;
		progress.full = true;
	}
	progress.due = (long)(head + bytes - ring->int_at) >= 0;

	/*
	 * With single-entry ToPA, the rest of the region is too small to resume in. Fill it with
	 * zeros, which are PAD packets.
	 */
	if (progress.due && ring->output == RTIT_OUTPUT_ONE_ENTRY) {
		memset(address_of(ring, head + bytes), 0, room - bytes);
		bytes = room;
	}
	progress.end = head + bytes;
	return progress;
}
