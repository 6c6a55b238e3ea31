// SPDX-License-Identifier: GPL-2.0
/*
 * parts: one slow call of a function that gcc splits. Its test for an early return is inlined into
 * main(), which then calls handle.part.0, and never handle itself.
 */
#include <stdio.h>
#include <unistd.h>

int handle(int flags);

int handle(int flags)
{
	if (!(flags & 3))
		return 0;
	for (int i = 0; i < flags; i++) {
		usleep(100000);
		printf("%d of %d\n", i, flags);
		fprintf(stderr, "%d left\n", flags - i);
		fflush(stdout);
	}
	return puts("done");
}

int main(int argc, char **argv)
{
	return handle(argc * 3) + handle(argc - 1) + handle(!argv[0]) < 0;
}
