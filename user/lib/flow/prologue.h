/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where setting TraceEn also sets PacketEn, a trace may begin with MODE.Exec and TIP.PGE, and have
 * its PSB only then. If that PSB+ has the same IP, nothing ran before it, and nothing is skipped.
 */
#ifndef RTIT_FLOW_PROLOGUE_H
#define RTIT_FLOW_PROLOGUE_H

#include "util/types.h"

/* A zeroed one is empty. */
struct prologue {
	u64 ip;
	u64 size; /* of all that came before the PSB */
	bool pending; /* that was a prologue, and the PSB+ has not ended yet */
	u8 bytes[23];
};

/* Add bytes that come before a PSB. */
void prologue__add(struct prologue *prologue, const u8 *bytes, size_t size);
/* At the PSB: if those were a prologue, set @pending and @ip, and return true; else empty it. */
bool prologue__parse(struct prologue *prologue);

#endif
