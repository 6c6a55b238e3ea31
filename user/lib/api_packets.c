// SPDX-License-Identifier: GPL-2.0
/* The public interface: packets, and their fields. */
#include "analysis/packets.h"
#include "api.h"

#define IP_BYTES_SIGN_EXTENDED 3
#define VMCS_SHIFT	       12

struct last_ip {
	u64 ip;
	bool known;
};

/* Passes the packets to one of the two callbacks, until that has had enough. */
struct relay {
	struct packets_reader reader;
	int (*on_raw)(const struct rtit_packet *packet, void *context);
	int (*on_decoded)(const struct rtit_decoded_packet *packet, void *context);
	void *context;
	int stop_value;
	bool out_of_memory;
	VEC(struct last_ip) last_ips; /* by stream */
};

/* The public numbers are fixed, and ours are not. */
static const u8 types[NR_PACKET_TYPES] = {
	[PACKET_BAD] = RTIT_PACKET_BAD,
	[PACKET_PAD] = RTIT_PACKET_PAD,
	[PACKET_TNT] = RTIT_PACKET_TNT_8,
	[PACKET_LONG_TNT] = RTIT_PACKET_TNT_64,
	[PACKET_TIP] = RTIT_PACKET_TIP,
	[PACKET_TIP_PGE] = RTIT_PACKET_TIP_PGE,
	[PACKET_TIP_PGD] = RTIT_PACKET_TIP_PGD,
	[PACKET_FUP] = RTIT_PACKET_FUP,
	[PACKET_MODE_EXEC] = RTIT_PACKET_MODE_EXEC,
	[PACKET_MODE_TSX] = RTIT_PACKET_MODE_TSX,
	[PACKET_PIP] = RTIT_PACKET_PIP,
	[PACKET_VMCS] = RTIT_PACKET_VMCS,
	[PACKET_TRACE_STOP] = RTIT_PACKET_STOP,
	[PACKET_MNT] = RTIT_PACKET_MNT,
	[PACKET_CBR] = RTIT_PACKET_CBR,
	[PACKET_TSC] = RTIT_PACKET_TSC,
	[PACKET_TMA] = RTIT_PACKET_TMA,
	[PACKET_MTC] = RTIT_PACKET_MTC,
	[PACKET_CYC] = RTIT_PACKET_CYC,
	[PACKET_OVF] = RTIT_PACKET_OVF,
	[PACKET_PSB] = RTIT_PACKET_PSB,
	[PACKET_PSBEND] = RTIT_PACKET_PSBEND,
	[PACKET_PTW] = RTIT_PACKET_PTW,
	[PACKET_EXSTOP] = RTIT_PACKET_EXSTOP,
	[PACKET_MWAIT] = RTIT_PACKET_MWAIT,
	[PACKET_PWRE] = RTIT_PACKET_PWRE,
	[PACKET_PWRX] = RTIT_PACKET_PWRX,
	[PACKET_BBP] = RTIT_PACKET_BBP,
	[PACKET_BIP] = RTIT_PACKET_BIP,
	[PACKET_BEP] = RTIT_PACKET_BEP,
	[PACKET_CFE] = RTIT_PACKET_CFE,
	[PACKET_EVD] = RTIT_PACKET_EVD,
	[PACKET_TRIG] = RTIT_PACKET_TRIG,
};

static u64 update_ip(struct last_ip *last, const struct packet *packet)
{
	if (!packet->detail)
		return 0;
	last->ip = packet__ip(packet, last->ip);
	last->known |= packet->detail == IP_BYTES_SIGN_EXTENDED || packet->detail == IP_BYTES_FULL;
	return last->known ? last->ip : 0;
}

static union rtit_payload payload_of(const struct packet *packet, struct last_ip *last)
{
	u64 bits = packet->payload;
	u16 detail = packet->detail;
	union rtit_payload out;

