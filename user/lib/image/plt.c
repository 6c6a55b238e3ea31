// SPDX-License-Identifier: GPL-2.0
/*
 * Names for PLT stubs. Their order need not be that of the relocations, and their size depends
 * on the linker, so each is recognised by the GOT slot that it jumps through.
 */
#include <string.h>
#include "image/elffile.h"

#define STUB_ALIGN 8

struct plt {
	Elf *elf;
	struct symtab *symtab;
	bool is_64;
	u64 got; /* where %ebx points in 32-bit position-independent code */
	struct map names; /* of the function, by the address of its slot */
	struct map functions; /* the names already in @symtab, by address */
};

/* A 32-bit file keeps the address of an indirect function's resolver in the slot itself. */
static u64 slot_contents(const struct plt *plt, u64 slot)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(plt->elf, ".got.plt", &header), NULL);
	u32 value = 0;

	if (data && data->d_buf && data->d_size >= 4 && slot - header.sh_addr <= data->d_size - 4)
		memcpy(&value, (u8 *)data->d_buf + (slot - header.sh_addr), sizeof(value));
	return value;
}

static int read_relocations(struct plt *plt, const char *section)
{
	GElf_Shdr header, table;
	Elf_Data *data = elf_getdata(elffile__section(plt->elf, section, &header), NULL);
	Elf_Data *symbols = elf_getdata(elffile__section(plt->elf, ".dynsym", &table), NULL);

	for (int i = 0; data; i++) {
		const char *name = NULL;
		GElf_Sym symbol;
		GElf_Rela rela;
		GElf_Rel rel;
		u32 type;

		if (header.sh_type == SHT_REL && gelf_getrel(data, i, &rel))
			rela = (GElf_Rela){ rel.r_offset, rel.r_info, 0 };
		else if (!gelf_getrela(data, i, &rela))
			break;
		type = GELF_R_TYPE(rela.r_info);
		if (type == (plt->is_64 ? R_X86_64_IRELATIVE : R_386_IRELATIVE))
			name = map__get(&plt->functions,
					(u64)rela.r_addend ?: slot_contents(plt, rela.r_offset));
		else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && symbols &&
			 gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &symbol))
			name = elf_strptr(plt->elf, table.sh_link, symbol.st_name);
		if (name && *name && map__put(&plt->names, rela.r_offset, (void *)name))
			return -ENOMEM;
	}
	return 0;
}

/* The function that "[endbr] [bnd] jmp *SLOT" at @address leads to, or NULL. */
static const char *stub_target(const struct plt *plt, const u8 *code, size_t size, u64 address)
{
	size_t at = size >= 4 && !memcmp(code, "\xf3\x0f\x1e", 3) ? 4 : 0;
	s32 displacement;
	u64 slot;

	at += at < size && code[at] == 0xf2;
	if (size - at < 6 || code[at] != 0xff)
		return NULL;
	memcpy(&displacement, code + at + 2, sizeof(displacement));
	if (code[at + 1] == 0x25)
		slot = plt->is_64 ? address + at + 6 + displacement : (u32)displacement;
	else if (code[at + 1] == 0xa3)
		slot = (u32)(plt->got + displacement);
	else
		return NULL;
	return map__get(&plt->names, slot);
}

static int add_stubs(struct plt *plt, const char *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(plt->elf, section, &header), NULL);
	int err = 0;

	for (size_t at = 0; !err && data && data->d_buf && at < data->d_size; at += STUB_ALIGN) {
		u64 address = header.sh_addr + at;
		const char *target = stub_target(plt, (u8 *)data->d_buf + at, data->d_size - at,
						 address);
		char *name;

		if (!target)
			continue;
		if (asprintf(&name, "%.*s@plt", (int)strcspn(target, "@"), target) < 0)
			return -ENOMEM;
		err = symtab__add(plt->symtab, &(struct symbol){ address, address, .name = name },
				  MIN(address + 16, header.sh_addr + data->d_size), STB_GLOBAL);
		free(name);
	}
	return err;
}

int elffile__add_plt(int fd, struct symtab *symtab)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn", ".rel.plt", ".rel.dyn" };
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct plt plt = { .elf = elffile__begin(fd), .symtab = symtab };
	GElf_Shdr header;
	GElf_Ehdr file;
	int err = 0;

	plt.is_64 = gelf_getehdr(plt.elf, &file) && file.e_machine == EM_X86_64;
	if (elffile__section(plt.elf, ".got.plt", &header) ||
	    elffile__section(plt.elf, ".got", &header))
		plt.got = header.sh_addr;
	/* Global symbols come last in an ELF table, so they overwrite local aliases. */
	vec_for_each(entry, &symtab->entries)
		if (!err && entry->symbol.name)
			err = map__put(&plt.functions, entry->symbol.start,
				       (void *)entry->symbol.name);
	for (size_t i = 0; !err && i < ARRAY_SIZE(tables); i++)
		err = read_relocations(&plt, tables[i]);
	for (size_t i = 0; !err && i < ARRAY_SIZE(stubs); i++)
		err = add_stubs(&plt, stubs[i]);
	map__free(&plt.functions, NULL);
	map__free(&plt.names, NULL);
	elf_end(plt.elf);
	return err;
}
