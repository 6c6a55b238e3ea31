/* SPDX-License-Identifier: GPL-2.0 */
/* --time, which has one syntax on every subcommand. */
#ifndef RTIT_OPTIONS_TIME_OPTION_H
#define RTIT_OPTIONS_TIME_OPTION_H

#include "util/error.h"
#include "util/time_range.h"

#define TIME_OPTION_HELP \
	"seconds on the trace's clock (812.35,812.36) or, with a unit, since its first instruction (10ms,20ms)"

/* Append "FROM,TO", or several with spaces between them. Either bound may be left out. */
int time_option__parse(struct time_ranges *ranges, const char *text, struct rtit_error *error);

#endif
