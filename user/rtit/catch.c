// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include "capture/capture.h"
#include "export/incident.h"
#include "perfdata/destination.h"
#include "rtit/catch_options.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "util/file.h"

#define DEFAULT_FILE	     "perf.data"
#define DEFAULT_MIN_INTERVAL 1000000000
#define CMD_POLL_MS	     100

static struct catch_options wanted = { .count = 1, .min_interval = DEFAULT_MIN_INTERVAL };

/* For the signal handlers. */
static struct watch *volatile the_watch;

static bool is_special(const char *path)
{
	struct stat status;

	return file__is_standard_output(path) ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct cli *cli = state->input;

	if (key != ARGP_KEY_END)
		return catch_options__parse(&wanted, key, arg, state);
	if (cli->pt)
		cli__usage_error(state, "bare packets have no trigger; give a target or -i FILE");
	if (cli->input && (wanted.nr_triggers || wanted.has_count || wanted.has_min_interval))
		cli__usage_error(state,
				 "-i shows a snapshot again; triggers need a running target");
	if (cli->capture_id && (wanted.nr_triggers || wanted.has_count || wanted.has_min_interval))
		cli__usage_error(state, "a capture gets its triggers from 'rtit start'");
	if (cli->capture.lossless)
		cli__usage_error(state,
				 "a snapshot overwrites old trace, so it cannot be --lossless");
	if (cli->capture.backlog)
		cli__usage_error(state, "a snapshot overwrites old trace, so it has no --backlog");
	if (cli->input ? !strcmp(cli->input, "-") || is_special(cli->input) :
			 cli->output_path && is_special(cli->output_path))
		cli__usage_error(state, "a snapshot is read twice, so it must be a file");
	return 0;
}

static int answer(struct cli *cli, const char *path, FILE *out)
{
	struct source *first = NULL, *second = NULL;
	struct incident incident = {};
	int err = source__open_file(&first, path, cli->symfs, &cli->error);

	err = err ?: source__open_file(&second, path, cli->symfs, &cli->error);
	err = err ?: incident__read(&incident, first, second, &cli->error);
	if (!err)
		incident__print(out, &incident);
	if (!err && source__incomplete(first))
		err = error__set(&cli->error, EBADMSG, "%s", source__warning(first));
	cli->exact &= totals__are_exact(&incident.totals);
	incident__free(&incident);
	source__close(first);
	source__close(second);
	if (!err && fflush(out))
		err = file__write_error("standard output", errno, &cli->error);
	return err;
}

static void on_stop(void *context __maybe_unused)
{
	if (!the_watch)
		return;
	if (cli__interrupted())
		watch__fire(the_watch);
	watch__stop(the_watch);
}

static void on_demand(int signo __maybe_unused)
{
	int saved = errno;

	if (the_watch)
		watch__fire(the_watch);
	errno = saved;
}

/* Tracing goes on while the answer is worked out. */
static int take_snapshot(struct cli *cli, struct watch *watch, const char *name, u64 number)
{
	char path[PATH_MAX];
	int err;

	snprintf(path, sizeof(path), number > 1 ? "%s.%" PRIu64 : "%s", name, number);
	err = watch__save(watch, path, &cli->error) ?: watch__resume(watch, &cli->error);
	if (err)
		return err;
	cli__warn("wrote %s", path);
	if (number > 1)
		putchar('\n');
	return answer(cli, path, stdout);
}

static int keep_watch(struct cli *cli, struct watch *watch, const char *name)
{
	u64 taken = 0;
	int state;

	while (!watch__is_spent(watch)) {
		state = watch__wait(watch, -1, &cli->error);
		if (state == WATCH_ENDED)
			break;
		if (state == WATCH_FIRED)
			state = take_snapshot(cli, watch, name, ++taken);
		if (state < 0)
			return state;
	}
	if (!taken)
		cli__warn("no trigger fired, so there is no snapshot");
	if (watch__missed(watch) && wanted.count != 1)
		cli__warn("%" PRIu64 " more came too soon after a snapshot; see --min-interval",
			  watch__missed(watch));
	return 0;
}

/* Better now than after hours of waiting. */
static int check_writable(const char *path, struct rtit_error *error)
{
	struct destination destination;
	int err = destination__open(&destination, path, false, error);

	destination__close(&destination);
	return err;
}

/* To end a CMD for having been caught would be to harm it. Its end interrupts the sleep. */
static void outlast_cmd(const struct cli *cli)
{
	siginfo_t info = {};

	while (!cli__interrupted() &&
	       !waitid(P_PID, cli->workload.pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       !info.si_pid)
		usleep(CMD_POLL_MS * 1000);
}

static int open_watch(struct cli *cli, struct watch **watch)
{
	char path[PATH_MAX];
	struct watch_options options = {
		.triggers = wanted.triggers,
		.nr_triggers = wanted.nr_triggers,
		.count = wanted.count,
		.min_interval = wanted.min_interval,
	};

	if (cli->capture.on_exec) {
		options.program = catch_options__program(cli->cmd[0], path);
		/* Nothing will be traced: let exec say why. */
		if (!options.program)
			options.nr_triggers = 0;
	}
	return watch__open(watch, &cli->capture, &options, &cli->error);
}

static int run(struct cli *cli)
{
	static const struct cli_stopper stopper = { .stop = on_stop };
	const struct sigaction demand = { .sa_handler = on_demand, .sa_flags = SA_RESTART };
	const char *name = cli->output_path ?: DEFAULT_FILE;
	struct watch *watch = NULL;
	int err;

	cli->exact = true;
	if (cli->capture_id)
		return cli__open_output(cli)	     ?:
			       client__snapshot(cli) ?:
						       answer(cli, cli->input, cli->out);
	if (cli->input)
		return cli__open_output(cli) ?: answer(cli, cli->input, cli->out);
	/* The answer goes there. */
	cli->trace_to_stdout = true;
	err = check_writable(name, &cli->error) ?: cli__fork_cmd(cli) ?: open_watch(cli, &watch);
	if (!err) {
		the_watch = watch;
		sigaction(SIGUSR2, &demand, NULL);
		cli__warn_left_out(capture__count_left_out(watch__capture(watch)));
		cli__on_stop(cli, &stopper, NULL);
		if (!cli->capture.on_exec)
			cli__warn("watching; Ctrl-C takes a snapshot and stops");
		err = cli__start_cmd(cli) ?: keep_watch(cli, watch, name);
	}
	the_watch = NULL;
	watch__close(watch);
	catch_options__free(&wanted);
	if (!err && cli->capture.on_exec)
		outlast_cmd(cli);
	return err;
}

const struct command catch_command = {
	.name = "catch",
	.summary = "Wait for a slow call or a crash, and show what led up to it",
	.usage = "[TRIGGER...] TARGET\n-i FILE\n--capture ID",
	.example = "  rtit catch --slower-than handle_request=5ms -p 1234\n"
		   "  rtit catch --on-crash -- ./prog arg\n"
		   "  rtit catch -p 1234         (Ctrl-C or SIGUSR2 takes the snapshot)\n"
		   "  rtit catch -i perf.data    (the answer again)",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.options = catch_option_table,
	.parse = parse,
	.run = run,
};
