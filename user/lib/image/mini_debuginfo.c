// SPDX-License-Identifier: GPL-2.0
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include "image/elffile.h"
#include "image/mini_debuginfo.h"

/* A few kilobytes of xz can hold gigabytes. */
#define MAX_UNPACKED_SIZE (256 << 20)
/* What "xz -9" writes takes 65 MiB to read. */
#define MAX_DECODER_MEMORY (128 << 20)

static bool unpack(const Elf_Data *packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	u8 buffer[16384];

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK) {
		ssize_t size;

		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		result = lzma_code(&stream, LZMA_FINISH);
		size = stream.next_out - buffer;
		if (stream.total_out > MAX_UNPACKED_SIZE || write(fd, buffer, size) != size)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

int mini_debuginfo__open(int fd)
{
	Elf *elf = elffile__begin(fd);
	GElf_Shdr header;
	Elf_Data *packed = elf_rawdata(elffile__section(elf, ".gnu_debugdata", &header), NULL);
	int inner = packed && packed->d_buf ? memfd_create("rtit", MFD_CLOEXEC) : -1;

	if (inner >= 0 && !unpack(packed, inner))
		io__close(&inner);
	elf_end(elf);
	return inner;
}
