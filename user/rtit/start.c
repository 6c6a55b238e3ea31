// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>
#include "export/escape.h"
#include "rtit/catch_options.h"
#include "rtit/client.h"
#include "rtit/commands.h"
#include "util/parse.h"

/* In the order of the table, and clear of the keys of the triggers. */
enum {
	KEY_STACKS = CLI_KEY_OWN + 0x80,
	KEY_DURATIONS,
	KEY_ON_DEMAND,
	KEY_TOTALS,
	KEY_END,
	KEY_CPU_BUDGET = KEY_END
};

static const struct argp_option flag_table[] = {
	{ "stacks", KEY_STACKS, NULL, 0, "Keep call stacks and time too, at some cost in speed",
	  0 },
	{ "durations", KEY_DURATIONS, NULL, 0, "The same, and how long each function's calls take",
	  0 },
	{ "on-demand", KEY_ON_DEMAND, NULL, 0, "Keep history, for snapshots on request", 0 },
	{ "totals", KEY_TOTALS, NULL, 0, "Decode and count, even though there is a trigger", 0 },
	{ "cpu-budget", KEY_CPU_BUDGET, "N%", 0,
	  "Trace only in short windows, so that rtitd takes this share of one CPU", 0 },
	{},
};

static bool flags[KEY_END - KEY_STACKS];
static double cpu_budget;
static struct catch_options catch;

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct cli *cli = state->input;
	const struct capture_options *capture = &cli->capture;

	if (key >= KEY_STACKS && key < KEY_END) {
		flags[key - KEY_STACKS] = true;
		return 0;
	}
	if (key == KEY_CPU_BUDGET) {
		if (!parse__percent(arg, &cpu_budget) || cpu_budget < CAPTURE_MIN_CPU_PERCENT ||
		    cpu_budget > 100)
			cli__usage_error(
				state,
				"--cpu-budget takes a percentage from 0.1%% to 100%%, not '%s'",
				arg);
		return 0;
	}
	if (key != ARGP_KEY_END)
		return catch_options__parse(&catch, key, arg, state);
	if (capture->filter)
		cli__usage_error(
			state,
			"rtitd opens no file that a client names; put the filter in its configuration file");
	if (capture->backlog)
		cli__usage_error(state,
				 "rtitd has one backlog for all; set it in its configuration file");
	if (capture->snapshot)
		cli__usage_error(state, "for snapshots from rtitd, give a trigger or --on-demand");
	if (cli->cmd && (capture->pid || cli->all_cpus || capture->cpus || capture->cgroup))
		cli__usage_error(state, "a capture lasts until 'rtit stop', so no CMD can time it");
	return 0;
}

static bool is_cgroup(const char *path, struct stat *status)
{
	struct statfs filesystem;

	return !statfs(path, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC &&
	       !stat(path, status) && S_ISDIR(status->st_mode);
}

static int find_cgroup_id(const char *name, json_t **id, struct rtit_error *error)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/fs/cgroup/%s", name);
	if (!(name[0] == '/' && is_cgroup(name, &status)) && !is_cgroup(path, &status))
		return error__set(error, ENOENT,
				  "there is no cgroup %s; name a directory under /sys/fs/cgroup",
				  name);
	*id = json_integer((json_int_t)status.st_ino);
	return 0;
}

/* Give @order the setting that is spelled as the option @name is. Takes over @value. */
static int put(json_t *order, const char *name, json_t *value, bool in_list)
{
	char key[32];

	snprintf(key, sizeof(key), "%s", name);
	for (char *dash = key; (dash = strchr(dash, '-'));)
		*dash = '_';
	if (!in_list)
		return json_object_set_new(order, key, value);
	if (!json_object_get(order, key))
		json_object_set_new(order, key, json_array());
	return json_array_append_new(json_object_get(order, key), value);
}

