/* SPDX-License-Identifier: GPL-2.0 */
/* The internals of struct machine, shared by the files that update it and those that query it. */
#ifndef RTIT_IMAGE_SPACE_H
#define RTIT_IMAGE_SPACE_H

#include "image/file.h"
#include "image/jitdump.h"
#include "image/kernel.h"
#include "image/tasks.h"

struct jit_period {
	u64 time;
	struct jit *jit; /* NULL after exec */
};

/* The code of all the processes that have had one ID, or the kernel's. */
struct space {
	struct machine *machine;
	s32 pid;
	s32 parent;
	struct history history;

	VEC(struct jit_period) jits;
	struct object *anonymous; /* of the latest process, once it has mapped any such code */
	const struct object *program; /* the first file mapped since exec; only to compare with */
	const char *jit_advice; /* for the first known runtime among those files, or NULL */
	bool has_trampoline;
	bool jitting; /* it is in machine->jitting */
	bool in_use; /* during a sweep */
};

struct code_filter {
	char *path; /* NULL for the kernel */
	u64 start;
	u64 size;
};

struct machine {
	struct objects objects;
	struct files files;
	struct tasks tasks;
	struct map spaces; /* by process ID */

	VEC(struct space *) jitting; /* those with a jitdump file that may grow */
	struct space kernel_space;
	struct kernel *kernel;
	struct space unknown_space; /* of any other process; empty until there is common code */
	struct ranges *common;
	void *build_ids; /* a tsearch() tree of struct expectation */

	VEC(struct code_filter) filters;
	struct jit_clock clock;
	u32 last_id;
	bool owns_pins;
	bool keeps_history;
	size_t credit; /* work done since the last sweep; amortizes the cost of the next */
};

/* Apply a mapping, a fork or an exec. For a mapping, @build_id is that of its file. */
int spaces__apply(struct machine *machine, const struct sideband *event,
		  const struct build_id *build_id);
int space__read_jit(struct space *space);
void space__forget(struct space *space, u64 time);
void space__free(void *space);

/* The JIT code that @space has at @time, or NULL. */
struct jit *space__jit(const struct space *space, u64 time);

#endif
