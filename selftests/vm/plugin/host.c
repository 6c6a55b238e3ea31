// SPDX-License-Identifier: GPL-2.0
/* The host's side of the hypercalls. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../hypercall.h"
#include "emulator.h"

/* The launcher's own standard output and error; QEMU's go to a log. */
#define HOST_STDOUT 3
#define HOST_STDERR 4

static char buffer[HYPERCALL_MAX_BYTES + 1];

static int fetch(struct vcpu *v, u64 address, u64 size)
{
	if (size > HYPERCALL_MAX_BYTES)
		return -E2BIG;
	buffer[size] = '\0';
	return qemu_peek(v, address, buffer, size) ? 0 : -EFAULT;
}

static int pass_on(int fd, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, buffer + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			usleep(1000);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

/* A guest without a job is booting for a snapshot. Tell the launcher when it has booted. */
static int64_t next_of_job(struct vcpu *v, u64 address, u64 room)
{
	static bool announced;
	static FILE *job;
	size_t size;

	if (!job && !announced)
		job = fopen("job", "r");
	if (!job) {
		if (!announced)
			dprintf(HOST_STDOUT, "booted\n");
		announced = true;
		return -EAGAIN;
	}
	size = fread(buffer, 1, room < HYPERCALL_MAX_BYTES ? room : HYPERCALL_MAX_BYTES, job);
	return qemu_poke(v, address, buffer, size) ? (int64_t)size : -EFAULT;
}

static _Noreturn void finish(unsigned int status)
{
	FILE *file = truth_save() ? fopen("status", "w") : NULL;

	if (!file || fprintf(file, "%u\n", status) < 0 || fclose(file))
		die("cannot save the results: %m");
	_exit(0);
}

static bool inject(struct vcpu *v, const char *setting)
{
	if (!strcmp(setting, "vmx=0") || !strcmp(setting, "vmx=1"))
		return rtit_set_vmx(v, !strcmp(setting, "vmx=1"));
	return fault_configure(setting);
}

static int64_t answer(struct vcpu *v, u32 call, u64 first, u64 second)
{
	switch (call) {
	case HYPERCALL_STDOUT:
		return fetch(v, first, second) ?: pass_on(HOST_STDOUT, second);
	case HYPERCALL_STDERR:
		return fetch(v, first, second) ?: pass_on(HOST_STDERR, second);
	case HYPERCALL_EXIT:
		finish(first);
	case HYPERCALL_TRUTH:
		return (int64_t)truth_instructions;
	case HYPERCALL_FAULT:
		return fetch(v, first, second) ?: inject(v, buffer) ? 0 : -EINVAL;
	case HYPERCALL_JOB:
		return next_of_job(v, first, second);
	default:
		return -EOPNOTSUPP;
	}
}

void host_call(struct vcpu *v)
{
	const u64 *reg = v->state->reg;
	u64 result = answer(v, reg[RCX], reg[RDI], reg[RSI]);

	insn_set(v, result, HYPERCALL_ANSWERED, 0, result >> 32);
}
