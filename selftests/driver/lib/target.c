// SPDX-License-Identifier: GPL-2.0
/* Another process to trace. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define STAGE 1000

static target_fn *thread_fn;

void target_walk(const struct target *target)
{
	for (uint64_t left = target->steps, stage; left; left -= stage) {
		stage = left < STAGE ? left : STAGE;
		walk(stage);
		__atomic_add_fetch(target->progress, stage, __ATOMIC_RELAXED);
	}
}

static void *run_thread(void *target)
{
	walk_rewind();
	thread_fn(target);
	return NULL;
}

__attribute__((noreturn)) static void run(struct target *target)
{
	int count = target->threads;
	pthread_t threads[count];
	eventfd_t signal;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	eventfd_read(target->gate, &signal);
	for (int i = 1; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_thread, target))
			die("cannot start a thread");
	run_thread(target);
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

struct target target_spawn(target_fn *fn, int threads, uint64_t steps)
{
	struct target target = { .gate = eventfd(0, 0), .steps = steps, .threads = threads };

	target.progress = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
			       0);
	thread_fn = fn;
	target.pid = fork();
	if (!target.pid)
		run(&target);
	target.pidfd = (int)syscall(SYS_pidfd_open, target.pid, 0);
	if (target.pidfd < 0 || target.gate < 0 || target.progress == MAP_FAILED)
		die("cannot start a target: %m");
	return target;
}

void target_release(const struct target *target)
{
	eventfd_write(target->gate, 1);
}

/* There is no time-out: a driver that does not wake its reader must not pass. */
void target_follow(struct target *target, struct capture **captures, int count, int delay_us)
{
	struct pollfd fds[count + 1];

	for (int i = 0; i <= count; i++)
		fds[i] = (struct pollfd){ i < count ? captures[i]->fd : target->pidfd, POLLIN, 0 };
	while (!fds[count].revents) {
		for (int i = 0; i < count; i++)
			capture_drain(captures[i]);
		if (poll(fds, count + 1, -1) < 0)
			die("poll: %m");
		usleep(delay_us);
	}
	if (target_reap(target))
		die("the target failed or was stopped");
	for (int i = 0; i < count; i++)
		capture_stop(captures[i]);
}

bool target_exits(const struct target *target, double seconds)
{
	struct pollfd fd = { target->pidfd, POLLIN, 0 };

	return poll(&fd, 1, (int)(seconds * 1000)) == 1;
}

int target_reap(struct target *target)
{
	int status;

	if (waitpid(target->pid, &status, WUNTRACED | WCONTINUED) != target->pid)
		die("waitpid: %m");
	close(target->pidfd);
	close(target->gate);
	return status;
}

bool target_gets_held(const struct target *target)
{
	for (double end = now() + PATIENCE; now() < end;) {
		uint64_t before = __atomic_load_n(target->progress, __ATOMIC_RELAXED);
		const char *status;

		usleep(100000);
		status = file_text("/proc/%d/status", target->pid);
		if (status && strstr(status, "State:\tD") && before &&
		    before == __atomic_load_n(target->progress, __ATOMIC_RELAXED))
			return true;
	}
	return false;
}
