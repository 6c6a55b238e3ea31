// SPDX-License-Identifier: GPL-2.0
/* A library whose entry(N) calls the function NAME N times, and then @back, unless that is NULL. */
#include "case.h"

#ifndef NAME
#define NAME f
#endif

static volatile int sink;

KEPT void NAME(void)
{
	sink++;
}

void entry(int count, void (*back)(int i))
{
	for (int i = 0; i < count; i++)
		NAME();
	if (back)
		back(count);
	sink++;
}
