// SPDX-License-Identifier: GPL-2.0
#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>
#include "trigger/files.h"
#include "trigger/probes.h"
#include "trigger/sites.h"
#include "util/file.h"
#include <trigger.skel.h>

#define MAX_OPEN_CALLS 65536
#define TIMED	       (BIT(TRIGGER_SLOW) | BIT(TRIGGER_STUCK))
#define CRASH_SIGNALS \
	(BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGILL) | BIT(SIGFPE) | BIT(SIGABRT) | BIT(SIGTRAP))

_Static_assert(MAX_TRACED_CPUS == CAPTURE_MAX_CPUS, "an entry for each CPU");

struct probes {
	struct trigger_bpf *bpf;
	struct ring_buffer *hits;
	VEC(struct bpf_link *) links;
	VEC(struct stat) programs; /* that have the probes of the trigger being attached */
	VEC(struct stuck_entry) stuck_entries;
	s32 cgroup_member; /* a process of the target, if that is a cgroup; or 0 */
	void (*warn)(const char *text);
	struct hit hit;
	bool has_hit;
};

static int explain(int errnum, const char *doing, struct rtit_error *error)
{
	const char *remedy = "triggers need Linux 5.15 or later, with BTF, BPF and uprobe events";

	if (errnum == EPERM || errnum == EACCES)
		remedy = "triggers need root, or CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN";
	else if (errnum == EMFILE)
		remedy = "raise the limit on open files (ulimit -n)";
	return error__set(error, errnum, "cannot %s: %s; %s", doing, strerror(errnum), remedy);
}

static void configure(struct trigger_bpf *bpf, const struct capture *capture,
		      const struct watch_options *options)
{
	struct stat namespace = {};
	u64 kinds = 0;

	for (size_t i = 0; i < options->nr_triggers; i++) {
		kinds |= BIT(options->triggers[i].kind);
		bpf->rodata->thresholds[i] = options->triggers[i].threshold;
		if (options->triggers[i].kind == TRIGGER_CRASH)
			bpf->rodata->crash_trigger = i;
		if (options->triggers[i].kind == TRIGGER_STUCK) {
			bpf->rodata->thresholds[i] = UINT64_MAX;
			bpf->rodata->stuck_triggers |= BIT(i);
		}
	}
	vec_for_each(ring, &capture->rings) {
		if (ring->cpu < 0)
			memset(bpf->rodata->traced_cpus, true, sizeof(bpf->rodata->traced_cpus));
		else if (ring->aux)
			bpf->rodata->traced_cpus[ring->cpu] = true;
	}
	stat("/proc/self/ns/pid", &namespace);
	bpf->rodata->pid_namespace = namespace.st_ino;
	bpf->rodata->crash_signals = CRASH_SIGNALS;
	bpf->rodata->copies_stack = options->unwind;
	bpf->rodata->by_process = capture->options.pid;
	bpf->rodata->by_cgroup = capture->options.cgroup;

	if (kinds & TIMED)
		bpf_map__set_max_entries(bpf->maps.calls, MAX_OPEN_CALLS);
	bpf_program__set_autoload(bpf->progs.on_site, kinds & (BIT(TRIGGER_CALL) | TIMED));
	bpf_program__set_autoload(bpf->progs.on_usdt, kinds & BIT(TRIGGER_USDT));
	bpf_program__set_autoload(bpf->progs.on_signal, kinds & BIT(TRIGGER_CRASH));
	bpf_program__set_autoload(bpf->progs.on_fork, capture->trace->attr.inherit);
}

static int put(const struct bpf_map *map, int key, int value)
{
	return bpf_map__update_elem(map, &key, sizeof(key), &value, sizeof(value), 0);
}

/* Only the first process must exist. The others may have exited already. */
static int name_processes(struct trigger_bpf *bpf, const struct pids *pids,
			  struct rtit_error *error)
{
	int err = 0;

	vec_for_each(pid, pids) {
		int fd = pidfd_open(*pid, 0);

		if ((fd < 0 || put(bpf->maps.processes, fd, true)) && pid == pids->items)
			err = error__set(error, errno, "cannot watch process %d: %m", *pid);
		if (fd >= 0)
			close(fd);
	}
	return err;
}

static int name_cgroup(struct probes *probes, const char *name, struct rtit_error *error)
{
	int fd = capture__open_cgroup(name, error), err = 0;
	char first[16];

	if (fd < 0)
		return fd;
	if (file__read(first, sizeof(first), "/proc/self/fd/%d/cgroup.procs", fd) > 0)
		probes->cgroup_member = (s32)strtol(first, NULL, 10);
	if (put(probes->bpf->maps.cgroup, 0, fd))
		err = error__set(error, errno, "triggers need a cgroup of version 2, not %s", name);
	close(fd);
	return err;
}

