/* SPDX-License-Identifier: GPL-2.0 */
/* Queries about the files and the kernel of the machine that the recorder runs on. */
#ifndef RTIT_IMAGE_HOST_H
#define RTIT_IMAGE_HOST_H

#include "image/lookup.h"
#include "image/sideband.h"
#include "packet/config.h"
#include "util/error.h"

/* -ENODATA if the file has none. Like all of these, it opens only a regular file. */
int host__build_id(const char *path, struct build_id *id);
int host__kernel_build_id(struct build_id *id);

/*
 * Where the function @name, mangled or not, is in the file @path: its offset and size, as an
 * address filter wants them. If @path is NULL, its address in the running kernel. @nth chooses
 * among functions of one name, from 1 in order of address; with 0 there must be only one.
 */
int host__find_symbol(const char *path, const char *name, unsigned int nth, u64 *offset, u64 *size,
		      struct rtit_error *error);

/* The addresses in @path of the function, and of its copies, versions and instances. */
int host__find_entries(const char *path, const char *name, unsigned int nth,
		       struct addresses *entries, struct rtit_error *error);

struct vdso_image {
	void *bytes; /* the caller frees it */
	size_t size;
	struct build_id build_id;
};

/* The vDSO that processes of @bits (64 or 32) get. Not every kernel gives out the 32-bit one. */
int host__vdso(unsigned int bits, struct vdso_image *image);

/* Create @dir as perf's kcore_dir: kcore, kallsyms and modules. On failure nothing is left. */
int host__save_kernel(const char *dir, struct rtit_error *error);

/* Perf's clock minus CLOCK_MONOTONIC, now; 0 if @tsc is unknown. */
s64 host__monotonic_offset(const struct tsc_conversion *tsc);

#endif
