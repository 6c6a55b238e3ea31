/* SPDX-License-Identifier: GPL-2.0 */
/* Samples as perf script prints them. */
#ifndef RTIT_EXPORT_SCRIPT_H
#define RTIT_EXPORT_SCRIPT_H

#include <stdio.h>
#include "analysis/itrace.h"
#include "util/id_list.h"
#include "util/time_range.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_FLAGS = 1 << 7,
	FIELD_SYNTH = 1 << 8,
	FIELD_IP = 1 << 9,
	FIELD_ADDR = 1 << 10,
	FIELD_SYM = 1 << 11,
	FIELD_SYMOFF = 1 << 12,
	FIELD_DSO = 1 << 13,
	FIELD_SRCLINE = 1 << 14,
	FIELD_BRSTACK = 1 << 15,
	FIELD_BRSTACKSYM = 1 << 16,
	FIELD_INSNLEN = 1 << 17,
	FIELD_INSN = 1 << 18,
	FIELD_DISASM = 1 << 19,
	FIELD_IPC = 1 << 20,
};

/* A zeroed one, but for @itrace, is perf's default. */
struct script_options {
	struct itrace_options itrace;
	unsigned int added; /* of enum script_field */
	unsigned int removed;
	bool nanoseconds;
	struct id_list pids;
	struct id_list tids;
	struct id_list cpus;
	struct time_ranges times; /* empty for all */
};

/* Read the value of -F: "ip,sym" or "+flags,-dso". */
int script_options__fields(struct script_options *options, const char *text,
			   struct rtit_error *error);
/* @began is the time of the first instruction. */
bool script_options__admit(const struct script_options *options, const struct task *task, s32 cpu,
			   u64 time, u64 began);
void script_options__free(struct script_options *options);

struct script;

/* NULL without memory. @options must outlive it. */
struct script *script__new(FILE *out, struct source *source, const struct script_options *options);
struct itrace_reader *script__reader(struct script *script);
void script__flush(struct script *script);
void script__free(struct script *script);

#endif
