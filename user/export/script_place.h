/* SPDX-License-Identifier: GPL-2.0 */
/* Addresses, with their symbols, objects and source lines, as perf script prints them. */
#ifndef RTIT_EXPORT_SCRIPT_PLACE_H
#define RTIT_EXPORT_SCRIPT_PLACE_H

#include "export/text_buffer.h"
#include "image/machine.h"
#include "util/map.h"

#define PLACE_BITS 16

/* The text of the addresses that were printed lately, since most come again and again. */
struct places {
	unsigned int fields;
	struct place {
		u64 ip;
		u32 view;
		u32 len; /* 0 if it is free */
		union {
			char text[112];
			char *long_text;
		};
	} * recent;
};

/* Returns false without memory. */
bool places__init(struct places *places);
void places__free(struct places *places);
void places__print_slowly(struct places *places, struct place *place, struct text_buffer *buffer,
			  const struct view *view, u64 ip);

static inline struct place *places__slot(const struct places *places, const struct view *view,
					 u64 ip)
{
	return &places->recent[hash_code(view->id, ip, 2) % BIT(PLACE_BITS)];
}

/* Whether @place has the text for @ip in @place->text. */
static inline bool place__is_at_hand(const struct place *place, const struct view *view, u64 ip)
{
	return place->ip == ip && place->view == view->id && place->len - 1 < sizeof(place->text);
}

/* "ADDRESS SYMBOL+OFFSET (OBJECT)", as far as @places->fields asks. */
static inline void places__print(struct places *places, struct text_buffer *buffer,
				 const struct view *view, u64 ip)
{
	struct place *place = places__slot(places, view, ip);

	if (likely(place__is_at_hand(place, view, ip)))
		text_buffer__commit(buffer, put_padded(text_buffer__reserve(buffer), place->text,
						       sizeof(place->text), place->len));
	else
		places__print_slowly(places, place, buffer, view, ip);
}

/* The same without the address, and with no cache: " SYMBOL+OFFSET (OBJECT)". */
void place__print_names(struct text_buffer *buffer, unsigned int fields, const struct code *code);
/* "SYMBOL+OFFSET(OBJECT)" or "0xADDRESS(OBJECT)", for a list of branches. */
void place__print_brief(struct text_buffer *buffer, unsigned int fields, const struct view *view,
			u64 ip);
/* On a line of its own, before the line's end. */
void place__print_line(struct text_buffer *buffer, const struct code *code);

/* Text from the traced program, padded as by "%*s". */
void script__print_text(struct text_buffer *buffer, const char *text, int width);

#endif
