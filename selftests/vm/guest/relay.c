// SPDX-License-Identifier: GPL-2.0
/*
 * relay joined|apart CMD...: the guest's process 1 while CMD runs. It passes CMD's output and exit
 * status to the host. "joined" gives both streams one pipe, which keeps their order.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "guest.h"

enum {
	OUT = HYPERCALL_STDOUT,
	ERR = HYPERCALL_STDERR,
	CHILDREN,
	SOURCES
};

static _Noreturn void become(char **argv, int out, int err)
{
	sigset_t none;
	int status;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	execvp(argv[0], argv);
	status = errno == ENOENT ? 127 : 126;
	dprintf(STDERR_FILENO, "vm/run: %s: %m\n", argv[0]);
	_exit(status);
}

/*
 * One read empties a pipe. If the host's reader has gone, CMD gets SIGPIPE as it would on the host.
 */
static void pass_on(struct pollfd *sources, int stream)
{
	static char buffer[HYPERCALL_MAX_BYTES];
	ssize_t size = read(sources[stream].fd, buffer, sizeof(buffer));

	if (size > 0 && hypercall(stream, (uintptr_t)buffer, size) < 0) {
		close(sources[stream].fd);
		sources[stream].fd = -1;
	}
}

/* Reap whatever has ended. Returns the exit status of @command once it has, else -1. */
static int reap(int signals, pid_t command)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	check(read(signals, &info, sizeof(info)), "read a signal");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == command)
			return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return -1;
}

int main(int argc, char **argv)
{
	struct pollfd sources[SOURCES];
	int writers[CHILDREN], status = -1;
	sigset_t child;
	pid_t command;

	if (argc < 3 || getpid() != 1)
		return 2;
	for (int stream = OUT; stream <= ERR; stream++) {
		int ends[2];

		check(pipe2(ends, O_CLOEXEC), "make a pipe");
		fcntl(ends[0], F_SETFL, O_NONBLOCK);
		fchmod(ends[1], 0666); /* for /dev/stdout after a change of user */
		sources[stream] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
		writers[stream] = ends[1];
	}
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	sources[CHILDREN] = (struct pollfd){ .fd = signalfd(-1, &child, SFD_CLOEXEC),
					     .events = POLLIN };
	check(sources[CHILDREN].fd, "watch for children");

	command = fork();
	check(command, "fork");
	if (!command)
		become(argv + 2, writers[OUT], writers[strcmp(argv[1], "joined") ? ERR : OUT]);

	/* The host's files, this program among them, do not survive a suspend. */
	mlockall(MCL_CURRENT);
	while (status < 0) {
		if (poll(sources, SOURCES, -1) < 0)
			continue;
		if (sources[CHILDREN].revents)
			status = reap(sources[CHILDREN].fd, command);
		pass_on(sources, OUT);
		pass_on(sources, ERR);
	}
	sync();
	hypercall(HYPERCALL_EXIT, status, 0);
	return LAUNCH_FAILED;
}
