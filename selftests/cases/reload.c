// SPDX-License-Identifier: GPL-2.0
/*
 * Rounds of calls of 2,000 functions. The decoder should disassemble each of them once.
 *
 *	reload				1,000 rounds
 *	reload LIBRARY LIBRARY		after each, it loads and unloads one of these in turn
 *	reload N			N processes in turn, each after an exec and with one round
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "case.h"

#define ROUNDS 1000

static volatile int sink;

/* clang-format off */
#define DEFINE(n) static KEPT void f##n(void) { sink += sink & 1 ? 2 : 4; }
#define CALL(n) { f##n(); }
#define X10(M, n) M(n##0) M(n##1) M(n##2) M(n##3) M(n##4) M(n##5) M(n##6) M(n##7) M(n##8) M(n##9)
#define X100(M, n) X10(M, n##0) X10(M, n##1) X10(M, n##2) X10(M, n##3) X10(M, n##4) \
	X10(M, n##5) X10(M, n##6) X10(M, n##7) X10(M, n##8) X10(M, n##9)
#define X1000(M, n) X100(M, n##0) X100(M, n##1) X100(M, n##2) X100(M, n##3) X100(M, n##4) \
	X100(M, n##5) X100(M, n##6) X100(M, n##7) X100(M, n##8) X100(M, n##9)

X1000(DEFINE, 1) X1000(DEFINE, 2)

static void one_round(void)
{
	X1000(CALL, 1) X1000(CALL, 2)
}

/* clang-format on */

static int run_processes(char *program, long count)
{
	int status = 0;

	if (!count)
		one_round();
	while (count-- && !status) {
		if (!fork()) {
			execl(program, program, "0", NULL);
			_exit(1);
		}
		wait(&status);
	}
	return !!status;
}

int main(int argc, char **argv)
{
	if (argc == 2)
		return run_processes(argv[0], strtol(argv[1], NULL, 10));
	for (int round = 0; round < ROUNDS; round++) {
		one_round();
		if (argc > 2)
			dlclose(dlopen(argv[1 + round % 2], RTLD_NOW));
	}
	return 0;
}
