// SPDX-License-Identifier: GPL-2.0
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include "export/format.h"
#include "profile/groups.h"
#include "rtit/top_screen.h"
#include "util/escape.h"

#define ESCAPE_DELAY_MS	  50
#define HEAD_LINES	  3
#define OBJECT_WIDTH	  18
#define LEAST_FOR_OBJECTS 100 /* columns */

static const struct {
	const char *rate;
	const char *count;
	int width;
} headings[NR_TOP_COLUMNS] = {
	[TOP_CALLS] = { "calls/s", "calls", 13 },
	[TOP_INSTRUCTIONS] = { "instr/s", "instructions", 16 },
	[TOP_SELF_TIME] = { "self", "self", 9 },
	[TOP_TOTAL_TIME] = { "total", "total", 9 },
};

static SCREEN *screen;
static size_t first_shown;

int top_screen__open(struct rtit_error *error)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error__set(error, ENOTTY,
				  "top needs a terminal; for a file or a pipe, use 'rtit profile'");
	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		top_screen__close();
		return error__set(error, ENOTTY,
				  "a terminal of type '%s' cannot show top; set TERM, as to xterm",
				  getenv("TERM") ?: "");
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	endwin();
	return 0;
}

void top_screen__close(void)
{
	if (!screen)
		return;
	if (!isendwin())
		endwin();
	delscreen(screen);
	screen = NULL;
}

/* Write from column @x on, as much as fits before column @end. Returns the column after it. */
static int put(int y, int x, int end, const char *text)
{
	size_t left = strlen(text), size;

	for (end = MIN(end, COLS); left; text += size, left -= size) {
		wchar_t wide[2] = {};
		int width;

		size = mbrtowc(wide, text, left, &(mbstate_t){});
		width = size <= left ? wcwidth(wide[0]) : -1;
		if (width < 1) {
			size = size <= left ? size : 1;
			wide[0] = L'?';
			width = 1;
		}
		if (x + width > end)
			break;
		mvaddwstr(y, x, wide);
		x += width;
	}
	return x;
}

__printf(3, 4) static int put_format(int y, int x, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return put(y, x, COLS, text);
}

static struct short_text format_value(const struct top_view *view, enum top_column column,
				      u64 value)
{
	double seconds = (double)view->interval_ms / 1000;
	struct short_text result;

	if (top_view__is_cumulative(view))
		return column < TOP_SELF_TIME ? text__number(value) : text__duration(value);
	if (column >= TOP_SELF_TIME)
		snprintf(result.text, sizeof(result.text), "%.1f%%",
			 100.0 * (double)value / (double)view->whole_time);
	else if (value && value < seconds)
		snprintf(result.text, sizeof(result.text), "%.2f", value / seconds);
	else
		return text__number((u64)(value / seconds + 0.5));
	return result;
}

static bool lacks_processes(const struct totals *totals)
{
	vec_for_each(problem, &totals->problems)
		if (!strcmp(problem->kind, PROBLEM_UNTRACED_PROCESS))
			return true;
	return false;
}

static void draw_summary(const struct top_view *view)
{
	const struct totals *totals = &view->all.totals, *sum = &top_view__profile(view)->totals;
	bool all = top_view__is_cumulative(view);
	bool low = totals->problems.len || totals->budgeted;
	int x;

	x = put_format(0, 0, "%s instructions and %s calls %s",
		       format_value(view, TOP_INSTRUCTIONS, sum->instructions).text,
		       format_value(view, TOP_CALLS, sum->calls).text,
		       all ? "since the start" : "a second");
	put(0, x, COLS, view->paused ? "  [paused]" : view->ended ? "  [ended]" : "");
	if (low)
		attron(A_BOLD);
	x = put_format(1, 0, "%" PRIu64 " errors, %" PRIu64 " overflows, %" PRIu64 " gaps%s",
		       totals->errors, totals->overflows, totals->gaps,
		       lacks_processes(totals) ? ", untraced processes" : "");
	if (totals->budgeted)
		x = put_format(1, x, ", %.3g%% of the time traced", 100 * totals__coverage(totals));
	if (low)
		x = put_format(1, x, ": counts are too low");
	attroff(A_BOLD);
	if (view->narrowed)
		x = put(1, put(1, x, COLS, "; only "), COLS, view->narrowed);
	if (!profile__has(&view->all, PROFILE_STACKS) && !view->grouping)
		put(1, x, COLS, "; for times and callers, start it with --stacks");
	else if (view->history.len)
		put(1, x, COLS, "; callers (<) and callees (>)");
}

