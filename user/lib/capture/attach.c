// SPDX-License-Identifier: GPL-2.0
/*
 * Opens a capture's events on its threads and CPUs. An inherited event can be mapped only if it is
 * bound to a CPU, so each thread has one event per CPU, and all events on a CPU share a ring.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "capture/internal.h"
#include "util/file.h"
#include "util/parse.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MAX_SCANS   16

struct attach {
	struct capture *capture;
	struct rtit_error *error;
	bool online[CAPTURE_MAX_CPUS];
	bool traced[CAPTURE_MAX_CPUS];
	struct map ring_numbers; /* by CPU or thread, from 1 */
	int cgroup_fd;
	bool no_room;
};

/* Where an event counts: @tid is -1 for all that runs on @cpu, and @cpu is -1 for any. */
struct event_target {
	s32 tid;
	s32 cpu;
};

static int map_ring(struct attach *attach, struct ring *ring, int fd, bool trace)
{
	struct capture *capture = attach->capture;
	int err = ring__map(ring, fd, capture->data_size);

	if (!err && trace)
		err = ring__map_aux(ring, capture->aux_size, !capture->options.snapshot);
	attach->no_room = err == -EPERM || err == -ENOMEM;
	return err ? capture__explain_map(capture, -err, attach->error) : 0;
}

/* A ring has an AUX area if its first event is the trace. */
static int join_ring(struct attach *attach, int fd, struct event_target place, bool trace)
{
	struct capture *capture = attach->capture;
	u64 key = place.cpu >= 0 ? (u32)place.cpu : BIT(32) | (u32)place.tid;
	uintptr_t number = (uintptr_t)map__get(&attach->ring_numbers, key);
	struct ring *ring = number ? &capture->rings.items[number - 1] : vec_push(&capture->rings);
	int *slot = ring && trace ? vec_push(&ring->trace_fds) : NULL;

	if (!ring || (trace && !slot))
		return error__no_memory(attach->error);
	if (slot)
		*slot = fd;
	if (number) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
			return error__set(attach->error, errno, "cannot share a trace buffer: %m");
		return 0;
	}
	ring->cpu = place.cpu;
	ring->tid = place.tid;
	if (map__put(&attach->ring_numbers, key, (void *)capture->rings.len))
		return error__no_memory(attach->error);
	return map_ring(attach, ring, fd, trace);
}

/* Returns the file descriptor, or a negative errno with no message. */
static int open_event(const struct attach *attach, struct event *event, struct event_target place)
{
	bool in_cgroup = attach->cgroup_fd >= 0 &&
			 (event == attach->capture->trace || event == attach->capture->sampling);
	long fd = syscall(SYS_perf_event_open, &event->attr,
			  in_cgroup ? attach->cgroup_fd : place.tid, place.cpu, -1,
			  PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0));

	return fd < 0 ? -errno : (int)fd;
}

/* Add @fd to those that the capture closes. If it is a negative errno, explain the failure. */
static int keep(struct attach *attach, const struct event *event, s32 tid, int fd)
{
	struct open_event *slot;

	if (fd < 0)
		return capture__explain_open(attach->capture, event, tid, -fd, attach->error);
	slot = vec_push(&attach->capture->opened);
	if (!slot) {
		close(fd);
		return error__no_memory(attach->error);
	}
	*slot = (struct open_event){ fd, event };
	return 0;
}

/* Set up the @fd that open_event() returned. A thread that has just exited is not an error. */
static int adopt(struct attach *attach, struct event *event, struct event_target place, int fd)
{
	struct capture *capture = attach->capture;
	bool trace = event == capture->trace;
	u64 id;
	int err;

	if (fd == -ESRCH || (fd == -ENODEV && place.cpu >= 0 && !attach->online[place.cpu]))
		return 0;
	err = keep(attach, event, place.tid, fd);
	if (err)
		return err;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) || events__add_id(&capture->meta.events, event, id))
		return error__no_memory(attach->error);
	if (trace && capture->meta.filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, capture->meta.filter))
		return error__set(attach->error, errno,
				  "the driver refuses the filter '%s': %m; check its addresses",
				  capture->meta.filter);
	return join_ring(attach, fd, place, trace);
}

static int add_event(struct attach *attach, struct event *event, struct event_target place)
{
	return event ? adopt(attach, event, place, open_event(attach, event, place)) : 0;
}

