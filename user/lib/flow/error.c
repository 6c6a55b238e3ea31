// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "flow/error.h"
#include "util/wording.h"

static const struct {
	const char *name;
	const char *explanation;
} errors[NR_FLOW_ERRORS] = {
	[FLOW_BAD_TIME] = {
		"bad_time",
		"a TSC packet is out of order, as when a virtual machine wrote it; near it, times and threads may be wrong",
	},
	[FLOW_BAD_PACKET] = {
		"bad_packet",
		"the trace has bytes that are not a valid packet; decoding resumed at the next PSB",
	},
	[FLOW_MISPLACED_PACKET] = {
		"misplaced_packet",
		"a packet is in a place where the processor cannot write it; the trace is damaged, or the CPU model is wrong",
	},
	[FLOW_NO_CODE] = {
		"no_code",
		"the trace runs where no instruction is known; give JIT code a jitdump file, "
		"and " SAY_RAW_CODE,
	},
	[FLOW_UNKNOWN_INSN] = {
		"unknown_instruction",
		"the code has an instruction that rtit does not know, or is not what was traced",
	},
	[FLOW_MISMATCH] = {
		"mismatch",
		"the trace does not fit the code, which changed while it ran or is not what was traced",
	},
	[FLOW_ENDLESS_LOOP] = {
		"endless_loop",
		"the code loops for ever without a branch that needs trace, so it is not the code that was traced",
	},
	[FLOW_OVERFLOW] = {
		"overflow",
		"the processor dropped packets; trace less, with an address filter or without cyc",
	},
	[FLOW_LOST_TRACE] = {
		"lost_trace",
		"trace was lost, as when the buffer fills",
	},
	[FLOW_LOST_SIDEBAND] = {
		"lost_sideband",
		"records of threads and mappings were lost, so trace may be attributed to the wrong thread or code",
	},
};

const char *flow_error__name(enum flow_error error)
{
	return errors[error].name;
}

const char *flow_error__explain(enum flow_error error, const struct object *object)
{
	const char *problem = error == FLOW_NO_CODE && object ? object__problem(object) : NULL;

	return problem ?: errors[error].explanation;
}

const char *flow_error__bytes(u64 payload, char text[INSN_BYTES_TEXT])
{
	for (size_t i = 0; i < sizeof(payload); i++)
		snprintf(text + 3 * i, INSN_BYTES_TEXT - 3 * i, "%02x ", (u8)(payload >> 8 * i));
	return text;
}
