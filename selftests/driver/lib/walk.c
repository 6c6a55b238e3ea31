// SPDX-License-Identifier: GPL-2.0
/*
 * Code whose trace is known. Built without optimisation, so that its calls are those in its source.
 *
 * A walk jumps round a circle of jump targets, called stones. Each jump is indirect, so it
 * generates a TIP packet that identifies its stone. The packets alone therefore show what is
 * missing, stale or written twice. Odd and even stones lie 64 KiB apart, which makes each packet
 * five bytes long. The multiplies keep a real processor from producing packets faster than it can
 * write them.
 */
#include <stdlib.h>

#include "support.h"

#define STONE_SIZE 64
#define BANK_SIZE  65536

#define TEXT(x)	 #x
#define VALUE(x) TEXT(x)

/* clang-format off */
asm(".text\n"
	".set stones, " VALUE(STONES) "\n"
	".set stone_size, " VALUE(STONE_SIZE) "\n"
	".set bank_size, " VALUE(BANK_SIZE) "\n"
	".macro bank first\n"
	".org stones_start + \\first * bank_size, 0xcc\n"
	".set stone, \\first\n"
	".rept (stones + 1 - \\first) / 2\n"
	".set next, (stone + 1) % stones\n"
	".rept 8\n"
	"imul %eax, %eax\n"
	".endr\n"
	"lea stones_start + next % 2 * bank_size + next / 2 * stone_size(%rip), %rsi\n"
	"dec %rdi\n"
	"cmovz %rdx, %rsi\n"
	"jmp *%rsi\n"
	".balign stone_size, 0xcc\n"
	".set stone, stone + 2\n"
	".endr\n"
	".endm\n"
	".balign 4096\n"
	".globl stones_start, stones_end\n"
	"stones_start:\n"
	"bank 0\n"
	"bank 1\n"
	"stones_end:\n");
/* clang-format on */

static __thread uint64_t position;

void walk(uint64_t steps)
{
	uint64_t stone = position % STONES;
	const char *start = stones_start + stone % 2 * BANK_SIZE + stone / 2 * STONE_SIZE;

	position += steps;
	asm volatile("lea 1f(%%rip), %%rdx; jmp *%%rsi; 1:"
		     : "+D"(steps), "+S"(start)
		     :
		     : "rax", "rdx", "cc");
}

void walk_rewind(void)
{
	position = 0;
}

void walk_drained(struct capture *capture, uint64_t steps)
{
	uint64_t stage = capture->control->aux_size / 16 / BYTES_PER_STEP;

	for (; steps; steps -= stage) {
		if (stage > steps)
			stage = steps;
		walk(stage);
		capture_drain(capture);
	}
}

int stone_at(uint64_t ip)
{
	uint64_t offset = ip - (uintptr_t)stones_start;

	if (offset >= (uint64_t)(stones_end - stones_start) || offset % STONE_SIZE)
		return -1;
	return (int)(offset % BANK_SIZE / STONE_SIZE * 2 + offset / BANK_SIZE);
}

long fib(long n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void tour_end(void)
{
}

/* Each kind of branch, in this program and in the C library. */
void tour(void)
{
	int numbers[] = { 7, 1, 12, 5, 3, 11, 2, 9 };

	qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	walk_rewind();
	walk(fib(numbers[4]));
	tour_end();
}
