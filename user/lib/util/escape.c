// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include "util/escape.h"
#include "util/types.h"

#define ESCAPE_SIZE 4 /* \xNN */

/* The length of the well-formed UTF-8 character at @s, or 0. */
static size_t decode(const u8 *s, u32 *code)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = *s >= 0xf0 ? 4 : *s >= 0xe0 ? 3 : 2;

	*code = *s;
	if (*s < 0x80)
		return 1;
	if (*s < 0xc0 || *s >= 0xf8)
		return 0;
	*code &= 0x7f >> size;
	for (size_t i = 1; i < size; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (s[i] & 0x3f);
	}
	if (*code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

/* Controls, line separators, and the marks that reorder the text around them. */
static bool is_command(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* How many bytes at the start of @text need no escape. */
static size_t clean_prefix(const char *text, bool terminal)
{
	size_t done = 0;

	while (text[done]) {
		u32 code;
		size_t size = decode((const u8 *)text + done, &code);

		if (!size || (terminal && is_command(code)))
			break;
		done += size;
	}
	return done;
}

static char *escape(const char *text, bool terminal)
{
	char *result = malloc(strlen(text) * ESCAPE_SIZE + 1), *to = result;

	if (!result)
		return NULL;
	while (*text) {
		size_t clean = clean_prefix(text, terminal);

		to = mempcpy(to, text, clean);
		text += clean;
		if (*text)
			to += snprintf(to, ESCAPE_SIZE + 1, "\\x%02x", (u8)*text++);
	}
	*to = '\0';
	return result;
}

char *escape__terminal(const char *text)
{
	return escape(text, true);
}

void escape__print(FILE *out, const char *text, int width)
{
	char *escaped = NULL;

	if (text[clean_prefix(text, true)]) {
		escaped = escape(text, true);
		text = escaped ?: "?";
	}
	if (width)
		fprintf(out, "%*s", width, text);
	else
		fputs(text, out);
	free(escaped);
}

json_t *escape__json(const char *text)
{
	char *escaped = escape(text, false);
	json_t *string = json_string(escaped);

	free(escaped);
	return string;
}
