/* SPDX-License-Identifier: GPL-2.0 */
/* The real stack of a thread, unwound about when a snapshot was taken. Stored verbatim. */
#ifndef RTIT_PERFDATA_STACK_NOTE_H
#define RTIT_PERFDATA_STACK_NOTE_H

#include "util/vec.h"

#define STACK_NOTE_MAX_FRAMES 1024

/* In a frame's address: it is that of the next instruction to run, and no return address. */
#define FRAME_IS_INTERRUPTED BIT(63)

enum stack_note_flag {
	STACK_AT_TRIGGER = 1 << 0, /* it was copied by the trigger itself */
	STACK_IS_WHOLE = 1 << 1, /* its last frame is the thread's outermost */
	STACK_WAS_BLOCKED = 1 << 2, /* the thread was neither running nor ready to */
};

struct stack_note {
	u64 time;
	s32 pid;
	s32 tid;
	u16 flags;
	u16 error; /* the errno, if there are no frames */
	u32 nr_frames;
	u64 frames[]; /* the innermost first */
};

_Static_assert(sizeof(struct stack_note) == 24, "a stored format");

struct stack_notes {
	struct stack_note **items;
	size_t len;
	size_t cap;
};

static inline size_t stack_note__size(const struct stack_note *note)
{
	return sizeof(*note) + note->nr_frames * sizeof(*note->frames);
}

/* An address within the instruction at which @frame is: for a return address, the call's. */
static inline u64 stack_note__ip(u64 frame)
{
	return frame & FRAME_IS_INTERRUPTED ? frame & ~FRAME_IS_INTERRUPTED : frame - 1;
}

/* Add a copy of the note at @bytes. Returns 0, -EBADMSG or -ENOMEM. */
int stack_notes__add(struct stack_notes *notes, const void *bytes, size_t size);
void stack_notes__free(struct stack_notes *notes);

#endif
