// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include "rtit/workload.h"

#define SIGNAL_STATUS 128

/* The gate closes on exec. If it closes first at the other end, rtit has failed: run nothing. */
static _Noreturn void child(int gate, char **argv, bool divert)
{
	char go;
	int why;

	if (divert)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		execvp(argv[0], argv);
		why = errno;
		send(gate, &why, sizeof(why), MSG_NOSIGNAL);
	}
	_exit(1);
}

int workload__fork(struct workload *workload, char **argv, bool divert, struct rtit_error *error)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error__set(error, errno, "cannot start %s: %m", argv[0]);
	/* Where SIGCHLD is ignored, a child leaves no status. */
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (pid < 0) {
		int err = error__set(error, errno, "cannot start %s: %m", argv[0]);

		close(ends[0]);
		close(ends[1]);
		return err;
	}
	if (!pid) {
		close(ends[0]);
		child(ends[1], argv, divert);
	}
	close(ends[1]);
	*workload = (struct workload){ .pid = pid, .gate = ends[0], .name = argv[0] };
	return 0;
}

static void close_gate(struct workload *workload)
{
	if (workload->gate >= 0)
		close(workload->gate);
	workload->gate = -1;
}

int workload__start(struct workload *workload, struct rtit_error *error)
{
	int why = 0;

	if (send(workload->gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(workload->gate, &why, sizeof(why))) < 0)
		why = errno;
	close_gate(workload);
	if (!why)
		return 0;
	return error__set(error, why, "cannot run %s: %s; check %s", workload->name, strerror(why),
			  why == ENOENT ? "its name and PATH" : "that it is an executable file");
}

int workload__finish(struct workload *workload)
{
	int status = 0;

	close_gate(workload);
	if (!waitpid(workload->pid, &status, WNOHANG)) {
		kill(workload->pid, SIGTERM);
		kill(workload->pid, SIGCONT);
		TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, 0));
	}
	workload->pid = 0;
	return WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

const char *workload__find_program(const char *name, char *path)
{
	const char *dirs = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return is_program(name) ? name : NULL;
	do {
		int size = (int)strcspn(dirs, ":");

		snprintf(path, PATH_MAX, "%.*s/%s", size ?: 1, size ? dirs : ".", name);
		if (is_program(path))
			return path;
		dirs += size;
	} while (*dirs++);
	return NULL;
}
