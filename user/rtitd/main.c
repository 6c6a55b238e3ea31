// SPDX-License-Identifier: GPL-2.0
#include <argp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include "options/defaults.h"
#include "util/version.h"
#include "rtitd/config.h"
#include "rtitd/jobs.h"
#include "rtitd/listener.h"
#include "rtitd/log.h"
#include "rtitd/privileges.h"
#include "rtitd/quotas.h"
#include "rtitd/reconciler.h"
#include "rtitd/services.h"
#include "rtitd/store.h"

#define STATUS_USAGE 2

enum {
	KEY_SOCKET = 0x100,
	KEY_CHECK
};

static const char *socket_path = DEFAULT_SOCKET;
static const char *config_path;
static bool only_check;

static error_t parse(int key, char *arg, struct argp_state *state __maybe_unused)
{
	if (key == KEY_SOCKET)
		socket_path = arg;
	else if (key == 'c')
		config_path = arg;
	else if (key == KEY_CHECK)
		only_check = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "config", 'c', "FILE", 0, "Read FILE (default " DEFAULT_CONFIG ", if it exists)", 0 },
	{ "check", KEY_CHECK, NULL, 0, "Only check that file, and print it as JSON", 0 },
	{ "socket", KEY_SOCKET, "PATH", 0, "Listen on PATH (default " DEFAULT_SOCKET ")", 0 },
	{}
};

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.doc = "Hold Processor Trace captures: keep their totals, and take snapshots on triggers.\v"
	       "It stays in the foreground until SIGTERM; SIGHUP has it read its file again.\n"
	       "Examples:\n"
	       "  rtitd &\n"
	       "  id=$(rtit start -p 1234)\n"
	       "  rtit profile --capture $id",
};

/* @first is what the daemon started with. */
static void reload(const struct config *first)
{
	struct rtit_error error;
	struct config config;

	sd_notify(0, "RELOADING=1");
	if (config__load(&config, config_path, &error)) {
		log__line(LOG_ERR, "%s; the old configuration stays in force", error.message);
	} else {
		if (memcmp(&config.address.v6, &first->address.v6, sizeof(config.address.v6)) !=
			    0 ||
		    strcmp(config.snapshot_dir, first->snapshot_dir) != 0 ||
		    config.locked_memory != first->locked_memory)
			log__line(
				LOG_WARNING,
				"listen, snapshot-dir and locked-memory change only at a restart");
		store__set_quota(config.snapshot_quota);
		quotas__set(&config, first->locked_memory);
		reconciler__set(config.captures);
		reconciler__run();
		config__free(&config);
		log__line(LOG_INFO, "reloaded the configuration");
	}
	sd_notify(0, "READY=1");
}

static void serve(const struct config *config, const sigset_t *signals)
{
	static const struct timespec tick = { .tv_sec = 1 };
	int signo;

	reconciler__set(config->captures);
	reconciler__run();
	log__line(LOG_INFO, "listening on %s%s%s", socket_path, config->listen ? " and TCP " : "",
		  config->listen ?: "");
	sd_notify(0, "READY=1");
	while ((signo = sigtimedwait(signals, NULL, &tick)) < 0 || signo == SIGHUP) {
		if (signo == SIGHUP)
			reload(config);
		else
			reconciler__run();
	}
	sd_notify(0, "STOPPING=1");
	log__line(LOG_INFO, "stopping on SIG%s", sigabbrev_np(signo));
}

static int start_service(struct MHD_Daemon **server, int fd, const struct service *service,
			 struct rtit_error *error)
{
	if (fd < 0)
		return fd;
	*server = http__start(fd, service);
	return *server ? 0 : error__set(error, errno, "cannot start the HTTP server: %m");
}

static int run(const struct config *config, struct rtit_error *error)
{
	struct MHD_Daemon *api = NULL, *scrape = NULL;
	struct listener listener;
	sigset_t signals;
	int err;

	/* Every thread inherits this mask, so only sigtimedwait() sees the signals. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	quotas__set(config, config->locked_memory);
	store__configure(config->snapshot_dir, config->snapshot_quota);
	err = privileges__reduce(config->locked_memory, error);
	if (!err)
		err = listener__open(&listener, socket_path, error);
	if (err)
		return err;
	if (config->listen)
		err = start_service(&scrape, listener__open_tcp(config, error), &scrape_service,
				    error);
	if (!err)
		err = start_service(&api, listener.fd, &api_service, error);
	if (!err)
		serve(config, &signals);

	listener__unlink(&listener);
	scrape__interrupt();
	if (scrape)
		MHD_stop_daemon(scrape);
	if (api)
		MHD_stop_daemon(api);
	reconciler__set(NULL);
	jobs__remove_all();
	return err;
}

int main(int argc, char **argv)
{
	struct rtit_error error;
	struct config config;
	int err;

	argp_err_exit_status = STATUS_USAGE;
	argp_program_version = "rtitd " RTIT_RELEASE;
	if (argp_parse(&argp, argc, argv, 0, NULL, NULL))
		return EXIT_FAILURE;
	err = config__load(&config, config_path, &error);
	if (!err && only_check)
		err = config__check_events(&config, &error);
	if (!err && only_check) {
		json_dumpf(config.json, stdout,
			   JSON_INDENT(2) | JSON_SORT_KEYS | JSON_ENSURE_ASCII |
				   JSON_REAL_PRECISION(9));
		if (putchar('\n') == EOF || fflush(stdout))
			err = error__set(&error, errno, "cannot write the result: %m");
	} else if (!err) {
		err = run(&config, &error);
	}
	if (err)
		log__line(LOG_ERR, "%s", error.message);
	config__free(&config);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
