// SPDX-License-Identifier: GPL-2.0
/* Inlined, so that programs that link librtit statically need no more libraries. */
#define XXH_INLINE_ALL
#include <errno.h>
#include <unistd.h>
#include <xxhash.h>
#include "util/digest.h"

#define BUFFER_SIZE 32768

void digest__bytes(const void *bytes, size_t size, u8 digest[DIGEST_SIZE])
{
	XXH128_canonicalFromHash((XXH128_canonical_t *)digest, XXH3_128bits(bytes, size));
}

int digest__file(int fd, u8 digest[DIGEST_SIZE])
{
	XXH3_state_t state = {};
	u8 buffer[BUFFER_SIZE];
	ssize_t size;

	XXH3_128bits_reset(&state);
	for (off_t at = 0; (size = pread(fd, buffer, sizeof(buffer), at)) > 0; at += size)
		XXH3_128bits_update(&state, buffer, size);
	XXH128_canonicalFromHash((XXH128_canonical_t *)digest, XXH3_128bits_digest(&state));
	return size ? -errno : 0;
}
