// SPDX-License-Identifier: GPL-2.0
/*
 * capture [SETTING]... -- CMD...: trace CMD with rtit_source__open_capture(), and print "CALLS GAPS
 * EXACT": the calls of fib, the losses among the events, and whether the totals are exact. The
 * first loss is explained on standard error. Unless the capture is lossless, nothing is read until
 * CMD has ended.
 *
 * A SETTING is cpus=, event=, filter=, aux_size= or flags=, with the value of that field.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <rtit.h>

static struct rtit_source *source;
static unsigned long calls, gaps;

static int count(const struct rtit_event *event, void *pid)
{
	struct rtit_location to = { .size = sizeof(to) };

	if (event->type == RTIT_EVENT_GAP && !gaps++)
		warnx("%s", event->message);
	if (event->type == RTIT_EVENT_CALL && event->pid == *(int *)pid &&
	    event->reason == RTIT_REASON_NORMAL &&
	    !rtit_source__locate(source, event->to, 0, &to, NULL))
		calls += to.function && !strcmp(to.function, "fib");
	return 0;
}

static void set(struct rtit_capture *capture, char *value)
{
	const char *name = strsep(&value, "=");

	if (!value)
		errx(2, "%s has no value", name);
	else if (!strcmp(name, "cpus"))
		capture->cpus = value;
	else if (!strcmp(name, "event"))
		capture->event = value;
	else if (!strcmp(name, "filter"))
		capture->filter = value;
	else if (!strcmp(name, "aux_size"))
		capture->aux_size = strtoull(value, NULL, 0);
	else if (!strcmp(name, "flags"))
		capture->flags = strtoull(value, NULL, 0);
	else
		errx(2, "there is no setting %s", name);
}

/* The child runs @argv once it can read a byte from *@gate's other end. */
static int fork_waiting(char **argv, int *gate)
{
	int ends[2], pid = pipe(ends) ? -1 : fork();
	char go;

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		close(ends[1]);
		if (read(ends[0], &go, 1) == 1 && freopen("/dev/null", "w", stdout))
			execv(argv[0], argv);
		_exit(1);
	}
	*gate = ends[1];
	return pid;
}

int main(int argc, char **argv)
{
	struct rtit_capture capture = { .size = sizeof(capture) };
	struct rtit_totals totals = { .size = sizeof(totals) };
	struct rtit_error error;
	int pid, gate, i;

	for (i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		set(&capture, argv[i]);
	if (i + 1 >= argc)
		errx(2, "usage: capture [SETTING]... -- CMD...");
	pid = fork_waiting(argv + i + 1, &gate);
	capture.pids = &pid;
	capture.nr_pids = !capture.cpus;
	if (rtit_source__open_capture(&source, &capture, NULL, &error))
		errx(1, "%s", error.message);
	if (write(gate, "", 1) != 1)
		err(1, "write");
	if (!(capture.flags & RTIT_CAPTURE_LOSSLESS))
		waitpid(pid, NULL, 0);
	if (capture.cpus)
		rtit_source__stop(source);
	if (rtit_source__events(source, RTIT_READ_CALLS, count, &pid, &totals, &error))
		errx(1, "%s", error.message);
	rtit_source__close(source);
	if (gaps != totals.gaps)
		errx(1, "the totals have other gaps than the events");
	printf("%lu %lu %d\n", calls, gaps, (int)totals.exact);
	return 0;
}
