// SPDX-License-Identifier: GPL-2.0
/* long_nops: calls functions that begin with the NOPs that a new kernel turns into calls. */
#include "../workloads/assembly.h"

FUNCTION(by_nop5, ".byte 0x0f, 0x1f, 0x44, 0, 0; lea 1(%rdi), %rax; ret");
FUNCTION(by_nop10, ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; lea 1(%rdi), %rax; ret");
FUNCTION(finished, "ret");

int main(void)
{
	long sum = 0;

	for (int i = 0; i < 100; i++)
		sum = by_nop10(by_nop5(sum));
	finished(0);
	return sum != 200;
}
