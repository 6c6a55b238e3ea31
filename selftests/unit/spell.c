// SPDX-License-Identifier: GPL-2.0
/* Written from the manual's tables, and sharing nothing with the decoder. */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include "spell.h"

struct word {
	const char *name;
	const char *opcode;
	u8 opcode_size;
	u8 payload_size;
};

#define WORD(name, opcode, payload_size)                       \
	{                                                      \
		name, opcode, sizeof(opcode) - 1, payload_size \
	}

static const struct word packets[] = {
	WORD("pad", "\x00", 0),
	WORD("psb", "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82", 0),
	WORD("psbend", "\x02\x23", 0),
	WORD("mode16", "\x99\x00", 0),
	WORD("mode32", "\x99\x02", 0),
	WORD("mode64", "\x99\x01", 0),
	WORD("mode64+if", "\x99\x05", 0),
	WORD("xbegin", "\x99\x21", 0),
	WORD("xend", "\x99\x20", 0),
	WORD("xabort", "\x99\x22", 0),
	WORD("pip", "\x02\x43", 6),
	WORD("vmcs", "\x02\xc8", 5),
	WORD("stop", "\x02\x83", 0),
	WORD("mnt", "\x02\xc3\x88", 8),
	WORD("cbr", "\x02\x03", 2),
	WORD("tsc", "\x19", 7),
	WORD("tma", "\x02\x73", 5), /* FastCounter << 24 | CTC */
	WORD("mtc", "\x59", 1),
	WORD("ovf", "\x02\xf3", 0),
	WORD("ptw4", "\x02\x12", 4),
	WORD("ptw8", "\x02\x32", 8),
	WORD("ptw4+ip", "\x02\x92", 4),
	WORD("ptw8+ip", "\x02\xb2", 8),
	WORD("exstop", "\x02\x62", 0),
	WORD("exstop+ip", "\x02\xe2", 0),
	WORD("mwait", "\x02\xc2", 8),
	WORD("pwre", "\x02\x22", 2),
	WORD("pwrx", "\x02\xa2", 5),
	WORD("bbp", "\x02\x63", 1), /* SZ << 7 | Type */
	WORD("bip4", "\x0c", 4), /* both with ID 1 */
	WORD("bip8", "\x0c", 8),
	WORD("bep", "\x02\x33", 0),
	WORD("bep+ip", "\x02\xb3", 0),
	WORD("cfe", "\x02\x13", 2), /* Vector << 8 | IP << 7 | Type */
	WORD("evd-pfa", "\x02\x53\x00", 8),
	WORD("trig", "\xd9\x00", 1),
	WORD("trig+ip", "\xd9\x80", 1),
	WORD("trig+icnt", "\xd9\x40", 3),
	{},
};

static const struct word ip_packets[] = {
	WORD("tip", "\x0d", 0),
	WORD("pge", "\x11", 0),
	WORD("pgd", "\x01", 0),
	WORD("fup", "\x1d", 0),
	{},
};

/* The payload is a displacement. */
static const struct word instructions[] = {
	WORD("nop", "\x90", 0),
	WORD("nop5", "\x0f\x1f\x44\x00\x00", 0),
	WORD("mov-imm", "\xb8\x90\x90\x90\x90", 0), /* in 16-bit code, mov and two nops */
	WORD("rex", "\x48", 0), /* in 32-bit code, dec */
	WORD("jcc", "\x0f\x84", 4),
	WORD("loop", "\xe2", 1),
	WORD("jmp", "\xe9", 4),
	WORD("call", "\xe8", 4),
	WORD("xbegin", "\xc7\xf8", 4),
	WORD("xend", "\x0f\x01\xd5", 0),
	WORD("jmp*", "\xff\xe0", 0),
	WORD("call*", "\xff\xd0", 0),
	WORD("ljmp*", "\xff\x28", 0),
	WORD("lcall*", "\xff\x18", 0),
	WORD("ret", "\xc3", 0),
	WORD("lret", "\xcb", 0),
	WORD("int", "\xcd\x80", 0),
	WORD("iret", "\x48\xcf", 0),
	WORD("eretu", "\xf3\x0f\x01\xca", 0),
	WORD("syscall", "\x0f\x05", 0),
	WORD("sysret", "\x48\x0f\x07", 0),
	WORD("vmresume", "\x0f\x01\xc3", 0),
	WORD("mov-cr3", "\x0f\x22\xd8", 0),
	WORD("ptwrite", "\xf3\x0f\xae\xe0", 0),
	WORD("cli", "\xfa", 0),
	WORD("invalid", "\x06", 0),
	{},
};

