// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "flow/prologue.h"
#include "packet/packet.h"

/* The IPBytes of an address that does not depend on the last one. */
#define IP_SIGN_EXTENDED 3
#define IP_FULL		 6

void prologue__add(struct prologue *prologue, const u8 *bytes, size_t size)
{
	if (size && prologue->size + size <= sizeof(prologue->bytes))
		memcpy(prologue->bytes + prologue->size, bytes, size);
	prologue->size += size;
}

/* 0 if it is no prologue. */
static u64 find_ip(const struct prologue *prologue)
{
	struct packet_context context = {};
	bool has_mode = false;
	struct packet packet;
	u64 ip = 0;

	if (prologue->size > sizeof(prologue->bytes))
		return 0;
	for (size_t at = 0; at < prologue->size; at += packet.size) {
		if (!packet__parse_any(&context, prologue->bytes + at, prologue->size - at,
				       &packet))
			return 0;
		if (packet.type == PACKET_TIP_PGE && has_mode && !ip &&
		    (packet.detail == IP_SIGN_EXTENDED || packet.detail == IP_FULL))
			ip = packet__ip(&packet, 0);
		else if (packet.type == PACKET_MODE_EXEC)
			has_mode = true;
		else if (packet.type != PACKET_PAD && packet.type != PACKET_CYC)
			return 0;
	}
	return ip;
}

bool prologue__parse(struct prologue *prologue)
{
	prologue->ip = find_ip(prologue);
	prologue->pending = prologue->ip;
	if (!prologue->pending)
		prologue->size = 0;
	return prologue->pending;
}
