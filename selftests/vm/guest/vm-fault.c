// SPDX-License-Identifier: GPL-2.0
/* vm-fault NAME=NUMBER...: change the faults that the emulated processor injects. */
#include <stdio.h>
#include <string.h>

#include "../hypercall.h"

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("usage: vm-fault NAME=NUMBER..., as Documentation/emulator.rst lists them\n",
		      stderr);
		return 2;
	}
	for (int i = 1; i < argc; i++) {
		int64_t result = hypercall(HYPERCALL_FAULT, (uintptr_t)argv[i], strlen(argv[i]));

		if (result == HYPERCALL_ABSENT) {
			fputs("vm-fault: this is not the emulated processor: use selftests/vm/run\n",
			      stderr);
			return 1;
		}
		if (result) {
			fprintf(stderr, "vm-fault: %s is not NAME=NUMBER for a known fault\n",
				argv[i]);
			return 2;
		}
	}
	return 0;
}
