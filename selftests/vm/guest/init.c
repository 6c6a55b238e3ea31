// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's first process. It loads the modules in /modules and waits for a job, which is where
 * the launcher takes its snapshot. Then it builds a root from the host's files, loads the driver,
 * and becomes the relay.
 */
#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/random.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "guest.h"

#define ROOT	    "/root"
#define NINE_P	    "trans=virtio,version=9p2000.L,msize=512000,"
#define COUNT_OF(a) (sizeof(a) / sizeof(*(a)))

/* A kernel may be built without the optional ones. */
static const struct {
	const char *type, *path, *options;
	bool optional;
} filesystems[] = {
	{ "proc", "/proc", NULL, false },
	{ "sysfs", "/sys", NULL, false },
	{ "devtmpfs", "/dev", NULL, false },
	{ "tmpfs", "/dev/shm", "size=90%", false },
	{ "tmpfs", "/run", "size=90%,mode=755", false },
	{ "tmpfs", "/tmp", NULL, false },
	{ "overlay", "/tmp", "lowerdir=/host/tmp,upperdir=/tmp/upper,workdir=/tmp/work", true },
	{ "devpts", "/dev/pts", NULL, true },
	{ "tracefs", "/sys/kernel/tracing", NULL, true },
	{ "debugfs", "/sys/kernel/debug", NULL, true },
	{ "cgroup2", "/sys/fs/cgroup", NULL, true },
	{ "bpf", "/sys/fs/bpf", NULL, true },
};

static char *join(const char *first, const char *second)
{
	char *path;

	check(asprintf(&path, "%s%s", first, second), "join paths");
	return path;
}

/* The job is the environment, "--" and the arguments, each ended by a NUL. */
static char *receive_job(size_t *size)
{
	char part[4096] = "", *job;
	FILE *stream = open_memstream(&job, size);
	int64_t length;

	check(stream ? 0 : -1, "receive the job");
	while ((length = hypercall(HYPERCALL_JOB, (uintptr_t)part, sizeof(part)))) {
		if (length > 0)
			fwrite(part, 1, length, stream);
		else
			usleep(1000);
	}
	check(fclose(stream), "receive the job");
	return job;
}

/* Sets the environment and returns the arguments. */
static char **unpack_job(void)
{
	size_t size, first = 0;
	char *job = receive_job(&size);

	environ = calloc(argz_count(job, size) + 1, sizeof(*environ));
	check(environ ? 0 : -1, "unpack the job");
	argz_extract(job, size, environ);
	while (environ[first] && strcmp(environ[first], "--") != 0)
		first++;
	environ[first] = NULL;
	return environ + first + 1;
}

static const char *setting(const char *name)
{
	return getenv(name) ?: "";
}

/* Each run resumes the same snapshot, so the date and the random state must be refreshed. */
static void refresh(void)
{
	struct timespec now = { .tv_sec = strtol(setting("RTIT_VM_DATE"), NULL, 10) };
	int random = open("/dev/urandom", O_RDONLY | O_CLOEXEC);

	check(clock_settime(CLOCK_REALTIME, &now), "set the date");
	ioctl(random, RNDRESEEDCRNG);
}

static int load_module(const char *path, const char *parameters)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	check(fd, path);
	return (int)syscall(SYS_finit_module, fd, parameters, 0);
}

static void load_boot_modules(void)
{
	glob_t found;

	if (glob("/modules/*", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		check(load_module(found.gl_pathv[i], ""), found.gl_pathv[i]);
}

/* Mount at @path in the new root, making the directory where that is possible and needed. */
static int mount_at(const char *source, const char *path, const char *type, unsigned long flags,
		    const char *options)
{
	char *target = join(ROOT, path);
	int result;

	for (char *slash = target; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(target, 0755);
		*slash = '/';
	}
	mkdir(target, 0755);
	result = mount(source, target, type, flags, options);
	free(target);
	return result;
}

static void mount_cwd(const char *cwd)
{
	check(mount_at("cwd", cwd, "9p", 0, NINE_P "cache=mmap"), "mount the working directory");
}

/* /tmp shows the host's files, and keeps what is written to it in the guest's memory. */
static void build_root(const char *tree, const char *cwd)
{
	bool cwd_is_root = !strcmp(cwd, "/");
	char *host_tree = join("/host", tree);

	mkdir("/host", 0755);
	mkdir("/tmp", 0755);
	check(mount("tmpfs", "/tmp", "tmpfs", 0, "size=90%"), "mount tmpfs");
	mkdir("/tmp/work", 0755);
	mkdir("/tmp/upper", 0755);
	check(chmod("/tmp/upper", 01777), "make /tmp");
	check(mount("host", "/host", "9p", MS_RDONLY, NINE_P "cache=loose"), "mount the host");
	check(mount_at("/host", "", NULL, MS_BIND, NULL), "mount the root");
	if (cwd_is_root)
		mount_cwd(cwd);
	for (size_t i = 0; i < COUNT_OF(filesystems); i++) {
		const char *type = filesystems[i].type, *path = filesystems[i].path;

		if (mount_at(type, path, type, 0, filesystems[i].options) &&
		    !filesystems[i].optional)
			check(-1, path);
	}
	check(mount_at(host_tree, tree, NULL, MS_BIND, NULL), "mount the tree");
	free(host_tree);
	if (!cwd_is_root)
		mount_cwd(cwd);

	/* A process in a mere chroot could not make user namespaces. */
	check(chdir(ROOT), "enter the root");
	check(mount(".", "/", NULL, MS_MOVE, NULL), "move the root");
	check(chroot("."), "change the root");
	check(chdir(cwd), "enter the working directory");
}

static void furnish(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	check(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
	check(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
	check(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
	check(symlink("fd/2", "/dev/stderr"), "/dev/stderr");
	mkdir(setting("HOME"), 0700);
	/* perf would search the host's modules for the guest's. */
	mount("tmpfs", "/usr/lib/modules", "tmpfs", 0, NULL);
	/* Until some controller is enabled, the kernel gives new cgroups no perf_event state. */
	dprintf(open("/sys/fs/cgroup/cgroup.subtree_control", O_WRONLY | O_CLOEXEC), "+pids");
	ioctl(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback);
}

/* On a processor without PT, the driver is expected to fail to load. */
static void load_driver(const char *parameters)
{
	if (load_module(setting("RTIT_MODULE"), parameters) &&
	    (errno != ENODEV || strcmp(setting("RTIT_VM_CPU"), "nopt") != 0))
		check(-1, "load the driver");
}

/* The relay runs from the host's files, so that a trace of the whole system finds its code. */
int main(void)
{
	const char *parameters;
	char **argv;

	umask(022);
	load_boot_modules();
	argv = unpack_job();
	build_root(setting("RTIT_VM_TREE"), setting("PWD"));
	furnish();
	refresh();
	parameters = getenv("RTIT_VM_LOAD");
	if (parameters)
		load_driver(parameters);
	check(execv(argv[0], argv), argv[0]);
}