	memset(&out, 0, sizeof(out));
#define SET(member, ...) (out.member = (typeof(out.member)){ __VA_ARGS__ })
	switch (packet->type) {
	case PACKET_BAD:
		last->known = false;
		break;
	case PACKET_OVF:
	case PACKET_PSB:
		*last = (struct last_ip){ .known = true };
		break;
	case PACKET_TNT:
	case PACKET_LONG_TNT:
		SET(tnt, bits ^ BIT(tnt__count(bits)), tnt__count(bits));
		break;
	case PACKET_TIP ... PACKET_FUP:
		SET(ip, update_ip(last, packet), bits, detail);
		break;
	case PACKET_MODE_EXEC:
		SET(exec, !!(bits & MODE_EXEC_CS_L), !!(bits & MODE_EXEC_CS_D),
		    !!(bits & MODE_EXEC_IF));
		break;
	case PACKET_MODE_TSX:
		SET(tsx, !!(bits & MODE_TSX_IN_TX), !!(bits & MODE_TSX_TXABORT));
		break;
	case PACKET_PIP:
		SET(pip, bits, detail);
		break;
	case PACKET_VMCS:
		SET(vmcs, bits << VMCS_SHIFT);
		break;
	case PACKET_MNT:
		SET(mnt, bits);
		break;
	case PACKET_CBR:
		SET(cbr, bits);
		break;
	case PACKET_TSC:
		SET(tsc, bits);
		break;
	case PACKET_TMA:
		SET(tma, bits, detail);
		break;
	case PACKET_MTC:
		SET(mtc, bits);
		break;
	case PACKET_CYC:
		SET(cyc, bits);
		break;
	case PACKET_PTW:
		SET(ptw, bits, packet->size - 2);
		break;
	case PACKET_MWAIT:
		SET(mwait, bits, bits >> 32);
		break;
	case PACKET_PWRE:
		SET(pwre, bits >> 12 & 15, bits >> 8 & 15, bits >> 7 & 1);
		break;
	case PACKET_PWRX:
		SET(pwrx, bits >> 4 & 15, bits & 15, bits >> 8 & 15);
		break;
	case PACKET_BBP:
		SET(bbp, bits, detail);
		break;
	case PACKET_BIP:
		SET(bip, bits, detail);
		break;
	case PACKET_CFE:
		SET(cfe, detail, bits);
		break;
	case PACKET_EVD:
		SET(evd, bits, detail);
		break;
	case PACKET_TRIG:
		SET(trig, bits >> 8, bits, !!(detail & TRIG_MULT), !!(detail & TRIG_ICNTV));
		break;
	}
	return out;
}

/* NULL, and the reading ends, on ENOMEM. */
static struct last_ip *last_ip_of(struct relay *relay, u32 stream)
{
	while (relay->last_ips.len <= stream) {
		if (!vec_push(&relay->last_ips)) {
			relay->out_of_memory = true;
			relay->reader.done = true;
			return NULL;
		}
	}
	return &relay->last_ips.items[stream];
}

static void deliver(struct relay *relay, const struct rtit_decoded_packet *packet)
{
	if (relay->reader.done)
		return;
	if (relay->on_raw)
		relay->stop_value = relay->on_raw(packet->raw, relay->context);
	else /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): one of the two is always set */
		relay->stop_value = relay->on_decoded(packet, relay->context);
	relay->reader.done = relay->stop_value;
}

static void relay_packet(struct packets_reader *reader, const struct span *span, u64 offset,
			 const u8 *bytes, const struct packet *packet)
{
	struct relay *relay = container_of(reader, struct relay, reader);
	const struct rtit_packet raw = { packet__name(packet->type), bytes, packet->size, offset,
					 span->stream };
	struct rtit_decoded_packet decoded = { &raw,	  types[packet->type], packet->fup_follows,
					       span->cpu, span->tid,	       {} };
	struct last_ip *last = relay->on_decoded ? last_ip_of(relay, span->stream) : NULL;

	if (last)
		decoded.payload = payload_of(packet, last);
	deliver(relay, &decoded);
}

static void deliver_break(struct relay *relay, const struct span *span, enum rtit_packet_type type)
{
	const struct rtit_packet raw = { type == RTIT_PACKET_GAP ? "GAP" : "TRUNCATED", NULL, 0,
					 span->offset, span->stream };
	struct last_ip *last = last_ip_of(relay, span->stream);

	if (last)
		last->known = false;
	deliver(relay, &(struct rtit_decoded_packet){ &raw, type, 0, span->cpu, span->tid, {} });
}

static void relay_note(struct packets_reader *reader, const struct span *span,
		       enum packets_note note)
{
	struct relay *relay = container_of(reader, struct relay, reader);

	if (note == NOTE_LOST_TRACE || (note == NOTE_NEW_PIECE && relay->on_decoded))
		deliver_break(relay, span, RTIT_PACKET_GAP);
	else if (note == NOTE_CUT_PACKET && relay->on_decoded)
		deliver_break(relay, span, RTIT_PACKET_TRUNCATED);
}

static int run(struct relay *relay, struct rtit_source *source, struct rtit_error *error)
{
	int err = start_reading(source, NULL, error);

	if (err)
		return err;
	relay->reader = (struct packets_reader){ relay_packet, relay_note, false };
	source->decoding = true;
	err = packets__read(source->session.source, &relay->reader, error);
	if (!err && relay->on_decoded && source__incomplete(source->session.source))
		deliver_break(relay, &(struct span){ .cpu = -1, .tid = -1 }, RTIT_PACKET_GAP);
	source->decoding = false;
	vec_free(&relay->last_ips);
	if (!err && relay->out_of_memory)
		err = error__no_memory(error);
	return err ?: relay->stop_value;
}

int rtit_source__packets(struct rtit_source *source,
			 int (*callback)(const struct rtit_packet *packet, void *context),
			 void *context, struct rtit_error *error)
{
	struct relay relay = { .on_raw = callback, .context = context };

	return need(callback, error) ?: run(&relay, source, error);
}

int rtit_source__decoded_packets(struct rtit_source *source,
				 int (*callback)(const struct rtit_decoded_packet *packet,
						 void *context),
				 void *context, struct rtit_error *error)
{
	struct relay relay = { .on_decoded = callback, .context = context };

	return need(callback, error) ?: run(&relay, source, error);
}
