/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's code over time: one copy of the kernel and module text, from a kcore_dir or /proc,
 * plus the text pokes and run-time generated code in the sideband.
 */
#ifndef RTIT_IMAGE_KERNEL_H
#define RTIT_IMAGE_KERNEL_H

#include "image/finder.h"
#include "image/history.h"
#include "image/kind.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct kernel;

/* Changes go into @history, which is the caller's. The kernel is one of @objects. */
struct kernel *kernel__new(struct objects *objects, const struct finder *finder,
			   struct history *history);
int kernel__set_dir(struct kernel *kernel, const char *dir);
/* For a mapping, @build_id is that of its file. */
int kernel__apply(struct kernel *kernel, const struct sideband *event,
		  const struct build_id *build_id);
void kernel__code(struct kernel *kernel, u64 time, u64 ip, struct code *code);
u64 kernel__address(struct kernel *kernel, const char *name);

#endif
