/* SPDX-License-Identifier: GPL-2.0 */
/* A token encodes a packet: the low 48 bits of its IP above a code, or up to six TNT bits. */
#ifndef RTIT_FLOW_TOKEN_H
#define RTIT_FLOW_TOKEN_H

#include "packet/packet.h"

#define TOKEN_TNT_BITS 6
#define TOKEN_IP_BITS  48

enum token_code {
	TOKEN_TIP = 2 << TOKEN_TNT_BITS,
	TOKEN_PGE,
	TOKEN_PGD,
	TOKEN_PGD_BARE, /* without an IP */
	NR_TOKEN_CODES
};

#define ANY_CODE 0xff
/* Added to a code to mark the unconsumed rest of the previous token, not a new packet. */
#define TOKEN_REST 256
#define NR_FORMS   (TOKEN_REST + NR_TOKEN_CODES)

#define LONG_TNT_SIZE 8

/* How to make a token, indexed by a packet's first byte or by a transition's @rest. */
struct token_forms {
	u64 sizes[NR_FORMS];
	u64 updates[NR_FORMS]; /* the bits of the last IP that it replaces */
	u64 masks[NR_FORMS]; /* last IP & mask is the token; 0 if token__read() is needed */
	u32 after_packet[256]; /* a bit for each byte after it; 0 if it cannot begin a match */
};

/* The second lacks TIP.PGE, for a trace in which another thread may be running there. */
extern struct token_forms token_forms[2];

static inline u64 token__of(u64 ip, u8 code)
{
	return (ip & (BIT(TOKEN_IP_BITS) - 1)) << 8 | code;
}

static inline u64 token__ip(u64 token)
{
	return (s64)(token << (56 - TOKEN_IP_BITS)) >> (64 - TOKEN_IP_BITS);
}

static inline bool token__can_hold(u64 ip)
{
	return token__ip(token__of(ip, 0)) == ip;
}

/* Take the next token's worth of bits from *@tnt. */
static inline u64 token__from_tnt(u64 *tnt)
{
	u64 bits = *tnt;

	if (bits < TOKEN_TIP) {
		*tnt = TNT_EMPTY;
		return bits;
	}
	return tnt__take(tnt, TOKEN_TNT_BITS);
}

/* The bits of the long TNT at @p. Returns 0 for any other packet, or if it has none. */
static inline u64 long_tnt_at(const u8 *p)
{
	u64 word = load_le64(p);

	return (u16)word == (OPCODE_LONG_TNT << 8 | OPCODE_EXTENDED) && word >> 16 > TNT_EMPTY ?
		       word >> 16 :
		       0;
}

/*
 * Consume the packet at *@at and return its token. *@last_ip is a token with ANY_CODE. Returns 0,
 * with no effect, if the packet is not a token. It may read nine bytes.
 */
static inline u64 token__read(const u8 **at, u64 *last_ip)
{
	const u8 *p = *at;
	unsigned int form = p[0], ip_bytes = p[0] & 1 ? p[0] >> 5 : 0;
	bool whole = ip_bytes == IP_BYTES_FULL;

	/* The other long forms of an IP are often the same as the sign-extended one. */
	if (whole ? token__can_hold(load_le64(p + 1)) :
		    ip_bytes == 4 && !((load_le64(p) ^ *last_ip) & BIT(TOKEN_IP_BITS + 7)))
		form = 3 << 5 | (p[0] & OPCODE_IP_MASK);
	if (!token_forms->masks[form])
		return 0;
	*at += token_forms->sizes[form] + 2 * whole;
	*last_ip ^= (*last_ip ^ load_le64(p)) & token_forms->updates[form];
	return *last_ip & token_forms->masks[form];
}

#endif
