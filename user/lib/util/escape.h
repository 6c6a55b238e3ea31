/* SPDX-License-Identifier: GPL-2.0 */
/* Escapes symbols, paths and process names, which are arbitrary bytes from a traced program. */
#ifndef RTIT_UTIL_ESCAPE_H
#define RTIT_UTIL_ESCAPE_H

#include <jansson.h>
#include <stdio.h>

/*
 * Print @text on one line, with \xNN for each byte that is not UTF-8 or that a terminal would
 * interpret, padded as printf's "%*s" pads to @width.
 */
void escape__print(FILE *out, const char *text, int width);

/* What escape__print() prints, for the caller to free; NULL on ENOMEM. */
char *escape__terminal(const char *text);

/* A JSON string of @text, with \xNN for each byte that is not UTF-8; NULL on ENOMEM. */
json_t *escape__json(const char *text);

#endif