/* The map holds a reference to each event. Inserting an event reads it, so enable it afterwards. */
static int add_freezers(struct trigger_bpf *bpf, const struct freezer *freezer)
{
	int err = 0;

	for (int cpu = 0; !err && cpu < libbpf_num_possible_cpus(); cpu++) {
		int fd = bpf->rodata->traced_cpus[cpu] ? freezer__open(freezer, cpu) : -ENODEV;

		if (fd < 0) {
			err = fd == -ENODEV ? 0 : fd;
			continue;
		}
		if (put(bpf->maps.freezers, cpu, fd) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			err = -errno;
		close(fd);
	}
	return err;
}

static int keep(struct probes *probes, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (!vec_push(&probes->links)) {
		bpf_link__destroy(link);
		return -ENOMEM;
	}
	probes->links.items[probes->links.len - 1] = link;
	return 0;
}

static int attach_usdt(struct probes *probes, const struct trigger *trigger, u8 index, s32 pid,
		       const char *path, struct rtit_error *error)
{
	LIBBPF_OPTS(bpf_usdt_opts, options, .usdt_cookie = index);
	char *name = strdup(trigger->name), *provider = strsep(&name, ":");
	int err = -ENOMEM;

	if (provider)
		err = keep(probes, bpf_program__attach_usdt(probes->bpf->progs.on_usdt, pid, path,
							    provider, name, &options));
	free(provider);
	if (err == -ENOENT || err == -EBADF)
		return error__set(error, ENOENT,
				  "%s has no USDT probe %s; 'readelf -n' lists those that it has",
				  path, trigger->name);
	return err ? explain(-err, "attach to the USDT probe", error) : 0;
}

static int note_entry(struct probes *probes, const struct probe_site *site, const char *path)
{
	struct stat file;

	if (site->cookie.role != SITE_ENTRY || site->cookie.go || stat(path, &file))
		return 0;
	return vec_add(&probes->stuck_entries,
		       (struct stuck_entry){ file.st_dev, file.st_ino, site->offset,
					     site->cookie.trigger });
}

static int attach_function(struct probes *probes, const struct trigger *trigger, u8 index, s32 pid,
			   const char *path, struct rtit_error *error)
{
	struct probe_sites sites = {};
	int err = sites__find(&sites, trigger, path, error);

	for (size_t i = 0; !err && i < sites.len; i++) {
		struct probe_site site = sites.items[i];
		struct bpf_uprobe_opts options = { .sz = sizeof(options) };

		site.cookie.trigger = index;
		options.bpf_cookie = site.cookie.value;
		err = keep(probes, bpf_program__attach_uprobe_opts(probes->bpf->progs.on_site, pid,
								   path, site.offset, &options));
		if (err)
			err = explain(-err, "attach a uprobe", error);
		else if (trigger->kind == TRIGGER_STUCK && note_entry(probes, &site, path))
			err = error__no_memory(error);
	}
	if (!err && sites.unnamed_part && probes->warn) {
		error__format(
			error,
			"%s in %s goes on in code that has no symbol, so a call of that code counts as one of %s; install the debug file to be sure",
			trigger->name, path, trigger->name);
		probes->warn(error->message);
	}
	vec_free(&sites);
	return err;
}

/* Attach to a file, unless it is a program that has this trigger's probes already. */
static int attach_file(struct probes *probes, const struct trigger *trigger, u8 index, s32 pid,
		       const char *path, struct rtit_error *error)
{
	struct stat file = {}, *slot;
	int err;

	if (pid < 0 && !stat(path, &file))
		vec_for_each(known, &probes->programs)
			if (known->st_dev == file.st_dev && known->st_ino == file.st_ino)
				return 0;
	err = (trigger->kind == TRIGGER_USDT ? attach_usdt : attach_function)(probes, trigger,
									      index, pid, path,
									      error);
	if (err || pid >= 0)
		return err;
	slot = vec_push(&probes->programs);
	if (!slot)
		return error__no_memory(error);
	*slot = file;
	return 0;
}

/*
 * A uprobe applies to one process or to all. In a program it applies to all, so that it covers the
 * target's children. In a library that would slow down the whole machine.
 */
static int attach(struct probes *probes, s32 target, const struct watch_options *options, u8 index,
		  struct rtit_error *error)
{
	const struct trigger *trigger = &options->triggers[index];
	struct code_files files;
	struct rtit_error why;
	int err = code_files__find(&files, trigger, target, target ?: probes->cgroup_member,
				   options, error);

	for (size_t i = 0; err ? err == -ENOENT && i && i < files.len : !i; i++) {
		const struct code_file *file = &files.items[i];

		err = attach_file(probes, trigger, index, file->library && target ? target : -1,
				  file->path, &why);
		if (err && (!i || err != -ENOENT))
			*error = why;
	}
	if (err == -ENOENT && files.len == 1 && !trigger->file)
		error__format(error, "%s; if it is in a library, write %s@FILE", why.message,
			      trigger->name);
	code_files__free(&files);
	return err;
}

/* It is enough that one of the processes has the function. */
static int attach_in_all(struct probes *probes, const struct pids *pids,
			 const struct watch_options *options, u8 index, struct rtit_error *error)
{
	int err;

	probes->programs.len = 0;
	err = attach(probes, pids->len ? pids->items[0] : 0, options, index, error);
	for (size_t i = 1; (!err || err == -ENOENT) && i < pids->len; i++) {
		struct process_status status;
		struct rtit_error why;
		int result = attach(probes, pids->items[i], options, index, &why);

		if (result == -ENOENT || (result && !process__status(pids->items[i], &status)))
			continue;
		err = result;
		if (err)
			*error = why;
	}
	return err;
}

static int on_hit(void *context, void *data, size_t size __maybe_unused)
{
	struct probes *probes = context;

	memcpy(&probes->hit, data, sizeof(probes->hit));
	probes->has_hit = true;
	return 0;
}

static int load(struct probes *probes, const struct capture *capture, const struct freezer *freezer,
		const struct watch_options *options)
{
	int err;

	libbpf_set_print(NULL);
	probes->bpf = trigger_bpf__open();
	if (!probes->bpf)
		return -errno;
	configure(probes->bpf, capture, options);
	err = trigger_bpf__load(probes->bpf) ?: trigger_bpf__attach(probes->bpf);
	if (!err && freezer)
		err = add_freezers(probes->bpf, freezer);
	if (err)
		return err;
	probes->hits = ring_buffer__new(bpf_map__fd(probes->bpf->maps.hits), on_hit, probes, NULL);
	return probes->hits ? 0 : -errno;
}

int probes__open(struct probes **result, const struct capture *capture,
		 const struct freezer *freezer, const struct watch_options *options,
		 struct rtit_error *error)
{
	struct probes *probes = calloc(1, sizeof(*probes));
	int err;

	if (!probes)
		return error__no_memory(error);
	probes->warn = options->warn;
	err = load(probes, capture, freezer, options);
	if (err)
		err = explain(-err, "load the triggers", error);
	else if (capture->options.cgroup)
		err = name_cgroup(probes, capture->options.cgroup, error);
	else
		err = name_processes(probes->bpf, &capture->pids, error);
	for (size_t i = 0; !err && i < options->nr_triggers; i++)
		if (options->triggers[i].name)
			err = attach_in_all(probes, &capture->pids, options, i, error);
	if (err)
		probes__close(probes);
	else
		*result = probes;
	return err;
}

void probes__close(struct probes *probes)
{
	if (!probes)
		return;
	vec_for_each(link, &probes->links)
		bpf_link__destroy(*link);
	vec_free(&probes->links);
	vec_free(&probes->programs);
	vec_free(&probes->stuck_entries);
	ring_buffer__free(probes->hits);
	trigger_bpf__destroy(probes->bpf);
	free(probes);
}

int probes__fd(const struct probes *probes)
{
	return bpf_map__fd(probes->bpf->maps.hits);
}

bool probes__take(struct probes *probes, struct hit *hit)
{
	probes->has_hit = false;
	ring_buffer__consume(probes->hits);
	*hit = probes->hit;
	return probes->has_hit;
}

const struct stack_copy *probes__stack(const struct probes *probes)
{
	return &probes->bpf->bss->stack;
}

int probes__calls_fd(const struct probes *probes)
{
	return bpf_map__fd(probes->bpf->maps.calls);
}

const struct stuck_entry *probes__stuck_entry(const struct probes *probes, size_t index)
{
	return index < probes->stuck_entries.len ? &probes->stuck_entries.items[index] : NULL;
}

void probes__arm(struct probes *probes, u64 not_before)
{
	probes->bpf->bss->not_before = not_before;
	__atomic_store_n(&probes->bpf->bss->armed, true, __ATOMIC_RELEASE);
}

bool probes__disarm(struct probes *probes)
{
	return __atomic_exchange_n(&probes->bpf->bss->armed, false, __ATOMIC_ACQ_REL);
}

u64 probes__missed(const struct probes *probes)
{
	return __atomic_load_n(&probes->bpf->bss->missed, __ATOMIC_RELAXED);
}
