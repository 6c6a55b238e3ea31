// SPDX-License-Identifier: GPL-2.0
/* blend [ROUNDS]: always busy, in three functions that run six, three and one tenths of it. */
#include <stdlib.h>

#define SPINNER(name, turns)                             \
	static void name(void)                           \
	{                                                \
		for (volatile int i = 0; i < turns; i++) \
			;                                \
	}

SPINNER(most, 6000)
SPINNER(some, 3000)
SPINNER(least, 1000)

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : -1; left; left--) {
		most();
		some();
		least();
	}
	return 0;
}
