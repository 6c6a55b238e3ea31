// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>
#include "rtit/progress.h"
#include "util/monotonic.h"

#define DELAY_MS    1000
#define INTERVAL_MS 200
#define CLEAR_LINE  "\r\033[K"

struct progress_line progress_line__new(const char *verb, bool wanted)
{
	return (struct progress_line){
		.verb = verb,
		.next_ms = monotonic_ms() + DELAY_MS,
		.wanted = wanted && isatty(STDERR_FILENO),
	};
}

void progress_line__show(struct progress_line *line, struct progress progress)
{
	if (!line->wanted || monotonic_ms() < line->next_ms)
		return;
	fprintf(stderr, CLEAR_LINE "rtit: %.0f MB %s", progress.decoded / 1e6, line->verb);
	if (progress.waiting)
		fprintf(stderr, " of %.0f", (progress.decoded + progress.waiting) / 1e6);
	fputs("; Ctrl-C gives the result so far", stderr);
	line->next_ms = monotonic_ms() + INTERVAL_MS;
	line->shown = true;
}

void progress_line__clear(const struct progress_line *line)
{
	if (line->shown)
		fputs(CLEAR_LINE, stderr);
}