/*
 * The kernel switches between two threads that inherited the same events without stopping the
 * trace, unless the driver holds tasks. A stop writes a TSC packet, and without MTC packets nothing
 * else shows when the switch happened. It also publishes the thread's trace, which must be decoded
 * before what the thread writes on its next CPU. A snapshot is published all at once.
 */
static bool needs_stop_at_switches(const struct capture *capture)
{
	return !(capture->trace->attr.config & PT_CONFIG_MTC_EN) ||
	       (!capture->holds && !capture->options.snapshot);
}

/*
 * An event with PERF_SAMPLE_READ makes the kernel stop the trace at each switch of a thread that
 * inherits it. Before Linux 6.12 such an event cannot be inherited. A non-inherited event has the
 * same effect, but only for the threads and children of @tid itself.
 */
static int mark_switches(struct attach *attach, s32 tid)
{
	struct capture *capture = attach->capture;
	struct event marker = { .attr = { .type = PERF_TYPE_SOFTWARE,
					  .size = sizeof(marker.attr),
					  .config = PERF_COUNT_SW_DUMMY,
					  .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
					  .inherit = 1,
					  .exclude_kernel = 1,
					  .exclude_hv = 1 } };
	int fd = open_event(attach, &marker, (struct event_target){ tid, -1 });

	if (fd == -EINVAL) {
		marker.attr.inherit = 0;
		fd = open_event(attach, &marker, (struct event_target){ tid, -1 });
	}
	return fd == -ESRCH ? 0 : keep(attach, capture->tracking, tid, fd);
}

/*
 * With @newborn, the thread may have inherited the events, and then a second trace is refused. The
 * tracking event is opened first, so that no thread can inherit the trace without it.
 */
static int attach_thread_at(struct attach *attach, struct event_target place, bool newborn)
{
	struct capture *capture = attach->capture;
	int tracking = open_event(attach, capture->tracking, place);
	int fd = open_event(attach, capture->trace, place);
	int err = fd == -EBUSY && newborn ? 0 : adopt(attach, capture->trace, place, fd);

	if (err || fd < 0) {
		if (tracking >= 0)
			close(tracking);
		return err;
	}
	return adopt(attach, capture->tracking, place, tracking) ?:
		       add_event(attach, capture->sampling, place);
}

static int attach_thread(struct attach *attach, s32 tid, bool newborn)
{
	const struct capture *capture = attach->capture;
	size_t before = capture->opened.len;
	int err = 0;

	if (capture->options.per_thread)
		return attach_thread_at(attach, (struct event_target){ tid, -1 }, newborn);
	for (s32 cpu = 0; !err && cpu < CAPTURE_MAX_CPUS; cpu++)
		if (attach->traced[cpu])
			err = attach_thread_at(attach, (struct event_target){ tid, cpu }, newborn);
	if (err || capture->opened.len == before || !needs_stop_at_switches(capture))
		return err;
	return mark_switches(attach, tid);
}

/* Add the threads of @pid that are not in @seen to it, and list them in @fresh. */
static int list_new_threads(s32 pid, struct map *seen, struct pids *fresh)
{
	DIR *threads = proc__open_threads(pid);
	int err = 0;
	s32 tid;

	fresh->len = 0;
	while (!err && (tid = proc__next_id(threads)))
		if (!map__get(seen, tid))
			err = map__put(seen, tid, seen) ?: pids__add(fresh, tid);
	if (threads)
		closedir(threads);
	return err;
}

/*
 * A thread that is not yet attached may start another, so rescan until no new thread needs
 * attaching. Threads found after the first scan may have inherited the events.
 */
static int attach_process(struct attach *attach, s32 pid, bool newborn)
{
	struct capture *capture = attach->capture;
	size_t before = SIZE_MAX;
	struct pids fresh = {};
	struct map seen = {};
	int err = 0;

	for (int scan = 0; !err && scan < MAX_SCANS && capture->opened.len != before; scan++) {
		before = capture->opened.len;
		if (list_new_threads(pid, &seen, &fresh))
			err = error__no_memory(attach->error);
		vec_for_each(tid, &fresh)
			err = err ?: attach_thread(attach, *tid, newborn || scan);
	}
	vec_free(&fresh);
	map__free(&seen, NULL);
	if (!err && pids__add(&capture->pids, pid))
		return error__no_memory(attach->error);
	return err;
}

static int attach_named(struct attach *attach, s32 pid)
{
	size_t before = attach->capture->opened.len;
	int err = attach_process(attach, pid, false);

	if (!err && attach->capture->opened.len == before)
		return error__set(attach->error, ESRCH, "there is no process %d; check the PID",
				  pid);
	return err;
}

