// SPDX-License-Identifier: GPL-2.0
/* patch rwx|rw: change a byte of its own code, which is meanwhile executable or not. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/user.h>
#include "../workloads/assembly.h"

/* Alone in its page, so that it need not be executable while it is patched. */
FUNCTION(before, "ret; .balign 4096");
FUNCTION(patched, "mov $1, %eax; ret; .balign 4096");

int main(int argc, char **argv)
{
	uint8_t *code = (uint8_t *)patched;
	int executable = argc > 1 && !strcmp(argv[1], "rwx") ? PROT_EXEC : 0;

	if (argc > 1) {
		if (mprotect(code, PAGE_SIZE, PROT_READ | PROT_WRITE | executable))
			return 1;
		code[1] = 2;
		if (!executable && mprotect(code, PAGE_SIZE, PROT_READ | PROT_EXEC))
			return 1;
	}
	return patched(0) != argc;
}
