// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an AUX area: its ring, its reader, and its claim on the hardware.
 */
#include "driver.h"

void *rtit_buffer_setup(struct perf_event *event, void **pages, int nr_pages, bool snapshot)
{
	struct rtit_ring *ring = rtit_ring_alloc(event, pages, nr_pages, snapshot);

	if (!ring)
		return NULL;
	if ((to_rtit_event(event)->hold && rtit_reader_attach(ring, event)) ||
	    rtit_ring_build(ring, event)) {
		rtit_ring_put(ring);
		return NULL;
	}
	/* Keep intel_pt out: an event redirected to this buffer would treat it as its own. */
	rtit_share_extend();
	return ring;
}

void rtit_buffer_free(void *aux)
{
	struct rtit_ring *ring = aux;

	WRITE_ONCE(ring->unmapped, true);
	rtit_share_release_later();
	rtit_ring_put(ring);
}
