// SPDX-License-Identifier: GPL-2.0
/* Turns the kernel's errno into a cause and a remedy for the user. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include "capture/internal.h"
#include "util/file.h"

#define KIB 1024

/* The highest perf_event_paranoid at which any user may do this. */
static int level_needed(const struct capture *capture)
{
	if (!capture->options.pid)
		return 0;
	return capture->trace->attr.exclude_kernel ? 2 : 1;
}

static int explain_permission(const struct capture *capture, const struct event *event, s32 tid,
			      int errnum, struct rtit_error *error)
{
	int needed = MIN(level_needed(capture), event->attr.exclude_kernel ? 2 : 1);
	char text[16];
	long level;

	file__read(text, sizeof(text), "/proc/sys/kernel/perf_event_paranoid");
	level = strtol(text, NULL, 10);
	if (level > needed)
		return error__set(
			error, errnum,
			"no permission to trace: kernel.perf_event_paranoid is %ld; run as root, or 'sysctl kernel.perf_event_paranoid=%d'",
			level, needed);
	if (capture->options.pid && capture->options.pid != getpid() && !capture->options.on_exec)
		return error__set(error, errnum,
				  "no permission to trace process %d; run as its owner, or as root",
				  proc__status_field(tid, "\nTgid:") ?: tid);
	return error__set(
		error, errnum,
		"no permission to trace: a security policy forbids perf_event_open; run as root, and in a container with CAP_PERFMON");
}

static int explain_trace(const struct capture *capture, int errnum, struct rtit_error *error)
{
	if (errnum == EBUSY)
		return error__set(
			error, errnum,
			"Intel PT is busy: another tracer, such as perf or rtitd, is using it (or LBR, where the two conflict); stop that one first");
	if (errnum == EOPNOTSUPP && capture->options.lossless)
		return error__set(
			error, errnum,
			"this kernel lacks CONFIG_USER_RETURN_NOTIFIER, which KVM selects, so the driver cannot make a task wait; "
			"trace without " SAY_LOSSLESS);
	return error__set(
		error, errnum,
		"the driver refuses to trace with '%s' (config %#llx): %s; 'rtit caps' shows what this processor can do",
		capture->trace->name, capture->trace->attr.config, strerror(errnum));
}

int capture__explain_open(const struct capture *capture, const struct event *event, s32 tid,
			  int errnum, struct rtit_error *error)
{
	if (errnum == EACCES || errnum == EPERM)
		return explain_permission(capture, event, tid, errnum, error);
	if (errnum == EMFILE || errnum == ENFILE)
		return error__set(error, errnum,
				  "too many open files: each thread takes some on each CPU; "
				  "raise the hard limit (" SAY_HARD_LIMIT_NOFILE
				  "), or use " SAY_PER_THREAD);
	if (errnum == ENOMEM)
		return error__no_memory(error);
	if (errnum == ENOENT && capture->options.cgroup && event == capture->trace)
		return error__set(
			error, errnum,
			"the cgroup %s lacks the perf_event controller; with cgroup v1 name one under /sys/fs/cgroup/perf_event, and with v2 enable any controller in cgroup.subtree_control first",
			capture->options.cgroup);
	if (errnum == EBADF)
		return error__set(error, errnum,
				  "%s is not a cgroup; name a directory under /sys/fs/cgroup",
				  capture->options.cgroup);
	if (event == capture->trace)
		return explain_trace(capture, errnum, error);
	if (event == capture->sampling)
		return error__set(error, errnum, "this machine cannot sample '%s': %s; try %s",
				  event->name, strerror(errnum),
				  event->attr.precise_ip ? "it with less precision, or cpu-clock" :
							   "cpu-clock");
	return error__set(
		error, errnum,
		"the kernel refuses to report mappings and switches: %s; rtit needs Linux 5.12 or later",
		strerror(errnum));
}

int capture__explain_map(const struct capture *capture, int errnum, struct rtit_error *error)
{
	if (errnum == EPERM)
		return error__set(
			error, errnum,
			"trace buffers of %" PRIu64
			"K each are more memory than you may lock; choose a smaller " SAY_AUX_SIZE
			", or raise " SAY_LIMIT_MEMLOCK " or kernel.perf_event_mlock_kb",
			capture->aux_size / KIB);
	return error__set(error, errnum,
			  "cannot get trace buffers of %" PRIu64
			  "K each: %s; choose a smaller " SAY_AUX_SIZE,
			  capture->aux_size / KIB, strerror(errnum));
}

const char *capture__remedy(const struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	bool could_hold = capture->pmu.is_rtit && options->pid && !capture->holds &&
			  capture->trace->attr.exclude_kernel && !options->snapshot &&
			  !options->cpu_budget &&
			  (!options->on_exec || options->consumer == CONSUMER_CURRENT);

	if (options->consumer == CONSUMER_CURRENT && !capture->holds)
		return "top drops trace to stay current, and 'rtit profile' does not";
	if (options->cpu_budget)
		return "raise buffer-size";
	if (options->consumer == CONSUMER_SERVICE && could_hold)
		return "set cpu-budget or lossless, or raise buffer-size or rtitd's backlog";
	if (options->consumer == CONSUMER_SERVICE)
		return capture->holds ? "raise buffer-size or rtitd's backlog" :
					"set cpu-budget, or raise buffer-size or rtitd's backlog";
	return could_hold ? "use " SAY_LOSSLESS ", or raise " SAY_BUFFERS : "raise " SAY_BUFFERS;
}
