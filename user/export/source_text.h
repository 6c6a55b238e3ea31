/* SPDX-License-Identifier: GPL-2.0 */
/* The text of source lines, from the files that this machine has now. */
#ifndef RTIT_EXPORT_SOURCE_TEXT_H
#define RTIT_EXPORT_SOURCE_TEXT_H

#include <time.h>
#include "util/map.h"

/* Zero it, and set @recorded. */
struct source_text {
	struct timespec recorded; /* unless it is zero, a newer file is not used */
	struct map files; /* by the address of their name */
	size_t bytes; /* of all of those */
};

struct text_line {
	const char *text; /* without the white space around it; NULL if it is not known */
	unsigned int indent; /* in columns */
};

/* @file must stay at its address. */
struct text_line source_text__get(struct source_text *text, const char *file, unsigned int line);
void source_text__free(struct source_text *text);

static inline const char *source_text__line(struct source_text *text, const char *file,
					    unsigned int line)
{
	return source_text__get(text, file, line).text;
}

#endif
