// SPDX-License-Identifier: GPL-2.0
/* Every packet of the manual is one row of formats[]. */
#include <inttypes.h>
#include <stdio.h>
#include "packet/errata.h"
#include "packet/packet.h"

#define IP_BIT		BIT(7)
#define OPCODE_MODE	0x99
#define OPCODE_MNT	0x88
#define OPCODE_BIP	0x04
#define OPCODE_BIP_MASK 0x07
#define TMA_RESERVED	UINT64_C(0xfe00ff0000)
#define CYC_MAX_SIZE	10

struct packet_input {
	const u8 *bytes;
	size_t size;
	const struct packet_context *context;
};

enum verdict {
	GOOD,
	BAD,
	SHORT
};

struct format {
	const char *name;
	u16 opcode; /* above 0xff, OPCODE_EXTENDED and the second byte */
	u8 ignored; /* the bits of the opcode's last byte that are payload */
	u8 size; /* at least; the payload is what follows the opcode, up to 8 bytes */
	u8 places;
	/* Split the payload into its fields and check them. */
	enum verdict (*refine)(struct packet *packet, const struct packet_input *in);
	int (*describe)(const struct packet *packet, char *text);
};

#define say(text, ...) snprintf(text, PACKET_TEXT_SIZE - 16, __VA_ARGS__)

/* Make the payload the @size bytes at @offset, with which the packet ends. */
static enum verdict load(struct packet *packet, const struct packet_input *in, size_t offset,
			 size_t size)
{
	if (in->size < offset + size)
		return SHORT;
	packet->size = offset + size;
	packet->payload = 0;
	if (likely(in->size >= offset + sizeof(u64)))
		packet->payload = load_le64(in->bytes + offset);
	else
		memcpy(&packet->payload, in->bytes + offset, size);
	if (size < sizeof(u64))
		packet->payload &= BIT(8 * size) - 1;
	return GOOD;
}

static int describe_payload(const struct packet *packet, char *text)
{
	return say(text, " 0x%" PRIx64, packet->payload);
}

static enum verdict refine_tnt(struct packet *packet, const struct packet_input *in)
{
	if (packet->type == PACKET_TNT)
		packet->payload = in->bytes[0] >> 1;
	return packet->payload ? GOOD : BAD;
}

static int describe_tnt(const struct packet *packet, char *text)
{
	unsigned int count = tnt__count(packet->payload), len = 0;

	text[len++] = ' ';
	for (unsigned int i = count; i--;)
		text[len++] = packet->payload & BIT(i) ? 'T' : 'N';
	text[len++] = ' ';
	text[len++] = '(';
	if (count > 9)
		text[len++] = '0' + count / 10;
	text[len++] = '0' + count % 10;
	text[len++] = ')';
	return len;
}

static enum verdict refine_ip(struct packet *packet, const struct packet_input *in)
{
	static const s8 sizes[8] = { 0, 2, 4, 6, 6, -1, 8, -1 };

	packet->detail = in->bytes[0] >> 5;
	return sizes[packet->detail] < 0 ? BAD : load(packet, in, 1, sizes[packet->detail]);
}

static int describe_ip(const struct packet *packet, char *text)
{
	return packet->detail ? describe_payload(packet, text) : say(text, " no ip");
}

/* The two share an opcode, and the leaf in the payload's top bits tells them apart. */
static enum verdict refine_mode(struct packet *packet, const struct packet_input *in __maybe_unused)
{
	unsigned int leaf = packet->payload >> 5;

	packet->type = leaf ? PACKET_MODE_TSX : PACKET_MODE_EXEC;
	packet->payload &= leaf ? 3 : 7;
	return leaf > 1 || (packet->payload & 3) == 3 ? BAD : GOOD;
}

static int describe_exec(const struct packet *packet, char *text)
{
	static const int bits[] = { [0] = 16, [MODE_EXEC_CS_L] = 64, [MODE_EXEC_CS_D] = 32, 0 };

	return say(text, " IF:%d %d", !!(packet->payload & MODE_EXEC_IF),
		   bits[packet->payload & 3]);
}

static int describe_tsx(const struct packet *packet, char *text)
{
	return say(text, " TXAbort:%d InTX:%d", !!(packet->payload & MODE_TSX_TXABORT),
		   !!(packet->payload & MODE_TSX_IN_TX));
}

static enum verdict refine_pip(struct packet *packet, const struct packet_input *in __maybe_unused)
{
	packet->detail = packet->payload & 1;
	packet->payload = packet->payload >> 1 << 5;
	return GOOD;
}

/* perf shows CR3 as the packet has it, without its five low bits. */
static int describe_pip(const struct packet *packet, char *text)
{
	return say(text, " 0x%" PRIx64 " (NR=%d)", packet->payload >> 5, packet->detail);
}

