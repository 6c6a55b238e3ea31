// SPDX-License-Identifier: GPL-2.0
#include "export/format.h"
#include "profile/groups.h"
#include "profile/json.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

#define STACKS (PROFILE_FUNCTIONS | PROFILE_STACKS)
#define CALLS  (PROFILE_STACKS | PROFILE_TREE | PROFILE_INLINED)
#define FLAMES (CALLS | PROFILE_THREADS | PROFILE_BY_TIME)
#define TABLES (FLAMES | PROFILE_DURATIONS | PROFILE_LINES | PROFILE_GROUPS)

const struct profile_format totals_formats[] = {
	{ "text", PLAIN_TEXT, .print = text__totals, .is_table = true },
	{ "json", "application/json", .print = profile__write_json_totals },
	{},
};

const struct profile_format profile_formats[] = {
	{ "text", PLAIN_TEXT, PROFILE_FUNCTIONS, TABLES, text__functions, .has_limit = true,
	  .is_table = true },
	{ "json", "application/json", PROFILE_FUNCTIONS | PROFILE_LOCATIONS, TABLES,
	  profile__write_json, .has_limit = true },
	{ "folded", PLAIN_TEXT, STACKS, FLAMES, .print = folded__print },
	{ "svg", "image/svg+xml", STACKS, FLAMES, svg__print, .has_limit = true },
	{ "pprof", "application/octet-stream", STACKS, FLAMES | PROFILE_LINES, pprof__print,
	  PROFILE_LINES, .binary = true },
	{ "callgrind", PLAIN_TEXT, STACKS | PROFILE_LINES | PROFILE_INSTRUCTIONS,
	  CALLS | PROFILE_LINES, .print = callgrind__print },
	{ "lcov", PLAIN_TEXT, PROFILE_FUNCTIONS | PROFILE_COVERAGE, PROFILE_LINES,
	  .print = lcov__print },
	{ "bolt", PLAIN_TEXT, PROFILE_FUNCTIONS | PROFILE_BLOCKS, 0, .print = bolt__print },
	{},
};
