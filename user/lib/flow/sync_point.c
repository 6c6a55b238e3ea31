// SPDX-License-Identifier: GPL-2.0
/*
 * A sync point is a PSB+ that gives the IP, the mode and the time. If tracing is off there, as when
 * a thread is switched in, it extends to the TIP.PGE that gives the IP.
 */
#include <sys/user.h>
#include "flow/internal.h"

/* How far it may extend, over timing packets. */
#define MAX_SYNC_POINT_SIZE 1024

static bool can_start_at(u64 ip, bool by_switch_ip)
{
	/* The IP may be in a uprobe slot, whose instruction only earlier trace identifies. */
	return (ip % UPROBE_SLOT_SIZE || !(ip % PAGE_SIZE)) && !(by_switch_ip && is_kernel_ip(ip));
}

static bool may_precede_pge(enum packet_type type)
{
	return type == PACKET_PAD || type == PACKET_MTC || type == PACKET_CYC ||
	       type == PACKET_TSC || type == PACKET_TMA || type == PACKET_CBR ||
	       type == PACKET_MODE_EXEC || type == PACKET_PIP;
}

size_t flow__sync_point_size(const struct trace_config *config, u64 latest_tsc, bool by_switch_ip,
			     const u8 *bytes, size_t size)
{
	struct packet_context context = { .errata = errata__of(&config->cpu) };
	bool in_psb = true, has_ip = false, has_mode = false, has_time = false;
	struct packet packet;

	size = MIN(size, MAX_SYNC_POINT_SIZE);
	for (size_t at = PSB_SIZE;
	     at < size && packet__parse(&context, bytes + at, size - at, &packet);) {
		at += packet.size;
		if (packet.type == (in_psb ? PACKET_FUP : PACKET_TIP_PGE)) {
			has_ip = packet.detail;
			if (!has_ip || !can_start_at(packet__ip(&packet, 0), by_switch_ip))
				break;
		} else if (packet.type == PACKET_PSBEND && in_psb) {
			in_psb = false;
		} else if (packet.type == PACKET_BAD || packet.type == PACKET_OVF ||
			   !(in_psb ? packet__is_allowed(packet.type, PLACE_PSB) :
				      may_precede_pge(packet.type)) ||
			   (packet.type == PACKET_TSC &&
			    tsc__is_after(packet.payload, latest_tsc))) {
			break;
		}
		has_mode |= packet.type == PACKET_MODE_EXEC;
		has_time |= packet.type == PACKET_TSC;
		if (!has_ip || in_psb)
			continue;
		/* Without a new time, a TIP.PGE may follow a branch that a uprobe emulated. */
		if (!has_time &&
		    (config->tsc || (config->time.mult && packet.type != PACKET_PSBEND)))
			break;
		return has_mode ? at : 0;
	}
	return 0;
}
