// SPDX-License-Identifier: GPL-2.0
/* The record of what ran while tracing was on, kept independently of the packet encoder. */
#include <inttypes.h>
#include <stdio.h>

#include "emulator.h"

u64 truth_instructions;
static FILE *branches;

bool truth_log_to(int fd)
{
	branches = fdopen(fd, "w");
	return branches;
}

/* A branch source or target outside the trace is logged as 0, as perf script shows it. */
void truth_branch(const struct vcpu *v, bool was_traced, u64 from, u64 to)
{
	if (unlikely(branches) && (was_traced || v->flow.traced))
		fprintf(branches, "%td %" PRIx64 " %" PRIx64 "\n", v - vcpus, was_traced ? from : 0,
			v->flow.traced ? to : 0);
}

/* Save to the working directory, which is the launcher's. */
bool truth_save(void)
{
	FILE *file = fopen("truth", "w");

	if (!file)
		return false;
	fprintf(file, "{\"instructions\": %" PRIu64 "}\n", truth_instructions);
	return !fclose(file) && (!branches || !fclose(branches));
}
