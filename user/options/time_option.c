// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include "options/time_option.h"
#include "util/parse.h"

#define DIGITS	    "0123456789"
#define MAX_SECONDS (INT64_MAX / NS_PER_S)

/* Without floating point, which would lose nanoseconds after some months of uptime. */
static bool parse_seconds(const char *text, u64 *ns)
{
	char *end;
	u64 seconds = strtoull(text, &end, 10), unit = NS_PER_S;

	*ns = seconds * NS_PER_S;
	if (*end == '.')
		for (end++; isdigit((u8)*end); end++) {
			unit /= 10;
			*ns += (*end - '0') * unit;
		}
	return !*end && seconds <= MAX_SECONDS && strpbrk(text, DIGITS);
}

/* Take a bound, and the white space around it, off *@text. An empty one leaves @bound alone. */
static bool take_bound(const char **text, struct time_bound *bound)
{
	const char *start = *text + strspn(*text, WHITE_SPACE);
	const char *end = start + strcspn(start, "," WHITE_SPACE);
	const char *unit = end + strspn(end, WHITE_SPACE);
	char word[64];

	if (*unit && !strchr(DIGITS ".,", *unit))
		end = unit + strcspn(unit, "," WHITE_SPACE);
	*text = end + strspn(end, WHITE_SPACE);
	if (end == start)
		return true;
	if (snprintf(word, sizeof(word), "%.*s", (int)(end - start), start) >= (int)sizeof(word))
		return false;
	bound->relative = word[strspn(word, DIGITS ".")];
	return bound->relative ? parse__duration(word, &bound->ns) :
				 parse_seconds(word, &bound->ns);
}

int time_option__parse(struct time_ranges *ranges, const char *text, struct rtit_error *error)
{
	const char *at = text;

	do {
		struct time_range range = { .to.ns = TIME_NEVER };

		if (!take_bound(&at, &range.from) || *at++ != ',' || !take_bound(&at, &range.to) ||
		    (*at && !strchr(WHITE_SPACE, at[-1])))
			return error__set(
				error, EINVAL,
				"'%s' is not FROM,TO, such as 812.35,812.36 or 10ms,20ms; either may be left out",
				text);
		if (range.from.relative == range.to.relative && range.from.ns > range.to.ns)
			return error__set(error, EINVAL,
					  "'%s' is not FROM,TO: FROM is later than TO", text);
		if (vec_add(ranges, range))
			return error__no_memory(error);
	} while (*at);
	return 0;
}
