/* SPDX-License-Identifier: GPL-2.0 */
/* XXH3 with 128 bits, in its canonical byte order. */
#ifndef RTIT_UTIL_DIGEST_H
#define RTIT_UTIL_DIGEST_H

#include "util/types.h"

#define DIGEST_SIZE 16

void digest__bytes(const void *bytes, size_t size, u8 digest[DIGEST_SIZE]);
/* Returns 0 or a negative errno. */
int digest__file(int fd, u8 digest[DIGEST_SIZE]);

#endif
