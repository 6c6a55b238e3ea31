// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include "capture/capture.h"
#include "export/incident.h"
#include "perfdata/destination.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "source/open.h"
#include "util/file.h"

#define DEFAULT_FILE "perf.data"
#define CMD_POLL_MS  100

/* For the signal handlers. */
static struct watch *volatile the_watch;

static bool is_special(const char *path)
{
	struct stat status;

	return file__is_standard_output(path) ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static void drop_ignored(json_t *settings, const char *name, const char *reason)
{
	if (!json_object_del(settings, name))
		cli__warn(
			"%s has no effect %s",
			setting__spell(setting__find(capture_settings, name, IN_CLI), IN_CLI).text,
			reason);
}

static void adjust_settings(json_t *settings)
{
	const json_t *count = json_object_get(settings, "count");

	json_object_set_new(settings, "snapshot", json_true());
	if (!capture_settings__have_trigger(settings)) {
		drop_ignored(settings, "count", "without a trigger");
		drop_ignored(settings, "min_interval", "without a trigger");
	} else if (!count || json_integer_value(count) == 1) {
		drop_ignored(settings, "min_interval", "with one snapshot; give --count");
	}
}

static error_t parse(int key, char *arg __maybe_unused, struct argp_state *state)
{
	const struct cli *cli = state->input;
	bool triggers;

	if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	triggers = capture_settings__first_set(cli->settings, IN_CLI_TRIGGERS);
	if (cli->pt)
		cli__usage_error(state, "bare packets have no trigger; give a target or -i FILE");
	if (cli->input && triggers)
		cli__usage_error(state,
				 "-i shows a snapshot again; triggers need a running target");
	if (cli->capture_id && triggers)
		cli__usage_error(state, "a capture gets its triggers from 'rtit start'");
	if (!cli->input && !cli->capture_id && json_object_get(cli->settings, "lossless"))
		cli__usage_error(state,
				 "a snapshot overwrites old trace, so it cannot be --lossless");
	if (!cli->input && !cli->capture_id && json_object_get(cli->settings, "backlog"))
		cli__usage_error(state, "a snapshot overwrites old trace, so it has no --backlog");
	if (cli->jobs > 1)
		cli__warn("-j has no effect: a snapshot is decoded in order, on one thread");
	if (!cli->input && !cli->capture_id)
		adjust_settings(cli->settings);
	if (cli->input ? !strcmp(cli->input, "-") || is_special(cli->input) :
			 cli->output_path && is_special(cli->output_path))
		cli__usage_error(state, "a snapshot is read twice, so it must be a file");
	return 0;
}

static int answer(struct cli *cli, const char *path, FILE *out)
{
	struct session first = {}, second = {};
	struct incident incident = {};
	int err = source__open_file(&first.source, path, cli->symfs, &cli->error);

	err = err ?: source__open_file(&second.source, path, cli->symfs, &cli->error);
	err = err ?: session__incident(&first, &second, &incident, &cli->error);
	if (!err)
		incident__print(out, &incident);
	if (!err && source__incomplete(first.source))
		err = error__set(&cli->error, EBADMSG, "%s", source__warning(first.source));
	cli->exact &= totals__are_exact(&incident.totals) && !incident.call.profile.truncated;
	incident__free(&incident);
	session__close(&first);
	session__close(&second);
	if (!err && fflush(out))
		err = file__write_error("standard output", errno, &cli->error);
	return err;
}

static void on_stop(void *context __maybe_unused)
{
	/* The signal may come again, and so may SIGCHLD if it has ended the CMD too. */
	static bool fired;

	if (!the_watch)
		return;
	if (cli__interrupted() && !fired) {
		fired = true;
		watch__fire(the_watch);
	}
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
	struct recording_id recording;
	char path[PATH_MAX];
	struct pins *files;
	int err;

	snprintf(path, sizeof(path), number > 1 ? "%s.%" PRIu64 : "%s", name, number);
	err = watch__save(watch, path, &cli->error) ?: watch__resume(watch, &cli->error);
	if (err)
		return err;
	files = watch__files(watch, &recording);
	if (files)
		cli__cache_files(files, &recording);
	cli__warn("wrote %s", path);
	if (number > 1)
		putchar('\n');
	return answer(cli, path, stdout);
}

static u64 snapshot_count(const struct cli *cli)
{
	return json_object_get(cli->settings, "count") ? cli->config->watch.count : 1;
}

static int watch_triggers(struct cli *cli, struct watch *watch, const char *name)
{
	bool fires_at_end = !cli->config->watch.nr_triggers;
	u64 taken = 0;
	int state;

	while (!watch__is_exhausted(watch)) {
		state = watch__wait(watch, -1, &cli->error);
		if (state == WATCH_ENDED && (!fires_at_end || cli__interrupted()))
			break;
		if (state == WATCH_ENDED) {
			fires_at_end = false;
			watch__fire(watch);
		}
		if (state == WATCH_FIRED)
			state = take_snapshot(cli, watch, name, ++taken);
		if (state < 0)
			return state;
	}
	if (!taken)
		cli__warn("no trigger fired, so there is no snapshot");
	if (watch__missed(watch) && snapshot_count(cli) != 1)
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

/* Let CMD keep running after the last snapshot. Its SIGCHLD interrupts the sleep. */
static void wait_for_cmd(const struct cli *cli)
{
	siginfo_t info = {};

	while (!cli__interrupted() &&
	       !waitid(P_PID, cli->workload.pid, &info, WEXITED | WNOHANG | WNOWAIT) &&
	       !info.si_pid)
		usleep(CMD_POLL_MS * 1000);
}

static void show_warning(const char *text)
{
	cli__warn("%s", text);
}

static int open_watch(struct cli *cli, struct watch **watch)
{
	char path[PATH_MAX];
	struct watch_options options = cli->config->watch;
	struct trace_config config;
	int err;

	options.count = snapshot_count(cli);
	options.warn = show_warning;
	if (cli->capture.on_exec) {
		options.program = workload__find_program(cli->cmd[0], path);
		/* Nothing will be traced: let exec say why. */
		if (!options.program)
			options.nr_triggers = 0;
	}
	err = watch__open(watch, &cli->capture, &options, &cli->error);
	if (err)
		return err;
	meta__trace_config(&watch__capture(*watch)->meta, &config);
	return analysis__need_branches(&config, &cli->error);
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
		err = cli__start_cmd(cli) ?: watch_triggers(cli, watch, name);
	}
	the_watch = NULL;
	watch__close(watch);
	if (!err && cli->capture.on_exec)
		wait_for_cmd(cli);
	return err;
}

const struct command catch_command = {
	.name = "catch",
	.summary = "Wait for a slow call, a hang or a crash, and show what led up to it",
	.usage = "[TRIGGER...] TARGET\n-i FILE\n--capture ID",
	.example = "  rtit catch --slower-than handle_request=5ms -p 1234\n"
		   "  rtit catch --on-crash -- ./prog arg\n"
		   "  rtit catch --stuck handle_request=10s -p 1234\n"
		   "  rtit catch -p 1234 -- sleep 1     (a snapshot at the end, or at Ctrl-C)\n"
		   "  rtit catch -i perf.data           (the answer again)",
	.takes = CLI_OUTPUT | CLI_SOURCE | CLI_DAEMON,
	.settings = IN_CLI_TRIGGERS,
	.parse = parse,
	.run = run,
};