static int attach_descendant(struct attach *attach, s32 pid, bool newborn)
{
	struct capture *capture = attach->capture;
	int err = attach_process(attach, pid, newborn);
	char comm[32];

	if (attach->no_room || (err != -EBUSY && err != -EACCES && err != -EPERM))
		return err;
	file__read(comm, sizeof(comm), "/proc/%d/comm", pid);
	comm[strcspn(comm, "\n")] = '\0';
	omissions__add(&capture->meta.omissions, pid, comm,
		       err == -EBUSY ? OMITTED_BUSY : OMITTED_DENIED);
	return pids__add(&capture->left_out, pid) ? error__no_memory(attach->error) : 0;
}

/* Find the descendants of @roots that the capture does not know yet. We never trace ourselves. */
static int find_descendants(const struct capture *capture, const struct pids *roots,
			    struct pids *found)
{
	const struct pid_list *excluded = &capture->options.excluded;
	struct pids pruned = {};
	int err = pids__add(&pruned, getpid());

	for (size_t i = 0; !err && i < excluded->count; i++)
		err = pids__add(&pruned, excluded->pids[i]);
	vec_for_each(pid, &capture->left_out)
		err = err ?: pids__add(&pruned, *pid);
	found->len = 0;
	err = err ?: process__descendants(roots, &pruned, found);
	vec_free(&pruned);
	return err;
}

/* A process that is not yet attached may fork, so rescan until there are no new ones. */
static int attach_descendants(struct attach *attach, struct pids *descendants)
{
	struct capture *capture = attach->capture;
	int err = 0;

	for (int scan = 0; !err && scan < MAX_SCANS && (!scan || descendants->len); scan++) {
		vec_for_each(pid, descendants)
			err = err ?: attach_descendant(attach, *pid, scan);
		if (!err && find_descendants(capture, &capture->pids, descendants))
			err = error__no_memory(attach->error);
	}
	return err;
}

static size_t count_threads(const struct pids *pids)
{
	size_t count = 0;

	vec_for_each(pid, pids)
		count += proc__status_field(*pid, "\nThreads:");
	return count;
}

static size_t count_traced_cpus(const struct attach *attach)
{
	size_t count = 0;

	for (size_t cpu = 0; cpu < CAPTURE_MAX_CPUS; cpu++)
		count += attach->traced[cpu];
	return count;
}

/* List the target processes. A thread ID selects its whole process. */
static int list_named(const struct capture_options *options, struct pids *named)
{
	int err = pids__add(named, options->pid);

	for (size_t i = 0; !err && i < options->more_pids.count; i++) {
		s32 tid = options->more_pids.pids[i],
		    pid = proc__status_field(tid, "\nTgid:") ?: tid;

		if (!pids__has(named, pid))
			err = pids__add(named, pid);
	}
	return err;
}

/*
 * List descendants before attaching. Afterwards, EBUSY may just mean that one inherited our events.
 */
static int attach_processes(struct attach *attach)
{
	struct capture *capture = attach->capture;
	const struct capture_options *options = &capture->options;
	struct pids named = {}, descendants = {};
	size_t nr_rings = count_traced_cpus(attach);
	int err = list_named(options, &named);

	if (!err && !options->on_exec)
		err = find_descendants(capture, &named, &descendants);
	if (err)
		err = error__no_memory(attach->error);
	if (options->per_thread)
		nr_rings = count_threads(&named) +
			   (options->descendants ? count_threads(&descendants) : 0);
	capture__size_rings(capture, nr_rings);
	vec_for_each(pid, &named)
		err = err ?: attach_named(attach, *pid);
	vec_free(&named);
	if (!options->descendants) {
		vec_free(&capture->left_out);
		capture->left_out = descendants;
		return err;
	}
	err = err ?: attach_descendants(attach, &descendants);
	vec_free(&descendants);
	return err;
}

/* These processes inherited the events while they were disabled, so there is no FORK record. */
int capture__find_newborns(struct capture *capture)
{
	struct pids found = {};
	int err = 0;

	if (capture->trace->attr.inherit && !capture->options.on_exec)
		err = find_descendants(capture, &capture->pids, &found);
	vec_for_each(pid, &found)
		err = err ?: pids__add(&capture->pids, *pid);
	vec_free(&found);
	return err;
}

