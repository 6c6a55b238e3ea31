// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <limits.h>
#include <string.h>
#include "rtit/top_view.h"
#include "util/parse.h"

#define ESCAPE	   0x1b
#define DELETE	   0x7f
#define CONTROL(c) ((c)&0x1f)

bool top_view__is_cumulative(const struct top_view *view)
{
	return view->cumulative || view->ended || !view->interval_ms;
}

const struct profile *top_view__profile(const struct top_view *view)
{
	return top_view__is_cumulative(view) ? &view->all : &view->recent;
}

static int add_line(struct top_view *view, struct top_line line)
{
	/* A call has no time of its own. */
	bool by_total = line.part != TOP_FUNCTIONS && view->order == TOP_SELF_TIME;

	line.key = function__hash(line.function);
	line.rank = view->by_name ? 0 : line.values[by_total ? TOP_TOTAL_TIME : view->order];
	return vec_add(&view->lines, line);
}

static int add_function(struct top_view *view, const struct function *function)
{
	return add_line(view, (struct top_line){
				      function,
				      .values = { function->calls, function->self.instructions,
						  function->self.time, function->total.time },
				      .part = TOP_FUNCTIONS,
			      });
}

/* Its instructions and its time are those of the callee and all below it. */
static int add_call(struct top_view *view, const struct function *function,
		    const struct profile_call *call, enum top_part part)
{
	return add_line(view, (struct top_line){
				      function,
				      .values = { call->calls, call->total.instructions, 0,
						  call->total.time },
				      .part = part,
			      });
}

static int list_functions(struct top_view *view)
{
	char copy[TOP_FILTER_SIZE];
	const char *filter = parse__trim(memcpy(copy, view->filter, sizeof(copy)));
	const struct profile *profile = top_view__profile(view);
	u64 least = profile__least_shown(profile);

	vec_for_each(function, &profile->functions) {
		bool ran = function->calls || function->self.instructions || function->total.time;

		if (!profile__shows(profile, least, function->self, function->self))
			continue;
		if (!strcasestr(function__label(function), filter) &&
		    !strcasestr(basename(function__object(function)), filter))
			continue;
		if ((ran || *filter || top_view__is_cumulative(view) ||
		     function__hash(function) == view->selected_key) &&
		    add_function(view, function))
			return -ENOMEM;
	}
	return 0;
}

static int list_neighbours(struct top_view *view, u64 key)
{
	const struct profile *profile = top_view__profile(view);
	const struct function *functions = profile->functions.items;
	u32 index = 0;
	int err;

	while (index < profile->functions.len && function__hash(&functions[index]) != key)
		index++;
	err = index < profile->functions.len ? add_function(view, &functions[index]) : 0;
	vec_for_each(call, &profile->calls) {
		if (!err && call->callee == index)
			err = add_call(view, &functions[call->caller], call, TOP_CALLERS);
		if (!err && call->caller == index)
			err = add_call(view, &functions[call->callee], call, TOP_CALLEES);
	}
	return err;
}

static int compare_lines(const void *left, const void *right)
{
	const struct top_line *a = left, *b = right;
	int order = ascending(a->part, b->part) ?: ascending(b->rank, a->rank);

	return order ?: function__compare_ids(a->function, b->function);
}

int top_view__update(struct top_view *view)
{
	int err;

	/* Trace comes in batches, so even one thread may have more time than has passed. */
	view->whole_time = MAX((u64)view->interval_ms * NS_PER_MS,
			       profile__whole(&view->recent).time);
	view->lines.len = 0;
	err = view->history.len ?
		      list_neighbours(view, view->history.items[view->history.len - 1]) :
		      list_functions(view);
	vec_sort(&view->lines, compare_lines);
	view->selected = 0;
	vec_for_each(line, &view->lines)
		if (line->key == view->selected_key && line->part == view->selected_part)
			view->selected = line - view->lines.items;
	return err;
}