static enum verdict refine_mnt(struct packet *packet, const struct packet_input *in)
{
	return packet->payload == OPCODE_MNT ? load(packet, in, 3, 8) : BAD;
}

static enum verdict refine_tma(struct packet *packet, const struct packet_input *in)
{
	if ((packet->payload & TMA_RESERVED) && (in->context->errata & ERRATUM_SKZ84)) {
		packet->type = PACKET_PAD;
		return load(packet, in, packet->size + 1, 0);
	}
	packet->detail = packet->payload >> 24 & 0x1ff;
	packet->payload &= 0xffff;
	return GOOD;
}

static int describe_tma(const struct packet *packet, char *text)
{
	return say(text, " CTC 0x%" PRIx64 " FC 0x%x", packet->payload, packet->detail);
}

static enum verdict refine_cyc(struct packet *packet, const struct packet_input *in)
{
	bool more = in->bytes[0] & OPCODE_CYC_EXP;

	packet->payload = in->bytes[0] >> 3;
	if (more && (in->context->errata & ERRATUM_SKD007) && in->size > 1 &&
	    in->bytes[1] == OPCODE_EXTENDED) {
		if (in->size < 3)
			return SHORT;
		more = in->bytes[2] != OPCODE_OVF;
	}
	for (unsigned int shift = 5; more; shift += 7) {
		if (packet->size == CYC_MAX_SIZE)
			return BAD;
		if (packet->size == in->size)
			return SHORT;
		packet->payload |= (u64)(in->bytes[packet->size] >> 1) << shift;
		more = in->bytes[packet->size++] & 1;
	}
	return GOOD;
}

static const u8 psb_pattern[PSB_SIZE] = { 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82,
					  2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82 };

static enum verdict refine_psb(struct packet *packet, const struct packet_input *in)
{
	if (memcmp(in->bytes, psb_pattern, MIN(in->size, PSB_SIZE)) != 0)
		return BAD;
	return load(packet, in, PSB_SIZE, 0);
}

static enum verdict refine_ip_bit(struct packet *packet, const struct packet_input *in)
{
	packet->fup_follows = in->bytes[1] & IP_BIT;
	return GOOD;
}

static int describe_ip_bit(const struct packet *packet, char *text)
{
	return say(text, " IP:%d", packet->fup_follows);
}

static enum verdict refine_ptw(struct packet *packet, const struct packet_input *in)
{
	refine_ip_bit(packet, in);
	return load(packet, in, 2, in->bytes[1] & BIT(5) ? 8 : 4);
}

static int describe_ptw(const struct packet *packet, char *text)
{
	return say(text, " 0x%" PRIx64 " IP:%d", packet->payload, packet->fup_follows);
}

static int describe_mwait(const struct packet *packet, char *text)
{
	return say(text, " 0x%" PRIx64 " Hints 0x%x Extensions 0x%x", packet->payload,
		   (u8)packet->payload, (u32)(packet->payload >> 32) & 3);
}

static int describe_pwre(const struct packet *packet, char *text)
{
	u32 value = packet->payload;

	return say(text, " 0x%x HW:%u CState:%u Sub-CState:%u", value, value >> 7 & 1,
		   value >> 12 & 15, value >> 8 & 15);
}

static int describe_pwrx(const struct packet *packet, char *text)
{
	u32 value = packet->payload;

	return say(text, " 0x%" PRIx64 " Last CState:%u Deepest CState:%u Wake Reason 0x%x",
		   packet->payload, value >> 4 & 15, value & 15, value >> 8 & 15);
}

static enum verdict refine_bbp(struct packet *packet, const struct packet_input *in __maybe_unused)
{
	packet->detail = packet->payload & BIT(7) ? 4 : 8;
	packet->payload &= 0x1f;
	return GOOD;
}

static int describe_bbp(const struct packet *packet, char *text)
{
	return say(text, " SZ %d-byte Type 0x%" PRIx64, packet->detail, packet->payload);
}

static enum verdict refine_bip(struct packet *packet, const struct packet_input *in)
{
	packet->detail = in->bytes[0] >> 3;
	return load(packet, in, 1, in->context->bip_size);
}

static int describe_bip(const struct packet *packet, char *text)
{
	return say(text, " ID 0x%02x Value 0x%" PRIx64, packet->detail, packet->payload);
}

static enum verdict refine_cfe(struct packet *packet, const struct packet_input *in __maybe_unused)
{
	packet->fup_follows = packet->payload & IP_BIT;
	packet->detail = packet->payload & 0x1f;
	packet->payload >>= 8;
	return GOOD;
}

static int describe_cfe(const struct packet *packet, char *text)
{
	return say(text, " IP:%d Type 0x%02x Vector 0x%" PRIx64, packet->fup_follows,
		   packet->detail, packet->payload);
}

