// SPDX-License-Identifier: GPL-2.0
/*
 * Address filters: ranges in which to trace, and ranges that stop the trace.
 */
#include <linux/overflow.h>

#include "driver.h"

#define ADDRN_CFG_BITS	     4
#define ADDRN_CFG_FILTER_EN  1ULL
#define ADDRN_CFG_TRACE_STOP 2ULL
#define ADDR_CFG_FIELDS	     (RTIT_CTL_ADDR0 | RTIT_CTL_ADDR1 | RTIT_CTL_ADDR2 | RTIT_CTL_ADDR3)

/* The processor cannot filter on a single address, and has no filter that starts a trace. */
int rtit_filters_validate(struct list_head *filters)
{
	struct perf_addr_filter *filter;
	unsigned int count = 0;

	list_for_each_entry(filter, filters, entry) {
		if (++count > rtit_hw.nr_ranges || !filter->size ||
		    filter->action == PERF_ADDR_FILTER_ACTION_START)
			return -EOPNOTSUPP;
	}
	return 0;
}

/*
 * The MSRs take only canonical addresses. No code runs between the two halves of the address space,
 * so a bound that lies there moves inwards to the nearest half. An empty range, such as that of a
 * file that is not mapped yet, becomes the range [0, 0].
 */
static struct rtit_range range_of(const struct perf_addr_filter_range *wanted)
{
	u64 low_end = BIT_ULL(boot_cpu_data.x86_virt_bits - 1) - 1;
	u64 high_start = ~low_end;
	u64 a = wanted->start, b;

	if (check_add_overflow(a, (u64)wanted->size - 1, &b))
		b = U64_MAX;
	if (a > low_end)
		a = max(a, high_start);
	if (b < high_start)
		b = min(b, low_end);
	if (!wanted->size || a > b)
		return (struct rtit_range){};
	return (struct rtit_range){ a, b };
}

void rtit_filters_sync(struct perf_event *event)
{
	struct rtit_event *private = to_rtit_event(event);
	struct perf_addr_filter *filter;
	unsigned int n = 0;

	private->ctl &= ~ADDR_CFG_FIELDS;
	list_for_each_entry(filter, &perf_event_addr_filters(event)->list, entry) {
		bool stop = filter->action == PERF_ADDR_FILTER_ACTION_STOP;

		private->ranges[n] = range_of(&event->addr_filter_ranges[n]);
		private->ctl |= (stop ? ADDRN_CFG_TRACE_STOP : ADDRN_CFG_FILTER_EN)
				<< (RTIT_CTL_ADDR0_OFFSET + n * ADDRN_CFG_BITS);
		n++;
	}
	private->nr_ranges = n;
}

/* Whether IA32_RTIT_CTL, with the value @ctl, has a TraceStop range. */
bool rtit_filters_can_stop(u64 ctl)
{
	unsigned int n;

	for (n = 0; n < RTIT_MAX_RANGES; n++) {
		if (ctl & (ADDRN_CFG_TRACE_STOP << (RTIT_CTL_ADDR0_OFFSET + n * ADDRN_CFG_BITS)))
			return true;
	}
	return false;
}

void rtit_ranges_read(struct rtit_range *ranges, unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		rdmsrq(MSR_IA32_RTIT_ADDR0_A + 2 * n, ranges[n].a);
		rdmsrq(MSR_IA32_RTIT_ADDR0_B + 2 * n, ranges[n].b);
	}
}

void rtit_ranges_write(const struct rtit_range *ranges, unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		wrmsrq(MSR_IA32_RTIT_ADDR0_A + 2 * n, ranges[n].a);
		wrmsrq(MSR_IA32_RTIT_ADDR0_B + 2 * n, ranges[n].b);
	}
}
