/* SPDX-License-Identifier: GPL-2.0 */
/* The flow as a series of samples, with the meanings of perf's --itrace. */
#ifndef RTIT_ANALYSIS_ITRACE_H
#define RTIT_ANALYSIS_ITRACE_H

#include "analysis/analysis.h"
#include "callstack/stack.h"

enum period_unit {
	PERIOD_INSTRUCTIONS,
	PERIOD_TICKS,
	PERIOD_NANOSECONDS
};

struct itrace_options {
	bool instructions; /* i */
	u64 period;
	enum period_unit unit;
	bool branches; /* b, c or r */
	bool calls; /* c: only these, and with r those too */
	bool returns; /* r */
	bool transactions; /* x */
	bool ptwrites; /* w */
	bool power; /* p */
	bool interrupts; /* I */
	bool errors; /* e */
	bool skipped; /* EVENT_SKIPPED, for which there is no letter */
	unsigned int hidden_errors; /* e-o and e-l: a set of BIT(enum flow_error) */
	unsigned int chain_size; /* g */
	unsigned int history_size; /* l */
	unsigned int quick; /* q */
	u64 skip; /* s */
};

/* Read letters such as "i100usge". NULL gives what perf script shows by default. */
int itrace_options__parse(struct itrace_options *options, const char *letters,
			  struct rtit_error *error);

/* As perf has them, in the order of its letters "bcrosyiABExghDt". */
enum itrace_flags {
	FLAG_BRANCH = 1 << 0,
	FLAG_CALL = 1 << 1,
	FLAG_RETURN = 1 << 2,
	FLAG_CONDITIONAL = 1 << 3,
	FLAG_SYSTEM = 1 << 4,
	FLAG_ASYNC = 1 << 5,
	FLAG_INTERRUPT = 1 << 6,
	FLAG_ABORT = 1 << 7,
	FLAG_BEGIN = 1 << 8,
	FLAG_END = 1 << 9,
	FLAG_IN_TX = 1 << 10,
	FLAG_VMENTRY = 1 << 11,
	FLAG_VMEXIT = 1 << 12,
	FLAG_IF_CLEAR = 1 << 13,
	FLAG_IF_CHANGES = 1 << 14,
};

enum itrace_kind {
	ITRACE_BRANCH,
	ITRACE_INSTRUCTION,
	ITRACE_EVENT
};

struct past_branch {
	u64 from;
	u64 to;
	unsigned int flags;
};

/* A thread's latest branches. The newest is @ring[(@count - 1) % @size]. */
struct branch_history {
	u64 count;
	unsigned int size;
	struct past_branch ring[];
};

struct itrace_sample {
	enum itrace_kind kind;
	unsigned int flags;
	const struct flow_context *context; /* has the thread, the CPU and the code */
	const struct step *step;
	const struct flow_event *event; /* of @step, for ITRACE_EVENT */
	u64 time;
	u64 ip;
	u64 to;
	u64 period;
	u64 ipc_insns; /* since the last sample of this kind that had them; 0 if not known here */
	u64 ipc_cycles;
	/* Only if asked for; for a branch, only if the reader follows frames. */
	const struct stack *stack;
	const struct branch_history *history;
};

/* The top frame of @stack has been entered, or is being left. */
struct frame_change {
	const struct stack *stack;
	/* Both NULL unless a step of that very thread is the cause. */
	const struct flow_context *context;
	const struct step *step;
	bool enters;
	unsigned int reason; /* enum enter_reason or enum leave_reason */
};

struct itrace_reader {
	void (*sample)(struct itrace_reader *reader, const struct itrace_sample *sample);
	/* A sample of an event that was recorded beside the trace. May be NULL. */
	void (*other)(struct itrace_reader *reader, const struct sample *sample);
	/* Called after the samples of the step that causes @change. May be NULL. */
	void (*frame)(struct itrace_reader *reader, const struct frame_change *change);
	u64 began; /* set by the analysis: the time of the first instruction, or 0 before it */
};

/* The totals count what was decoded, whether or not it was sampled. */
int itrace__new(struct analysis **analysis, struct source *source,
		const struct itrace_options *options, struct itrace_reader *reader,
		struct rtit_error *error);

/* Leave the frames that are still on the stacks. Otherwise, freeing the analysis does that. */
void itrace__end_stacks(struct analysis *analysis);

/* The enum itrace_flags of the last instruction of @block. */
unsigned int itrace__branch_flags(const struct block *block);

#endif
