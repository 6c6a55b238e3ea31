// SPDX-License-Identifier: GPL-2.0
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>
#include "rtit/client.h"
#include "rtit/commands.h"

static error_t parse(int key, char *arg __maybe_unused, struct argp_state *state)
{
	const struct cli *cli = state->input;

	if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	if (json_object_get(cli->settings, "filter"))
		cli__usage_error(
			state,
			"rtitd opens no file that a client names; put the filter in its configuration file");
	if (json_object_get(cli->settings, "backlog"))
		cli__usage_error(state,
				 "rtitd has one backlog for all; set it in its configuration file");
	if (json_object_get(cli->settings, "snapshot"))
		cli__usage_error(state, "for snapshots from rtitd, give a trigger or --on-demand");
	if (cli->cmd && cli__has_target(cli))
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

/* The settings, with the target as the API names it. */
static int make_request(struct cli *cli, json_t *request)
{
	const struct capture_options *options = &cli->capture;
	json_t *cgroup_id = NULL, *target;
	int err = options->cgroup ? find_cgroup_id(options->cgroup, &cgroup_id, &cli->error) : 0;
	struct process_status process = {};

	if (err)
		return err;
	/* With its start time, the ID cannot come to mean another process on the way. */
	process__status(options->pid, &process);
	target = json_pack("{so* sI sb ss* so*}", "pid",
			   options->pid && !options->more_pids.count ? json_integer(options->pid) :
								       NULL,
			   "start_time", (json_int_t)process.start_time, "on_exec",
			   options->on_exec, "cpus",
			   options->pid	 ? NULL :
			   options->cpus ?:
					   "all",
			   "cgroup_id", cgroup_id);
	json_object_del(request, "all_cpus");
	json_object_del(request, "cgroup");
	return json_object_update_new(request, target) ? error__no_memory(&cli->error) : 0;
}

static int send_request(struct cli *cli, char *id, size_t id_size)
{
	json_t *request = json_copy(cli->settings), *capture = NULL;
	int err = make_request(cli, request) ?: client__start(cli, request, &capture);

	json_decref(request);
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
		err = cli__fork_cmd(cli) ?: send_request(cli, id, sizeof(id));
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
	.settings = IN_CLI_TRIGGERS | IN_CLI_START,
	.parse = parse,
	.run = run,
};
