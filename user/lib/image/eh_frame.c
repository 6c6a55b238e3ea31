// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>
#include "image/eh_frame.h"
#include "image/elffile.h"

#define FORMAT_MASK	 0x0f
#define APPLICATION_MASK 0x70

Elf_Data *eh_reader__open(Elf *elf, const char *name, struct eh_reader *reader)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(elf, name, &header), NULL);

	if (!data || !data->d_buf)
		return NULL;
	*reader = (struct eh_reader){ data->d_buf, (u8 *)data->d_buf + data->d_size,
				      header.sh_addr - (uintptr_t)data->d_buf,
				      gelf_getclass(elf) == ELFCLASS32 ? 4 : 8 };
	return data;
}

u8 eh_reader__byte(struct eh_reader *reader)
{
	return reader->at < reader->end ? *reader->at++ : 0;
}

u64 eh_reader__leb128(struct eh_reader *reader)
{
	u64 value = 0;
	u8 byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80; shift += 7) {
		byte = eh_reader__byte(reader);
		value |= (u64)(byte & 0x7f) << (shift & 63);
	}
	return value;
}

u64 eh_reader__encoded(struct eh_reader *reader, u8 encoding)
{
	u64 address = (uintptr_t)reader->at + reader->bias, value = 0;
	unsigned int kind = encoding & FORMAT_MASK & ~DW_EH_PE_signed;
	unsigned int bits = 8 * MIN(kind ? BIT(kind - 1) : reader->pointer_size, sizeof(value));

	if (encoding == DW_EH_PE_omit)
		return 0;
	if (kind == DW_EH_PE_uleb128)
		return eh_reader__leb128(reader);
	for (unsigned int shift = 0; shift < bits; shift += 8)
		value |= (u64)eh_reader__byte(reader) << shift;
	if ((encoding & DW_EH_PE_signed) && bits)
		value = (s64)(value << (64 - bits)) >> (64 - bits);
	return value && (encoding & APPLICATION_MASK) == DW_EH_PE_pcrel ? address + value : value;
}

static struct fde read_fde(const Dwarf_CIE *cie, struct eh_reader body)
{
	u8 for_lsda = DW_EH_PE_omit, for_code = DW_EH_PE_absptr;
	struct eh_reader data = body;
	struct fde fde = {};

	if (cie->augmentation[0] != 'z' || !cie->augmentation_data)
		return fde;
	data.at = cie->augmentation_data;
	data.end = data.at + cie->augmentation_data_size;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'P')
			eh_reader__encoded(&data, eh_reader__byte(&data));
		else if (*letter == 'L')
			for_lsda = eh_reader__byte(&data);
		else if (*letter == 'R')
			for_code = eh_reader__byte(&data);
		else if (*letter == 'S')
			fde.is_signal_frame = true;
	}
	fde.start = eh_reader__encoded(&body, for_code);
	fde.end = fde.start + eh_reader__encoded(&body, for_code & FORMAT_MASK);
	eh_reader__leb128(&body);
	fde.lsda = eh_reader__encoded(&body, for_lsda);
	return fde;
}

int eh_frame__visit(Elf *elf, int (*visit)(void *context, const struct fde *fde), void *context)
{
	const u8 *ident = (const u8 *)elf_getident(elf, NULL);
	struct eh_reader frames;
	Elf_Data *data = eh_reader__open(elf, ".eh_frame", &frames);
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next, unused, common_at = DW_CIE_ID_64;
	int result = 0;

	for (Dwarf_Off at = 0;
	     data && !result && !dwarf_next_cfi(ident, data, true, at, &next, &entry); at = next) {
		struct fde fde;

		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (common_at == DW_CIE_ID_64 || entry.fde.CIE_pointer != common_at) {
			common_at = DW_CIE_ID_64;
			if (dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused,
					   &common) ||
			    !dwarf_cfi_cie_p(&common))
				continue;
			common_at = entry.fde.CIE_pointer;
		}
		frames.at = entry.fde.start;
		frames.end = entry.fde.end;
		fde = read_fde(&common.cie, frames);
		result = visit(context, &fde);
	}
	return result;
}
