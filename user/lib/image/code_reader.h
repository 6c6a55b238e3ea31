/* SPDX-License-Identifier: GPL-2.0 */
/* Reads an object's code by its own addresses, whether that code ran or not. */
#ifndef RTIT_IMAGE_CODE_READER_H
#define RTIT_IMAGE_CODE_READER_H

#include "image/elffile.h"

struct code_reader {
	struct object *object;
	int fd; /* of its ELF file, or a negative errno */
	struct extents segments;
	bool is_32_bit; /* that file is */
};

/*
 * Returns 0, or why there is no ELF file; the code may be readable all the same. Close it always.
 */
int code_reader__open(struct code_reader *reader, struct object *object);
/* Returns how many bytes there are. */
size_t code_reader__read(const struct code_reader *reader, u64 address, u8 *bytes, size_t size);
void code_reader__close(struct code_reader *reader);

#endif
