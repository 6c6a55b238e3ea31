/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a stored trace, in order: from a mapping of its file, or from a pipe. */
#ifndef RTIT_PERFDATA_INPUT_H
#define RTIT_PERFDATA_INPUT_H

#include "util/error.h"

struct input {
	char *name; /* for messages */
	int fd;
	int wake_fd; /* once it is readable, a pipe is read only for a grace period */
	s64 deadline_ms;
	int errnum; /* why a pipe could not be read, or 0 */

	bool mapped;
	u8 *bytes; /* the whole file, or a window on the pipe */
	size_t size;
	size_t next; /* in @bytes */
	u64 position; /* of @next in the file or pipe */
	size_t dropped; /* the mapping has been given back up to here */
};

/* @path is "-" for standard input. Call input__close() even on failure. */
int input__open(struct input *input, const char *path, int wake_fd, struct rtit_error *error);

/* Map an input from which nothing has been taken. A pipe goes through a temporary file. */
int input__map(struct input *input, struct rtit_error *error);

/* Go on with the file @fd, which it takes over, in place of an input that is mapped. */
int input__replace(struct input *input, int fd, struct rtit_error *error);

/*
 * Make up to @want bytes available at input__at(), and return how many; fewer only at the end. A
 * pipe gives at most INPUT_WINDOW bytes, which are valid until the next call.
 */
#define INPUT_WINDOW BIT(20)
size_t input__peek(struct input *input, u64 want);
void input__skip(struct input *input, size_t size);

static inline const u8 *input__at(const struct input *input)
{
	return input->bytes + input->next;
}

/* Wait at most @timeout_ms for a pipe to become readable. */
bool input__wait(struct input *input, int timeout_ms);

static inline bool input__has(const struct input *input, const u8 *data)
{
	return input->mapped && (uintptr_t)data - (uintptr_t)input->bytes < input->size;
}

/* If @data is in the mapping, take its pages out of resident memory and return true. */
bool input__drop(const struct input *input, const u8 *data, size_t size);

/* Where a mapped file has shrunk, its bytes read as zeros or raise SIGBUS. */
#define SHRUNK_MESSAGE "shrank while it was being read; was it overwritten?"
int input__check_size(const struct input *input, struct rtit_error *error);

void input__close(struct input *input);

#endif
