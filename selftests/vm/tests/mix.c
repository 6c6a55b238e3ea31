// SPDX-License-Identifier: GPL-2.0
/* A workload with every kind of control flow that the emulator has to get right. */
#include <cpuid.h>
#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mix.h"

#define PAGE		 4096UL
#define DEEPER_THAN_RETC 100
#define CAP_PTWRITE	 (1 << 4)

static jmp_buf top;

static int odd(int n)
{
	return 3 * n + 1;
}

static int even(int n)
{
	return n / 2;
}

__attribute__((section("filtered"))) static int mix_filtered(int n)
{
	int (*const steps[])(int) = { even, odd };

	while (n > 1)
		n = n % 5 ? steps[n % 2](n) : even(n);
	return n;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is the point */
static int descend(int depth, int escape)
{
	if (depth)
		return 1 + descend(depth - 1, escape);
	if (escape)
		longjmp(top, 1);
	return 0;
}

static void on_trap(int number)
{
}

/* A REP instruction that faults twice, then one with a count of zero. */
static void repeat(void)
{
	char *pages = mmap(NULL, 2 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *at = pages + PAGE - 8;
	size_t count = 16;

	if (pages == MAP_FAILED)
		err(1, "mmap");
	asm volatile("rep stosb; rep stosb" : "+D"(at), "+c"(count) : "a"(0) : "memory");
	munmap(pages, 2 * PAGE);
}

/* The asm statements that use the stack first step over the red zone. */
static void oddities(void)
{
	/* A call that only reads the IP, and a return that matches no call. */
	asm volatile(
		"sub $128, %%rsp; call 1f; 1: pop %%rax; lea 2f(%%rip), %%rax; push %%rax; ret\n"
		"2: add $128, %%rsp"
		:
		:
		: "rax", "cc");
	/* An instruction across a page boundary, and a block that branches to itself. */
	asm volatile("jmp 1f; .balign 4096; .skip 4093, 0x90; 1: nop; mov $9, %%ecx; 2: loop 2b"
		     :
		     :
		     : "rcx");
	/* A software interrupt, then single steps. */
	asm volatile("int3; sub $128, %%rsp; pushf; orw $0x100, (%%rsp); popf; nop; jmp 1f\n"
		     "1: pushf; andw $~0x100, (%%rsp); popf; add $128, %%rsp"
		     :
		     :
		     : "cc");
}

static void ptwrites(void)
{
	static const uint64_t in_memory = 0x99;
	unsigned int eax, ebx, ecx, edx;

	__cpuid_count(0x14, 0, eax, ebx, ecx, edx);
	if (ebx & CAP_PTWRITE)
		asm volatile("ptwrite %0; ptwrite %1; ptwriteq %2"
			     :
			     : "r"(0x11223344), "r"(0x1122334455667788), "m"(in_memory));
}

void mix(void)
{
	signal(SIGTRAP, on_trap);
	descend(DEEPER_THAN_RETC, 0);
	if (!setjmp(top))
		descend(5, 1);
	repeat();
	oddities();
	ptwrites();
	for (int n = 1; n < 200; n++)
		mix_filtered(n);
	usleep(3000);
}

/* To 32-bit code, where 0x48 is DEC, and back. The program lies below 4 GiB. */
void mix_modes(void)
{
	asm volatile("mov %%rsp, %%rdx; sub $128, %%rsp; push $0x23; push $1f; lretq\n"
		     ".code32; 1: mov $5, %%eax; 2: dec %%eax; jnz 2b; ljmp $0x33, $3f\n"
		     ".code64; 3: mov %%rdx, %%rsp"
		     :
		     :
		     : "rax", "rdx", "cc");
}
