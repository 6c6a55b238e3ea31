// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include "export/text_buffer.h"

void text_buffer__flush(struct text_buffer *buffer)
{
	fwrite(buffer->text, 1, buffer->len, buffer->out);
	buffer->len = 0;
	buffer->flushes++;
}

void text_buffer__write_long(struct text_buffer *buffer, const char *text, size_t len)
{
	while (len) {
		size_t part = MIN(len, TEXT_BUFFER_ROOM);

		text_buffer__commit(buffer, mempcpy(text_buffer__reserve(buffer), text, part));
		text += part;
		len -= part;
	}
}

size_t text_buffer__printf(struct text_buffer *buffer, const char *format, ...)
{
	char *at = text_buffer__reserve(buffer);
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(at, TEXT_BUFFER_ROOM, format, args);
	va_end(args);
	len = MIN(MAX(len, 0), TEXT_BUFFER_ROOM - 1);
	text_buffer__commit(buffer, at + len);
	return len;
}

char *put_decimal(char *at, u64 value, unsigned int width, char fill)
{
	unsigned int digits = 1;
	char *end;

	for (u64 rest = value; rest > 9; rest /= 10)
		digits++;
	end = at + MAX(width, digits);
	memset(at, fill, 16);
	at = end;
	do {
		*--at = '0' + value % 10;
		value /= 10;
	} while (value);
	return end;
}
