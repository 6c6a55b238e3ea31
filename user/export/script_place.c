// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "util/escape.h"
#include "export/script.h"
#include "export/script_place.h"
#include "util/pages.h"

#define UNKNOWN "[unknown]"

void script__print_text(struct text_buffer *buffer, const char *text, int width)
{
	char *safe = escape__terminal(text);

	if (width)
		text_buffer__printf(buffer, "%*s", width, safe ?: UNKNOWN);
	else
		text_buffer__puts(buffer, safe ?: UNKNOWN);
	free(safe);
}

static void print_symbol(struct text_buffer *buffer, const struct code *code, bool offset)
{
	const struct symbol *symbol = code->object ?
					      object__symbol(code->object, code->address, NULL) :
					      NULL;

	/* perf does not take functions from unwind entries. */
	if (symbol && symbol->is_unnamed)
		symbol = NULL;
	script__print_text(buffer, symbol ? object__symbol_name(code->object, symbol) : UNKNOWN, 0);
	if (symbol && offset)
		text_buffer__commit(buffer, put_hex(stpcpy(text_buffer__reserve(buffer), "+0x"),
						    code->address - symbol->start, 0, 0));
}

static void print_object(struct text_buffer *buffer, const struct code *code)
{
	text_buffer__puts(buffer, "(");
	script__print_text(buffer, code->object ? object__name(code->object) : UNKNOWN, 0);
	text_buffer__puts(buffer, ")");
}

void place__print_names(struct text_buffer *buffer, unsigned int fields, const struct code *code)
{
	if (fields & FIELD_SYM) {
		text_buffer__puts(buffer, " ");
		print_symbol(buffer, code, fields & FIELD_SYMOFF);
	}
	if (fields & FIELD_DSO) {
		text_buffer__puts(buffer, " ");
		print_object(buffer, code);
	}
}

void place__print_brief(struct text_buffer *buffer, unsigned int fields, const struct view *view,
			u64 ip)
{
	struct code code;

	view__executed_code(view, ip, &code);
	if (fields & FIELD_BRSTACK)
		text_buffer__printf(buffer, "0x%" PRIx64, ip);
	else
		print_symbol(buffer, &code, true);
	if (fields & FIELD_DSO)
		print_object(buffer, &code);
}

void place__print_line(struct text_buffer *buffer, const struct code *code)
{
	struct source_line line;

	if (!code->object)
		return;
	text_buffer__puts(buffer, "\n  ");
	if (object__line(code->object, code->address, &line)) {
		script__print_text(buffer, basename(line.file), 0);
		text_buffer__printf(buffer, ":%u", line.line);
	} else {
		script__print_text(buffer, basename(object__name(code->object)), 0);
		text_buffer__printf(buffer, "[%" PRIx64 "]", code->address);
	}
}

static void forget(struct place *place)
{
	if (place->len > sizeof(place->text))
		free(place->long_text);
	place->len = 0;
}

static void remember(struct place *place, const char *text, size_t len)
{
	char *copy = place->text;

	forget(place);
	if (len > sizeof(place->text)) {
		copy = malloc(len);
		place->long_text = copy;
	}
	if (copy) {
		memcpy(copy, text, len);
		place->len = len;
	}
}

void places__print_slowly(struct places *places, struct place *place, struct text_buffer *buffer,
			  const struct view *view, u64 ip)
{
	char *start = text_buffer__reserve(buffer);
	u64 flushes = buffer->flushes;
	struct code code;

	if (place->ip == ip && place->view == view->id && place->len) {
		text_buffer__write(buffer, place->long_text, place->len);
		return;
	}
	text_buffer__commit(buffer, put_hex(start, ip, 16, ' '));
	view__executed_code(view, ip, &code);
	place__print_names(buffer, places->fields, &code);
	/* It may have been flushed in part; and code may yet be mapped where there is none. */
	if (flushes != buffer->flushes || (!code.object && ip))
		return;
	place->ip = ip;
	place->view = view->id;
	remember(place, start, buffer->text + buffer->len - start);
}

bool places__init(struct places *places)
{
	places->recent = pages__alloc(BIT(PLACE_BITS) * sizeof(*places->recent));
	return places->recent;
}

void places__free(struct places *places)
{
	for (size_t i = 0; places->recent && i < BIT(PLACE_BITS); i++)
		forget(&places->recent[i]);
	pages__free(places->recent, BIT(PLACE_BITS) * sizeof(*places->recent));
}
