/* SPDX-License-Identifier: GPL-2.0 */
/* The code of some functions, with the counts of each instruction and line. A plain value. */
#ifndef RTIT_ANALYSIS_ANNOTATION_H
#define RTIT_ANALYSIS_ANNOTATION_H

#include <time.h>
#include "analysis/runs.h"

struct listed_insn {
	struct profile_insn counts; /* 0 if it never ran */
	const char *text; /* NULL if it cannot be read or disassembled */
	const char *target; /* of a direct branch, as "function+0x10"; or NULL */
	const struct profile_jump *jumps; /* of an indirect branch, the most frequent first */
	size_t nr_jumps;
	bool indirect;
};

struct listed_line {
	const char *file;
	u32 line;
	u64 count; /* of the instruction of it that ran the most */
	u64 instructions;
	u64 cycles;
};

struct listing {
	const struct function *function;
	struct timespec built; /* when its object's file was written; zero if that is not known */
	bool is_ifunc;
	u64 cycles;
	VEC(struct listed_insn) insns; /* by address */
	VEC(struct listed_line) lines; /* by file and line; the function's own file is first */
};

/* A zeroed one is empty. */
struct annotation {
	struct profile profile; /* it owns the functions, jumps and strings */
	VEC(struct listing) listings; /* the most instructions first */
	struct timespec recorded; /* as in struct source_text */
	bool has_cycles;
};

/* List each function that has one of @runs. @catalog has the functions' counts. 0 or -ENOMEM. */
int annotation__fill(struct annotation *annotation, const struct runs *runs,
		     struct catalog *catalog);
void annotation__free(struct annotation *annotation);

#endif
