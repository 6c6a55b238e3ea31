// SPDX-License-Identifier: GPL-2.0
/* A subcommand's life after its options: output, source, CMD, signals and exit status. */
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include "capture/capture.h"
#include "image/build_id_cache.h"
#include "util/escape.h"
#include "perfdata/input.h"
#include "rtit/cli.h"
#include "source/live.h"
#include "source/open.h"
#include "util/monotonic.h"

/* As env(1) and timeout(1) have them. */
#define STATUS_FAILED_WITH_CMD 125
#define STATUS_CANNOT_RUN      126
#define STATUS_NOT_FOUND       127

/* timeout(1) signals its command, and at once its whole process group. */
#define REPEAT_MS 200

/* All that the signal handlers touch. */
static struct {
	struct cli *cli;
	const struct cli_stopper *stopper;
	void *context;
	bool interrupted;
	bool abandoned;
	pid_t sender; /* of the last signal, or 0 for the terminal */
	s64 signalled_ms;
} volatile handlers;

void cli__warn(const char *format, ...)
{
	struct rtit_error text;
	va_list args;
	char *safe;

	va_start(args, format);
	vsnprintf(text.message, sizeof(text.message), format, args);
	va_end(args);
	safe = escape__terminal(text.message);
	fprintf(stderr, "rtit: %s\n", safe ?: "out of memory");
	free(safe);
}

static bool is_repeat(const siginfo_t *info)
{
	pid_t sender = info->si_code == SI_USER ? info->si_pid : 0;
	bool repeat = sender && sender == handlers.sender &&
		      monotonic_ms() - handlers.signalled_ms < REPEAT_MS;

	if (!repeat) {
		handlers.sender = sender;
		handlers.signalled_ms = monotonic_ms();
	}
	return repeat;
}

/*
 * The first signal ends the trace. Ctrl-C after that, or after the trace has ended by itself, gives
 * up the backlog and keeps the result so far. One more gives that up too.
 */
static void on_interrupt(int signo, siginfo_t *info, void *context __maybe_unused)
{
	const struct cli_stopper *stopper = handlers.stopper;
	bool again = signo == SIGINT && handlers.interrupted;
	int saved = errno;

	if (is_repeat(info))
		return;
	if (stopper && stopper->abandon && !handlers.abandoned && signo == SIGINT &&
	    (again || stopper->has_long_ended(handlers.context))) {
		handlers.interrupted = true;
		handlers.abandoned = true;
		stopper->abandon(handlers.context);
	} else if (stopper && !again) {
		handlers.interrupted = true;
		stopper->stop(handlers.context);
	} else {
		if (handlers.cli->output.temporary)
			unlink(handlers.cli->output.temporary);
		signal(signo, SIG_DFL);
		raise(signo);
	}
	errno = saved;
}

static void on_child(int signo)
{
	pid_t pid = handlers.cli->workload.pid;
	siginfo_t info = {};
	int saved = errno;

	(void)signo;
	if (handlers.stopper && pid && !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	    info.si_pid && info.si_code != CLD_TRAPPED)
		handlers.stopper->stop(handlers.context);
	errno = saved;
}

/* With a handler, a write past the limit on file size fails as any other does. */
static void on_file_too_big(int signo)
{
	(void)signo;
}

/* Only an input is mapped from a file that another program may cut. */
static void on_bus_error(int signo)
{
	static const char message[] = "rtit: the trace " SHRUNK_MESSAGE "\n";

	if (handlers.cli->output.temporary)
		unlink(handlers.cli->output.temporary);
	if (write(STDERR_FILENO, message, sizeof(message) - 1) < 0)
		_exit(128 + signo);
	_exit(EXIT_FAILURE);
}

static void handle(int signo, void (*handler)(int signo))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_NOCLDSTOP };

	sigfillset(&action.sa_mask);
	sigaction(signo, &action, NULL);
}

static void handle_interrupt(int signo)
{
	struct sigaction action = { .sa_sigaction = on_interrupt,
				    .sa_flags = SA_RESTART | SA_SIGINFO };

	sigfillset(&action.sa_mask);
	sigaction(signo, &action, NULL);
}

static void handle_signals(struct cli *cli)
{
	struct sigaction hangup;

	handlers.cli = cli;
	handle_interrupt(SIGINT);
	handle_interrupt(SIGTERM);
	handle(SIGXFSZ, on_file_too_big);
	handle(SIGBUS, on_bus_error);
	/* Leave what nohup(1) has done. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		handle_interrupt(SIGHUP);
}

void cli__on_stop(struct cli *cli, const struct cli_stopper *stopper, void *context)
{
	handlers.stopper = NULL;
	handlers.context = context;
	handlers.stopper = stopper;
	handle_signals(cli);
	handle(SIGCHLD, on_child);
	on_child(SIGCHLD);
}

bool cli__interrupted(void)
{
	return handlers.interrupted;
}

int cli__open_output(struct cli *cli)
{
	int err;

	if (cli->out)
		return 0;
	err = output__open(&cli->output, cli->output_path, &cli->error);
	cli->out = cli->output.file;
	if (cli->output.temporary)
		handle_signals(cli);
	return err;
}

int cli__check_binary(struct cli *cli, const char *name)
{
	if ((cli->output_path && strcmp(cli->output_path, "-")) || !isatty(STDOUT_FILENO))
		return 0;
	return error__set(&cli->error, EINVAL, "the %s format is binary; name a file with -o",
			  name);
}

/* A capture has files open for each binary, and each thread on each CPU. CMD keeps its limit. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int cli__fork_cmd(struct cli *cli)
{
	struct capture_options *capture = &cli->capture;
	int err = 0;

	if (cli->cmd)
		err = workload__fork(&cli->workload, cli->cmd,
				     cli->out == stdout || cli->trace_to_stdout, &cli->error);
	allow_many_files();
	capture->until_stopped = cli->cmd;
	/* Beside another target, CMD only says how long to trace. */
	if (cli->workload.pid && !cli__has_target(cli)) {
		capture->pid = cli->workload.pid;
		capture->on_exec = true;
	}
	return err;
}

