// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <sys/utsname.h>
#include <unistd.h>
#include "capture/ring.h"

#define SMALL_RECORD_SIZE 256 /* more than an AUX record and a LOST record take together */

#define load_acquire(p)	    __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)

int records__for_each(const u8 *records, size_t at, size_t end, record_handler *handle,
		      void *context)
{
	int err = 0;

	while (!err && at < end) {
		const struct perf_event_header *record = (const void *)(records + at);

		at += record->size;
		err = handle(context, record);
	}
	return err;
}

int ring__map(struct ring *ring, int fd, u64 data_size)
{
	void *page = mmap(NULL, PAGE_SIZE + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	ring->fd = fd;
	ring->page = page;
	ring->data_size = data_size;
	return 0;
}

int ring__map_aux(struct ring *ring, u64 size, bool writable)
{
	off_t offset = PAGE_SIZE + ring->data_size;
	void *aux;

	ring->page->aux_offset = offset;
	ring->page->aux_size = size;
	aux = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, ring->fd,
		   offset);
	if (aux == MAP_FAILED)
		return -errno;
	ring->aux = aux;
	ring->aux_size = size;
	return 0;
}

int ring__remap(struct ring *ring, void *memory)
{
	u8 *old = ring->aux;
	int err = ring__map_aux(ring, ring->aux_size, true);

	if (err)
		return err;
	if (mremap(memory, ring->aux_size, ring->aux_size, MREMAP_MAYMOVE | MREMAP_FIXED, old) !=
	    MAP_FAILED)
		return 0;
	err = -errno;
	munmap(ring->aux, ring->aux_size);
	ring->aux = old;
	return err;
}

/* From Linux 6.15, each extra mapping is charged permanently to the user's perf_event_mlock_kb. */
bool ring__can_remap(void)
{
	struct utsname host;

	return !geteuid() || (!uname(&host) && strverscmp(host.release, "6.15") < 0);
}

void ring__free(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->aux_size);
	if (ring->page)
		munmap(ring->page, PAGE_SIZE + ring->data_size);
	vec_free(&ring->trace_fds);
}

int ring__drain(struct ring *ring, void *scratch, record_handler *handle, void *context)
{
	const u8 *data = (u8 *)ring->page + PAGE_SIZE;
	u64 head = load_acquire(&ring->page->data_head), tail = ring->page->data_tail;
	int err = 0;

	while (!err && tail < head) {
		size_t at = tail & (ring->data_size - 1), to_end = ring->data_size - at;
		/* Records are aligned, so a header never wraps. */
		const struct perf_event_header *record = (const void *)(data + at);

		tail += record->size;
		if (record->size > to_end) {
			memcpy(mempcpy(scratch, record, to_end), data, record->size - to_end);
			record = scratch;
		}
		err = handle(context, record);
	}
	store_release(&ring->page->data_tail, tail);
	return err;
}

bool ring__records_overflow(const struct ring *ring)
{
	return load_acquire(&ring->page->data_head) - ring->page->data_tail >
	       ring->data_size - SMALL_RECORD_SIZE;
}

bool ring__read_head(struct ring *ring)
{
	u64 before = ring->head;

	ring->head = load_acquire(&ring->page->aux_head);
	return ring->head != before;
}

static void take(struct ring *ring, size_t start, size_t size, struct ring_trace *trace)
{
	trace->ring = ring;
	trace->offset = ring->taken;
	trace->data[0] = ring->aux + start;
	trace->size[0] = MIN(size, ring->aux_size - start);
	trace->data[1] = ring->aux;
	trace->size[1] = size - trace->size[0];
	ring->taken += size;
}

void ring__take(struct ring *ring, struct ring_trace *trace)
{
	take(ring, ring->taken & (ring->aux_size - 1), ring->head - ring->taken, trace);
}

void ring__take_snapshot(struct ring *ring, struct ring_trace *trace)
{
	size_t head = ring->head & (ring->aux_size - 1), used = ring->aux_size;

	/*
	 * The head does not count wraps. The ring starts zeroed, so data past the head means it
	 * wrapped.
	 */
	while (used > head && !ring->aux[used - 1])
		used--;
	if (used > head)
		take(ring, head, ring->aux_size, trace);
	else
		take(ring, 0, head, trace);
}

void ring__release(const struct ring *ring, u64 offset)
{
	store_release(&ring->page->aux_tail, offset);
}

u64 ring__held(const struct ring *ring)
{
	return ring->head - load_acquire(&ring->page->aux_tail);
}

void ring__enable(const struct ring *ring, bool on)
{
	vec_for_each(fd, &ring->trace_fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
