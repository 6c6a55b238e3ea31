// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>
#include "image/code_reader.h"
#include "image/kind.h"

int code_reader__open(struct code_reader *reader, struct object *object)
{
	Elf *elf;
	int err;

	*reader = (struct code_reader){ .object = object, .fd = object__open(object, NULL) };
	elf = elffile__begin(reader->fd);
	err = elf ? elffile__segments(reader->fd, &reader->segments) : -ENOEXEC;
	reader->is_32_bit = gelf_getclass(elf) == ELFCLASS32;
	elf_end(elf);
	return err;
}

/* Such an object takes an offset, which differs from its address by a constant. */
static size_t read_piece(struct object *object, u64 address, u8 *bytes, size_t size)
{
	struct code first = { .object = object }, code = first;

	if (!object->ops->code)
		return 0;
	object->ops->code(object, &first);
	code.address = address - first.address;
	object->ops->code(object, &code);
	if (!code.bytes || code.address != address)
		return 0;
	memcpy(bytes, code.bytes, MIN(size, code.size));
	return MIN(size, code.size);
}

size_t code_reader__read(const struct code_reader *reader, u64 address, u8 *bytes, size_t size)
{
	size_t got = 0, more = !reader->segments.len;

	vec_for_each(segment, &reader->segments) {
		u64 offset = address - segment->address;
		ssize_t result;

		if (!segment->executable || offset >= segment->size)
			continue;
		result = pread(reader->fd, bytes, MIN(size, segment->size - offset),
			       segment->offset + offset);
		return MAX(result, 0);
	}
	for (; more && got < size; got += more)
		more = read_piece(reader->object, address + got, bytes + got, size - got);
	return got;
}

void code_reader__close(struct code_reader *reader)
{
	vec_free(&reader->segments);
	io__close(&reader->fd);
}
