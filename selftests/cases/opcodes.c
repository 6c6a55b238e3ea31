// SPDX-License-Identifier: GPL-2.0
/*
 * opcodes 32|64: prints assembly with every opcode of the VEX, EVEX, REX2 and three-byte maps, in
 * several forms. Each has a label that holds rtit's opinion of it: iN_SIZE_FALLBACK_BRANCH, where
 * FALLBACK is the size by the encoding rules alone. A size of 0 means unknown.
 */
#include <stdio.h>
#include <string.h>
#include "flow/encoding.h"

static enum exec_mode mode;

static void print(const u8 bytes[ENCODING_ROOM])
{
	static unsigned int count;
	struct insn insn;

	if (!insn__decode(mode, 0, bytes, INSN_MAX_SIZE, &insn))
		insn = (struct insn){};
	printf("i%u_%u_%zu_%d: .byte 0", count++, insn.size, encoding__size(mode, bytes),
	       insn_is_branch(insn.kind));
	for (int i = 0; i < INSN_MAX_SIZE; i++)
		printf("%s%u", i ? "," : "+", bytes[i]);
	putchar('\n');
}

/* Every opcode after @prefix, with each value of ModR/M's reg, and each kind of operand in turn. */
static void print_opcodes(const u8 *prefix, size_t size)
{
	static const u8 memory[][2] = { { 0x00 },	{ 0x05 },	{ 0x06 },
					{ 0x04, 0x0c }, { 0x04, 0x0d }, { 0x40 },
					{ 0x44, 0x0c }, { 0x80 },	{ 0x84, 0x0c } };
	static unsigned int turn;
	u8 bytes[ENCODING_ROOM] = {};

	memcpy(bytes, prefix, size);
	for (unsigned int form = 0; form < 256 * 16; form++) {
		const u8 *operand = form & 8 ? memory[turn++ % ARRAY_SIZE(memory)] :
					       (const u8[]){ 0xc0 | (turn & 7), 0 };

		bytes[size] = form / 16;
		bytes[size + 1] = operand[0] | (form & 7) << 3;
		bytes[size + 2] = operand[1];
		print(bytes);
	}
}

#define PRINT(...) print_opcodes((const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

int main(int argc, char **argv)
{
	static const u8 legacy[] = { 0x2e, 0x66, 0xf3, 0xf2 };

	mode = argc == 2 && !strcmp(argv[1], "32") ? MODE_32 : MODE_64;
	for (u8 pp = 0; pp < 4; pp++) {
		PRINT(legacy[pp], 0x0f, 0x38);
		PRINT(legacy[pp], 0x0f, 0x3a);
		PRINT(0xc5, 0xf8 | pp);
		for (int w = 0; w < 2; w++) {
			for (u8 map = 1; map < 8; map++) {
				PRINT(0xc4, 0xe0 | map, w << 7 | 0x78 | pp);
				PRINT(0xc4, 0xe0 | map, w << 7 | 0x7c | pp);
				PRINT(0x62, 0xf0 | map, w << 7 | 0x7c | pp, 0x08);
				/* In map 4, this is the form with a new destination. */
				PRINT(0x62, 0xf0 | map, w << 7 | 0x7c | pp, map == 4 ? 0x18 : 0x48);
			}
			for (int map = 0; map < 2 && mode == MODE_64; map++)
				PRINT(legacy[pp], 0xd5, map << 7 | w << 3 | 0x10);
		}
	}
	return 0;
}
