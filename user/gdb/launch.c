// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include "gdb/launch.h"
#include "gdb/server.h"
#include "image/finder.h"
#include "util/file.h"

#define SIGNAL_STATUS 128

enum {
	READ_END,
	WRITE_END
};

asm(".pushsection .rodata; frame_filter: .incbin \"user/gdb/inlined_frames.py\"; .byte 0; .popsection");

struct gdb_process {
	int requests[2];
	int replies[2];
	pid_t pid;
};

/*
 * gdb takes stacks from the trace only while it replays, so a thread that is not replaying is put
 * at its last instruction. While one is, gdb refuses to read the number. "thread apply -s" hides
 * that error, and with the error that is made on purpose, the frame that "record goto" prints.
 */
static void print_replay_commands(FILE *out, const struct gdb_target *target)
{
	const struct gdb_thread *first = target->threads.items;

	fprintf(out,
		"define rtit-goto-last\n"
		"with language c -- record goto *(unsigned long *)0x%" PRIx64 "\n"
		"output 1 / 0\n"
		"end\n"
		"define rtit-replay\n"
		"eval \"thread apply %%d -q -s rtit-goto-last\", $_thread\n"
		"end\n",
		gdb_target__count_address(target));
	fputs("define hook-stop\nrtit-replay\nend\n"
	      "define hook-backtrace\nrtit-replay\nend\n"
	      "define hookpost-thread\nrtit-replay\nend\n"
	      "rtit-replay\n",
	      out);
	/* The core dump has nothing but the smashed stack. */
	if (first->core && first->pc_is_traced)
		fprintf(out, "record goto %" PRIu64 "\n", gdb_thread__instructions(first));
}

/* No text from the trace goes in here. "finish" would print an unavailable value as 0. */
static int write_commands(const char *path, const struct gdb_target *target,
			  const struct gdb_process *gdb)
{
	FILE *out = fopen(path, "wxe");

	if (!out)
		return -errno;
	fprintf(out,
		"set trust-readonly-sections on\n"
		"set print finish off\n"
		"define hook-quit\nset confirm off\nend\n"
		"target remote | exec /bin/sh -c 'cat /dev/fd/%d & exec cat >/dev/fd/%d'\n",
		gdb->replies[READ_END], gdb->requests[WRITE_END]);
	print_replay_commands(out, target);
	return ferror(out) | fclose(out) ? -EIO : 0;
}

static int write_frame_filter(const char *path)
{
	FILE *out = fopen(path, "wxe");
	const char *text;

	if (!out)
		return -errno;
	asm("lea frame_filter(%%rip), %0" : "=r"(text));
	fputs(text, out);
	return ferror(out) | fclose(out) ? -EIO : 0;
}

