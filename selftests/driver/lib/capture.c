// SPDX-License-Identifier: GPL-2.0
/* A reader of one event's buffers, which checks the driver's side of the protocol as it goes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support.h"

#define SIDEBAND_SIZE (32 * PAGE)

struct record {
	struct perf_event_header header;
	/* Only in PERF_RECORD_AUX: */
	uint64_t offset;
	uint64_t size;
	uint64_t flags;
};

struct perf_event_attr trace_attr(void)
{
	return (struct perf_event_attr){
		.type = pmu_type(driver_name()),
		.size = sizeof(struct perf_event_attr),
		.config = CONFIG_TSC,
		.disabled = 1,
		.exclude_kernel = 1,
	};
}

struct perf_event_attr lossless_attr(void)
{
	struct perf_event_attr attr = trace_attr();

	attr.config1 = RTIT_CONFIG1_LOSSLESS;
	return attr;
}

int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group, int flags)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, (unsigned long)flags);

	return fd < 0 ? -errno : fd;
}

int event_try(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	int fd = event_open(attr, pid, cpu, -1, 0);

	return fd < 0 ? fd : close(fd);
}

struct capture *capture_new(int fd)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	if (fd < 0)
		die("perf_event_open: %s", strerror(-fd));
	if (!capture)
		die("out of memory");
	capture->fd = fd;
	capture->control = mmap(NULL, PAGE + SIDEBAND_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				0);
	if (capture->control == MAP_FAILED)
		die("cannot map the sideband ring: %m");
	capture->control->aux_offset = PAGE + SIDEBAND_SIZE;
	return capture;
}

int capture_map_aux(struct capture *capture, size_t pages, bool snapshot)
{
	void *aux;

	capture->control->aux_size = pages * PAGE;
	aux = mmap(NULL, pages * PAGE, PROT_READ | (snapshot ? 0 : PROT_WRITE), MAP_SHARED,
		   capture->fd, PAGE + SIDEBAND_SIZE);
	if (aux == MAP_FAILED)
		return -errno;
	capture->aux = aux;
	return 0;
}

struct capture *capture_open(const struct perf_event_attr *attr, pid_t pid, int cpu, size_t pages)
{
	struct capture *capture = capture_new(event_open(attr, pid, cpu, -1, 0));

	if (capture_map_aux(capture, pages, false))
		die("cannot map %zu AUX pages: %m", pages);
	return capture;
}

void capture_enable(struct capture *capture)
{
	walk_rewind();
	if (ioctl(capture->fd, PERF_EVENT_IOC_ENABLE, 0))
		die("cannot enable: %m");
}

struct capture *capture_start(const struct perf_event_attr *attr, pid_t pid, int cpu, size_t pages)
{
	struct capture *capture = capture_open(attr, pid, cpu, pages);

	capture_enable(capture);
	return capture;
}

void capture_flush(struct capture *capture)
{
	uint64_t count;

	if (read(capture->fd, &count, sizeof(count)) != sizeof(count))
		die("cannot read the event: %m");
}

static void copy_from_ring(void *to, const uint8_t *ring, size_t ring_size, uint64_t from,
			   size_t size)
{
	size_t offset = from % ring_size;
	size_t first = size < ring_size - offset ? size : ring_size - offset;

	memcpy(to, ring + offset, first);
	memcpy((uint8_t *)to + first, ring, size - first);
}

static void append(struct capture *capture, uint64_t from, size_t size)
{
	if (size > capture->control->aux_size)
		die("%zu bytes in one AUX record", size);
	if (capture->size + size >= capture->room) {
		capture->room = 2 * (capture->size + size) + PAGE;
		capture->trace = realloc(capture->trace, capture->room);
		if (!capture->trace)
			die("out of memory");
	}
	copy_from_ring(capture->trace + capture->size, capture->aux, capture->control->aux_size,
		       from, size);
	capture->size += size;
}

static void take_aux(struct capture *capture, const struct record *record)
{
	if (record->offset != capture->size)
		die("an AUX record starts at %lu, not %zu", record->offset, capture->size);
	append(capture, record->offset, record->size);
	capture->nr_partial += !!(record->flags & PERF_AUX_FLAG_PARTIAL);
	capture->nr_holds += !!(record->flags & RTIT_AUX_FLAG_HOLD);
	capture->nr_releases += !!(record->flags & RTIT_AUX_FLAG_RELEASE);
	if (!(record->flags & PERF_AUX_FLAG_TRUNCATED))
		return;
	if (capture->nr_gaps == MAX_GAPS)
		die("too many gaps");
	capture->gaps[capture->nr_gaps++] = capture->size;
}

void capture_drain(struct capture *capture)
{
	struct perf_event_mmap_page *control = capture->control;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	struct record record;

	for (uint64_t tail = control->data_tail; tail != head; tail += record.header.size) {
		copy_from_ring(&record, (uint8_t *)control + PAGE, SIDEBAND_SIZE, tail,
			       sizeof(record));
		if (record.header.type < PERF_RECORD_MAX)
			capture->records[record.header.type]++;
		if (record.header.type == PERF_RECORD_AUX)
			take_aux(capture, &record);
	}
	__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	__atomic_store_n(&control->aux_tail, capture->size, __ATOMIC_RELEASE);
}

void capture_stop(struct capture *capture)
{
	if (ioctl(capture->fd, PERF_EVENT_IOC_DISABLE, 0))
		die("cannot disable: %m");
	capture_drain(capture);
	if (capture->control->aux_head != capture->size)
		die("aux_head is %llu after %zu bytes", capture->control->aux_head, capture->size);
}

void capture_take_snapshot(struct capture *capture)
{
	size_t size = capture->control->aux_size;

	if (ioctl(capture->fd, PERF_EVENT_IOC_DISABLE, 0))
		die("cannot disable: %m");
	if (capture->control->aux_head >= size)
		die("aux_head, %llu, is no offset", capture->control->aux_head);
	capture->size = 0;
	capture->wrapped = true;
	append(capture, capture->control->aux_head, size);
}

void capture_free(struct capture *capture)
{
	if (capture->aux)
		munmap(capture->aux, capture->control->aux_size);
	munmap(capture->control, PAGE + SIDEBAND_SIZE);
	close(capture->fd);
	free(capture->trace);
	free(capture);
}
