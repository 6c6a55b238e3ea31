// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <elf.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "scene.h"

struct machine *machine;
static char directory[32] = "/tmp/rtit-scene.XXXXXX";

static void require(bool condition, const char *what)
{
	if (!condition) {
		warnx("failed: %s", what);
		abort();
	}
}

struct machine *scene__machine(const struct machine_options *options)
{
	machine__free(machine);
	machine = machine__new(options);
	require(machine, "machine__new");
	return machine;
}

void scene__begin(void)
{
	require(mkdtemp(directory) && !chdir(directory), directory);
	setenv("HOME", directory, 1);
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("PERF_BUILDID_DIR");
	scene__machine(&(struct machine_options){});
}

void scene__end(void)
{
	machine__free(machine);
	scene__run("cd / && rm -rf %s", directory);
}

const char *scene__path(const char *name)
{
	static char paths[8][256];
	static size_t next;
	char *path = paths[next++ % ARRAY_SIZE(paths)];

	snprintf(path, sizeof(paths[0]), "%s/%s", directory, name);
	return path;
}

static const char *capture(const char *format, va_list args)
{
	static char *output;
	char command[4096];
	size_t capacity = 0;
	ssize_t size;
	FILE *pipe;

	vsnprintf(command, sizeof(command), format, args);
	pipe = popen(command, "r"); /* NOLINT(cert-env33-c): the commands are the test's own */
	require(pipe, command);
	free(output);
	output = NULL;
	size = getdelim(&output, &capacity, '\0', pipe);
	require(!pclose(pipe), command);
	if (size > 0 && output[size - 1] == '\n')
		output[size - 1] = '\0';
	return size > 0 ? output : "";
}

void scene__run(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	capture(format, args);
	va_end(args);
}

const char *scene__output(const char *format, ...)
{
	const char *output;
	va_list args;

	va_start(args, format);
	output = capture(format, args);
	va_end(args);
	return output;
}

void scene__append(const char *name, const void *bytes, size_t size)
{
	FILE *file = fopen(name, "a");

	require(file && fwrite(bytes, 1, size, file) == size && !fclose(file), name);
}

void scene__begin_kcore(const u64 *addresses, u16 nr_addresses, u64 size)
{
	const Elf64_Ehdr header = { .e_ident = ELFMAG "\2\1\1",
				    .e_type = ET_CORE,
				    .e_version = EV_CURRENT,
				    .e_phoff = sizeof(header),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = nr_addresses };
	u64 offset = sizeof(header) + nr_addresses * sizeof(Elf64_Phdr);

	scene__append("kcore", &header, sizeof(header));
	for (u16 i = 0; i < nr_addresses; i++, offset += size) {
		const Elf64_Phdr segment = {
			PT_LOAD, PF_X, offset, addresses[i], 0, size, size, 0
		};

		scene__append("kcore", &segment, sizeof(segment));
	}
}

size_t scene__open_files(void)
{
	DIR *list = opendir("/proc/self/fd");
	size_t count = 0;

	require(list, "/proc/self/fd");
	while (readdir(list))
		count++;
	closedir(list);
	return count;
}

void scene__apply(struct sideband event)
{
	struct rtit_error error;

	require(!machine__apply(machine, &event, &error), "machine__apply");
}

static struct sideband about(enum sideband_kind kind, s32 pid, s32 tid, u64 time)
{
	struct sideband event;

	memset(&event, 0, sizeof(event));
	event.kind = kind;
	event.time = time;
	event.cpu = -1;
	event.pid = pid;
	event.tid = tid;
	return event;
}

struct sideband scene__mmap_event(s32 pid, u64 time, u64 start, u64 size, const char *path)
{
	struct sideband event = about(SIDEBAND_MMAP, pid, pid, time);

	event.mmap.start = start;
	event.mmap.size = size;
	event.mmap.path = strchr("/[", path[0]) ? path : scene__path(path);
	event.mmap.executable = true;
	event.mmap.kernel = pid == SCENE_KERNEL;
	return event;
}

void scene__mmap(s32 pid, u64 time, u64 start, u64 size, const char *path)
{
	scene__apply(scene__mmap_event(pid, time, start, size, path));
}

void scene__comm(s32 pid, s32 tid, u64 time, const char *name, bool exec)
{
	struct sideband event = about(SIDEBAND_COMM, pid, tid, time);

	event.comm.name = name;
	event.comm.exec = exec;
	scene__apply(event);
}

void scene__fork(s32 pid, s32 tid, u64 time, s32 parent)
{
	struct sideband event = about(SIDEBAND_FORK, pid, tid, time);

	event.parent.pid = parent;
	event.parent.tid = parent;
	scene__apply(event);
}

void scene__exit(s32 pid, s32 tid, u64 time)
{
	scene__apply(about(SIDEBAND_EXIT, pid, tid, time));
}

struct view scene__view(s32 pid, u64 time)
{
	struct view view;

	if (pid == SCENE_KERNEL)
		machine__kernel_view(machine, time, &view);
	else
		machine__user_view(machine, pid, time, &view);
	return view;
}

struct code scene__code(s32 pid, u64 time, u64 ip)
{
	struct view view = scene__view(pid, time);
	struct code code;

	view__code(&view, ip, &code);
	require(!code.bytes == !code.size, "code has a size exactly if it has bytes");
	return code;
}

int scene__byte(s32 pid, u64 time, u64 ip)
{
	struct code code = scene__code(pid, time, ip);

	return code.bytes ? code.bytes[0] : -1;
}

const char *scene__function(s32 pid, u64 time, u64 ip)
{
	struct code code = scene__code(pid, time, ip);
	const struct symbol *symbol = code.object ?
					      object__symbol(code.object, code.address, NULL) :
					      NULL;

	return symbol ? object__symbol_name(code.object, symbol) : "";
}

const char *scene__problem(s32 pid, u64 time, u64 ip)
{
	struct code code = scene__code(pid, time, ip);

	return (code.object ? object__problem(code.object) : NULL) ?: "";
}
