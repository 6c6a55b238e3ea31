/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile is a plain value: it owns its strings and points into no decoder or image, so it can be
 * kept, sent, merged and compared. Times are nanoseconds.
 */
#ifndef RTIT_PROFILE_PROFILE_H
#define RTIT_PROFILE_PROFILE_H

#include <time.h>
#include "profile/totals.h"
#include "util/string_pool.h"

/* No call tree is deeper, so code may recurse over one. */
#define PROFILE_MAX_DEPTH 4096

/* What a profile holds besides its totals, and how it is to be shown. */
enum profile_flags {
	PROFILE_FUNCTIONS = 1 << 0, /* each of the others needs this */
	PROFILE_LINES = 1 << 1, /* .lines, and with stacks, the line of each call */
	PROFILE_INLINED = 1 << 2, /* an inlined function is a function of its own */
	PROFILE_COVERAGE = 1 << 3, /* .coverage */
	PROFILE_BLOCKS = 1 << 4, /* .object and .blocks */
	/* Time, totals that include callees, .nodes, .threads and .calls. The rest need this. */
	PROFILE_STACKS = 1 << 5,
	PROFILE_DURATIONS = 1 << 6,
	PROFILE_THREADS = 1 << 7, /* without it, the threads of one name count as one */
	PROFILE_LINE_TOTALS = 1 << 8, /* each line's time and total */
	PROFILE_TREE = 1 << 9, /* show the call tree */
	PROFILE_BY_TIME = 1 << 10, /* weigh by time, not by instructions */
	/* These need no stacks. */
	PROFILE_INSTRUCTIONS = 1 << 11, /* .instructions and .jumps; it needs PROFILE_LINES */
	PROFILE_OBJECTS = 1 << 12, /* show the sum of each object */
	PROFILE_COMMANDS = 1 << 13, /* .tasks, shown by name */
	PROFILE_PROCESSES = 1 << 14, /* .tasks, shown by process */
	PROFILE_LOCATIONS = 1 << 15, /* the file and line at which each function begins */
};

#define NR_PROFILE_FLAGS 16

#define UNKNOWN_NAME "[unknown]"

struct cost {
	u64 instructions;
	u64 time;
};

/* Of the calls that were traced from entry to exit. The quantiles are within 1/64. */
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
 * A function is identified by its object, address and name.
 *
 * All the code of an object that has neither a symbol nor an unwind entry counts as one function,
 * "[unknown]". With stacks there are also pseudo-functions, which have no object: "[untraced]" has
 * the time for which tracing was off, "[held]" the time for which a thread waited for rtit, and
 * "[truncated]" what did not fit in the call tree.
 */
struct function {
	const char *name; /* demangled */
	const char *object; /* NULL for a pseudo-function */
	const char *symbol; /* its name in the symbol table; NULL if it has none */
	const char *signature; /* with C++'s parameters or Rust's hash; NULL if that is @name */
	const char *label; /* NULL unless another function of the object has the same @name */
	u64 address; /* of its start in @object, or 0 */
	bool inlined;
	bool unnamed; /* it has no symbol, but an unwind entry; its name is "OBJECT+0xADDRESS" */
	u32 line; /* with PROFILE_LOCATIONS, of its start; else of the lowest address that ran */
	const char *file;
	u64 calls; /* by a call, or at its start by a jump from another function or a signal */
	struct cost self; /* its time needs stacks */
	struct cost total; /* with stacks; a recursive call is part of the outermost one */
	struct durations durations;
};

/* Of all the code of an object that has no symbol: what does not follow from its functions. */
struct unnamed_sum {
	const char *object;
	struct cost total; /* only in a profile that has stacks but no nodes */
	struct durations durations;
};

/* A function as called by one chain of callers or, at depth 0, a thread. */
struct call_node {
	u32 index; /* in profile.functions, or at depth 0 in profile.threads */
	u32 depth;
	u32 parent; /* at depth 0, the node itself */
	u32 end; /* the first node after its subtree: its next sibling, if it has one */
	u64 calls; /* entries that the trace shows */
	struct cost self;
	struct cost total;
};