static int spawn(struct gdb_process *gdb, const struct gdb_files *files, char **argv)
{
	posix_spawn_file_actions_t actions;
	int err = posix_spawn_file_actions_init(&actions);

	if (err)
		return -err;
	/* Duplicating a descriptor onto itself clears its FD_CLOEXEC. */
	err = posix_spawn_file_actions_adddup2(&actions, gdb->requests[WRITE_END],
					       gdb->requests[WRITE_END]);
	err = err   ?:
		      posix_spawn_file_actions_adddup2(&actions, gdb->replies[READ_END],
						       gdb->replies[READ_END]);
	vec_for_each(fd, &files->fds)
		err = err ?: posix_spawn_file_actions_adddup2(&actions, *fd, *fd);
	err = err ?: posix_spawnp(&gdb->pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -err;
}

static int start(struct gdb_process *gdb, const struct gdb_target *target,
		 const struct gdb_files *files, char *const *arguments, struct rtit_error *error)
{
	char commands[PATH_MAX], filter[PATH_MAX], debug_dirs[PATH_MAX];
	const char *const own[] = {
		getenv("GDB") ?: "gdb", "-q", "-iex", "set sysroot", "-x", filter, "-x", commands
	};
	VEC(char *) argv = {};
	int err;

	snprintf(filter, sizeof(filter), "%s/inlined_frames.py", files->dir);
	snprintf(commands, sizeof(commands), "%s/commands", files->dir);
	snprintf(debug_dirs, sizeof(debug_dirs), "set debug-file-directory %s:" DEBUG_DIR,
		 files->dir);
	err = pipe2(gdb->requests, O_CLOEXEC) || pipe2(gdb->replies, O_CLOEXEC) ? -errno : 0;
	err = err ?: write_commands(commands, target, gdb) ?: write_frame_filter(filter);
	if (err)
		return error__set(error, -err, "cannot prepare for gdb in %s: %s", files->dir,
				  strerror(-err));
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		err = err ?: vec_add(&argv, (char *)own[i]);
	/* gdb would trust the scripts in every file under a directory of debug files. */
	if (files->has_debug_files)
		err = err			     ?:
			      vec_add(&argv, "-iex") ?:
						       vec_add(&argv,
							       "set auto-load safe-path " DEBUG_DIR ":$datadir/auto-load");
	if (files->has_debug_files)
		err = err ?: vec_add(&argv, "-iex") ?: vec_add(&argv, debug_dirs);
	if (files->program)
		err = err ?: vec_add(&argv, "-se") ?: vec_add(&argv, files->program);
	else
		err = err			     ?:
			      vec_add(&argv, "-iex") ?:
			      vec_add(&argv, target->is_64bit ? "set architecture i386:x86-64" :
								"set architecture i386");
	for (; *arguments; arguments++)
		err = err ?: vec_add(&argv, *arguments);
	err = err ?: vec_add(&argv, NULL) ?: spawn(gdb, files, argv.items);
	vec_free(&argv);
	return err ? error__set(error, -err, "cannot run %s: %s; install gdb, or name it in $GDB",
				own[0], strerror(-err)) :
		     0;
}

/* A program that gdb has started may keep the pipes open, so gdb itself is watched too. */
static int serve(struct gdb_process *gdb, const struct gdb_target *target, bool (*stopped)(void))
{
	struct pollfd fds[] = { { gdb->requests[READ_END], POLLIN, 0 },
				{ pidfd_open(gdb->pid, 0), POLLIN, 0 } };
	FILE *out = fdopen(gdb->replies[WRITE_END], "w");
	struct gdb_server server;
	char bytes[BUFSIZ];
	int err = out ? 0 : -ENOMEM;

	gdb_server__init(&server, target, out);
	while (!err && !stopped() && !fds[1].revents) {
		ssize_t size;

		if (poll(fds, ARRAY_SIZE(fds), -1) <= 0 || !fds[0].revents)
			continue;
		size = read(fds[0].fd, bytes, sizeof(bytes));
		if (size <= 0)
			break;
		err = gdb_server__feed(&server, bytes, size);
		fflush(out);
	}
	gdb_server__free(&server);
	io__close(&fds[1].fd);
	if (out) {
		fclose(out);
		gdb->replies[WRITE_END] = -1;
	}
	return err;
}

int gdb__run(const struct gdb_target *target, const struct gdb_files *files, char *const *arguments,
	     bool (*stopped)(void), struct rtit_error *error)
{
	struct gdb_process gdb = { { -1, -1 }, { -1, -1 }, 0 };
	int err = start(&gdb, target, files, arguments, error), status = 0;

	io__close(&gdb.requests[WRITE_END]);
	io__close(&gdb.replies[READ_END]);
	if (!err) {
		signal(SIGINT, SIG_IGN);
		signal(SIGQUIT, SIG_IGN);
		signal(SIGPIPE, SIG_IGN);
		if (serve(&gdb, target, stopped))
			err = error__no_memory(error);
		if (err || stopped())
			kill(gdb.pid, SIGTERM);
		TEMP_FAILURE_RETRY(waitpid(gdb.pid, &status, 0));
	}
	io__close(&gdb.requests[READ_END]);
	io__close(&gdb.replies[WRITE_END]);
	return err ?: WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}
