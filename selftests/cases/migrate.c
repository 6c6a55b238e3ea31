// SPDX-License-Identifier: GPL-2.0
/* early() leaves its trace on CPU 0. Then busy() wraps the buffer of CPU 1. */
#include <sched.h>
#include "case.h"

static volatile int sink;

KEPT void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	sink++;
}

KEPT void leaf(void)
{
	sink++;
}

static void (*volatile pointer)(void) = leaf;

KEPT void early(void)
{
	leaf();
	move_to(1);
	sink++;
}

KEPT void busy(int count)
{
	while (count--)
		pointer();
}

int main(int argc, char **argv)
{
	move_to(0);
	early();
	busy(argc > 1 && argv[1] ? 100 : 300000);
	return 0;
}
