/* SPDX-License-Identifier: GPL-2.0 */
/* What to trace, and how. A zeroed field is the default. */
#ifndef RTIT_CAPTURE_OPTIONS_H
#define RTIT_CAPTURE_OPTIONS_H

#include "util/quota.h"

#define CAPTURE_MIN_AUX_SIZE	 BIT(13)
#define CAPTURE_BASE_AUX_SIZE	 BIT(22) /* for snapshots, and where memory is short */
#define CAPTURE_DEFAULT_AUX_SIZE BIT(25)
#define CAPTURE_MAX_AUX_SIZE	 BIT(30)
#define CAPTURE_DATA_SIZE	 BIT(20)
#define CAPTURE_MAX_CPUS	 8192
#define CAPTURE_MAX_PIDS	 1024
#define CAPTURE_MIN_BACKLOG	 BIT(16)
#define CAPTURE_MAX_BACKLOG	 BIT(50)
#define CAPTURE_NO_BACKLOG	 UINT64_MAX
#define CAPTURE_MIN_CPU_PERCENT	 0.1

/* The kind of consumer, which decides what happens when it falls behind. */
enum capture_consumer {
	CONSUMER_COMPLETE, /* needs all trace, however late: the backlog may use a file */
	CONSUMER_SERVICE, /* runs for ever: memory only */
	CONSUMER_CURRENT, /* shows the present: memory only, and old trace is dropped */
};

struct pid_list {
	const s32 *pids;
	size_t count;
};

struct capture_options {
	/* The target: processes, or else all that runs on some CPUs or in a cgroup. */
	s32 pid;
	struct pid_list more_pids;
	bool descendants; /* also those that exist already */
	struct pid_list excluded; /* descendants to leave out, along with their descendants */
	bool on_exec; /* @pid waits to call exec, and is traced from then on */
	bool until_stopped; /* go on even when no traced thread is left */
	const char *cpus; /* a list such as "0,2-3"; NULL for all */
	const char *cgroup; /* absolute, or under /sys/fs/cgroup */

	const char *event; /* as "rtit/cyc,psb_period=3/uk" */
	const char *filter; /* address filters in perf's syntax */
	const char *sample; /* a sampling event to record beside the trace, as "cycles:P" */
	u64 aux_size; /* bytes in each AUX buffer, rounded up to a power of two */
	struct quota *aux_quota; /* for what default buffers take beyond CAPTURE_BASE_AUX_SIZE */
	bool per_thread; /* one buffer per thread, not per CPU; new threads are not followed */
	bool snapshot; /* overwrite the oldest trace, and keep only the end */
	bool lossless; /* with @on_exec it is the default, where the PMU can */
	bool freezable; /* by a trigger, where the PMU is rtit */
	bool build_ids; /* read the build IDs of files that are already mapped, to store them */

	enum capture_consumer consumer;
	u64 backlog; /* bytes of memory, or CAPTURE_NO_BACKLOG */
	struct quota *backlog_quota; /* in place of @backlog, to share one */
	double cpu_budget; /* the share of one CPU that reading and decoding may take */
};

/* With a CPU budget: the time traced and the total time, in nanoseconds. */
struct duty {
	u64 covered;
	u64 elapsed;
};

#endif
