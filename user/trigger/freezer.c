// SPDX-License-Identifier: GPL-2.0
#include <sys/syscall.h>
#include <unistd.h>
#include "trigger/freezer.h"

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	long fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

bool freezer__init(struct freezer *freezer, const struct capture *capture)
{
	struct pmu pmu = {};
	bool found = !pmu__open(&pmu, SYSFS, RTIT_FREEZE_PMU);

	freezer->attr = (struct perf_event_attr){
		.type = pmu.type,
		.size = sizeof(freezer->attr),
		.config = capture->trace->attr.config2,
	};
	pmu__close(&pmu);
	return found && capture->pmu.is_rtit && !freezer__set(freezer, false);
}

int freezer__open(const struct freezer *freezer, int cpu)
{
	struct perf_event_attr attr = freezer->attr;

	attr.disabled = 1;
	return open_event(&attr, -1, cpu);
}

/* Use an event on the calling thread, which is always scheduled in, whichever CPUs are online. */
int freezer__set(const struct freezer *freezer, bool frozen)
{
	struct perf_event_attr attr = freezer->attr;
	int fd, err;
	u64 count;

	attr.config1 = frozen ? 0 : RTIT_FREEZE_CONFIG1_THAW;
	fd = open_event(&attr, 0, -1);
	if (fd < 0)
		return fd;
	err = read(fd, &count, sizeof(count)) < 0 ? -errno : 0;
	close(fd);
	return err;
}
