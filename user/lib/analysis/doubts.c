// SPDX-License-Identifier: GPL-2.0
#include "analysis/doubts.h"
#include "callstack/stack.h"

/* New code runs no sooner than this after its mmap record. */
#define MAPPING_DELAY_NS 2000

static const struct {
	enum code_doubt doubt;
	const char *message;
} explanations[] = {
	{
		DOUBT_WRITABLE,
		"the process made this code writable, so what ran may differ from the file, which is what was decoded",
	},
	{
		DOUBT_MODIFIED,
		"the file is newer than the recording, which has no build ID for it, so it may not be what ran; "
		"link it with " SAY_BUILD_ID,
	},
	{
		DOUBT_REPLACED,
		"other code was mapped at the same address, and the timestamps are too far apart to tell which ran; trace with the default mtc_period, or have the program not unload code",
	},
};

static bool has_fine_clock(const struct trace_config *config)
{
	u64 period = config->tsc ? mtc_period_tsc(config) : 0;

	return period && tsc_to_time(&config->time, period) - tsc_to_time(&config->time, 0) <=
				 MAPPING_DELAY_NS;
}

static int add_code_doubts(struct totals *totals, struct source *source)
{
	unsigned int harmless = has_fine_clock(source__config(source)) ? DOUBT_REPLACED : 0;
	const struct object *object;
	int err = 0;

	for (size_t cursor = 0; (object = machine__next_object(source__machine(source), &cursor));)
		for (size_t i = 0; i < ARRAY_SIZE(explanations) && !err; i++)
			if (object__doubts(object) & explanations[i].doubt & ~harmless)
				err = totals__add_problem(totals, PROBLEM_CHANGED_CODE,
							  object__name(object),
							  explanations[i].message, 1);
	return err;
}

int doubts__add(struct totals *totals, const struct analysis *analysis, struct source *source)
{
	u64 guesses = analysis->stacks ? stacks__guesses(analysis->stacks) : 0;

	if (guesses &&
	    totals__add_problem(
		    totals, PROBLEM_AMBIGUOUS_STACK, NULL,
		    "the trace does not tell which coroutine was resumed, or which frame a jump went to, so some costs may be under the wrong callers; calls and self instructions are exact",
		    guesses))
		return -ENOMEM;
	return add_code_doubts(totals, source);
}
