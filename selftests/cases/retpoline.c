// SPDX-License-Identifier: GPL-2.0
/* Indirect calls, tail calls and jumps, 1,000 of each, to be built with retpolines. */
#include "case.h"

static volatile int sink;

KEPT void target(void)
{
	sink++;
}

KEPT void tail_target(void)
{
	sink++;
}

static void (*volatile pointer)(void) = target;
static void (*volatile tail_pointer)(void) = tail_target;

KEPT void caller(void)
{
	pointer();
	sink++;
}

KEPT void tail_caller(void)
{
	sink++;
	tail_pointer();
}

KEPT void after_jump(void)
{
	sink++;
}

KEPT void jumper(int i)
{
	static void *volatile labels[] = { &&even, &&odd };

	goto *labels[i % 2];
even:
	sink++;
odd:
	after_jump();
	sink++;
}

int main(void)
{
	for (int i = 0; i < 1000; i++) {
		caller();
		tail_caller();
		jumper(i);
	}
	return 0;
}
