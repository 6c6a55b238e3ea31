/* SPDX-License-Identifier: GPL-2.0 */
/* Why the decoder lost the control flow. */
#ifndef RTIT_FLOW_ERROR_H
#define RTIT_FLOW_ERROR_H

#include "image/object.h"

enum flow_error {
	FLOW_BAD_PACKET,
	FLOW_MISPLACED_PACKET,
	FLOW_NO_CODE,
	FLOW_MISMATCH,
	FLOW_ENDLESS_LOOP,
	/* The remaining values are data losses, not decoding errors. */
	FLOW_OVERFLOW,
	FLOW_LOST_TRACE,
	FLOW_LOST_SIDEBAND,
	NR_FLOW_ERRORS
};

/* A one-word name, for machine-readable output. */
const char *flow_error__name(enum flow_error error);
/* A sentence that explains the cause. @object is where the error occurred, or NULL. */
const char *flow_error__explain(enum flow_error error, const struct object *object);

#endif