static enum verdict refine_evd(struct packet *packet, const struct packet_input *in)
{
	packet->detail = packet->payload & 0x3f;
	return load(packet, in, 3, 8);
}

static int describe_evd(const struct packet *packet, char *text)
{
	return say(text, " Type 0x%02x Payload 0x%" PRIx64, packet->detail, packet->payload);
}

static enum verdict refine_trig(struct packet *packet, const struct packet_input *in)
{
	refine_ip_bit(packet, in);
	packet->detail = in->bytes[1] & (TRIG_MULT | TRIG_ICNTV);
	return load(packet, in, 2, packet->detail & TRIG_ICNTV ? 3 : 1);
}

static int describe_trig(const struct packet *packet, char *text)
{
	return say(text, " IP:%d MULT:%d ICNTV:%d TRBV 0x%x ICNT %u", packet->fup_follows,
		   !!(packet->detail & TRIG_MULT), !!(packet->detail & TRIG_ICNTV),
		   (u8)packet->payload, (u16)(packet->payload >> 8));
}

#define EXT(byte) (OPCODE_EXTENDED << 8 | (byte))
#define PSB	  PLACE_PSB
#define XFER	  PLACE_TRANSFER
#define BLOCK	  PLACE_BLOCK
#define ANYWHERE  (PSB | XFER | BLOCK)

/* Where two opcodes overlap, the earlier row wins. */
static const struct format formats[NR_PACKET_TYPES] = {
	[PACKET_BAD] = { "Bad packet!", 0, 0, 0, ANYWHERE, NULL, NULL },
	[PACKET_PAD] = { "PAD", 0x00, 0, 1, ANYWHERE, NULL, NULL },
	[PACKET_TNT] = { "TNT", 0x00, 0xfe, 1, 0, refine_tnt, describe_tnt },
	[PACKET_LONG_TNT] = { "TNT", EXT(OPCODE_LONG_TNT), 0, 8, 0, refine_tnt, describe_tnt },
	[PACKET_TIP] = { "TIP", OPCODE_TIP, 0xe0, 1, XFER, refine_ip, describe_ip },
	[PACKET_TIP_PGE] = { "TIP.PGE", OPCODE_TIP_PGE, 0xe0, 1, XFER, refine_ip, describe_ip },
	[PACKET_TIP_PGD] = { "TIP.PGD", OPCODE_TIP_PGD, 0xe0, 1, XFER, refine_ip, describe_ip },
	[PACKET_FUP] = { "FUP", 0x1d, 0xe0, 1, PSB | BLOCK, refine_ip, describe_ip },
	[PACKET_MODE_EXEC] = { "MODE.Exec", OPCODE_MODE, 0, 2, PSB | XFER, refine_mode,
			       describe_exec },
	[PACKET_MODE_TSX] = { "MODE.TSX", OPCODE_MODE, 0, 2, PSB, refine_mode, describe_tsx },
	[PACKET_PIP] = { "PIP", EXT(0x43), 0, 8, PSB | XFER, refine_pip, describe_pip },
	[PACKET_VMCS] = { "VMCS", EXT(0xc8), 0, 7, PSB | XFER, NULL, describe_payload },
	[PACKET_TRACE_STOP] = { "TraceSTOP", EXT(0x83), 0, 2, 0, NULL, NULL },
	[PACKET_MNT] = { "MNT", EXT(0xc3), 0, 3, ANYWHERE, refine_mnt, describe_payload },
	[PACKET_CBR] = { "CBR", EXT(0x03), 0, 4, ANYWHERE, NULL, describe_payload },
	[PACKET_TSC] = { "TSC", 0x19, 0, 8, PSB | BLOCK, NULL, describe_payload },
	[PACKET_TMA] = { "TMA", EXT(0x73), 0, 7, PSB | BLOCK, refine_tma, describe_tma },
	[PACKET_MTC] = { "MTC", OPCODE_MTC, 0, 2, ANYWHERE, NULL, describe_payload },
	[PACKET_CYC] = { "CYC", OPCODE_CYC, 0xfc, 1, ANYWHERE, refine_cyc, describe_payload },
	[PACKET_OVF] = { "OVF", EXT(OPCODE_OVF), 0, 2, PSB | XFER, NULL, NULL },
	[PACKET_PSB] = { "PSB", EXT(0x82), 0, 2, 0, refine_psb, NULL },
	[PACKET_PSBEND] = { "PSBEND", EXT(0x23), 0, 2, PSB, NULL, NULL },
	[PACKET_PTW] = { "PTWRITE", EXT(0x12), 0xa0, 2, 0, refine_ptw, describe_ptw },
	[PACKET_EXSTOP] = { "EXSTOP", EXT(0x62), 0x80, 2, BLOCK, refine_ip_bit, describe_ip_bit },
	[PACKET_MWAIT] = { "MWAIT", EXT(0xc2), 0, 10, 0, NULL, describe_mwait },
	[PACKET_PWRE] = { "PWRE", EXT(0x22), 0, 4, BLOCK, NULL, describe_pwre },
	[PACKET_PWRX] = { "PWRX", EXT(0xa2), 0, 7, BLOCK, NULL, describe_pwrx },
	[PACKET_BBP] = { "BBP", EXT(0x63), 0, 3, BLOCK, refine_bbp, describe_bbp },
	/* BIP shares opcodes with the short TNT. They mean BIP only inside a packet block. */
	[PACKET_BIP] = { "BIP", OPCODE_BIP, 0xf8, 1, BLOCK, refine_bip, describe_bip },
	[PACKET_BEP] = { "BEP", EXT(0x33), 0x80, 2, 0, refine_ip_bit, describe_ip_bit },
	[PACKET_CFE] = { "CFE", EXT(0x13), 0, 4, 0, refine_cfe, describe_cfe },
	[PACKET_EVD] = { "EVD", EXT(0x53), 0, 3, 0, refine_evd, describe_evd },
	[PACKET_TRIG] = { "TRIG", 0xd9, 0, 3, 0, refine_trig, describe_trig },
};

