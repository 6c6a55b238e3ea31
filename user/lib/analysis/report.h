/* SPDX-License-Identifier: GPL-2.0 */
/* What a profile has found, at one moment. Times are nanoseconds. */
#ifndef RTIT_ANALYSIS_REPORT_H
#define RTIT_ANALYSIS_REPORT_H

#include "analysis/totals.h"
#include "util/error.h"

struct profile_options {
	unsigned int threads; /* as in struct pipeline_options, and so is @plain */
	bool functions; /* without, only totals, and no symbol is read */
	bool plain;

	/* These need @functions, and keep the decoding unordered. */
	bool code; /* report.runs */
	bool lines; /* report.lines, and with @stacks, the line of each call */
	bool inlined; /* an inlined function is one of its own */
	bool coverage; /* report.coverage */
	bool one_object; /* report.object */
	const char *object; /* for those two: the path or file name of the object, or NULL */

	/* Time, totals with callees, report.nodes, report.calls and report.threads. */
	bool stacks;
	/* These need @stacks. @line_totals, and @inlined with @stacks, take each step by itself. */
	bool durations;
	bool per_thread; /* without, the threads of one name count as one */
	bool line_totals;
	bool steady; /* a caller that is found late adopts nothing, so that no count ever falls */

	/* How to show it, where the format has a choice. */
	bool by_time;
	bool tree;
};

struct cost {
	u64 instructions;
	u64 time;
};

/* Of the calls that were seen from beginning to end. The quantiles are within 1/64. */
struct durations {
	u64 count;
	u64 min;
	u64 median;
	u64 p99;
	u64 max;
	u64 slowest_began;
	s32 slowest_tid;
};

/*
 * Code of an object that has no symbol counts as one function, "[unknown]". With stacks there are
 * more that are no code: "[untraced]" has the time for which tracing was off, "[held]" the time
 * for which a thread waited for rtit, and "[truncated]" what the call tree had no room for.
 */
struct function {
	const char *name;
	struct object *object; /* NULL if it is no code */
	const struct symbol *symbol; /* NULL if it is inlined */
	u64 calls; /* by a call, or at its start by a jump from another function or a signal */
	u64 self_instructions;
	/* With stacks. A recursive call is part of the outermost one. */
	u64 total_instructions;
	u64 self_time;
	u64 total_time;
	struct durations durations;
	const char *file; /* with lines: those of the first of its instructions that ran, or NULL */
	u32 line;
	bool inlined;
	const void *key; /* the same in each report of a profile */
};

/* A function as called by one chain of callers, or at depth 0, a thread. */
struct call_node {
	u32 index; /* in report.functions, or at depth 0 in report.threads */
	u32 depth;
	u32 parent;
	u32 end; /* the first node that is not below it: its next sibling, if it has one */
	u32 id; /* the same in each report of a steady profile */
	u64 calls; /* times that it was seen to begin */
	struct cost self;
	struct cost total;
};

struct report_thread {
	s32 pid; /* -1 if unknown or more than one, and so is @tid */
	s32 tid;
	char comm[16];
	u32 node;
};

/* All the calls of one function by another, or with lines, from one line of it. */
struct report_call {
	u32 caller; /* in report.functions, as is @callee */
	u32 callee;
	const char *file; /* or NULL */
	u32 line;
	u64 calls;
	struct cost total; /* of those made while the callee was not already on the stack */
};

struct report_line {
	const char *file; /* NULL for all of the function that has no line */
	u32 line;
	u32 function;
	u64 calls; /* that it made */
	struct cost self; /* its time, and @total, need line_totals */
	struct cost total;
};

/* Instructions in a row, and the way that control went on from them. */
struct run {
	struct object *object;
	const struct symbol *symbol;
	u64 address;
	u64 starts; /* as in struct block, and so are the next three */
	u8 size;
	u8 last;
	u8 kind; /* INSN_OTHER if it was interrupted */
	bool taken;
	struct object *to_object; /* NULL if unknown, as after a return */
	u64 to;
	u64 count;
};

enum covered_kind {
	COVERED_FUNCTION,
	COVERED_BRANCH,
	COVERED_LINE,
};

/* Something in a source file that has code, whether that ran or not. */
struct covered {
	const char *file;
	u32 line;
	enum covered_kind kind;
	const char *name; /* of the function that it is or is in, not demangled */
	u64 address;
	u64 count;
	u64 taken; /* of a branch's @count */
};

/* It does not change as the profile goes on, but its names and objects need that to live. */
struct report {
	struct profile_options options;
	struct totals totals;
	VEC(struct function) functions; /* the most instructions first */
	VEC(struct call_node) nodes; /* each before those below it; siblings by name */
	VEC(struct report_thread) threads;
	VEC(struct report_call) calls; /* by caller, callee and line */
	VEC(struct report_line) lines; /* by function, file and line */
	VEC(struct run) runs; /* by object and address */
	VEC(struct covered) coverage; /* by file, kind and line */
	struct object *object; /* the one that the options name, or else the busiest program */
	u64 began; /* the first and last times that the stacks have seen; 0 without */
	u64 ended;
	u64 too_deep; /* stacks that were given up for their depth */
	bool truncated; /* some chains of callers had no room in the tree */
	bool folded; /* the deepest levels of some recursion count as one */
};

/* Whether nothing was lost, skipped, unreadable or guessed. */
static inline bool report__is_exact(const struct report *report)
{
	return totals__are_exact(&report->totals) && !report->too_deep && !report->truncated;
}

void report__free(struct report *report);

/*
 * Leave in @report what came after @earlier, which is of the same steady profile. Durations,
 * lines, runs and coverage are dropped.
 */
int report__subtract(struct report *report, const struct report *earlier);

/* What one function cost in a part of the tree. */
struct share {
	u32 function;
	u32 active; /* for report__shares() */
	u64 calls;
	struct cost self;
	struct cost total;
};

/* A share for each of report.functions, in nodes @first to @end, to free; NULL without memory. */
struct share *report__shares(const struct report *report, u32 first, u32 end);

/* As object__name(), or "" for a function that is no code. */
const char *function__object(const struct function *function);

/* The function's name, or the thread's. */
const char *report__name(const struct report *report, const struct call_node *node);

static inline u64 report__weight(const struct report *report, struct cost cost)
{
	return report->options.by_time ? cost.time : cost.instructions;
}

static inline void cost__add(struct cost *sum, struct cost more)
{
	sum->instructions += more.instructions;
	sum->time += more.time;
}

static inline int ascending(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#define vec_sort(v, compare)                                                       \
	do {                                                                       \
		if ((v)->len)                                                      \
			qsort((v)->items, (v)->len, sizeof(*(v)->items), compare); \
	} while (0)

#endif
