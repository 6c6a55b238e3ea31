/* SPDX-License-Identifier: GPL-2.0 */
/* Unwinds the real stacks of a watch's target with libdw, by the unwind tables of its files. */
#ifndef RTIT_TRIGGER_UNWINDER_H
#define RTIT_TRIGGER_UNWINDER_H

#include <elfutils/libdwfl.h>
#include "image/machine.h"
#include "perfdata/stack_note.h"
#include "trigger/journal.h"
#include "trigger/registers.h"
#include "util/process.h"

struct unwinder {
	const struct journal *journal;
	struct machine *machine; /* with the mappings that the journal has */
	/* Of the last process that it was asked about. */
	s32 pid;
	struct view view;
	Dwfl *dwfl; /* NULL if it has no file that can be used */
	int memory_fd;

	/* The last result. */
	struct stack_note *note;
	u64 sps[STACK_NOTE_MAX_FRAMES]; /* each frame's stack pointer */

	const struct registers *registers;
	const struct stack_copy *copy;
};

/*
 * @journal must have pins, and its capture be locked while this is in use. Returns NULL on ENOMEM.
 */
struct unwinder *unwinder__new(const struct journal *journal);
void unwinder__free(struct unwinder *unwinder);

/* These give a note that lasts until the next call. If it has no frames, it says why. */

/* A thread as it is now. It is stopped for a moment unless it is blocked, and that is enough. */
const struct stack_note *unwinder__thread(struct unwinder *unwinder, s32 pid, s32 tid);
const struct stack_note *unwinder__copy(struct unwinder *unwinder, const struct trigger_mark *mark,
					const struct stack_copy *copy);

/*
 * Unwind each thread of @pid or, if that is negative, of the target's processes, but not the thread
 * @skipped. A result of @visit other than 0 ends it, and is returned.
 */
int unwinder__each_thread(struct unwinder *unwinder, s32 pid, s32 skipped,
			  int (*visit)(void *context, struct unwinder *unwinder), void *context);
/* The same, and add each to @notes. Returns 0 or -ENOMEM. */
int unwinder__add_stacks(struct unwinder *unwinder, s32 pid, s32 skipped,
			 struct stack_notes *notes);

#endif
