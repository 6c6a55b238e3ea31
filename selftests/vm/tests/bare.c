// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../hypercall.h"
#include "bare.h"

struct bare bare;
static int msr_fd, count, failures;

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void set(const char *path, const char *value)
{
	int fd = must_open(path, O_WRONLY);

	if (write(fd, value, strlen(value)) < 0)
		err(1, "%s", path);
	close(fd);
}

static void *allocate(size_t size, int flags)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE | flags, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

uint64_t physical_address(const void *page)
{
	int fd = must_open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	if (pread(fd, &entry, sizeof(entry), (off_t)((uintptr_t)page / PAGE * sizeof(entry))) < 0)
		err(1, "pagemap");
	close(fd);
	return (entry & (BIT(55) - 1)) * PAGE;
}

void bare_open(void)
{
	cpu_set_t first;

	/* Never touch the MSRs of a real machine. */
	if (hypercall(HYPERCALL_TRUTH, 0, 0) == HYPERCALL_ABSENT)
		errx(1, "this is not the emulated processor: use selftests/vm/run");
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	if (sched_setaffinity(0, sizeof(first), &first))
		err(1, "sched_setaffinity");
	set("/proc/sys/vm/nr_hugepages", "1");
	set("/sys/module/msr/parameters/allow_writes", "on");
	msr_fd = must_open("/dev/cpu/0/msr", O_RDWR);
	bare.buffer = allocate(BUFFER_BYTES, MAP_HUGETLB);
	bare.table = allocate(PAGE, 0);
	bare.buffer_address = physical_address(bare.buffer);
	bare.table_address = physical_address(bare.table);
}

void bare_reset(void)
{
	bare.table[0] = bare.buffer_address | ENTRY_SIZE(BUFFER_ORDER) | ENTRY_STOP;
	bare.table[1] = bare.table_address | ENTRY_END;
	if (!wrmsr(RTIT_CTL, 0) || !wrmsr(RTIT_STATUS, 0) || !wrmsr(OUTPUT_MASK_PTRS, 0) ||
	    !wrmsr(OUTPUT_BASE, bare.table_address))
		errx(1, "cannot reset the MSRs");
}

/* Whether the guest's profile is among @profiles; NULL matches all. */
bool bare_on(const char *profiles)
{
	const char *cpu = getenv("RTIT_VM_CPU");

	if (!cpu)
		errx(1, "RTIT_VM_CPU is not set");
	return !profiles || strstr(profiles, cpu);
}

uint64_t rdmsr(uint32_t msr)
{
	uint64_t value;

	if (pread(msr_fd, &value, sizeof(value), msr) < 0)
		err(1, "reading MSR %#x", msr);
	return value;
}

/* False on #GP. */
bool wrmsr(uint32_t msr, uint64_t value)
{
	return pwrite(msr_fd, &value, sizeof(value), msr) > 0;
}

void set_fault(const char *setting)
{
	if (hypercall(HYPERCALL_FAULT, (uintptr_t)setting, strlen(setting)))
		errx(1, "cannot set %s", setting);
}

void result(bool passed, const char *name)
{
	failures += !passed;
	printf("%sok %d %s\n", passed ? "" : "not ", ++count, name);
}

int plan(void)
{
	printf("1..%d\n", count);
	return failures > 0;
}
