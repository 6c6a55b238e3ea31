// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <string.h>
#include "rtit/top_code.h"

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
