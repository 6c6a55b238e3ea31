/* SPDX-License-Identifier: GPL-2.0 */
/* What a snapshot shows of the moment of its trigger. */
#ifndef RTIT_ANALYSIS_INCIDENT_H
#define RTIT_ANALYSIS_INCIDENT_H

#include "analysis/call_chain.h"
#include "analysis/trigger_point.h"

#define INCIDENT_BRANCHES 16
#define INCIDENT_BLOCKS	  1024
#define INSN_TEXT_SIZE	  96

struct last_branch {
	struct code_location from;
	struct code_location to;
	u64 times; /* in a row */
	enum insn_kind kind;
};

/* Instructions that ran in a row. */
struct last_block {
	struct object *object;
	const struct symbol *symbol;
	u64 address;
	u64 starts; /* as in struct block */
};

/* A return that did not go to its caller, for example because the stack was overwritten. */
struct stray_return {
	struct call_chain chain; /* just before; empty if there was none */
	struct code_location to;
	u64 instructions; /* that ran after it */
};

struct incident_thread {
	struct task_state state;
	struct call_chain chain;
	bool has_trace;
	bool in_system_call;
};

/* Its locations are valid until the source of the second pass is closed. */
struct incident {
	struct trigger_mark mark;
	struct totals totals; /* of the whole snapshot, for its problems */
	struct timespec recorded;
	struct incident_thread thread; /* of the trigger; its ID is 0 if none is known */
	VEC(struct incident_thread) others;
	struct last_block blocks[INCIDENT_BLOCKS]; /* of the program's own code; a ring */
	size_t nr_blocks; /* so far */

	/* Of a crash. */
	struct code_location fault;
	char instruction[INSN_TEXT_SIZE]; /* at @fault, or empty */
	struct stray_return stray;
	struct last_branch branches[INCIDENT_BRANCHES]; /* the oldest first */
	size_t nr_branches;

	/* Of a slow call. */
	struct slow_call call;
	struct slow_call typical; /* the median of the other calls; no nodes if there are none */
	u64 other_calls;
	struct call_difference difference;
};

struct incident_pass;

/* An analysis that fills in @incident, which starts zeroed. *@pass lives as long as *@analysis. */
int incident_pass__new(struct incident_pass **pass, struct analysis **analysis,
		       struct incident *incident, struct source *source,
		       const struct trigger_point *point, struct rtit_error *error);
/* After the last step. Returns 0 or -ENOMEM. */
int incident_pass__finish(struct incident_pass *pass);

void incident__free(struct incident *incident);

#endif