static int put_triggers(json_t *order)
{
	int failed = 0;

	for (size_t i = 0; i < catch.nr_triggers; i++) {
		bool listed = catch.triggers[i].kind != TRIGGER_CRASH;

		failed |= put(order, catch.typed[i].kind,
			      listed ? escape__json(catch.typed[i].value) : json_true(), listed);
	}
	if (catch.has_count)
		failed |= put(order, "count", json_integer((json_int_t) catch.count), false);
	if (catch.has_min_interval)
		failed |= put(order, "min-interval", json_real((double)catch.min_interval / 1e9),
			      false);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i])
			failed |= put(order, flag_table[i].name, json_true(), false);
	return failed;
}

/* One is sent as a number, and more as a list. */
static json_t *pids_json(const struct cli *cli)
{
	json_t *pids;

	if (!cli->more_pids.len)
		return cli->capture.pid ? json_integer(cli->capture.pid) : NULL;
	pids = json_pack("[i]", cli->capture.pid);
	vec_for_each(pid, &cli->more_pids)
		json_array_append_new(pids, json_integer(*pid));
	return pids;
}

/* Only if they are given, since an older daemon does not know them. */
static int put_extras(json_t *order, const struct capture_options *options)
{
	return (options->descendants && put(order, "descendants", json_true(), false)) ||
	       (cpu_budget && put(order, "cpu-budget", json_real(cpu_budget), false));
}

static int send_order(struct cli *cli, char *id, size_t id_size)
{
	const struct capture_options *options = &cli->capture;
	const char *cpus = options->pid ? NULL : options->cpus ?: "all";
	json_t *cgroup_id = NULL, *order, *capture;
	int err = options->cgroup ? find_cgroup_id(options->cgroup, &cgroup_id, &cli->error) : 0;
	struct process_status process = {};

	if (err)
		return err;
	/* With its start time, the ID cannot come to mean another process on the way. */
	process__status(options->pid, &process);
	order = json_pack("{so* sI sb ss* so* so* so* sb sb}", "pid", pids_json(cli), "start_time",
			  (json_int_t)process.start_time, "on_exec", options->on_exec, "cpus", cpus,
			  "cgroup_id", cgroup_id, "event",
			  options->event ? escape__json(options->event) : NULL, "buffer_size",
			  options->aux_size ? json_integer((json_int_t)options->aux_size) : NULL,
			  "per_thread", options->per_thread, "lossless", options->lossless);
	if (!order || put_triggers(order) || put_extras(order, options)) {
		json_decref(order);
		return error__no_memory(&cli->error);
	}
	err = client__start(cli, order, &capture);
	json_decref(order);
	if (err)
		return err;
	snprintf(id, id_size, "%" JSON_INTEGER_FORMAT,
		 json_integer_value(json_object_get(capture, "id")));
	json_decref(capture);
	return 0;
}

static int run(struct cli *cli)
{
	struct rtit_error why;
	siginfo_t info;
	char id[24];
	int err = cli__open_output(cli);

	if (!err)
		err = cli__fork_cmd(cli) ?: send_order(cli, id, sizeof(id));
	catch_options__free(&catch);
	if (err)
		return err;
	err = cli__start_cmd(cli);
	if (err) {
		why = cli->error;
		client__stop(cli, id);
		cli->error = why;
		return err;
	}
	fprintf(cli->out, "%s\n", id);
	fflush(cli->out);
	/* main() collects CMD's status, but would not wait for it. */
	if (cli->cmd)
		TEMP_FAILURE_RETRY(waitid(P_PID, cli->workload.pid, &info, WEXITED | WNOWAIT));
	return 0;
}

const struct command start_command = {
	.name = "start",
	.summary = "Have rtitd trace a target, and print the capture's ID",
	.usage = "TARGET",
	.example = "  id=$(rtit start -p 1234)\n"
		   "  rtit profile --capture $id\n"
		   "  rtit stop $id\n"
		   "  rtit start --slower-than handle=5ms --on-crash -p 1234",
	.takes = CLI_TARGET | CLI_SOCKET,
	.options = flag_table,
	.more_options = catch_option_table,
	.parse = parse,
	.run = run,
};
