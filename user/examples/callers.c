// SPDX-License-Identifier: GPL-2.0
/*
 * callers FUNCTION [FILE]: print the stack at each call of FUNCTION in a perf.data, with source
 * lines. Build with: cc callers.c -lrtit
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <rtit.h>

static struct rtit_source *source;

/* A name is whatever bytes the traced program chose. */
static void print_name(const char *before, const char *name)
{
	fputs(before, stdout);
	for (; *name; name++)
		putchar(*name < ' ' || *name > '~' ? '?' : *name);
}

static void print_stack(const struct rtit_event *event)
{
	struct rtit_frame frame = { .size = sizeof(frame) };

	printf("thread %d:\n", event->tid);
	for (uint32_t level = 0; level < event->depth; level++) {
		rtit_source__frame(source, level, RTIT_NAME_LINE, &frame, NULL);
		print_name("  ", frame.function);
		if (frame.call_file) {
			print_name(", called at ", frame.call_file);
			printf(":%u", frame.call_line);
		}
		putchar('\n');
	}
}

static int on_event(const struct rtit_event *event, void *function)
{
	struct rtit_frame frame = { .size = sizeof(frame) };

	if (event->message) {
		print_name("calls may be missing here: ", event->message);
		putchar('\n');
	} else if (event->type == RTIT_EVENT_CALL && event->reason == RTIT_REASON_NORMAL &&
		   !rtit_source__frame(source, 0, 0, &frame, NULL) &&
		   !strcmp(frame.function, function)) {
		print_stack(event);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct rtit_error error;
	int err;

	if (argc < 2)
		errx(2, "usage: callers FUNCTION [FILE]");
	err = rtit_source__open_file(&source, argc > 2 ? argv[2] : "perf.data", NULL, &error);
	if (!err)
		err = rtit_source__events(source, RTIT_READ_CALLS, on_event, argv[1], NULL, &error);
	rtit_source__close(source);
	if (err)
		errx(1, "%s", error.message);
	return 0;
}
