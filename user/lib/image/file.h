/* SPDX-License-Identifier: GPL-2.0 */
/* Objects that are files: ELF programs and libraries, the vDSO, and raw code. */
#ifndef RTIT_IMAGE_FILE_H
#define RTIT_IMAGE_FILE_H

#include "image/finder.h"
#include "image/kind.h"
#include "image/ranges.h"

struct files {
	struct objects *objects;
	struct finder finder;
	void *by_id; /* a tsearch() tree of the current file for each ID */
	size_t nr_lingering; /* files that nothing maps, kept open for their symbols */
};

/* The object for a mapping, whose offsets are those of the file. NULL on ENOMEM. */
struct object *files__get(struct files *files, const struct file_id *id,
			  const struct mapper *mapper);

/* Add to *@set what machine__add_raw() and machine__add_elf() describe. */
int files__add_raw(struct files *files, const char *path, u64 from, u64 to, u64 base,
		   struct ranges **set, struct rtit_error *error);
int files__add_elf(struct files *files, const char *path, const u64 *base, struct ranges **set,
		   struct rtit_error *error);

#endif
