// SPDX-License-Identifier: GPL-2.0
/* The running kernel's vDSO images, read from the memory of a process that has them. */
#include <asm/prctl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/host.h"

/* The vDSO and its data pages, of which kernels have one or two mappings. */
struct special_mappings {
	struct extent all[4];
	size_t count;
	struct extent vdso;
};

static int find_mappings(const char *process, struct special_mappings *found)
{
	FILE *maps = io__stream(io__open("/proc/%s/maps", process));
	size_t capacity = 0;
	char *line = NULL;

	*found = (struct special_mappings){};
	if (!maps)
		return -ENOENT;
	while (getline(&line, &capacity, maps) > 0 && found->count < ARRAY_SIZE(found->all)) {
		const char *name = strpbrk(line, "/[");
		struct extent *extent = &found->all[found->count];
		char *end;

		if (!name || (strcmp(name, "[vdso]\n") != 0 && strncmp(name, "[vvar", 5) != 0))
			continue;
		extent->address = strtoull(line, &end, 16);
		extent->size = strtoull(end + 1, NULL, 16) - extent->address;
		if (name[2] == 'd')
			found->vdso = *extent;
		found->count++;
	}
	free(line);
	fclose(maps);
	return found->vdso.size ? 0 : -ENOENT;
}

static int read_own(struct vdso_image *image)
{
	struct special_mappings own;
	int err = find_mappings("self", &own);

	if (err)
		return err;
	image->size = own.vdso.size;
	image->bytes = malloc(image->size);
	if (!image->bytes)
		return -ENOMEM;
	memcpy(image->bytes, (void *)(uintptr_t)own.vdso.address, image->size);
	return 0;
}

static int read_from_child(pid_t child, struct vdso_image *image)
{
	struct special_mappings mappings;
	char process[16];
	int err, fd;

	snprintf(process, sizeof(process), "%d", child);
	err = find_mappings(process, &mappings);
	if (err)
		return err;
	image->size = mappings.vdso.size;
	image->bytes = malloc(image->size);
	fd = io__open("/proc/%d/mem", child);
	if (!image->bytes || pread(fd, image->bytes, image->size, (off_t)mappings.vdso.address) !=
				     (ssize_t)image->size)
		err = fd < 0 ? fd : -EIO;
	io__close(&fd);
	return err;
}

/*
 * A process can replace its vDSO with the 32-bit one, as checkpointing tools do. A child does that
 * and waits while we read its memory. It has no exit signal, so the program's wait() ignores it.
 */
static int read_compat(struct vdso_image *image)
{
	struct special_mappings own;
	sigset_t all, before;
	int ready[2], err = find_mappings("self", &own);
	pid_t child;
	char byte;

	if (err)
		return err;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ready))
		return -errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!child) {
		close(ready[0]);
		for (size_t i = 0; i < own.count; i++)
			munmap((void *)(uintptr_t)own.all[i].address, own.all[i].size);
		if (syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, 0) >= 0 &&
		    syscall(SYS_write, ready[1], "", 1) == 1)
			syscall(SYS_read, ready[1], &byte, 1);
		syscall(SYS_exit_group, 0);
	}
	close(ready[1]);
	err = child > 0 && read(ready[0], &byte, 1) == 1 ? read_from_child(child, image) :
							   -EOPNOTSUPP;
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, __WCLONE);
	}
	close(ready[0]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

int host__vdso(unsigned int bits, struct vdso_image *image)
{
	int err, fd;

	*image = (struct vdso_image){};
	err = bits == 64 ? read_own(image) : read_compat(image);
	if (err) {
		free(image->bytes);
		*image = (struct vdso_image){};
		return err;
	}
	fd = io__from_memory(image->bytes, image->size);
	elffile__build_id(fd, &image->build_id);
	io__close(&fd);
	return 0;
}
