// SPDX-License-Identifier: GPL-2.0
/* Packets to bytes: TNT packing, deferred TIPs, IP compression and padding. */
#include <string.h>

#include "packet.h"

#define SHORT_TNT_BITS 6
#define LONG_TNT_BITS  47
#define WORD_SIZE      8
#define PSB_SIZE       16

static void emit(struct vcpu *v, const void *bytes, size_t size)
{
	if (!v->encoder.overflow)
		output_write(v, bytes, size);
}

/* A packet of @size bytes follows. */
static void pad_for(struct vcpu *v, size_t size)
{
	static const u8 pads[WORD_SIZE];
	size_t used = output_offset(v) % WORD_SIZE;

	if ((profile->quirks & QUIRK_PADS_WORDS) && used && used + size > WORD_SIZE)
		emit(v, pads, WORD_SIZE - used);
}

static void emit_packet(struct vcpu *v, unsigned int header, u64 payload, size_t size)
{
	size_t header_size = header > UINT8_MAX ? 2 : 1;

	pad_for(v, header_size + size);
	emit(v, &header, header_size);
	emit(v, &payload, size);
}

/* IPBytes 1, 2 and 3 mean 1, 2 and 3 16-bit words of IP; with 3, the IP is sign-extended. */
static void emit_ip(struct vcpu *v, enum packet type, u64 ip)
{
	struct encoder *encoder = &v->encoder;
	u64 changed = encoder->last_ip_valid ? ip ^ encoder->last_ip : ~0ULL;
	size_t words = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;

	emit_packet(v, type | words << 5, ip, 2 * words);
	encoder->last_ip = ip;
	encoder->last_ip_valid = true;
}

void packet_start(struct vcpu *v)
{
	bool long_tnt = (profile->quirks & QUIRK_DEFERS_TIPS) && !(v->rtit.ctl & CTL_CYC_EN);

	v->encoder = (struct encoder){
		.tnt = 1,
		.tnt_full = BIT(long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS),
	};
}

/* Send the TNT bits so far, then the TIPs that waited for them. */
void packet_flush(struct vcpu *v)
{
	struct encoder *encoder = &v->encoder;

	if (!packet_tnt_pending(v))
		return;
	if (encoder->tnt < BIT(SHORT_TNT_BITS + 1))
		emit_packet(v, encoder->tnt << 1, 0, 0);
	else
		emit_packet(v, PACKET_LONG_TNT, encoder->tnt, 6);
	encoder->tnt = 1;
	for (unsigned int i = 0; i < encoder->deferred_count; i++)
		emit_ip(v, PACKET_TIP, encoder->deferred[i]);
	encoder->deferred_count = 0;
}

void packet_tnt(struct vcpu *v, bool taken)
{
	v->encoder.tnt = v->encoder.tnt << 1 | taken;
	if (v->encoder.tnt >= v->encoder.tnt_full)
		packet_flush(v);
}

/* A header, then the low @size bytes of @payload. */
void packet_put(struct vcpu *v, unsigned int header, u64 payload, size_t size)
{
	packet_flush(v);
	emit_packet(v, header, payload, size);
}

void packet_ip(struct vcpu *v, enum packet type, u64 ip)
{
	packet_flush(v);
	emit_ip(v, type, ip);
}

/* The TIP of an indirect JMP or CALL may follow a TNT packet that holds later branches too. */
void packet_deferrable_tip(struct vcpu *v, u64 ip)
{
	struct encoder *encoder = &v->encoder;

	if (encoder->tnt_full == BIT(LONG_TNT_BITS) && packet_tnt_pending(v) &&
	    encoder->deferred_count < MAX_DEFERRED)
		encoder->deferred[encoder->deferred_count++] = ip;
	else
		packet_ip(v, PACKET_TIP, ip);
}

/* Five bits in the first byte and seven in each further one, with a flag that more follow. */
void packet_cyc(struct vcpu *v, u64 cycles)
{
	u64 rest = cycles >> 5;
	size_t size = 1;

	for (u64 more = rest; more; more >>= 7)
		size++;
	packet_flush(v);
	pad_for(v, size);
	packet_put(v, (cycles & 0x1f) << 3 | (rest ? 4 : 0) | 3, 0, 0);
	for (; rest; rest >>= 7)
		emit_packet(v, (rest & 0x7f) << 1 | (rest > 0x7f), 0, 0);
}

void packet_evd(struct vcpu *v, u8 type, u64 payload)
{
	packet_flush(v);
	pad_for(v, 3 + sizeof(payload));
	packet_put(v, PACKET_EVD, type, 1);
	emit(v, &payload, sizeof(payload));
}

/* Fill up with PAD, as big cores do when they empty their internal buffer. */
void packet_align(struct vcpu *v, unsigned int alignment)
{
	packet_flush(v);
	if (!(profile->quirks & QUIRK_PADS))
		return;
	for (u64 left = -output_offset(v) % alignment; left; left--)
		emit_packet(v, PACKET_PAD, 0, 0);
}

void packet_psb(struct vcpu *v)
{
	packet_align(v, 4);
	pad_for(v, PSB_SIZE);
	v->output.packet_bytes = 0;
	for (int i = 0; i < PSB_SIZE / 2; i++)
		emit_packet(v, PACKET_PSB, 0, 0);
	v->encoder.last_ip_valid = false;
}