struct profile_thread {
	const char *comm;
	s32 pid; /* -1 if unknown or more than one, and so is @tid */
	s32 tid;
	u32 node;
};

/* All the calls of one function by another or, with PROFILE_LINES, by one line of it. */
struct profile_call {
	u32 caller; /* in profile.functions, as is @callee */
	u32 callee;
	const char *file; /* or NULL */
	u32 line;
	u64 calls;
	struct cost total; /* of those made while the callee was not already on the stack */
	u64 address; /* with PROFILE_INSTRUCTIONS, of the branch that made them; or 0 */
};

struct profile_line {
	const char *file; /* NULL for the instructions of the function that have no line */
	u32 line;
	u32 function;
	u64 calls; /* that it made */
	struct cost self; /* its time, and @total, need PROFILE_LINE_TOTALS */
	struct cost total;
};

/* Consecutive instructions that ran @count times and then went the same way. */
struct profile_block {
	u64 address; /* of the first instruction, in its object */
	u64 last; /* of the last */
	u64 end;
	u64 target; /* with @has_target: where the last instruction branched, in that object */
	u64 count;
	bool inside; /* it is in profile.object; if not, its target is */
	bool target_inside;
	bool has_target;
	bool taken;
	bool is_call; /* the last instruction is a call or a system call */
	bool ends_function;
};

/* A line of a function as called by one chain of lines. Line 0 has what belongs to no line. */
struct line_node {
	u32 function; /* at depth 0, the index of a thread */
	u32 depth;
	const char *file; /* or NULL */
	u32 line;
	u64 calls; /* of the function */
	struct cost self;
};

/* An instruction that ran. Addresses are those of its object. */
struct profile_insn {
	u64 address;
	u64 count;
	u64 taken; /* how often it branched */
	u64 cycles; /* of the instructions up to this one, since the last that had a cycle count */
	u32 function;
	u32 line;
	const char *file; /* or NULL */
	bool conditional;
};

/* How often a jump or a call went to one place. Returns are left out. */
struct profile_jump {
	u32 function;
	u32 to_function;
	u64 from;
	u64 to;
	u64 count;
	bool is_call;
};

/* What a process ran while it, or a thread of it, had one name. */
struct profile_task {
	const char *comm;
	s32 pid; /* -1 if unknown, or if it stands for several */
	u32 processes;
	u64 instructions;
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
	const char *name; /* of the function that it is or is in, not demangled; empty for a line */
	u64 count;
	u64 taken; /* of a branch's @count */
};

/* A zeroed one is empty. Equal strings of one profile have the same address. */
struct profile {
	unsigned int flags;
	struct totals totals;
	struct string_pool strings;
	VEC(struct function) functions; /* by function__compare() */
	VEC(struct unnamed_sum) unnamed_sums;
	VEC(struct call_node) nodes; /* in preorder; siblings by function__compare_ids() */
	VEC(struct profile_thread) threads; /* by name and ID */
	VEC(struct profile_call) calls; /* by caller, callee and line */
	VEC(struct profile_line) lines; /* by function, file and line */
	VEC(struct profile_block) blocks; /* by object and address */
	VEC(struct covered) coverage; /* by file, kind and line */
	VEC(struct line_node) line_nodes; /* in preorder; with PROFILE_LINE_TOTALS */
	VEC(struct profile_insn) instructions; /* by function and address */
	VEC(struct profile_jump) jumps; /* by function, address and target */
	VEC(struct profile_task) tasks; /* by name and ID */
	const char *narrowed; /* the options that chose what is counted, or NULL if all is */
	VEC(const char *) misses; /* for each name among those that did not choose what it means */
	u64 left_out; /* the instructions that those did not choose */
	double percent_limit; /* show nothing that has a smaller share */
	const char *object; /* the one that @blocks are about */
	u64 began; /* with stacks, the first and last times in the trace; otherwise 0 */
	u64 ended;
	struct timespec recorded; /* when a stored trace was written; zero for a live one */
	u64 too_deep; /* how often a stack grew past STACK_MAX_DEPTH */
	bool truncated; /* some chains of callers did not fit in the tree */
	bool folded; /* the deepest levels of some recursion count as one */
};

