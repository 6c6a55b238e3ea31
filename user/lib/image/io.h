/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads files that a trace names. They are untrusted and may change at any time, so only regular
 * files are opened, and they are never mapped.
 */
#ifndef RTIT_IMAGE_IO_H
#define RTIT_IMAGE_IO_H

#include <stdio.h>
#include <sys/stat.h>
#include "image/machine.h"
#include "util/map.h"

#define IO_NOT_REGULAR ENODEV

/* Each returns a descriptor for reading, or a negative errno. @flags may hold O_NOFOLLOW. */
int io__open_at(int dir, const char *path, int flags);
__printf(1, 2) int io__open(const char *format, ...);
int io__reopen(int fd); /* with an offset of its own */
int io__from_memory(const void *bytes, size_t size);

/* Takes over @fd, which may be a negative errno. NULL and errno on failure. */
FILE *io__stream(int fd);
/* Close *@fd unless it is negative, and set it to -1. */
void io__close(int *fd);
/* Whether a file is unchanged, by its size and time. */
bool io__same_contents(const struct stat *a, const struct stat *b);
/* strerror() of -@err, which also knows IO_NOT_REGULAR. */
const char *io__strerror(int err);

/* A range of a file, and the address of its first byte. */
struct extent {
	u64 address;
	u64 offset;
	u64 size;
	bool executable;
};

/*
 * Point @code at the byte @offset of the file, which lies in @extent. @cache keeps the pages read
 * so far, as values to free(). Returns 1 if the file had to be read, 0 if not.
 */
int io__read_code(struct map *cache, int fd, const struct extent *extent, u64 offset,
		  struct code *code);

#endif