static const struct word *find(const struct word *words, const char *name, bool must)
{
	for (; words->name; words++)
		if (!strcmp(words->name, name))
			return words;
	if (must)
		errx(1, "cannot spell '%s'", name);
	return NULL;
}

void bytes__put(struct bytes *bytes, u64 value, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		u8 *byte = vec_push(&bytes->all);

		if (!byte)
			errx(1, "out of memory");
		*byte = value >> 8 * i;
	}
}

static void put_word(struct bytes *bytes, const struct word *word, u64 payload)
{
	for (size_t i = 0; i < word->opcode_size; i++)
		bytes__put(bytes, word->opcode[i], 1);
	bytes__put(bytes, payload, word->payload_size);
}

static void put_tnt(struct bytes *trace, const char *letters, bool is_long)
{
	u64 bits = 1;

	for (; letters && *letters; letters++)
		bits = bits << 1 | (*letters == 'T');
	bytes__put(trace, is_long ? bits << 16 | 0xa302 : bits << 1, is_long ? 8 : 1);
}

static void put_cyc(struct bytes *trace, u64 cycles)
{
	bytes__put(trace, cycles << 3 | (cycles >> 5 ? 7 : 3), 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		bytes__put(trace, cycles << 1 | !!(cycles >> 7), 1);
}

static void put_raw(struct bytes *bytes, char *text)
{
	for (char *byte; (byte = strtok_r(NULL, " ", &text));)
		bytes__put(bytes, strtoul(byte, NULL, 16), 1);
}

static void put_packet(struct bytes *trace, char *text)
{
	static const u8 ip_sizes[8] = { 0, 2, 4, 6, 6, 0, 8, 0 };
	char *name = strtok_r(text, " ", &text), *operand = strtok_r(NULL, " ", &text);
	u64 value = operand ? strtoull(operand, NULL, 16) : 0;
	char *ip_bytes = name;
	const struct word *ip = find(ip_packets, strsep(&ip_bytes, "/"), false);

	if (ip) {
		unsigned int form = ip_bytes ? *ip_bytes & 7 : operand ? 3 : 0;

		bytes__put(trace, *ip->opcode | form << 5, 1);
		bytes__put(trace, value, ip_sizes[form]);
	} else if (strstr(name, "tnt")) {
		put_tnt(trace, operand, *name == 'l');
	} else if (!strcmp(name, "cyc")) {
		put_cyc(trace, value);
	} else if (!strcmp(name, "raw")) {
		bytes__put(trace, value, 1);
		put_raw(trace, text);
	} else {
		put_word(trace, find(packets, name, true), value);
	}
}

static char *expand(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		errx(1, "out of memory");
	return text;
}

/* The next part of *@rest that is not blank. */
static char *next_part(char **rest)
{
	char *part;

	while ((part = strsep(rest, ";")) && !part[strspn(part, " ")])
		;
	return part;
}

void spell__trace(struct bytes *trace, const char *format, ...)
{
	char *text, *rest, *part;
	va_list args;

	va_start(args, format);
	text = expand(format, args);
	va_end(args);
	for (rest = text; (part = next_part(&rest));)
		put_packet(trace, part);
	free(text);
}

void spell__code(struct bytes *code, u64 base, const char *format, ...)
{
	char *text, *rest, *part;
	va_list args;

	va_start(args, format);
	text = expand(format, args);
	va_end(args);
	for (rest = text; (part = next_part(&rest));) {
		const struct word *word;
		const char *name;

		if (strchr(part, ':')) {
			u64 at = strtoull(strsep(&part, ":"), NULL, 16) - base;

			if (at < code->all.len)
				errx(1, "code overlaps before '%s'", part);
			while (code->all.len < at)
				put_word(code, find(instructions, "invalid", true), 0);
		}
		name = strtok_r(part, " ", &part);
		if (!strcmp(name, "raw")) {
			put_raw(code, part);
			continue;
		}
		word = find(instructions, name, true);
		put_word(code, word,
			 strtoull(part, NULL, 16) - base - code->all.len - word->opcode_size -
				 word->payload_size);
	}
	free(text);
}
