/* SPDX-License-Identifier: GPL-2.0 */
/* Why the decoder lost the control flow. */
#ifndef RTIT_FLOW_ERROR_H
#define RTIT_FLOW_ERROR_H

#include "image/object.h"

enum flow_error {
	FLOW_BAD_TIME,
	FLOW_BAD_PACKET,
	FLOW_MISPLACED_PACKET,
	FLOW_NO_CODE,
	FLOW_UNKNOWN_INSN,
	FLOW_MISMATCH,
	FLOW_ENDLESS_LOOP,
	/* The remaining values are data losses, not decoding errors. */
	FLOW_OVERFLOW,
	FLOW_LOST_TRACE,
	FLOW_LOST_SIDEBAND,
	NR_FLOW_ERRORS
};

/* Whether the packets were valid, but the code that they are for could not be followed. */
static inline bool flow_error__is_in_code(enum flow_error error)
{
	return error >= FLOW_NO_CODE && error <= FLOW_ENDLESS_LOOP;
}

/* Whether the decoder goes on with the same control flow. */
static inline bool flow_error__is_notice(enum flow_error error)
{
	return error == FLOW_BAD_TIME || error == FLOW_LOST_SIDEBAND;
}

/* A one-word name, for machine-readable output. */
const char *flow_error__name(enum flow_error error);
/* A sentence that explains the cause. @object is where the error occurred, or NULL. */
const char *flow_error__explain(enum flow_error error, const struct object *object);

#define INSN_BYTES_TEXT (3 * sizeof(u64))
/* The payload of a FLOW_UNKNOWN_INSN, which is the first bytes of the instruction, in hex. */
const char *flow_error__bytes(u64 payload, char text[INSN_BYTES_TEXT]);

#endif
