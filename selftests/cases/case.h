/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_CASE_H
#define SELFTESTS_CASE_H

/* A function that is called as its source says, at any level of optimisation. */
#ifdef __clang__
#define KEPT __attribute__((__noinline__, __used__))
#else
#define KEPT __attribute__((__noipa__))
#endif

#endif
