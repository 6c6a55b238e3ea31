/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Address filters as perf spells them, separated by commas or spaces:
 *
 *	filter|tracestop START [/ SIZE] [@ FILE]
 *
 * START is an offset in FILE, a function ("name #2" for the second of that name), or * for all of
 * FILE. SIZE is a number, or the last function of the range. Without FILE, they are the kernel's.
 */
#ifndef RTIT_CAPTURE_FILTER_H
#define RTIT_CAPTURE_FILTER_H

#include "util/error.h"

struct filters {
	char *text; /* in the kernel's syntax; the caller frees it */
	unsigned int count;
	bool of_files;
	bool of_kernel;
};

/* Files are looked up as for process__find_file(). */
int filters__parse(struct filters *filters, const char *spec, s32 pid, struct rtit_error *error);

#endif
