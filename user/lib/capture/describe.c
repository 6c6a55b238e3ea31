// SPDX-License-Identifier: GPL-2.0
/* Synthesizes the records that the kernel would have written had tracing begun earlier. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include "capture/internal.h"
#include "image/host.h"
#include "util/file.h"
#include "util/parse.h"

#define MODULES_START UINT64_C(0xffffffffc0000000)
#define COMM_SIZE     64
#define MAX_BODY_SIZE 128

struct mmap_body {
	s32 pid;
	s32 tid;
	u64 start;
	u64 size;
	u64 offset;
	/* MMAP2 only. */
	union {
		struct {
			u32 major;
			u32 minor;
			u64 inode;
			u64 generation;
		};
		struct {
			u32 build_id_size;
			u8 build_id[BUILD_ID_MAX];
		};
	};
	u32 protection;
	u32 flags;
};

struct fork_body {
	s32 pid;
	s32 parent_pid;
	s32 tid;
	s32 parent_tid;
	u64 time;
};

int capture__make_record(const struct capture_sink *sink, u32 type, u16 misc, const void *body,
			 size_t size, const char *name, const struct sample_id *id)
{
	size_t length = name ? strnlen(name, PATH_MAX - 1) : 0;
	size_t padded = name ? roundup(length + 1, PERF_ALIGNMENT) : 0;
	struct {
		struct perf_event_header header;
		u8 rest[MAX_BODY_SIZE + PATH_MAX + sizeof(*id)];
	} record;
	u8 *at = mempcpy(record.rest, body, size);

	memcpy(memset(at, 0, padded), name ?: "", length);
	memcpy(at + padded, id, sizeof(*id));
	record.header = (struct perf_event_header){
		type, misc, sizeof(record.header) + size + padded + sizeof(*id)
	};
	return sink->record(sink->context, &record.header);
}

static int make(const struct capture_sink *sink, u32 type, u16 misc, const void *body, size_t size,
		const char *name)
{
	static const struct sample_id before_all;

	return capture__make_record(sink, type, misc, body, size, name, &before_all);
}

s32 proc__next_id(DIR *dir)
{
	const struct dirent *entry;
	u64 id;

	while (dir && (entry = readdir(dir)))
		if (parse__number(entry->d_name, &id))
			return (s32)id;
	return 0;
}