/* The functions that return an int return 0 or -ENOMEM. */

void profile__free(struct profile *profile);

/*
 * combine.c. Each makes a new profile, @result, which needs no freeing after a failure. It holds
 * what both inputs hold, apart from durations, blocks, coverage, instructions and tasks. The
 * difference has every function and node of @later, and no count below 0.
 */
int profile__merge(struct profile *result, const struct profile *one, const struct profile *other);
int profile__subtract(struct profile *result, const struct profile *later,
		      const struct profile *earlier);

/* For code that builds a profile: append a function, with the profile's copies of its strings. */
int profile__add_function(struct profile *profile, const struct function *function);
/* labels.c. Call this once all the functions have been added. */
int profile__label_functions(struct profile *profile);
/* Set the functions' times and totals from the nodes. */
int profile__sum_functions(struct profile *profile);
/* Make the calls from the nodes. They then have no lines. */
int profile__sum_calls(struct profile *profile);
/* Sort the calls and the lines, and add up those that are the same. */
void profile__sort_calls_and_lines(struct profile *profile);

/* What one function cost in a part of the call tree. */
struct share {
	u64 calls;
	struct cost self;
	struct cost total;
	u32 counted_until; /* private: the end of its outermost node so far */
};

/* Add @node, which has that index. Nodes must come in order. */
void share__add(struct share *share, const struct call_node *node, u32 index);

/* A share for each of @profile->functions, over nodes @first to @end, to free; NULL on ENOMEM. */
struct share *profile__shares(const struct profile *profile, u32 first, u32 end);

/* What the percentages of a profile are shares of. */
struct cost profile__whole(const struct profile *profile);
/* The least weight that is shown, by @profile->percent_limit. */
u64 profile__least_shown(const struct profile *profile);

/* The label of the node's function, or the name of its thread. */
const char *profile__node_name(const struct profile *profile, const struct call_node *node);

/* By identity: name, object and address. */
int function__compare_ids(const struct function *a, const struct function *b);
/* The most instructions first. */
int function__compare(const struct function *a, const struct function *b);
/* A hash of the function's identity, which is the same in every profile. */
u64 function__hash(const struct function *function);

static inline const char *function__object(const struct function *function)
{
	return function->object ?: "";
}

/* What to call it for people: its name, or as much more as tells it from its overloads. */
static inline const char *function__label(const struct function *function)
{
	return function->label ?: function->name;
}

/* What symbol_name__match() takes for it; NULL if a user cannot name it. */
static inline const char *function__symbol(const struct function *function)
{
	return function->symbol ?: function->unnamed || function->inlined ? function->name : NULL;
}

/* Whether it is an unnamed function, or its object's "[unknown]". */
static inline bool function__lacks_name(const struct function *function)
{
	return function->object && !function->symbol && !function->inlined;
}

static inline bool profile__has(const struct profile *profile, unsigned int flags)
{
	return (profile->flags & flags) == flags;
}

/* Whether nothing was lost, skipped, unreadable or guessed. */
static inline bool profile__is_exact(const struct profile *profile)
{
	return totals__are_exact(&profile->totals) && !profile->too_deep && !profile->truncated;
}

static inline u64 profile__weight(const struct profile *profile, struct cost cost)
{
	return profile__has(profile, PROFILE_BY_TIME) ? cost.time : cost.instructions;
}

/* @least is from profile__least_shown(). */
static inline bool profile__shows(const struct profile *profile, u64 least, struct cost self,
				  struct cost total)
{
	return MAX(profile__weight(profile, self), profile__weight(profile, total)) >= least;
}

static inline void cost__add(struct cost *sum, struct cost more)
{
	sum->instructions += more.instructions;
	sum->time += more.time;
}

#endif