static void select_line(struct top_view *view, ssize_t index)
{
	const struct top_line *line;

	if (!view->lines.len)
		return;
	line = &view->lines.items[MIN((size_t)MAX(index, 0), view->lines.len - 1)];
	view->selected_key = line->key;
	view->selected_part = line->part;
}

static int open_page(struct top_view *view)
{
	if (!view->lines.len || view->grouping)
		return 0;
	select_line(view, (ssize_t)view->selected);
	view->selected_part = TOP_FUNCTIONS;
	if (view->history.len && view->history.items[view->history.len - 1] == view->selected_key)
		return 0;
	if (!vec_push(&view->history))
		return -ENOMEM;
	view->history.items[view->history.len - 1] = view->selected_key;
	return 0;
}

static void open_code(struct top_view *view)
{
	if (!view->lines.len || view->grouping)
		return;
	select_line(view, (ssize_t)view->selected);
	view->code.key = view->selected_key;
}

static void go_back(struct top_view *view)
{
	view->selected_part = TOP_FUNCTIONS;
	if (!view->history.len) {
		view->filter[0] = '\0';
		return;
	}
	view->history.len--;
	view->selected_key = view->history.items[view->history.len - !!view->history.len];
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_back(int key)
{
	return key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE;
}

static void type(struct top_view *view, int key)
{
	size_t size = strlen(view->filter);

	view->typing = !is_enter(key) && key != ESCAPE;
	view->selected_key = 0;
	if (key == ESCAPE || key == CONTROL('u')) {
		size = 0;
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		/* All the bytes of a UTF-8 character. */
		while (size && (view->filter[--size] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key <= UCHAR_MAX && size + 1 < sizeof(view->filter)) {
		view->filter[size++] = (char)key;
	}
	view->filter[size] = '\0';
}

static bool scroll_by(struct top_view *view, int key, ssize_t page)
{
	ssize_t at = (ssize_t)view->selected;

	if (key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j')
		select_line(view, key == KEY_UP || key == 'k' ? at - 1 : at + 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		select_line(view, key == KEY_PPAGE ? at - page : at + page);
	else if (key == KEY_HOME || key == KEY_END)
		select_line(view, key == KEY_HOME ? 0 : SSIZE_MAX);
	else
		return false;
	return true;
}

static void command(struct top_view *view, int key)
{
	/* The columns in order, and then the name. */
	static const char sort_keys[] = "cistn";
	const char *sort = key > 0 && key <= CHAR_MAX ? strchr(sort_keys, key) : NULL;

	if (sort) {
		view->by_name = sort - sort_keys == NR_TOP_COLUMNS;
		view->order = (sort - sort_keys) % NR_TOP_COLUMNS;
		view->selected_key = 0;
	} else if (key == '/') {
		view->typing = true;
		view->history.len = 0;
	} else if (is_back(key)) {
		go_back(view);
	} else if (key == 'd') {
		open_code(view);
	}
	view->cumulative ^= key == 'a';
	view->paused ^= key == 'p' || key == ' ';
	view->quit |= key == 'q';
}

static void press_in_code(struct top_view *view, int key, size_t page)
{
	if (top_code__press(&view->code, key, page))
		return;
	if (is_back(key) || key == 'd')
		top_code__close(&view->code);
	else if (key == 'p' || key == ' ' || key == 'q')
		command(view, key);
}

int top_view__press(struct top_view *view, int key, size_t page)
{
	int err = 0, lower = key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key;

	if (view->typing)
		type(view, key);
	else if (view->code.key)
		press_in_code(view, lower, page);
	else if (is_enter(key) || key == KEY_RIGHT)
		err = open_page(view);
	else if (!scroll_by(view, key, (ssize_t)page))
		command(view, lower);
	return err ?: top_view__update(view);
}

void top_view__free(struct top_view *view)
{
	profile__free(&view->all);
	profile__free(&view->recent);
	vec_free(&view->lines);
	vec_free(&view->history);
	top_code__close(&view->code);
}
