/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads an archive, which is untrusted. Each part is unpacked when it is first needed, to a
 * temporary file that has no name. These functions are thread-safe.
 */
#ifndef RTIT_IMAGE_ARCHIVE_H
#define RTIT_IMAGE_ARCHIVE_H

#include <time.h>
#include "image/archive_format.h"
#include "util/error.h"

struct archive;

/* Whether a file that begins with @bytes is an archive, of any version. */
bool archive__is_one(const void *bytes, size_t size);

/* Reads the list of members. It keeps copies of @fd and of @name, which is for messages. */
int archive__open(struct archive **archive, int fd, const char *name, struct rtit_error *error);
void archive__close(struct archive *archive);

struct timespec archive__recording_time(const struct archive *archive);

/* The member with @kind and @key, or NULL. */
const struct member_header *archive__find(const struct archive *archive, enum member_kind kind,
					  const struct build_id *key);

/* These return a new descriptor, or a negative errno. */
int archive__unpack_data(struct archive *archive, struct rtit_error *error);
int archive__unpack(struct archive *archive, const struct member_header *member,
		    struct rtit_error *error);

#endif
