/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An archive is a series of zstd frames: a header, one frame for each member, and the perf.data.
 * All but the last are skippable frames, so that zstd unpacks an archive to its perf.data.
 */
#ifndef RTIT_IMAGE_ARCHIVE_FORMAT_H
#define RTIT_IMAGE_ARCHIVE_FORMAT_H

#include "image/sideband.h"

#define ARCHIVE_FRAME	0x184d2a5eU /* one of ZSTD_MAGIC_SKIPPABLE_START to 15 more */
#define ARCHIVE_MAGIC	"RTITARCH"
#define ARCHIVE_VERSION 1

#define ARCHIVE_MAX_MEMBERS	65536
#define ARCHIVE_MAX_MEMBER_SIZE BIT(34)

struct skippable_frame {
	u32 magic;
	u32 size; /* of what follows */
};

struct archive_header {
	struct skippable_frame frame;
	char magic[8];
	u32 version;
	u32 recorded_ns; /* with @recorded_s, when the perf.data was written; or 0 */
	s64 recorded_s;
	u64 data_size; /* of the perf.data */
};

enum member_kind {
	MEMBER_CODE = 1, /* a program, library, vDSO, jitdump file or perf map */
	MEMBER_DEBUG = 2,
	MEMBER_KCORE = 3,
	MEMBER_KALLSYMS = 4,
};

/* It has no build ID, and was newer than the recording. */
#define MEMBER_MODIFIED BIT(0)

/* A member has no name. A zstd frame of its contents follows, within the skippable one. */
struct member_header {
	struct skippable_frame frame;
	u64 size;
	u16 flags;
	u8 kind;
	struct build_id key; /* see file_id__key(); empty for the kernel's files */
};

_Static_assert(sizeof(struct archive_header) == 40 && sizeof(struct member_header) == 40,
	       "a stored format");

#endif
