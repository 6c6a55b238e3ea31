/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file behind a mapping, and its debug file. */
#ifndef RTIT_IMAGE_FINDER_H
#define RTIT_IMAGE_FINDER_H

#include <sys/stat.h>
#include "image/archive.h"
#include "image/host.h"

#define DEBUG_DIR "/usr/lib/debug"

/* A file that a finder has looked for. */
struct found_file {
	enum member_kind kind;
	struct build_id key;
	const char *path; /* for messages */
	int fd; /* negative if it was not found */
	const char *problem; /* why not */
	bool modified; /* as in finder__open() */
};

/* Embed this. */
struct finder_observer {
	void (*found)(struct finder_observer *observer, const struct found_file *file);
};

struct finder {
	char *symfs; /* "" for none */
	bool live;
	struct timespec recorded; /* when a stored trace was written; zero if unknown */
	struct recording_id recording;
	char other_release[65]; /* that of the traced kernel, if this machine has another; or "" */
	/* Each of these may be NULL. */
	struct pins *pins;
	struct archive *archive;
	char *directory; /* of a stored trace, where there may be a build-ID cache */
	struct finder_observer *observer;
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

/* What one recording's file is kept under, in an archive and in the build-ID cache. */
struct build_id file_id__key(const struct file_id *id, const struct recording_id *recording);

/* The functions that open return a descriptor or a negative errno. */

/* Look only where the running process has the file. This is quick, and must be done soon. */
int finder__pin(const struct finder *finder, const struct file_id *id, const struct mapper *mapper);
/*
 * Look everywhere. *@modified is set if the file cannot be verified, and is newer than the trace.
 */
int finder__open(const struct finder *finder, const struct file_id *id, const struct mapper *mapper,
		 bool *modified, struct rtit_error *error);
/* The copy of a perf map that was kept with the trace, or else the one in /tmp. */
int finder__open_perf_map(const struct finder *finder, const char *path);
/* MEMBER_KCORE or MEMBER_KALLSYMS, from the trace's archive or else from @dir. */
int finder__open_kernel(const struct finder *finder, const char *dir, enum member_kind kind);
/* The debug file for @fd, found at @path, that holds @section. */
int finder__open_debug(const struct finder *finder, int fd, const char *path, s32 pid,
		       const char *section);
/* The file @name, such as "elf" or "kallsyms", in perf's build-ID cache. */
int finder__open_cached(const struct finder *finder, const struct build_id *id, const char *name);
/* @root/@directory/.build-id/XX/REST, and then @separator and @suffix. */
int finder__open_by_build_id(const char *root, const char *directory, const struct build_id *id,
			     const char *separator, const char *suffix);
/* -ENOENT, without a message, if there is no archive or it has no such member. */
int finder__open_archived(const struct finder *finder, struct found_file *file,
			  struct rtit_error *error);
/* Tell the observer of @file, and return its descriptor. */
int finder__report(const struct finder *finder, const struct found_file *file);

/* Ask the servers of $DEBUGINFOD_URLS, if that is set. */
int debuginfod__open(const struct build_id *id, bool debug);

#endif
