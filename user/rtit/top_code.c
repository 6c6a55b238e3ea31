// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <string.h>
#include "profile/totals.h"
#include "rtit/top_code.h"

#define SCROLL_COLUMNS 24UL
#define MOST_COLUMNS   (8 * SCROLL_COLUMNS)

int top_code__set(struct top_code *code, char *text)
{
	free(code->text);
	code->text = text;
	code->lines.len = 0;
	while (text && *text)
		if (vec_add(&code->lines, strsep(&text, "\n")))
			return -ENOMEM;
	return 0;
}

/* A row begins with its share. */
static size_t hottest_line(const struct top_code *code)
{
	size_t hottest = 0;
	double most = 0;

	vec_for_each(line, &code->lines) {
		char *end;
		double share = strtod(*line, &end);

		if (*end == '%' && share >= most) {
			most = share;
			hottest = line - code->lines.items;
		}
	}
	return hottest;
}

bool top_code__press(struct top_code *code, int key, size_t page)
{
	size_t last = code->lines.len - MIN(code->lines.len, page);
	size_t distance = key == KEY_PPAGE || key == KEY_NPAGE ? page :
			  key == KEY_HOME || key == KEY_END    ? code->lines.len :
								 1;

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME)
		code->first -= MIN(code->first, distance);
	else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == KEY_END)
		code->first = MIN(code->first + distance, last);
	else if (key == 'h')
		code->first = MIN(difference(hottest_line(code), page / 2), last);
	else if (key == KEY_RIGHT)
		code->column = MIN(code->column + SCROLL_COLUMNS, MOST_COLUMNS);
	else if (key == KEY_LEFT && code->column)
		code->column -= SCROLL_COLUMNS;
	else
		return false;
	return true;
}

void top_code__close(struct top_code *code)
{
	free(code->text);
	vec_free(&code->lines);
	*code = (struct top_code){};
}
