// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "perfdata/stack_note.h"

int stack_notes__add(struct stack_notes *notes, const void *bytes, size_t size)
{
	struct stack_note header, *note;

	if (size < sizeof(header))
		return -EBADMSG;
	memcpy(&header, bytes, sizeof(header));
	if (size < stack_note__size(&header))
		return -EBADMSG;
	note = malloc(size);
	if (note && !vec_add(notes, memcpy(note, bytes, size)))
		return 0;
	free(note);
	return -ENOMEM;
}

void stack_notes__free(struct stack_notes *notes)
{
	vec_for_each(note, notes)
		free(*note);
	vec_free(notes);
}
