// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "util/parse.h"

static const char *skip_space(const char *text)
{
	return text + strspn(text, WHITE_SPACE);
}

char *parse__trim(char *text)
{
	size_t size;

	text += strspn(text, WHITE_SPACE);
	for (size = strlen(text); size && strchr(WHITE_SPACE, text[size - 1]); size--)
		;
	text[size] = '\0';
	return text;
}

/* Take a number and the white space around it off the start of *@text. */
static bool take_number(const char **text, u64 *value)
{
	const char *start = skip_space(*text);
	char *end;

	if (!isdigit((u8)*start))
		return false;
	errno = 0;
	*value = strtoull(start, &end, strncasecmp(start, "0x", 2) ? 10 : 16);
	*text = skip_space(end);
	return !errno;
}

bool parse__number(const char *text, u64 *value)
{
	return take_number(&text, value) && !*text;
}

bool parse__size(const char *text, u64 *bytes)
{
	static const char units[] = "kmgt";
	const char *unit;
	double size;
	char *end;

	text = skip_space(text);
	if (!isdigit((u8)*text))
		return false;
	size = strtod(text, &end);
	text = skip_space(end);
	unit = *text ? strchr(units, tolower((u8)*text)) : NULL;
	if (unit) {
		size *= BIT(10 * (unit - units + 1));
		text += tolower((u8)text[1]) == 'i' ? 2 : 1;
	}
	text += tolower((u8)*text) == 'b';
	if (*skip_space(text) || size >= (double)BIT(63))
		return false;
	*bytes = size;
	return true;
}

bool parse__percent(const char *text, double *percent)
{
	char *end;

	text = skip_space(text);
	if (!isdigit((u8)text[*text == '.']))
		return false;
	*percent = strtod(text, &end);
	text = skip_space(end);
	return !*skip_space(text + (*text == '%'));
}

bool parse__duration(const char *text, u64 *ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = {
		{ "ns", 1 },	    { "nsec", 1 },   { "us", 1e3 },   { "\u00b5s", 1e3 },
		{ "\u03bcs", 1e3 }, { "usec", 1e3 }, { "ms", 1e6 },   { "msec", 1e6 },
		{ "s", 1e9 },	    { "sec", 1e9 },  { "min", 60e9 }, { "h", 3600e9 },
	};
	double value;
	size_t size;
	char *end;

	text = skip_space(text);
	if (!isdigit((u8)text[*text == '.']))
		return false;
	value = strtod(text, &end);
	text = skip_space(end);
	size = strcspn(text, WHITE_SPACE);
	*ns = 0;
	for (size_t i = 0; !*skip_space(text + size) && i < ARRAY_SIZE(units); i++) {
		if (strncasecmp(text, units[i].name, size) != 0 || units[i].name[size] ||
		    value * units[i].ns >= (double)BIT(63))
			continue;
		*ns = (u64)(value * units[i].ns + 0.5);
		return true;
	}
	return !size && !value;
}

bool parse__list(const char *text, bool *members, size_t limit)
{
	do {
		u64 first, last;

		if (!take_number(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last))
				return false;
		}
		if (first > last || last >= limit)
			return false;
		memset(members + first, true, last - first + 1);
	} while (*text++ == ',');
	return !text[-1];
}
