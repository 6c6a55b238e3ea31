// SPDX-License-Identifier: GPL-2.0
/* Checking a trace against a walk, using libipt's packet decoder. */
#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

struct reader {
	struct tally *tally;
	bool shared;
	uint64_t last_ip;
	bool in_kernel;
};

struct pt_config decoder_config(uint8_t *trace, size_t size)
{
	unsigned int eax, ebx, ecx, edx;
	struct pt_config config;

	pt_config_init(&config);
	config.begin = trace;
	config.end = trace + size;
	__cpuid(1, eax, ebx, ecx, edx);
	config.cpu = (struct pt_cpu){ pcv_intel, eax >> 8 & 15,
				      (eax >> 4 & 15) | (eax >> 12 & 0xf0), eax & 15 };
	pt_cpu_errata(&config.errata, &config.cpu);
	return config;
}

static uint64_t expand(const struct pt_packet_ip *packet, uint64_t last)
{
	switch (packet->ipc) {
	case pt_ipc_update_16:
		return (last & ~0xffffULL) | packet->ip;
	case pt_ipc_update_32:
		return (last & ~0xffffffffULL) | packet->ip;
	case pt_ipc_update_48:
		return (last & ~0xffffffffffffULL) | packet->ip;
	case pt_ipc_sext_48:
		return (int64_t)(packet->ip << 16) >> 16;
	default:
		return packet->ip;
	}
}

static void take_ip(struct reader *reader, const struct pt_packet *packet)
{
	struct tally *tally = reader->tally;
	bool from_kernel = reader->in_kernel;
	int stone;

	if (packet->payload.ip.ipc == pt_ipc_suppressed)
		return;
	reader->last_ip = expand(&packet->payload.ip, reader->last_ip);
	reader->in_kernel = reader->last_ip >> 63;
	tally->kernel_ips += reader->in_kernel;
	if (packet->type == ppt_tip_pge && reader->shared)
		tally->next = -1;

	/* A return from an interrupt can land on a stone too. */
	stone = stone_at(reader->last_ip);
	if (packet->type != ppt_tip || stone < 0 || from_kernel)
		return;
	tally->steps++;
	tally->breaks += tally->next >= 0 && tally->next != stone;
	tally->next = (stone + 1) % STONES;
}

static void take_packet(struct reader *reader, const struct pt_packet *packet)
{
	if (packet->type <= ppt_ptw)
		reader->tally->packets[packet->type]++;
	switch (packet->type) {
	case ppt_ovf:
		reader->tally->next = -1;
		reader->last_ip = 0;
		break;
	case ppt_psb:
		reader->last_ip = 0;
		break;
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		take_ip(reader, packet);
		break;
	default:
		break;
	}
}

/*
 * Whether the @size bytes before the first PSB are a sound start. In the SDM's table of packet
 * generation, setting TraceEn where PacketEn follows gives MODE.Exec and TIP.PGE, and then the PSB.
 */
static bool may_precede_psb(uint8_t *trace, size_t size)
{
	struct pt_config config = decoder_config(trace, size);
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	int status = decoder ? pt_pkt_sync_set(decoder, 0) : -pte_nomem;
	struct pt_packet packet;

	while (status >= 0) {
		status = pt_pkt_next(decoder, &packet, sizeof(packet));
		if (status >= 0 && packet.type != ppt_pad && packet.type != ppt_mode &&
		    packet.type != ppt_tip_pge && packet.type != ppt_cyc)
			status = -pte_bad_context;
	}
	pt_pkt_free_decoder(decoder);
	return status == -pte_eos;
}

/* The trace between two gaps. Its last packet may be cut. */
static void take_piece(struct reader *reader, uint8_t *trace, size_t size, bool wrapped)
{
	struct pt_config config = decoder_config(trace, size);
	struct pt_packet_decoder *decoder;
	struct pt_packet packet;
	uint64_t skipped = 0;
	int status;

	if (!size)
		return;
	decoder = pt_pkt_alloc_decoder(&config);
	if (!decoder)
		die("out of memory");
	status = pt_pkt_sync_forward(decoder);
	if (status < 0 || pt_pkt_get_sync_offset(decoder, &skipped) < 0)
		skipped = size;
	reader->tally->errors += !wrapped && skipped && !may_precede_psb(trace, skipped);

	while (status >= 0) {
		status = pt_pkt_next(decoder, &packet, sizeof(packet));
		if (status >= 0)
			take_packet(reader, &packet);
	}
	reader->tally->errors += status != -pte_eos;
	pt_pkt_free_decoder(decoder);
}

void tally_add(struct tally *tally, const struct capture *capture, bool shared)
{
	struct reader reader = { .tally = tally, .shared = shared };
	size_t from = 0;

	if (capture->wrapped)
		tally->next = -1;
	for (size_t i = 0; i < capture->nr_gaps; from = capture->gaps[i++]) {
		take_piece(&reader, capture->trace + from, capture->gaps[i] - from, false);
		tally->next = -1;
		tally->gaps++;
	}
	take_piece(&reader, capture->trace + from, capture->size - from, capture->wrapped);
	if (shared)
		tally->next = -1;
}

struct tally tally_of(const struct capture *capture)
{
	struct tally tally = {};

	tally_add(&tally, capture, false);
	return tally;
}

static bool verdict(bool good, const struct tally *tally, uint64_t steps)
{
	if (!good)
		fprintf(stderr,
			"# %lu of %lu steps, %lu breaks, %lu errors, %lu gaps, %lu overflows, next %d\n",
			tally->steps, steps, tally->breaks, tally->errors, tally->gaps,
			tally->packets[ppt_ovf], tally->next);
	return good;
}

bool tally_honest(const struct tally *tally, uint64_t steps)
{
	bool counted = tally->gaps || tally->packets[ppt_ovf] ? tally->steps <= steps :
								tally->steps == steps;
	bool ended = tally->next < 0 || tally->next == (int)(steps % STONES);

	return verdict(counted && ended && !tally->breaks && !tally->errors, tally, steps);
}

/*
 * Silicon may overflow at any time, and with one ToPA entry the interrupt may come too late.
 * RTIT_TEST_EXACT says that this processor does neither.
 */
bool tally_whole(const struct tally *tally, uint64_t steps)
{
	bool good = tally->steps == steps && !tally->gaps;

	if (!getenv("RTIT_TEST_EXACT"))
		good = tally->steps >= steps / 2 && (!tally->gaps || !cap("topa_multiple_entries"));
	return tally_honest(tally, steps) && verdict(good, tally, steps);
}

bool traces_whole(const struct perf_event_attr *attr, size_t pages, uint64_t steps)
{
	struct capture *capture = capture_start(attr, 0, -1, pages);
	struct tally tally;

	walk_drained(capture, steps);
	capture_stop(capture);
	tally = tally_of(capture);
	capture_free(capture);
	return tally_whole(&tally, steps);
}
