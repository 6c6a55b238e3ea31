/* SPDX-License-Identifier: GPL-2.0 */
/* File helpers. Those that return a pointer return NULL and set errno on failure. */
#ifndef RTIT_UTIL_FILE_H
#define RTIT_UTIL_FILE_H

#include <time.h>
#include "util/error.h"
#include "util/vec.h"

/* What the kernel adds to the path of a file that has been unlinked. */
#define DELETED " (deleted)"

static inline int timespec__compare(const struct timespec *a, const struct timespec *b)
{
	return ascending(a->tv_sec, b->tv_sec) ?: ascending(a->tv_nsec, b->tv_nsec);
}

/* Read up to @size - 1 bytes of the file that @format names, and end them with a NUL. */
__printf(3, 4) ssize_t file__read(void *buffer, size_t size, const char *format, ...);

int file__write_all(int fd, const void *data, size_t size);

/* Create the missing directories that lead to @path, with exactly @mode. */
int file__make_parents(const char *path, mode_t mode);

/* Whether both paths lead to one file. */
bool file__is_same(const char *one, const char *other);

/* "-", or a name such as /dev/stdout for the same file or pipe. */
bool file__is_standard_output(const char *path);

/* Where a write to @path would go: the end of its symbolic links, which need not exist. */
char *file__resolve(const char *path);

/* @path without inner ".", ".." and repeated slashes, as far as that leaves it the same file. */
char *file__normalize(const char *path);

/* A template for mkostemp() or mkdtemp() in the directory of @path. */
char *file__temporary_name(const char *path);

/* $TMPDIR, or its default. */
const char *file__temporary_directory(void);
/* A descriptor of a new file there that has no name, or a negative errno. */
int file__create_unnamed(void);

/* Remove @path and all that is under it. Symbolic links are not followed. */
int file__remove_tree(const char *path);

/* Say why @path could not be read or written, and what to do about it. */
int file__read_error(const char *path, int errnum, struct rtit_error *error);
int file__write_error(const char *path, int errnum, struct rtit_error *error);

#endif