DIR *proc__open_threads(s32 pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

s32 proc__status_field(s32 pid, const char *label)
{
	const char *field;
	char text[1024];

	file__read(text, sizeof(text), "/proc/%d/status", pid);
	field = strstr(text, label);
	return field ? (s32)strtol(field + strlen(label), NULL, 10) : 0;
}

/* The next word of *@line, as a number in @base. */
static u64 take_number(char **line, int base)
{
	u64 value = strtoull(*line, line, base);

	*line += !!**line;
	return value;
}

/* Add the build ID only if the path still refers to the mapped file. */
static bool add_build_id(struct mmap_body *body, s32 tid, const char *name)
{
	char path[PATH_MAX + 64];
	struct stat status;
	struct build_id id;

	snprintf(path, sizeof(path), "/proc/%d/root%s", tid, name);
	if (name[0] != '/' || stat(path, &status) || status.st_ino != body->inode ||
	    host__build_id(path, &id))
		return false;
	body->build_id_size = id.size;
	memcpy(body->build_id, id.bytes, sizeof(body->build_id));
	return true;
}

/* "start-end rwxp offset major:minor inode path" */
static int describe_mapping(const struct capture *capture, const struct capture_sink *sink, s32 pid,
			    s32 tid, char *line)
{
	struct mmap_body body = { .pid = pid, .tid = pid, .start = take_number(&line, 16) };
	u16 misc = PERF_RECORD_MISC_USER;

	body.size = take_number(&line, 16) - body.start;
	if (strnlen(line, 5) < 5 || line[2] != 'x')
		return 0;
	body.protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
			  PROT_EXEC;
	body.flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	body.offset = take_number(&line, 16);
	body.major = take_number(&line, 16);
	body.minor = take_number(&line, 16);
	body.inode = take_number(&line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	if (capture->options.build_ids && add_build_id(&body, tid, line))
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	return make(sink, PERF_RECORD_MMAP2, misc, &body, sizeof(body), line[0] ? line : "//anon");
}

/* An exited thread has no mappings even if its process lives on. Then *@found stays false. */
static int describe_mappings(const struct capture *capture, const struct capture_sink *sink,
			     s32 pid, s32 tid, bool *found)
{
	char path[64], *line = NULL;
	size_t room = 0;
	FILE *maps;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	maps = fopen(path, "re");
	if (!maps)
		return 0;
	while (!err && getline(&line, &room, maps) > 0) {
		*found = true;
		err = describe_mapping(capture, sink, pid, tid, line);
	}
	free(line);
	fclose(maps);
	return err;
}

static int describe_thread(const struct capture_sink *sink, s32 pid, s32 tid)
{
	s32 parent = tid == pid ? proc__status_field(pid, "\nPPid:") : pid;
	struct fork_body fork = { pid, parent, tid, parent, 0 };
	s32 task[] = { pid, tid };
	char comm[COMM_SIZE];
	ssize_t size = file__read(comm, sizeof(comm), "/proc/%d/task/%d/comm", pid, tid);
	int err;

	if (size <= 0)
		return 0;
	comm[size - 1] = '\0';
	err = make(sink, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, &fork, sizeof(fork), NULL);
	return err ?: make(sink, PERF_RECORD_COMM, 0, task, sizeof(task), comm);
}

static int describe_process(const struct capture *capture, const struct capture_sink *sink, s32 pid,
			    bool mapped)
{
	DIR *threads = proc__open_threads(pid);
	int err = 0;
	s32 tid;

	while (!err && (tid = proc__next_id(threads))) {
		err = describe_thread(sink, pid, tid);
		if (!err && !mapped)
			err = describe_mappings(capture, sink, pid, tid, &mapped);
	}
	if (threads)
		closedir(threads);
	return err;
}

int capture__describe_process(const struct capture *capture, const struct capture_sink *sink,
			      s32 pid)
{
	return describe_process(capture, sink, pid, false);
}

static int describe_processes(const struct capture *capture, const struct capture_sink *sink)
{
	DIR *proc = opendir("/proc");
	int err = 0;
	s32 pid;

	while (!err && (pid = proc__next_id(proc)))
		err = describe_process(capture, sink, pid, false);
	if (proc)
		closedir(proc);
	return err;
}

/* An address of 0 was hidden by kptr_restrict. */
static int describe_kernel_code(const struct capture_sink *sink, const char *name, u64 start,
				u64 size, u64 offset)
{
	struct mmap_body body = { .pid = -1, .start = start, .size = size, .offset = offset };

	if (!start)
		return 0;
	return make(sink, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body,
		    offsetof(struct mmap_body, major), name);
}

/* "address type name"; returns 1 once it has found the kernel's start. */
static int describe_symbol(const struct capture_sink *sink, char *line)
{
	u64 start = take_number(&line, 16);
	int err;

	if (strcasecmp(line, "T _text\n") != 0)
		return 0;
	err = describe_kernel_code(sink, PERF_KERNEL_NAME "_text", start, MODULES_START - start,
				   start);
	return err ?: 1;
}

/* "name size users dependents state address" */
static int describe_module(const struct capture_sink *sink, char *line)
{
	const char *address = strstr(line, " 0x");
	char name[COMM_SIZE + 2];

	if (!address)
		return 0;
	snprintf(name, sizeof(name), "[%s]", strsep(&line, " "));
	return describe_kernel_code(sink, name, strtoull(address + 1, NULL, 16),
				    strtoull(line, NULL, 10), 0);
}

static int describe_lines(const struct capture_sink *sink, const char *path,
			  int (*describe)(const struct capture_sink *sink, char *line))
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;
	int err = 0;

	if (!file)
		return 0;
	while (!err && getline(&line, &room, file) > 0)
		err = describe(sink, line);
	free(line);
	fclose(file);
	return MIN(err, 0);
}

int capture__describe(struct capture *capture, const struct capture_sink *sink)
{
	int err = 0;

	if (capture->kernel_tracking)
		err = describe_lines(sink, "/proc/kallsyms", describe_symbol) ?:
			      describe_lines(sink, "/proc/modules", describe_module);
	if (err)
		return err;
	if (!capture->options.pid)
		return describe_processes(capture, sink);
	/* No user code is traced before exec. */
	vec_for_each(pid, &capture->pids)
		err = err ?: describe_process(capture, sink, *pid, capture->options.on_exec);
	return err;
}
