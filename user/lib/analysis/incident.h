/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a snapshot shows of the moment of its trigger. That takes two passes: only the end of the
 * first shows where in the trace the trigger fired, and the second collects what led up to that.
 */
#ifndef RTIT_ANALYSIS_INCIDENT_H
#define RTIT_ANALYSIS_INCIDENT_H

#include "analysis/analysis.h"
#include "analysis/slow_call.h"

#define INCIDENT_BRANCHES 16

struct code_location {
	struct object *object; /* NULL where nothing is mapped */
	const struct symbol *symbol; /* or NULL */
	u64 address; /* in @object */
	u64 ip;
};

/* The innermost frame comes first. Each of the others is at the branch to its callee. */
struct call_chain {
	struct code_location *items;
	size_t len;
	size_t cap;
};

struct last_branch {
	struct code_location from;
	struct code_location to;
	u64 times; /* in a row */
	enum insn_kind kind;
};

/* A return that did not go to its caller, for example because the stack was overwritten. */
struct stray_return {
	struct call_chain chain; /* just before; empty if there was none */
	struct code_location to;
	u64 instructions; /* that ran after it */
};

/* Its locations are valid until the source of the second pass is closed. */
struct incident {
	struct trigger_mark mark;
	struct totals totals; /* of the whole snapshot, for its problems */
	bool found; /* the snapshot has trace of the thread; without, the rest is empty */
	s32 pid;
	s32 tid;
	char comm[16];
	struct call_chain chain;

	/* Of a crash. */
	struct stray_return stray;
	struct last_branch branches[INCIDENT_BRANCHES]; /* the oldest first */
	size_t nr_branches;

	struct slow_call call;
};

struct incident_pass;

/*
 * An analysis for the first pass or, given that as @first, for the second. Both fill in @incident,
 * which must be zeroed before the first. *@pass lives as long as *@analysis.
 */
int incident_pass__new(struct incident_pass **pass, struct analysis **analysis,
		       struct incident *incident, struct source *source,
		       const struct incident_pass *first, struct rtit_error *error);
/* Whether the rest of the trace is not needed. */
bool incident_pass__is_done(const struct incident_pass *pass);
/* Returns 1 if a second pass is needed, or else 0 or -ENOMEM. */
int incident_pass__finish(struct incident_pass *pass);

void incident__free(struct incident *incident);

#endif