/* Threads migrate, so their sideband is needed from the CPUs that are not traced too. */
static int attach_cpus(struct attach *attach)
{
	struct capture *capture = attach->capture;
	int err = 0;

	capture__size_rings(capture, count_traced_cpus(attach));
	for (s32 cpu = 0; !err && cpu < CAPTURE_MAX_CPUS; cpu++) {
		struct event_target place = { -1, cpu };

		if (attach->traced[cpu])
			err = add_event(attach, capture->trace, place) ?:
				      add_event(attach, capture->sampling, place);
		if (!err && attach->online[cpu])
			err = add_event(attach, capture->tracking, place);
	}
	return err;
}

static int attach_kernel(struct attach *attach)
{
	struct capture *capture = attach->capture;
	int err = 0;

	for (s32 cpu = 0; capture->kernel_tracking && !err && cpu < CAPTURE_MAX_CPUS; cpu++) {
		struct event_target place = { -1, cpu };
		int fd;

		if (!attach->online[cpu])
			continue;
		fd = open_event(attach, capture->kernel_tracking, place);
		if (fd == -EACCES || fd == -EPERM) {
			capture__doubt(
				capture,
				"changes to the kernel's code were not followed; that needs root");
			break;
		}
		err = adopt(attach, capture->kernel_tracking, place, fd);
	}
	return err;
}

static int read_cpus(const char *which, bool *cpus, struct rtit_error *error)
{
	char text[4 * CAPTURE_MAX_CPUS];

	file__read(text, sizeof(text), SYSFS "/devices/system/cpu/%s", which);
	if (!parse__list(text, cpus, CAPTURE_MAX_CPUS))
		return error__set(error, ENODEV, "cannot list the CPUs; mount sysfs on " SYSFS);
	return 0;
}

static int choose_cpus(struct attach *attach)
{
	const struct capture_options *options = &attach->capture->options;
	int err = read_cpus("online", attach->online, attach->error);

	/* A thread may yet run on a CPU that is offline now. */
	if (err || !options->cpus)
		return err   ?:
			       read_cpus(options->pid ? "present" : "online", attach->traced,
					 attach->error);
	if (!parse__list(options->cpus, attach->traced, CAPTURE_MAX_CPUS))
		return error__set(attach->error, EINVAL, "'%s' is not a list of CPUs, as 0,2-3 is",
				  options->cpus);
	for (int cpu = 0; cpu < CAPTURE_MAX_CPUS; cpu++)
		if (attach->traced[cpu] && !attach->online[cpu])
			return error__set(attach->error, ENODEV,
					  "CPU %d is absent or offline; lscpu lists those online",
					  cpu);
	return 0;
}

/* Try the cgroup root first even for an absolute name: /proc/PID/cgroup has a leading slash. */
int capture__open_cgroup(const char *name, struct rtit_error *error)
{
	int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, fd;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), CGROUP_ROOT "/%s", name);
	fd = open(path, flags);
	if (fd < 0 && errno == ENOENT)
		fd = open(name, flags);
	if (fd < 0)
		return error__set(
			error, errno,
			"cannot open the cgroup %s: %m; name a directory under " CGROUP_ROOT, name);
	return fd;
}

int capture__attach(struct capture *capture, bool *no_room, struct rtit_error *error)
{
	struct attach attach = { .capture = capture, .error = error, .cgroup_fd = -1 };
	int err = choose_cpus(&attach);

	capture->pids.len = 0;
	capture->left_out.len = 0;
	capture->meta.omissions = (struct omissions){};
	if (!err && capture->options.cgroup) {
		attach.cgroup_fd = capture__open_cgroup(capture->options.cgroup, error);
		err = MIN(attach.cgroup_fd, 0);
	}
	if (!err)
		err = capture->options.pid ? attach_processes(&attach) : attach_cpus(&attach);
	if (!err)
		err = attach_kernel(&attach);
	if (attach.cgroup_fd >= 0)
		close(attach.cgroup_fd);
	map__free(&attach.ring_numbers, NULL);
	*no_room = attach.no_room;
	return err;
}

void capture__detach(struct capture *capture)
{
	vec_for_each(ring, &capture->rings)
		ring__free(ring);
	vec_free(&capture->rings);
	if (capture->aux_charge)
		capture->options.aux_quota->used -= capture->aux_charge;
	capture->aux_charge = 0;
	vec_for_each(opened, &capture->opened)
		close(opened->fd);
	vec_free(&capture->opened);
	vec_for_each(event, &capture->meta.events.all)
		vec_free(&(*event)->ids);
	map__free(&capture->meta.events.by_id, NULL);
}
