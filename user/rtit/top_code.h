/* SPDX-License-Identifier: GPL-2.0 */
/* The page of rtit top that shows a function's annotation. */
#ifndef RTIT_TOP_CODE_H
#define RTIT_TOP_CODE_H

#include "util/vec.h"

/* A zeroed one is closed. */
struct top_code {
	u64 key; /* the function's function__hash() */
	char *text; /* NULL until it has been made */
	VEC(const char *) lines;
	size_t first; /* of those that are shown */
	size_t column; /* the first that is shown */
};

/* It takes over @text, which may be NULL. Returns 0 or -ENOMEM. */
int top_code__set(struct top_code *code, char *text);
/* Returns whether @key, as getch() gives it, is one of this page. @page is how many lines fit. */
bool top_code__press(struct top_code *code, int key, size_t page);
void top_code__close(struct top_code *code);

#endif