/* The function's name takes the room that is left. */
static void draw_names(int y, int x, const char *sign, const char *name, const char *object)
{
	int width = COLS;
	int end = width < LEAST_FOR_OBJECTS ? width : width - OBJECT_WIDTH - 1;

	put(y, put(y, x + 2, end, sign), end, name);
	put(y, end + 1, COLS, object);
}

static void draw_headings(const struct top_view *view)
{
	int y = HEAD_LINES - 1, x = 0;
	const char *what = "function";
	char name[16];

	for (const struct grouping *grouping = groupings; grouping->flag; grouping++)
		if (grouping->flag == view->grouping)
			what = grouping->name;
	snprintf(name, sizeof(name), "%s%s", what, view->by_name ? "*" : "");
	for (unsigned int i = 0; i < NR_TOP_COLUMNS; i++)
		x = put_format(y, x, "%*s%c", headings[i].width,
			       top_view__is_cumulative(view) ? headings[i].count : headings[i].rate,
			       view->order == i && !view->by_name ? '*' : ' ');
	draw_names(y, x - 1, "", name, view->grouping ? "" : "object");
	mvchgat(y, 0, -1, A_BOLD | A_UNDERLINE, 0, NULL);
}

static void draw_line(const struct top_view *view, int y, const struct top_line *line)
{
	static const char *const signs[] = { "< ", "", "> " };
	char *name = escape__terminal(function__label(line->function));
	char *object = escape__terminal(basename(function__object(line->function)));
	int x = 0;

	for (unsigned int i = 0; i < NR_TOP_COLUMNS; i++) {
		bool blank = (i >= TOP_SELF_TIME && !profile__has(&view->all, PROFILE_STACKS)) ||
			     (i == TOP_SELF_TIME && line->part != TOP_FUNCTIONS) ||
			     (i == TOP_TOTAL_TIME && view->grouping) ||
			     (i == TOP_CALLS && (view->grouping & PROFILE_TASKS));

		x = put_format(y, x, "%*s ", headings[i].width,
			       blank ? "-" : format_value(view, i, line->values[i]).text);
	}
	draw_names(y, x - 1, signs[line->part], name ?: "?", object ?: "?");
	free(name);
	free(object);
}

static void draw_foot(const struct top_view *view)
{
	int y = LINES - 1, x = 0;

	if (view->typing || (view->filter[0] && !view->history.len))
		x = put(y, put(y, 0, COLS, "Filter: "), COLS, view->filter);
	if (view->typing)
		put(y, x, COLS, "_");
	else
		put(y, x ? x + 2 : 0, COLS,
		    view->grouping ?
			    "q quit  / filter  c i s n sort  a all  p pause" :
			    "q quit  Enter callers  d code  Esc back  / filter  cistn sort  a all  p pause");
}

static size_t page_size(void)
{
	return MAX(LINES - HEAD_LINES - 1, 1);
}

/* Its counts are always those since the start. */
static void draw_code(const struct top_view *view)
{
	const struct top_code *code = &view->code;

	erase();
	draw_summary(view);
	for (size_t i = code->first; i < MIN(code->lines.len, code->first + page_size()); i++)
		put(HEAD_LINES + (int)(i - code->first), 0, COLS,
		    code->lines.items[i] + strnlen(code->lines.items[i], code->column));
	if (getmaxy(stdscr) > HEAD_LINES + 1)
		put(LINES - 1, 0, COLS,
		    "q quit  Esc back  h hottest  Right more  p pause  (counts since the start)");
	refresh();
}

void top_screen__draw(const struct top_view *view)
{
	size_t page = page_size();

	if (view->code.key) {
		draw_code(view);
		return;
	}
	first_shown = MIN(first_shown, view->selected);
	first_shown = MAX(first_shown + page, view->selected + 1) - page;
	first_shown = MIN(first_shown, view->lines.len - MIN(view->lines.len, page));
	erase();
	draw_summary(view);
	draw_headings(view);
	for (size_t i = first_shown; i < MIN(view->lines.len, first_shown + page); i++) {
		int y = HEAD_LINES + (int)(i - first_shown);

		draw_line(view, y, &view->lines.items[i]);
		if (i == view->selected)
			mvchgat(y, 0, -1, A_REVERSE, 0, NULL);
	}
	if (getmaxy(stdscr) > HEAD_LINES + 1)
		draw_foot(view);
	refresh();
}

int top_screen__take_keys(struct top_view *view, int timeout_ms)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	bool changed = false;
	int key, err = 0;

	poll(&input, 1, timeout_ms);
	view->quit |= input.revents & (POLLHUP | POLLERR);
	while (!err && !view->quit && (key = getch()) != ERR) {
		if (key != KEY_RESIZE)
			err = top_view__press(view, key, page_size());
		changed = true;
	}
	if (changed && !err)
		top_screen__draw(view);
	return err;
}
