// SPDX-License-Identifier: GPL-2.0
/* The rules are in volume 2 of Intel's manual, chapter 2, and in the APX specification. */
#include <string.h>
#include "flow/encoding.h"

#define ESCAPE	     0x0f
#define ADDRESS_SIZE 0x67
#define REX	     0x40
#define REX2	     0xd5
#define VEX2	     0xc5
#define VEX3	     0xc4
#define EVEX	     0x62

#define REX2_MAP1 0x80
#define REX_W	  0x08
#define JMPABS	  0xa1

struct prefixes {
	size_t size;
	bool address_size;
	bool rex;
	bool excludes_vex; /* a prefix that VEX and EVEX hold in their own bits */
};

static bool is_one_of(u8 byte, const char *set)
{
	return byte && strchr(set, byte);
}

static struct prefixes read_prefixes(enum exec_mode mode, const u8 *bytes)
{
	struct prefixes found = {};

	for (; found.size < INSN_MAX_SIZE; found.size++) {
		u8 byte = bytes[found.size];
		bool rex = mode == MODE_64 && (byte & 0xf0) == REX;

		if (rex || is_one_of(byte, "\x66\xf0\xf2\xf3"))
			found.excludes_vex = true;
		else if (!is_one_of(byte, "\x26\x2e\x36\x3e\x64\x65\x67"))
			break;
		found.address_size |= byte == ADDRESS_SIZE;
		found.rex = rex;
	}
	return found;
}

/* The ModR/M byte, with its SIB byte and displacement. */
static size_t operand_size(const u8 *modrm, bool address16)
{
	unsigned int mod = *modrm >> 6, rm = *modrm & 7;
	bool sib = rm == 4 && !address16;
	bool absolute = address16 ? rm == 6 : (sib ? modrm[1] & 7 : rm) == 5;

	if (mod == 3)
		return 1;
	if (mod == 1)
		return 2 + sib;
	return 1 + sib + (mod == 2 || absolute ? (address16 ? 2 : 4) : 0);
}

/* Map 4 has APX's forms of the general-purpose instructions. @payload follows the EVEX byte. */
static size_t map4_immediate_size(const u8 *payload, const u8 *opcode)
{
	bool is_test = (opcode[1] >> 3 & 7) < 2;
	bool operand16 = (payload[1] & 0x83) == 1;

	if (is_one_of(*opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") || (*opcode == 0xf6 && is_test))
		return 1;
	if (*opcode == 0x69 || *opcode == 0x81 || (*opcode == 0xf7 && is_test))
		return operand16 ? 2 : 4;
	return 0;
}

/* From the VEX or EVEX byte at @at on, or 0 for an unknown map. */
static size_t vector_size(const u8 *at, bool address16)
{
	size_t prefix = *at == VEX2 ? 2 : *at == VEX3 ? 3 : 4;
	unsigned int map = *at == VEX2 ? 1 : at[1] & (*at == VEX3 ? 0x1f : 7);
	size_t size = prefix + 1 + operand_size(at + prefix + 1, address16);

	switch (map) {
	case 1:
		/* VZEROUPPER's opcode is the only one without a ModR/M byte. */
		if (at[prefix] == 0x77)
			return 0;
		return size + is_one_of(at[prefix], "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
	case 2:
	case 5:
	case 6:
		return size;
	case 3:
		return size + 1;
	case 4:
		return *at == EVEX ? size + map4_immediate_size(at + 1, at + prefix) : 0;
	case 7:
		return size + 4;
	default:
		return 0;
	}
}

/* From the 0F byte at @at on. New instructions go into the three-byte maps, or these groups. */
static size_t escaped_size(const u8 *at, bool address16)
{
	if (at[1] == 0x38 || at[1] == 0x3a)
		return 3 + operand_size(at + 3, address16) + (at[1] == 0x3a);
	if (!at[1] || is_one_of(at[1], "\x01\xae\xc7"))
		return 2 + operand_size(at + 2, address16);
	return 0;
}

size_t encoding__size(enum exec_mode mode, const u8 bytes[ENCODING_ROOM])
{
	const struct prefixes prefixes = read_prefixes(mode, bytes);
	bool address16 = mode != MODE_64 && (mode == MODE_16) != prefixes.address_size;
	const u8 *at = bytes + prefixes.size;
	size_t size = 0;

	/*
	 * Outside 64-bit mode, these bytes are LES, LDS and BOUND unless a register form follows.
	 */
	if (*at == VEX2 || *at == VEX3 || *at == EVEX) {
		if (!prefixes.excludes_vex && (mode == MODE_64 || at[1] >= 0xc0))
			size = vector_size(at, address16);
	} else if (*at == ESCAPE) {
		size = escaped_size(at, address16);
	}
	return size ? prefixes.size + size : 0;
}

/*
 * REX2 is not allowed before a prefix or an escape, nor in the rows that have no register operand.
 */
static bool allows_rex2(bool map1, u8 opcode)
{
	if (map1)
		return !is_one_of(opcode >> 4, "\x03\x08");
	return !is_one_of(opcode >> 4, "\x04\x07\x0a\x0e") &&
	       !is_one_of(opcode,
			  "\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\xc4\xc5\xd5\xf0\xf2\xf3");
}

int encoding__without_rex2(const u8 bytes[ENCODING_ROOM], u8 legacy[ENCODING_ROOM])
{
	const struct prefixes prefixes = read_prefixes(MODE_64, bytes);
	const u8 *at = bytes + prefixes.size;
	bool map1 = at[1] & REX2_MAP1;
	u8 *out = mempcpy(legacy, bytes, prefixes.size);

	if (*at != REX2 || prefixes.rex)
		return -1;
	/*
	 * The trace gives the target of a JMPABS in a TIP, as for "jmp *%rax", which has 2 bytes.
	 */
	if (!map1 && at[2] == JMPABS && !(at[1] & REX_W)) {
		out[0] = 0xff;
		out[1] = 0xe0;
		return 3 + sizeof(u64) - 2;
	}
	if (!allows_rex2(map1, at[2]))
		return -1;
	*out++ = REX | (at[1] & 0x0f);
	if (map1)
		*out++ = ESCAPE;
	memcpy(out, at + 2, INSN_MAX_SIZE);
	return !map1;
}
