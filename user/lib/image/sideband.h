/* SPDX-License-Identifier: GPL-2.0 */
/* Sideband events from the kernel: which thread ran where, and which code was mapped. */
#ifndef RTIT_IMAGE_SIDEBAND_H
#define RTIT_IMAGE_SIDEBAND_H

#include "util/types.h"

#define BUILD_ID_MAX 20

struct build_id {
	u8 size; /* 0 if unknown */
	u8 bytes[BUILD_ID_MAX];
};

/* Random, to tell one recording from all others. All zero if it has none. */
struct recording_id {
	u8 bytes[16];
};

enum sideband_kind {
	SIDEBAND_MMAP,
	SIDEBAND_COMM,
	SIDEBAND_FORK,
	SIDEBAND_EXIT,
	SIDEBAND_SWITCH_IN, /* also ITRACE_START, and the next task of a CPU-wide switch out */
	SIDEBAND_SWITCH_OUT, /* to a task that is not named */
	SIDEBAND_TEXT_POKE,
	SIDEBAND_KSYMBOL,
	SIDEBAND_HOLD, /* the thread begins to wait for its reader */
	SIDEBAND_RELEASE,
};

/* Its strings and bytes need last only for the call that it is passed to. */
struct sideband {
	enum sideband_kind kind;
	u64 time; /* 0 for state that existed before tracing began */
	s32 cpu; /* -1 if unknown */
	s32 pid;
	s32 tid;
	union {
		bool preempted; /* of a switch: the task that leaves is still ready to run */
		struct {
			u64 start;
			u64 size;
			u64 offset;
			const char *path;
			struct build_id build_id;
			u64 device; /* with @inode, 0 if unknown */
			u64 inode;
			bool executable;
			bool writable;
			bool kernel;
		} mmap;
		struct {
			const char *name;
			bool exec;
		} comm;
		struct {
			s32 pid;
			s32 tid;
			bool synthesized; /* the child's mappings follow, and are not inherited */
		} parent;
		struct {
			u64 address;
			const u8 *old_bytes;
			const u8 *new_bytes;
			u16 old_size;
			u16 new_size;
		} poke;
		struct {
			u64 address;
			u32 size;
			const char *name;
			bool removed;
		} ksymbol;
	};
};

#endif
