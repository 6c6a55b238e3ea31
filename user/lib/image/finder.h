/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file behind a mapping, and its debug file. */
#ifndef RTIT_IMAGE_FINDER_H
#define RTIT_IMAGE_FINDER_H

#include <sys/stat.h>
#include "image/host.h"

struct finder {
	char *symfs; /* "" for none */
	bool live;
	struct timespec recorded; /* when a stored trace was written; zero if unknown */
	struct pins *pins; /* or NULL */
	struct vdso_image vdso[2]; /* kept with the trace: [0] has 32 bits, [1] has 64 */
};

/* How a trace identifies a file. */
struct file_id {
	const char *path;
	struct build_id build_id;
	u64 device;
	u64 inode;
	unsigned int vdso_bits; /* 0 unless it is the vDSO */
};

/* The ID of a mapping's file, given its @build_id, which may be empty. */
struct file_id file_id__of(const struct sideband *mmap, const struct build_id *build_id);
/* For tsearch(). */
int file_id__compare(const void *a, const void *b);

/*
 * The process that mapped a file, and where. After it exits, its parent may still be in the same
 * container.
 */
struct mapper {
	s32 pid;
	s32 parent;
	u64 start;
	u64 end;
};

/* Whether a file that cannot be verified, and has @status, has changed since the recording. */
bool finder__is_too_new(const struct finder *finder, const struct file_id *id,
			const struct stat *status);

/* The functions that open return a descriptor or a negative errno. */

/* Look only where the running process has the file. This is quick, and must be done soon. */
int finder__pin(const struct finder *finder, const struct file_id *id, const struct mapper *mapper);
/* Look everywhere. */
int finder__open(const struct finder *finder, const struct file_id *id, const struct mapper *mapper,
		 struct rtit_error *error);
/* The debug file for @fd, found at @path, that holds @section. */
int finder__open_debug(const struct finder *finder, int fd, const char *path, s32 pid,
		       const char *section);
/* The file @name, such as "elf" or "kallsyms", in perf's build-ID cache. */
int finder__open_cached(const struct finder *finder, const struct build_id *id, const char *name);

/* Ask the servers of $DEBUGINFOD_URLS, if that is set. */
int debuginfod__open(const struct build_id *id, bool debug);

#endif
