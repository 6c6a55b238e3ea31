/* SPDX-License-Identifier: GPL-2.0 */
/* Values as people type them. White space around a value is ignored. */
#ifndef RTIT_UTIL_PARSE_H
#define RTIT_UTIL_PARSE_H

#include "util/types.h"

#define WHITE_SPACE " \t\r\n"

/* @text without the white space around it, which is cut off in place. */
char *parse__trim(char *text);

/* Decimal, or hexadecimal after 0x. */
bool parse__number(const char *text, u64 *value);

/* Bytes, as "65536", "64k", "64 KiB" or "0.5MB". Every unit is a power of 1024. */
bool parse__size(const char *text, u64 *bytes);

/* Nanoseconds, as "5ms", "1.5 s" or "200us". Only 0 needs no unit. */
bool parse__duration(const char *text, u64 *ns);

/* A percentage, as "5%", "0.5 %" or "5". */
bool parse__percent(const char *text, double *percent);

/* A list such as "0,2-3", into @members[0] to @members[@limit - 1]. */
bool parse__list(const char *text, bool *members, size_t limit);

#endif
