// SPDX-License-Identifier: GPL-2.0
/*
 * show WHAT FILE [CODE ADDRESS]: print what librtit finds in a perf.data, or in bare packets with
 * their plain code, for comparison with other tools. Addresses are in hex. WHAT is one of:
 *
 *	branches	TID FLAGS FROM TO, with perf's letters for the flags
 *	names		of each branch: FROM FUNCTION+OFFSET OBJECT ADDRESS FILE:LINE
 *	calls		TID FROM TO, and then the functions on the stack
 *	frames		TID DEPTH "push" or "pop", REASON FUNCTION
 *	edges		FROM TO COUNT
 *
 * Errors and losses are printed among these as "! NAME FROM", and the problems at the end.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <rtit.h>

static struct rtit_source *source;
static struct rtit_error error;

static void check(int err)
{
	if (err)
		errx(1, "%s", error.message);
}

static void print_name(uint64_t ip)
{
	struct rtit_location at = { .size = sizeof(at) };

	check(rtit_source__locate(source, ip, RTIT_NAME_LINE, &at, &error));
	printf("%" PRIx64 " %s+0x%" PRIx64 " %s %" PRIx64 " %s:%" PRIu64 "\n", ip,
	       at.function ?: "[unknown]", at.offset, at.object, at.address, at.file ?: "??",
	       at.line);
}

static void print_branch(const struct rtit_event *event)
{
	static const char letters[] = "bcrosyiABE";

	printf("%d b", event->tid);
	for (unsigned int bit = 1; letters[bit]; bit++)
		if (event->flags >> bit & 1)
			putchar(letters[bit]);
	printf(" %" PRIx64 " %" PRIx64 "\n", event->from, event->to);
}

static void print_call(const struct rtit_event *event)
{
	struct rtit_frame frame = { .size = sizeof(frame) };

	printf("%d %" PRIx64 " %" PRIx64, event->tid, event->from, event->to);
	for (uint32_t level = 0; level < event->depth; level++) {
		check(rtit_source__frame(source, level, 0, &frame, &error));
		printf(" %s", frame.function);
	}
	putchar('\n');
}

static void print_frame(const struct rtit_event *event)
{
	struct rtit_frame frame = { .size = sizeof(frame) };

	check(rtit_source__frame(source, 0, 0, &frame, &error));
	printf("%d %u %s %u %s\n", event->tid, event->depth,
	       event->type == RTIT_EVENT_CALL ? "push" : "pop", event->reason, frame.function);
}

static int print(const struct rtit_event *event, void *what)
{
	if (event->name)
		printf("! %s %" PRIx64 "\n", event->name, event->from);
	else if (event->type == RTIT_EVENT_EDGE)
		printf("%" PRIx64 " %" PRIx64 " %" PRIu64 "\n", event->from, event->to,
		       event->count);
	else if (!strcmp(what, "frames"))
		print_frame(event);
	else if (event->type == RTIT_EVENT_CALL)
		print_call(event);
	else if (!strcmp(what, "branches"))
		print_branch(event);
	else if (!strcmp(what, "names") && event->from)
		print_name(event->from);
	return 0;
}

static int print_problem(const struct rtit_problem *problem, void *out)
{
	fprintf(out, "%s %" PRIu64 " %s: %s\n", problem->name, problem->count,
		problem->object ?: "-", problem->message);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 5) {
		check(rtit_source__open_raw(&source, argv[2], NULL, &error));
		check(rtit_source__add_code(source, argv[3], 0, 0, strtoull(argv[4], NULL, 0),
					    &error));
	} else if (argc == 3) {
		check(rtit_source__open_file(&source, argv[2], NULL, &error));
	} else {
		errx(2, "usage: show WHAT FILE [CODE ADDRESS]");
	}
	if (!strcmp(argv[1], "edges"))
		check(rtit_source__edges(source, print, argv[1], NULL, &error));
	else if (!strcmp(argv[1], "calls") || !strcmp(argv[1], "frames"))
		check(rtit_source__events(source, RTIT_READ_CALLS, print, argv[1], NULL, &error));
	else
		check(rtit_source__events(source, RTIT_READ_BRANCHES, print, argv[1], NULL,
					  &error));
	check(rtit_source__problems(source, print_problem, stderr, &error));
	rtit_source__close(source);
	return 0;
}
