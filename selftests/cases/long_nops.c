// SPDX-License-Identifier: GPL-2.0
/* long_nops: runs NOPs of the sizes that a new kernel turns into a call when it is probed. */
#include <sys/sdt.h>
#include <unistd.h>
#include "../workloads/assembly.h"
#include "case.h"

#undef _SDT_NOP
#define _SDT_NOP .nops 5

FUNCTION(by_nop5, ".nops 5; lea 1(%rdi), %rax; ret");
FUNCTION(finished, "ret");

static KEPT void tick(void)
{
	STAP_PROBE(long_nops, tick);
}

#undef _SDT_NOP
#define _SDT_NOP .nops 10

static KEPT void tock(void)
{
	STAP_PROBE(long_nops, tock);
}

int main(void)
{
	long sum = 0;

	for (int i = 0; i < 100; i++) {
		sum = by_nop5(sum);
		tick();
		tock();
		usleep(20000);
	}
	finished(0);
	return sum != 100;
}
