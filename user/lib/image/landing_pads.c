// SPDX-License-Identifier: GPL-2.0
/* A function's FDE may point to its LSDA, which begins with a table of call sites. */
#include <dwarf.h>
#include "image/eh_frame.h"
#include "image/elffile.h"
#include "image/landing_pads.h"
#include "util/sorted_vec.h"

struct call_site {
	u64 start;
	u64 end;
	u64 pad;
};

struct landing_pads {
	VEC(struct call_site) calls;
	VEC(u64) pads; /* sorted */
};

struct table_reader {
	struct landing_pads *landing_pads;
	struct eh_reader areas;
};

/* Parse the call-site table of the LSDA at @area, for the function that starts at @function. */
static int add_calls(struct landing_pads *landing_pads, struct eh_reader area, u64 function)
{
	u64 pads = eh_reader__encoded(&area, eh_reader__byte(&area)) ?: function, size;
	u8 encoding;

	if (eh_reader__byte(&area) != DW_EH_PE_omit)
		eh_reader__leb128(&area);
	encoding = eh_reader__byte(&area);
	size = eh_reader__leb128(&area);
	area.end = area.at + MIN(size, (u64)(area.end - area.at));
	while (area.at < area.end) {
		u64 start = function + eh_reader__encoded(&area, encoding);
		u64 end = start + eh_reader__encoded(&area, encoding);
		u64 pad = eh_reader__encoded(&area, encoding);

		eh_reader__leb128(&area);
		if (pad && !vec_push(&landing_pads->calls))
			return -ENOMEM;
		if (pad)
			landing_pads->calls.items[landing_pads->calls.len - 1] =
				(struct call_site){ start, end, pads + pad };
	}
	return 0;
}

static int add_function(void *context, const struct fde *fde)
{
	const struct table_reader *reader = context;
	struct eh_reader area = reader->areas;
	u64 size = area.end - area.at, offset = fde->lsda - area.bias - (uintptr_t)area.at;

	/* In a damaged file, many FDEs may point to the same LSDA. */
	if (offset >= size || reader->landing_pads->calls.len > size)
		return 0;
	area.at += offset;
	return add_calls(reader->landing_pads, area, fde->start);
}

static int read_tables(struct landing_pads *landing_pads, Elf *elf)
{
	struct table_reader reader = { .landing_pads = landing_pads };

	return eh_reader__open(elf, ".gcc_except_table", &reader.areas) ?
		       eh_frame__visit(elf, add_function, &reader) :
		       0;
}

static int sort_tables(struct landing_pads *landing_pads)
{
	vec_for_each(call, &landing_pads->calls)
		if (call->pad && vec_add(&landing_pads->pads, call->pad))
			return -ENOMEM;
	vec_sort(&landing_pads->calls, sorted_vec__compare);
	vec_sort(&landing_pads->pads, sorted_vec__compare);
	return 0;
}

struct landing_pads *landing_pads__new(struct object *object)
{
	struct landing_pads *landing_pads = calloc(1, sizeof(*landing_pads));
	int fd = object__open(object, NULL);
	Elf *elf = elffile__begin(fd);

	if (landing_pads && elf && (read_tables(landing_pads, elf) || sort_tables(landing_pads))) {
		landing_pads__free(landing_pads);
		landing_pads = NULL;
	}
	elf_end(elf);
	io__close(&fd);
	return landing_pads;
}

void landing_pads__free(void *pointer)
{
	struct landing_pads *landing_pads = pointer;

	if (!landing_pads)
		return;
	vec_free(&landing_pads->calls);
	vec_free(&landing_pads->pads);
	free(landing_pads);
}

bool landing_pads__has(const struct landing_pads *landing_pads, u64 address)
{
	size_t rank = sorted_vec_rank(&landing_pads->pads, address);

	return rank && landing_pads->pads.items[rank - 1] == address;
}

u64 landing_pads__find(const struct landing_pads *landing_pads, u64 address)
{
	size_t rank = sorted_vec_rank(&landing_pads->calls, address);

	return rank && address < landing_pads->calls.items[rank - 1].end ?
		       landing_pads->calls.items[rank - 1].pad :
		       0;
}
