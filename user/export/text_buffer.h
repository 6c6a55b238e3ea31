/* SPDX-License-Identifier: GPL-2.0 */
/* Text output for the commands that print millions of lines, where printf() would be the cost. */
#ifndef RTIT_EXPORT_TEXT_BUFFER_H
#define RTIT_EXPORT_TEXT_BUFFER_H

#include <stdio.h>
#include <string.h>
#include "util/types.h"

#define TEXT_BUFFER_SIZE (64UL << 10)
/* The most that one text_buffer__reserve() can give. */
#define TEXT_BUFFER_ROOM 4096

struct text_buffer {
	FILE *out;
	size_t len;
	u64 flushes;
	char text[TEXT_BUFFER_SIZE + TEXT_BUFFER_ROOM];
};

void text_buffer__flush(struct text_buffer *buffer);
void text_buffer__write_long(struct text_buffer *buffer, const char *text, size_t len);
/* Returns the length, which is cut to fit TEXT_BUFFER_ROOM. */
__printf(2, 3) size_t text_buffer__printf(struct text_buffer *buffer, const char *format, ...);

/* Where to put up to TEXT_BUFFER_ROOM bytes; text_buffer__commit() then takes their end. */
static inline char *text_buffer__reserve(struct text_buffer *buffer)
{
	if (unlikely(buffer->len >= TEXT_BUFFER_SIZE))
		text_buffer__flush(buffer);
	return buffer->text + buffer->len;
}

static inline void text_buffer__commit(struct text_buffer *buffer, const char *end)
{
	buffer->len = end - buffer->text;
}

static inline void text_buffer__write(struct text_buffer *buffer, const char *text, size_t len)
{
	if (likely(len <= TEXT_BUFFER_ROOM))
		text_buffer__commit(buffer, mempcpy(text_buffer__reserve(buffer), text, len));
	else
		text_buffer__write_long(buffer, text, len);
}

static inline void text_buffer__puts(struct text_buffer *buffer, const char *text)
{
	text_buffer__write(buffer, text, strlen(text));
}

/* The put functions return the end of what they wrote, and may scribble on 16 bytes after it. */

/* Right-aligned in @width, which is at most 16, with @fill. */
static inline char *put_hex(char *at, u64 value, unsigned int width, char fill)
{
	char *end = at + MAX(width, (67 - (unsigned int)__builtin_clzll(value | 1)) / 4);

	memset(at, fill, 16);
	at = end;
	do {
		*--at = "0123456789abcdef"[value & 15];
		value >>= 4;
	} while (value);
	return end;
}

/* This scribbles on all @size, a constant: that takes less time than to copy only @len. */
static inline char *put_padded(char *at, const char *array, size_t size, size_t len)
{
	return (char *)memcpy(at, array, size) + len;
}

char *put_decimal(char *at, u64 value, unsigned int width, char fill);

#endif
