/* SPDX-License-Identifier: GPL-2.0 */
/* Traces and code, spelled out in words. All numbers are hexadecimal. A mistake aborts the test. */
#ifndef RTIT_UNIT_SPELL_H
#define RTIT_UNIT_SPELL_H

#include "util/vec.h"

struct bytes {
	VEC(u8) all;
};

/* Append the low @size bytes of @value. */
void bytes__put(struct bytes *bytes, u64 value, size_t size);

/*
 * Append packets, with ';' between them:
 *
 *	tnt TNT, long-tnt TNT	taken and not taken, the oldest first
 *	tip IP			also pge, pgd and fup; with no IP it is suppressed, and "tip/N IP"
 *				has IPBytes N in place of 3
 *	raw BYTE...
 *
 * and the rows of the table in spell.c, each followed by its payload if it has one.
 */
__printf(2, 3) void spell__trace(struct bytes *trace, const char *format, ...);

/*
 * Instructions, with ';' between them, into @code, which stands for the addresses from @base. One
 * that begins with "ADDRESS:" goes there; the rest follow on. The table in spell.c has their sizes.
 * Any other is "raw BYTE...".
 */
__printf(3, 4) void spell__code(struct bytes *code, u64 base, const char *format, ...);

#endif
