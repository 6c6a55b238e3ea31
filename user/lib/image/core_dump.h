/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF core dump of a 64-bit process. It is untrusted. */
#ifndef RTIT_IMAGE_CORE_DUMP_H
#define RTIT_IMAGE_CORE_DUMP_H

#include <sys/user.h>
#include "image/elffile.h"

struct core_thread {
	s32 tid;
	struct user_regs_struct regs;
	struct user_fpregs_struct fpregs;
	bool has_fpregs;
};

struct core_dump {
	int fd;
	VEC(struct core_thread) threads; /* the one that crashed comes first */
	struct extents memory; /* sorted by address */
	bool truncated;
	u64 entry_point; /* of the program, at run time; or 0 */
};

/* Call core_dump__close() even on failure. */
int core_dump__open(struct core_dump *core, const char *path, struct rtit_error *error);
void core_dump__close(struct core_dump *core);

/* If @thread is in a signal handler that interrupted it at @ip, give it as it was then. */
bool core_dump__find_interrupted(const struct core_dump *core, const struct core_thread *thread,
				 u64 ip, struct core_thread *interrupted);

/* Returns how many of the bytes the file has. */
size_t core_dump__read(const struct core_dump *core, u64 address, void *bytes, size_t size);

#endif
