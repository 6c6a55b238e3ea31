/* SPDX-License-Identifier: GPL-2.0 */
/* What to tell a user whose trace runs in code that was made at run time, and cannot be read. */
#ifndef RTIT_IMAGE_JIT_ADVICE_H
#define RTIT_IMAGE_JIT_ADVICE_H

/* For a process of which nothing more is known, and for one that has a jitdump file. */
extern const char jit_advice__general[], jit_advice__not_in_dump[];

/* For a process that has mapped the program or library @path; NULL if that is no known runtime. */
const char *jit_advice__for_runtime(const char *path);

#endif
