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

/* Without the white space around it. NULL if it is not known. @file must stay at its address. */
const char *source_text__line(struct source_text *text, const char *file, unsigned int line);
void source_text__free(struct source_text *text);

#endif
