/* SPDX-License-Identifier: GPL-2.0 */
/* One line of a call history. */
#ifndef RTIT_ANALYSIS_HISTORY_ROW_H
#define RTIT_ANALYSIS_HISTORY_ROW_H

#include "analysis/call_chain.h"
#include "analysis/catalog.h"

enum row_kind {
	ROW_CALL, /* a call begins, and has rows of its own */
	ROW_FOUND, /* the same for a function whose call is not in the trace */
	ROW_LEAF, /* a whole call that has none */
	ROW_RETURN,
	ROW_LINE,
	ROW_REPEAT, /* the thread's last @rows rows happened @times more times */
	ROW_GAP,
};

struct history_row {
	u64 time;
	u64 duration; /* TIME_NEVER if it is unknown */
	union {
		struct code_location function; /* without an object or an address: [untraced] */
		const struct site *line;
		struct {
			u64 rows;
			u64 times;
		};
		enum flow_error gap;
	};
	s32 tid;
	u32 depth;
	u8 kind;
	u8 reason; /* of a return or a leaf: enum leave_reason */

	/* For putting the rows of all threads in order. */
	u32 thread; /* from 0 */
	u64 order;
	u64 serial;
};

/* Embed this. */
struct row_writer {
	void (*write)(struct row_writer *writer, const struct history_row *row);
};

#endif
