/* SPDX-License-Identifier: GPL-2.0 */
/* A machine and a directory for tests of lib/image, and short ways to tell it what happened. */
#ifndef SELFTESTS_SCENE_H
#define SELFTESTS_SCENE_H

#include "image/host.h"
#include "image/machine.h"

#define SECOND UINT64_C(1000000000)

/* The helpers abort if they fail, which fails the test. */

/* Make an empty directory the current one and $HOME, and a machine for a stored trace. */
void scene__begin(void);
void scene__end(void);
/* Start again with another machine. */
struct machine *scene__machine(const struct machine_options *options);
extern struct machine *machine;

/* The absolute path of @name in the directory. It lasts for the next few calls. */
const char *scene__path(const char *name);
__printf(1, 2) void scene__run(const char *format, ...);
/* What a command prints, without its last newline. It lasts until the next call. */
__printf(1, 2) const char *scene__output(const char *format, ...);
void scene__append(const char *name, const void *bytes, size_t size);
/* Start the file "kcore". It has @size bytes at each of @addresses, which the caller appends. */
void scene__begin_kcore(const u64 *addresses, u16 nr_addresses, u64 size);
size_t scene__open_files(void);

void scene__apply(struct sideband event);
struct sideband scene__mmap_event(s32 pid, u64 time, u64 start, u64 size, const char *path);
void scene__mmap(s32 pid, u64 time, u64 start, u64 size, const char *path);
void scene__comm(s32 pid, s32 tid, u64 time, const char *name, bool exec);
void scene__fork(s32 pid, s32 tid, u64 time, s32 parent);
void scene__exit(s32 pid, s32 tid, u64 time);

/* @pid is SCENE_KERNEL for the kernel. */
#define SCENE_KERNEL (-2)
struct view scene__view(s32 pid, u64 time);
struct code scene__code(s32 pid, u64 time, u64 ip);
/* The byte there, or -1. */
int scene__byte(s32 pid, u64 time, u64 ip);
/* These give "" for none. */
const char *scene__function(s32 pid, u64 time, u64 ip);
const char *scene__problem(s32 pid, u64 time, u64 ip);

#define EXPECT_SAYS(text, part)             \
	EXPECT_NE(NULL, strstr(text, part)) \
	TH_LOG("\"%s\" does not say \"%s\"", text, part)

#endif
