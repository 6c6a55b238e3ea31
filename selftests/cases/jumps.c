// SPDX-License-Identifier: GPL-2.0
/*
 * Each kind of longjmp, 100 times through two frames. after() is called where it lands.
 * "jumps outer" instead jumps to the outer of two frames of one function.
 */
#include <setjmp.h>
#include "case.h"

enum kind {
	PLAIN,
	SIGNALS,
	BUILTIN
};

static jmp_buf plain;
static sigjmp_buf signals;
static void *builtin[2][5];
static volatile int sink;

KEPT void after(void)
{
	for (int i = 0; i < 1000; i++)
		sink++;
}

KEPT void fail(enum kind kind)
{
	if (kind == PLAIN)
		longjmp(plain, 1);
	if (kind == SIGNALS)
		siglongjmp(signals, 1);
	__builtin_longjmp(builtin[0], 1);
}

static void (*volatile failure)(enum kind kind) = fail;

KEPT void middle(enum kind kind)
{
	failure(kind);
	sink++;
}

KEPT void by_longjmp(void)
{
	if (!setjmp(plain))
		middle(PLAIN);
	after();
	sink++;
}

KEPT void by_siglongjmp(void)
{
	if (!sigsetjmp(signals, 1))
		middle(SIGNALS);
	after();
	sink++;
}

KEPT void by_builtin(void)
{
	if (!__builtin_setjmp(builtin[0]))
		middle(BUILTIN);
	after();
	sink++;
}

KEPT void nest(int depth)
{
	if (__builtin_setjmp(builtin[depth]))
		after();
	else if (depth)
		middle(BUILTIN);
	else
		nest(1);
	sink++;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 100 && argc == 1; i++) {
		by_longjmp();
		by_siglongjmp();
		by_builtin();
	}
	if (argv[1])
		nest(0);
	return 0;
}