int cli__start_cmd(struct cli *cli)
{
	int err = cli->cmd ? workload__start(&cli->workload, &cli->error) : 0;

	if (err)
		cli->exec_status = err == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return err;
}

static int open_raw(struct cli *cli)
{
	int err = source__open_raw(&cli->session.source, cli->pt, &cli->cpu, cli->symfs,
				   &cli->error);

	vec_for_each(image, &cli->images) {
		if (err)
			break;
		if (image->elf)
			err = machine__add_elf(source__machine(cli->session.source), image->path,
					       image->has_base ? &image->base : NULL, &cli->error);
		else
			err = machine__add_raw(source__machine(cli->session.source), image->path,
					       image->from, image->to, image->base, &cli->error);
	}
	return err;
}

static int open_any(struct cli *cli)
{
	struct live_source *live;
	int err;

	if (cli->pt)
		return open_raw(cli);
	if (cli->input)
		return source__open_file(&cli->session.source, cli->input, cli->symfs, &cli->error);
	err = source__open_live(&cli->session.source, &live, &cli->capture, cli->symfs,
				&cli->error);
	if (!err)
		cli__warn_left_out(capture__count_left_out(live_source__capture(live)));
	return err;
}

static void stop_source(void *source)
{
	source__stop(source);
}

static void abandon_source(void *source)
{
	source__abandon(source);
}

static bool has_source_long_ended(void *source)
{
	return source__has_long_ended(source);
}

void cli__cache_files(struct pins *pins, const struct recording_id *recording)
{
	struct build_id_cache cache;
	struct rtit_error why;

	if (!build_id_cache__init(&cache))
		cli__warn(
			"there is no HOME for a build-ID cache; set PERF_BUILDID_DIR, or give -N");
	else if (build_id_cache__add(&cache, pins, recording, &why))
		cli__warn("%s", why.message);
}

void cli__warn_left_out(size_t count)
{
	if (count)
		cli__warn("the target has %zu %s already, which -p leaves out; add --descendants",
			  count, count == 1 ? "descendant" : "descendants");
}

int cli__open_source(struct cli *cli)
{
	static const struct cli_stopper stored = { .stop = stop_source };
	static const struct cli_stopper live = { stop_source, abandon_source,
						 has_source_long_ended };
	int err = cli__open_output(cli) ?: cli__fork_cmd(cli) ?: open_any(cli);
	bool is_live = !cli->input && !cli->pt;

	if (err)
		return err;
	cli->session.threads = cli->jobs;
	cli__on_stop(cli, is_live ? &live : &stored, cli->session.source);
	return 0;
}

bool cli__close_source(struct cli *cli)
{
	bool complete;

	handlers.stopper = NULL;
	if (!cli->session.source)
		return true;
	complete = !source__incomplete(cli->session.source);
	if (source__warning(cli->session.source))
		cli__warn("%s", source__warning(cli->session.source));
	session__close(&cli->session);
	return complete;
}

int cli__finish(struct cli *cli, int result)
{
	int status = cli->status;
	bool complete;

	handlers.stopper = NULL;
	/* A partial result does not take the place of one that may be whole. */
	if (!result && handlers.interrupted && cli->output.temporary && cli->session.source &&
	    source__incomplete(cli->session.source) && !access(cli->output_path, F_OK))
		result = error__set(&cli->error, EINTR, "%s is left as it was", cli->output_path);
	if (!result)
		result = output__commit(&cli->output, &cli->error);
	output__discard(&cli->output);
	complete = cli__close_source(cli);
	if (result)
		cli__warn("%s", cli->error.message);

	if (cli->workload.pid)
		status = workload__finish(&cli->workload);
	vec_for_each(image, &cli->images)
		free(image->path);
	vec_free(&cli->images);
	narrowing__free(&cli->narrowing);
	capture_config__free(cli->config);
	json_decref(cli->settings);

	if (!result && cli->strict && !(complete && cli->exact))
		return status ?: CLI_STATUS_FAILED_CHECK;
	if (!result && complete)
		return status;
	return cli->exec_status ?: cli->cmd ? STATUS_FAILED_WITH_CMD : EXIT_FAILURE;
}
