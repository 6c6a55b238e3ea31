/* SPDX-License-Identifier: GPL-2.0 */
/* A line on the terminal that shows how far a long job has got. */
#ifndef RTIT_PROGRESS_H
#define RTIT_PROGRESS_H

#include "pipeline/pipeline.h"

struct progress_line {
	const char *verb; /* such as "decoded" */
	s64 next_ms;
	bool wanted;
	bool shown;
};

/* It shows nothing unless it is @wanted and standard error is a terminal. */
struct progress_line progress_line__new(const char *verb, bool wanted);
/* Call this as often as is convenient. */
void progress_line__show(struct progress_line *line, struct progress progress);
void progress_line__clear(const struct progress_line *line);

#endif
