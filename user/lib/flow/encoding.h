/* SPDX-License-Identifier: GPL-2.0 */
/* The length of an instruction that is newer than Zydis, from the rules of its encoding alone. */
#ifndef RTIT_FLOW_ENCODING_H
#define RTIT_FLOW_ENCODING_H

#include "flow/insn.h"

/* Room for an instruction that is too long, so that no read needs a check. */
#define ENCODING_ROOM (2 * INSN_MAX_SIZE + 2)

/*
 * The size of the instruction at @bytes if it is in an opcode map that has a regular layout and no
 * branches, otherwise 0.
 */
size_t encoding__size(enum exec_mode mode, const u8 bytes[ENCODING_ROOM]);

/*
 * If the 64-bit instruction at @bytes has APX's REX2 prefix, write to @legacy one of the same kind
 * without it, and return how many bytes longer the original is. Otherwise return -1.
 */
int encoding__without_rex2(const u8 bytes[ENCODING_ROOM], u8 legacy[ENCODING_ROOM]);

#endif
