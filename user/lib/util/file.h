/* SPDX-License-Identifier: GPL-2.0 */
/* File helpers. Those that return a pointer return NULL and set errno on failure. */
#ifndef RTIT_UTIL_FILE_H
#define RTIT_UTIL_FILE_H

#include "util/error.h"

/* Read up to @size - 1 bytes of the file that @format names, and end them with a NUL. */
__printf(3, 4) ssize_t file__read(void *buffer, size_t size, const char *format, ...);

int file__write_all(int fd, const void *data, size_t size);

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

/* Say why @path could not be read or written, and what to do about it. */
int file__read_error(const char *path, int errnum, struct rtit_error *error);
int file__write_error(const char *path, int errnum, struct rtit_error *error);

#endif
