// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>
#include "trigger/registers.h"
#include "util/file.h"
#include "util/monotonic.h"
#include "util/thread.h"

#define STOP_WAIT_MS 200
#define STOP_POLL_US 100

struct stopper {
	s32 tid;
	void (*use)(void *context, const struct registers *registers);
	void *context;
	int err;
};

struct registers registers__of(const struct pt_regs *regs)
{
	return (struct registers){ { regs->rax, regs->rdx, regs->rcx, regs->rbx, regs->rsi,
				     regs->rdi, regs->rbp, regs->rsp, regs->r8, regs->r9, regs->r10,
				     regs->r11, regs->r12, regs->r13, regs->r14, regs->r15,
				     regs->rip },
				   true };
}

/* The file holds "running", or numbers of which the last two are the pointers. */
int registers__of_blocked(s32 pid, s32 tid, struct registers *registers)
{
	static const int last_first[] = { DWARF_IP, DWARF_SP };
	char text[256];
	ssize_t size = file__read(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, tid);

	*registers = (struct registers){};
	if (size < 0)
		return (int)size;
	for (size_t i = 0; i < ARRAY_SIZE(last_first); i++) {
		char *space = strrchr(text, ' ');

		if (!space)
			return -EBUSY;
		registers->values[last_first[i]] = strtoull(space, NULL, 16);
		*space = '\0';
	}
	return registers->values[DWARF_IP] ? 0 : -ESRCH;
}

/* It must not take an exit status, since the thread may be our own child. */
static int wait_for_stop(s32 tid, siginfo_t *info)
{
	for (s64 end = monotonic_ms() + STOP_WAIT_MS; monotonic_ms() < end; usleep(STOP_POLL_US)) {
		if (waitid(P_PID, tid, info, WSTOPPED | WNOHANG | __WALL))
			return -ESRCH;
		if (info->si_pid)
			return 0;
	}
	return -ETIMEDOUT;
}

static void *stop_and_use(void *context)
{
	struct stopper *stopper = context;
	union {
		struct user_regs_struct all;
		struct pt_regs first;
	} regs;
	siginfo_t info = {};
	long signal;

	if (ptrace(PTRACE_SEIZE, stopper->tid, NULL, NULL) ||
	    ptrace(PTRACE_INTERRUPT, stopper->tid, NULL, NULL))
		stopper->err = -errno;
	stopper->err = stopper->err ?: wait_for_stop(stopper->tid, &info);
	if (stopper->err)
		return NULL;
	if (ptrace(PTRACE_GETREGS, stopper->tid, NULL, &regs)) {
		stopper->err = -errno;
	} else {
		const struct registers registers = registers__of(&regs.first);

		stopper->use(stopper->context, &registers);
	}
	/* If a signal stopped it first, it must still get that. */
	signal = info.si_status >> 8 ? 0 : info.si_status;
	ptrace(PTRACE_DETACH, stopper->tid, NULL, signal);
	return NULL;
}

/* Only a stopped thread can be detached, but the end of its tracer releases any. */
int registers__with_stopped(s32 tid, void (*use)(void *context, const struct registers *registers),
			    void *context)
{
	struct stopper stopper = { tid, use, context, 0 };
	pthread_t thread;

	if (thread__start(&thread, "rtit-unwind", stop_and_use, &stopper))
		return -EAGAIN;
	pthread_join(thread, NULL);
	return stopper.err;
}