/* The type of each one-byte opcode, and of each second byte after OPCODE_EXTENDED. */
static u8 types[2][256];

static void __attribute__((constructor)) index_formats(void)
{
	for (unsigned int type = NR_PACKET_TYPES - 1; type > PACKET_BAD; type--)
		for (unsigned int byte = 0; byte < 256; byte++)
			if ((byte & ~formats[type].ignored) == (formats[type].opcode & 0xff))
				types[formats[type].opcode > 0xff][byte] = type;
}

size_t packet__parse_any(struct packet_context *context, const u8 *bytes, size_t size,
			 struct packet *packet)
{
	const struct packet_input in = { bytes, size, context };
	bool extended = size && bytes[0] == OPCODE_EXTENDED;
	const struct format *format;
	enum verdict verdict = BAD;

	if (size <= extended)
		return 0;
	*packet = (struct packet){ .type = types[extended][bytes[extended]] };
	if (context->bip_size && (bytes[0] & OPCODE_BIP_MASK) == OPCODE_BIP)
		packet->type = PACKET_BIP;
	format = &formats[packet->type];
	if (packet->type != PACKET_BAD)
		verdict = load(packet, &in, 1 + extended, format->size - 1 - extended);
	if (verdict == GOOD && format->refine)
		verdict = format->refine(packet, &in);
	if (verdict == SHORT)
		return 0;
	if (verdict == BAD)
		*packet = (struct packet){ .type = PACKET_BAD, .size = 1 };

	if (packet->type == PACKET_BBP)
		context->bip_size = packet->detail;
	else if (!packet__is_allowed(packet->type, PLACE_BLOCK))
		context->bip_size = 0;
	return packet->size;
}

const char *packet__name(enum packet_type type)
{
	return formats[type].name;
}

bool packet__is_allowed(enum packet_type type, enum packet_place place)
{
	return formats[type].places & place;
}

size_t packet__describe(const struct packet *packet, char *text)
{
	const struct format *format = &formats[packet->type];
	char *end = stpcpy(text, format->name);

	if (format->describe)
		end += format->describe(packet, end);
	*end = '\0';
	return end - text;
}

/* Faster than memmem() alone: a PSB covers a whole word, wherever the words begin. */
static const u8 *find_psb_pattern(const u8 *bytes, size_t size)
{
	const u64 even = load_le64((const u8 *)psb_pattern), odd = even >> 8 | even << 56;
	const u8 *psb = NULL;

	for (size_t at = 0; !psb && at + sizeof(u64) <= size; at += sizeof(u64)) {
		u64 word = load_le64(bytes + at);
		size_t from = at - MIN(at, sizeof(u64));

		if (unlikely(word == even || word == odd))
			psb = memmem(bytes + from, MIN(size, at + PSB_SIZE) - from, psb_pattern,
				     PSB_SIZE);
	}
	return psb;
}

size_t packet__find_psb(const u8 *bytes, size_t size, bool *found)
{
	const u8 *end = bytes + size;
	const u8 *psb = find_psb_pattern(bytes, size);

	*found = false;
	if (!psb)
		return size - MIN(size, PSB_SIZE - 1);
	/* The packet before may end in the same two bytes. */
	while (end - psb >= PSB_SIZE + 2 && !memcmp(psb + PSB_SIZE, psb_pattern, 2))
		psb += 2;
	*found = end - psb >= PSB_SIZE + 2;
	return psb - bytes;
}
