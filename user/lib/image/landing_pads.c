// SPDX-License-Identifier: GPL-2.0
/*
 * A function's FDE in .eh_frame may point to its language-specific data area, which begins with a
 * table of call sites. libdw finds the entries, but decodes neither their pointers nor that table.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include "image/elffile.h"
#include "image/landing_pads.h"
#include "util/sorted_vec.h"

#define FORMAT_MASK	 0x0f
#define APPLICATION_MASK 0x70

struct call_site {
	u64 start;
	u64 end;
	u64 pad;
};

struct landing_pads {
	VEC(struct call_site) calls;
};

/* Reading past @end gives zeroes. */
struct lsda_reader {
	const u8 *at;
	const u8 *end;
	u64 bias; /* from @at to its address in the object */
	u8 pointer_size;
};

static u8 read_byte(struct lsda_reader *reader)
{
	return reader->at < reader->end ? *reader->at++ : 0;
}

static u64 read_leb128(struct lsda_reader *reader)
{
	u64 value = 0;
	u8 byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80; shift += 7) {
		byte = read_byte(reader);
		value |= (u64)(byte & 0x7f) << (shift & 63);
	}
	return value;
}

/* A value in one of the DW_EH_PE_* encodings that compilers use here. */
static u64 read_encoded(struct lsda_reader *reader, u8 encoding)
{
	u64 address = (uintptr_t)reader->at + reader->bias, value = 0;
	unsigned int kind = encoding & FORMAT_MASK & ~DW_EH_PE_signed;
	unsigned int bits = 8 * MIN(kind ? BIT(kind - 1) : reader->pointer_size, sizeof(value));

	if (encoding == DW_EH_PE_omit)
		return 0;
	if (kind == DW_EH_PE_uleb128)
		return read_leb128(reader);
	for (unsigned int shift = 0; shift < bits; shift += 8)
		value |= (u64)read_byte(reader) << shift;
	if ((encoding & DW_EH_PE_signed) && bits)
		value = (s64)(value << (64 - bits)) >> (64 - bits);
	return value && (encoding & APPLICATION_MASK) == DW_EH_PE_pcrel ? address + value : value;
}

/* Parse the call-site table of the LSDA at @area, for the function that starts at @function. */
static int add_calls(struct landing_pads *landing_pads, struct lsda_reader area, u64 function)
{
	u64 pads = read_encoded(&area, read_byte(&area)) ?: function, size;
	u8 encoding;

	if (read_byte(&area) != DW_EH_PE_omit)
		read_leb128(&area);
	encoding = read_byte(&area);
	size = read_leb128(&area);
	area.end = area.at + MIN(size, (u64)(area.end - area.at));
	while (area.at < area.end) {
		u64 start = function + read_encoded(&area, encoding);
		u64 end = start + read_encoded(&area, encoding);
		u64 pad = read_encoded(&area, encoding);

		read_leb128(&area);
		if (pad && !vec_push(&landing_pads->calls))
			return -ENOMEM;
		if (pad)
			landing_pads->calls.items[landing_pads->calls.len - 1] =
				(struct call_site){ start, end, pads + pad };
	}
	return 0;
}

/* Return the LSDA address of the FDE at @fde, or 0, and set *@function to its function's start. */
static u64 find_area(const Dwarf_CIE *cie, struct lsda_reader fde, u64 *function)
{
	u8 for_area = DW_EH_PE_omit, for_code = DW_EH_PE_absptr;
	struct lsda_reader data = fde;

	if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
		return 0;
	data.at = cie->augmentation_data;
	data.end = data.at + cie->augmentation_data_size;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'P')
			read_encoded(&data, read_byte(&data));
		else if (*letter == 'L')
			for_area = read_byte(&data);
		else if (*letter == 'R')
			for_code = read_byte(&data);
	}
	*function = read_encoded(&fde, for_code);
	read_encoded(&fde, for_code);
	read_leb128(&fde);
	return read_encoded(&fde, for_area);
}

static Elf_Data *open_section(Elf *elf, const char *name, struct lsda_reader *reader)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(elf, name, &header), NULL);

	if (!data || !data->d_buf)
		return NULL;
	*reader = (struct lsda_reader){ data->d_buf, (u8 *)data->d_buf + data->d_size,
					header.sh_addr - (uintptr_t)data->d_buf,
					gelf_getclass(elf) == ELFCLASS32 ? 4 : 8 };
	return data;
}

static int read_tables(struct landing_pads *landing_pads, Elf *elf)
{
	const u8 *ident = (const u8 *)elf_getident(elf, NULL);
	struct lsda_reader frames, areas;
	Elf_Data *data = open_section(elf, ".eh_frame", &frames);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next, unused;
	int err = 0;

	if (!data || !open_section(elf, ".gcc_except_table", &areas))
		return 0;
	for (Dwarf_Off at = 0; !err && !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		struct lsda_reader area = areas;
		u64 function = 0, offset;

		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) ||
		    !dwarf_cfi_cie_p(&common))
			continue;
		frames.at = entry.fde.start;
		frames.end = entry.fde.end;
		offset = find_area(&common.cie, frames, &function) - area.bias - (uintptr_t)area.at;
		if (offset >= (u64)(area.end - area.at))
			continue;
		area.at += offset;
		err = add_calls(landing_pads, area, function);
		/* In a damaged file, many FDEs may point to the same LSDA. */
		if (landing_pads->calls.len > (size_t)(areas.end - areas.at))
			break;
	}
	return err;
}

struct landing_pads *landing_pads__new(struct object *object)
{
	struct landing_pads *landing_pads = calloc(1, sizeof(*landing_pads));
	int fd = object__open(object, NULL);
	Elf *elf = elffile__begin(fd);

	if (landing_pads && elf && read_tables(landing_pads, elf)) {
		landing_pads__free(landing_pads);
		landing_pads = NULL;
	}
	elf_end(elf);
	io__close(&fd);
	if (landing_pads && landing_pads->calls.len)
		qsort(landing_pads->calls.items, landing_pads->calls.len, sizeof(struct call_site),
		      sorted_vec__compare);
	return landing_pads;
}

void landing_pads__free(void *landing_pads)
{
	if (landing_pads)
		vec_free(&((struct landing_pads *)landing_pads)->calls);
	free(landing_pads);
}

u64 landing_pads__find(const struct landing_pads *landing_pads, u64 address)
{
	size_t rank = sorted_vec_rank(&landing_pads->calls, address);

	return rank && address < landing_pads->calls.items[rank - 1].end ?
		       landing_pads->calls.items[rank - 1].pad :
		       0;
}
