/* SPDX-License-Identifier: GPL-2.0 */
/* Bytes to packets. */
#ifndef RTIT_PACKET_PACKET_H
#define RTIT_PACKET_PACKET_H

#include <string.h>
#include "util/types.h"

#define PACKET_MAX_SIZE 16
#define PSB_SIZE	16
#define MTC_SIZE	2

/* Opcodes that the fast paths also use. */
#define OPCODE_EXTENDED 0x02
#define OPCODE_TIP	0x0d
#define OPCODE_TIP_PGE	0x11
#define OPCODE_TIP_PGD	0x01
#define OPCODE_IP_MASK	0x1f
#define OPCODE_MTC	0x59
#define OPCODE_CYC	0x03
#define OPCODE_CYC_EXP	0x04
#define OPCODE_LONG_TNT 0xa3
#define OPCODE_OVF	0xf3

#define IP_BYTES_FULL 6

enum packet_type {
	PACKET_BAD,
	PACKET_PAD,
	PACKET_TNT, /* payload: the bits, oldest highest, under a stop bit */
	PACKET_LONG_TNT,
	PACKET_TIP, /* detail: IPBytes */
	PACKET_TIP_PGE,
	PACKET_TIP_PGD,
	PACKET_FUP,
	PACKET_MODE_EXEC, /* payload: MODE_EXEC_* */
	PACKET_MODE_TSX, /* payload: MODE_TSX_* */
	PACKET_PIP, /* payload: CR3; detail: NR */
	PACKET_VMCS,
	PACKET_TRACE_STOP,
	PACKET_MNT,
	PACKET_CBR,
	PACKET_TSC,
	PACKET_TMA, /* payload: CTC; detail: FastCounter */
	PACKET_MTC,
	PACKET_CYC,
	PACKET_OVF,
	PACKET_PSB,
	PACKET_PSBEND,
	PACKET_PTW,
	PACKET_EXSTOP,
	PACKET_MWAIT,
	PACKET_PWRE,
	PACKET_PWRX,
	PACKET_BBP, /* payload: Type; detail: the size of a BIP's payload */
	PACKET_BIP, /* detail: ID */
	PACKET_BEP,
	PACKET_CFE, /* payload: Vector; detail: Type */
	PACKET_EVD, /* detail: Type */
	PACKET_TRIG, /* payload: TRBV, and ICNT from bit 8; detail: TRIG_* */
	NR_PACKET_TYPES
};

#define MODE_EXEC_CS_L	 BIT(0)
#define MODE_EXEC_CS_D	 BIT(1)
#define MODE_EXEC_IF	 BIT(2)
#define MODE_TSX_IN_TX	 BIT(0)
#define MODE_TSX_TXABORT BIT(1)
#define TRIG_MULT	 BIT(5)
#define TRIG_ICNTV	 BIT(6)

/* The packet sequences within which a packet may appear. */
enum packet_place {
	PLACE_PSB = 1 << 0, /* between PSB and PSBEND */
	PLACE_TRANSFER = 1 << 1, /* between a FUP and its TIP */
	PLACE_BLOCK = 1 << 2, /* between BBP and BEP, without ending the block */
};

struct packet {
	u64 payload;
	u16 detail;
	u8 type;
	u8 size;
	bool fup_follows; /* the IP bit */
};

/* What the meaning of the next bytes depends on. */
struct packet_context {
	unsigned int errata;
	u8 bip_size; /* 0 outside a block */
};

/* As packet__parse(), always by the table of formats. */
size_t packet__parse_any(struct packet_context *context, const u8 *bytes, size_t size,
			 struct packet *packet);

const char *packet__name(enum packet_type type);
bool packet__is_allowed(enum packet_type type, enum packet_place place);

/* Format @packet as perf does, and return the length. @text has room for PACKET_TEXT_SIZE. */
#define PACKET_TEXT_SIZE 128
size_t packet__describe(const struct packet *packet, char *text);

/*
 * Return the offset of the first PSB, and set *@found. In a longer run of the pattern, the PSB is
 * the last 16 bytes. If no PSB is certain, clear *@found and return the offset from which more
 * input could still complete one.
 */
size_t packet__find_psb(const u8 *bytes, size_t size, bool *found);

static inline u64 load_le64(const u8 *bytes)
{
	u64 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/*
 * Read the packet at @bytes and return its size, or 0 if it needs more than @size bytes. Invalid
 * bytes give a one-byte PACKET_BAD.
 */
static inline size_t packet__parse(struct packet_context *context, const u8 *bytes, size_t size,
				   struct packet *packet)
{
	unsigned int ip_bytes;

	if (unlikely(size <= sizeof(u64) || context->bip_size))
		return packet__parse_any(context, bytes, size, packet);
	ip_bytes = bytes[0] >> 5;
	if (!(bytes[0] & 1) && bytes[0] > OPCODE_EXTENDED)
		*packet = (struct packet){ bytes[0] >> 1, 0, PACKET_TNT, 1, false };
	else if ((bytes[0] & OPCODE_IP_MASK) == OPCODE_TIP && ip_bytes <= 3)
		*packet = (struct packet){ load_le64(bytes + 1) & (BIT(16 * ip_bytes) - 1),
					   ip_bytes, PACKET_TIP, 1 + 2 * ip_bytes, false };
	else
		return packet__parse_any(context, bytes, size, packet);
	return packet->size;
}

/* The number of PADs at @bytes, up to 7. At least 8 bytes must be readable. */
static inline size_t packet__count_pads(const u8 *bytes)
{
	return (unsigned int)__builtin_ctzll(load_le64(bytes) | BIT(63)) / 8;
}

/* The IP of a TIP, TIP.PGE, TIP.PGD or FUP whose IPBytes is not 0. */
static inline u64 packet__ip(const struct packet *packet, u64 last_ip)
{
	switch (packet->detail) {
	case 1:
		return (last_ip & ~UINT64_C(0xffff)) | packet->payload;
	case 2:
		return (last_ip & ~UINT64_C(0xffffffff)) | packet->payload;
	case 3:
		return (s64)(packet->payload << 16) >> 16;
	case 4:
		return (last_ip & ~UINT64_C(0xffffffffffff)) | packet->payload;
	default:
		return packet->payload;
	}
}

/* The number of bits below the stop bit of @tnt. */
static inline unsigned int tnt__count(u64 tnt)
{
	return 63 - __builtin_clzll(tnt);
}

/* Remove the oldest @n bits from *@tnt, and return them under a stop bit of their own. */
static inline u64 tnt__take(u64 *tnt, unsigned int n)
{
	unsigned int left = tnt__count(*tnt) - n;
	u64 taken = *tnt >> left;

	*tnt = (*tnt & (BIT(left) - 1)) | BIT(left);
	return taken;
}

#define TNT_EMPTY 1

#endif
