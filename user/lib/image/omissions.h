/* SPDX-License-Identifier: GPL-2.0 */
/* Processes of the target that were not traced. Recordings store these structs verbatim. */
#ifndef RTIT_IMAGE_OMISSIONS_H
#define RTIT_IMAGE_OMISSIONS_H

#include "util/error.h"

#define MAX_NAMED_OMISSIONS 8

enum omission_reason {
	OMITTED_AT_EXEC, /* the kernel dropped its events */
	OMITTED_BUSY, /* another tracer has it */
	OMITTED_DENIED,
};

struct omission {
	s32 pid;
	u32 reason;
	char comm[16];
};

/* A zeroed one is empty. */
struct omissions {
	u64 count;
	struct omission named[MAX_NAMED_OMISSIONS]; /* the first of them */
};

void omissions__add(struct omissions *omissions, s32 pid, const char *comm,
		    enum omission_reason reason);
void omissions__merge(struct omissions *omissions, const struct omissions *more);

/* Format message number @index about the omissions. Returns false if there are no more. */
bool omissions__explain(const struct omissions *omissions, size_t index, struct rtit_error *text);

#endif
