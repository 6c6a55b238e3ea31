// SPDX-License-Identifier: GPL-2.0
#include <ftw.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>
#include "image/io.h"
#include "rtitd/target.h"
#include "util/parse.h"
#include "util/process.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
/* File times and start times come from coarse clocks. */
#define PIDFILE_SLACK_SECONDS 0.5
#define MAX_ANCESTORS	      1024

static double seconds(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool started_after(const struct process_status *process, struct timespec moment)
{
	struct timespec now, uptime;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return seconds(now) - seconds(uptime) +
		       (double)process->start_time / (double)sysconf(_SC_CLK_TCK) >
	       seconds(moment) + PIDFILE_SLACK_SECONDS;
}

/* Some programs write more lines after the ID. */
static int read_pidfile(const char *path, s32 *pid, struct timespec *written,
			struct rtit_error *error)
{
	int fd = io__open("%s", path);
	struct stat status;
	char text[32] = "";
	u64 number;
	bool valid;

	if (fd < 0)
		return error__set(error, ESRCH, "cannot read %s: %s", path, io__strerror(fd));
	valid = !fstat(fd, &status) && read(fd, text, sizeof(text) - 1) > 0;
	close(fd);
	text[strcspn(text, "\n")] = '\0';
	if (!valid || !parse__number(text, &number) || !number || number > INT32_MAX)
		return error__set(error, ESRCH, "%s does not hold a process ID", path);
	*pid = (s32)number;
	*written = status.st_mtim;
	return 0;
}

s32 target__read_pidfile(const json_t *json)
{
	const char *path = json_string_value(json_object_get(json, "pidfile"));
	struct rtit_error unused;
	struct timespec written;
	s32 pid;

	return path && !read_pidfile(path, &pid, &written, &unused) ? pid : 0;
}

static int find_process(struct capture_config *config, struct rtit_error *error)
{
	const char *pidfile = capture_config__text(config, "pidfile");
	u64 expected = capture_config__number(config, "start_time");
	s32 pid = config->options.pid;
	struct process_status process;
	struct timespec written;

	if (pidfile && read_pidfile(pidfile, &pid, &written, error))
		return -ESRCH;
	if (!process__status(pid, &process))
		return error__set(error, ESRCH, "there is no process %d", pid);
	if (pidfile && started_after(&process, written))
		return error__set(error, ESRCH, "%s is stale: process %d is younger than the file",
				  pidfile, pid);
	if (expected && expected != process.start_time)
		return error__set(error, ESRCH, "process %d has exited, and another now has its ID",
				  pid);
	config->options.pid = pid;
	/* Process IDs have at most 22 bits. */
	config->identity = process.start_time << 22 | pid;
	snprintf(config->target, sizeof(config->target),
		 config->more_pids.len ? "pid %d and %zu more" : "pid %d", pid,
		 config->more_pids.len);
	return 0;
}

int target__confirm(const struct capture_config *config, struct rtit_error *error)
{
	struct process_status process;
	s32 pid = config->options.pid;

	if (pid && process__status(pid, &process) && process.start_time != config->identity >> 22)
		return error__set(error, ESRCH, "process %d has exited, and another now has its ID",
				  pid);
	return 0;
}

/* nftw() passes its callback nothing of the caller's. */
static _Thread_local struct capture_config *seeker;

static int visit_cgroup(const char *path, const struct stat *status, int type,
			struct FTW *where __maybe_unused)
{
	struct statfs filesystem;

	if (type != FTW_D || status->st_ino != seeker->identity || statfs(path, &filesystem) ||
	    filesystem.f_type != CGROUP2_SUPER_MAGIC)
		return 0;
	seeker->cgroup = strdup(path);
	return 1;
}

/* A client gives a cgroup's ID, which is its inode number, so that it names no path. */
static int find_cgroup_by_id(struct capture_config *config, u64 id, struct rtit_error *error)
{
	config->identity = id;
	seeker = config;
	if (nftw(CGROUP_ROOT, visit_cgroup, 16, FTW_PHYS) != 1)
		return error__set(error, ESRCH,
				  "no cgroup under " CGROUP_ROOT " has the ID %" PRIu64, id);
	return config->cgroup ? 0 : error__no_memory(error);
}

static int find_cgroup_by_name(struct capture_config *config, const char *name,
			       struct rtit_error *error)
{
	bool whole = !strncmp(name, CGROUP_ROOT, strlen(CGROUP_ROOT));
	struct stat status;

	if (asprintf(&config->cgroup, "%s%s", whole ? "" : CGROUP_ROOT "/",
		     whole ? name : name + strspn(name, "/")) < 0) {
		config->cgroup = NULL;
		return error__no_memory(error);
	}
	if (stat(config->cgroup, &status))
		return error__set(error, ESRCH, "there is no cgroup %s", config->cgroup);
	config->identity = status.st_ino;
	return 0;
}

int target__find(struct capture_config *config, struct rtit_error *error)
{
	const char *cgroup = capture_config__text(config, "cgroup"), *cpus = config->options.cpus;
	u64 cgroup_id = capture_config__number(config, "cgroup_id");
	int err = 0;

	if (json_object_get(config->json, "pid") || capture_config__text(config, "pidfile"))
		return find_process(config, error);
	if (cgroup)
		err = find_cgroup_by_name(config, cgroup, error);
	else if (cgroup_id)
		err = find_cgroup_by_id(config, cgroup_id, error);
	config->options.cgroup = config->cgroup;
	snprintf(config->target, sizeof(config->target), "%s%s%s%s", cpus ? "CPUs " : "all CPUs",
		 cpus ?: "", config->cgroup ? " in " : "", config->cgroup ?: "");
	return err;
}

static bool descends_from(s32 pid, s32 ancestor)
{
	struct process_status process;

	for (int i = 0; i < MAX_ANCESTORS && pid != ancestor && process__status(pid, &process); i++)
		pid = process.parent;
	return pid == ancestor;
}

static bool share_a_cpu(const char *one, const char *other)
{
	bool first[CAPTURE_MAX_CPUS] = {}, second[CAPTURE_MAX_CPUS] = {};

	if (!one || !other)
		return true;
	parse__list(one, first, ARRAY_SIZE(first));
	parse__list(other, second, ARRAY_SIZE(second));
	for (size_t cpu = 0; cpu < ARRAY_SIZE(first); cpu++)
		if (first[cpu] && second[cpu])
			return true;
	return false;
}

static bool is_held(const struct capture_config *holder, s32 pid)
{
	vec_for_each(held, &holder->more_pids)
		if (descends_from(pid, *held))
			return true;
	return descends_from(pid, holder->options.pid);
}

/* The kernel lets an exclusive PMU have events of processes, or of CPUs, but never both. */
bool target__excludes(const struct capture_config *holder, const struct capture_config *config)
{
	s32 held = holder->options.pid, wanted = config->options.pid;

	vec_for_each(pid, &config->more_pids)
		if (held && is_held(holder, *pid))
			return true;
	if (held && wanted)
		return is_held(holder, wanted);
	return held || wanted || share_a_cpu(holder->options.cpus, config->options.cpus);
}

bool target__shares_pids(pid_t client)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", client);
	/* A client that is outside our namespace has no ID in it. */
	return client && (stat("/proc/self/ns/pid", &ours) || stat(path, &theirs) ||
			  ours.st_ino == theirs.st_ino);
}
