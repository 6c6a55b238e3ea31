// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <string.h>
#include "image/elffile.h"
#include "image/mini_debuginfo.h"
#include "image/pclntab.h"

/* More than any linker or /proc/kcore produces. The limit keeps linear searches short. */
#define MAX_SEGMENTS 4096

int build_id__compare(const struct build_id *a, const struct build_id *b)
{
	for (int i = 0; i < BUILD_ID_MAX; i++) {
		int difference = (i < a->size ? a->bytes[i] : 0) - (i < b->size ? b->bytes[i] : 0);

		if (difference)
			return difference;
	}
	return 0;
}

const char *build_id__format(const struct build_id *id, char text[BUILD_ID_TEXT])
{
	snprintf(text, BUILD_ID_TEXT, "none");
	for (size_t i = 0; i < id->size && i < BUILD_ID_MAX; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *elffile__begin(int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Elf *elf;

	pthread_once(&once, start_libelf);
	elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

void elffile__build_id(int fd, struct build_id *id)
{
	Elf *elf = elffile__begin(fd);
	const void *bytes = NULL;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	*id = (struct build_id){};
	if (size > 0) {
		id->size = MIN(size, BUILD_ID_MAX);
		memcpy(id->bytes, bytes, id->size);
	}
	elf_end(elf);
}

u64 elffile__entry_point(int fd)
{
	Elf *elf = elffile__begin(fd);
	GElf_Ehdr header;
	u64 entry = elf && gelf_getehdr(elf, &header) ? header.e_entry : 0;

	elf_end(elf);
	return entry;
}

int elffile__segments(int fd, struct extents *segments)
{
	Elf *elf = elffile__begin(fd);
	int err = elf ? 0 : -ENOEXEC;
	GElf_Phdr header;

	for (int i = 0; !err && i < MAX_SEGMENTS && gelf_getphdr(elf, i, &header); i++) {
		struct extent *segment;

		if (header.p_type != PT_LOAD || !header.p_filesz)
			continue;
		segment = vec_push(segments);
		if (segment)
			*segment = (struct extent){ header.p_vaddr, header.p_offset,
						    header.p_filesz, header.p_flags & PF_X };
		else
			err = -ENOMEM;
	}
	elf_end(elf);
	return err;
}

Elf_Scn *elffile__section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
		const char *found = elf_strptr(elf, names, header->sh_name);

		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

u32 elffile__section_type(int fd, const char *name)
{
	Elf *elf = elffile__begin(fd);
	GElf_Shdr header;
	u32 type = elffile__section(elf, name, &header) ? header.sh_type : SHT_NULL;

	elf_end(elf);
	return type;
}

static bool names_code(const GElf_Sym *symbol)
{
	int visibility = GELF_ST_VISIBILITY(symbol->st_other);
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	return type == STT_FUNC || type == STT_GNU_IFUNC ||
	       (type == STT_NOTYPE && visibility != STV_HIDDEN && visibility != STV_INTERNAL);
}

static int add_table(int fd, const char *name, struct symtab *symtab)
{
	Elf *elf = elffile__begin(fd);
	GElf_Shdr table = {}, home;
	Elf_Data *data = elf_getdata(elffile__section(elf, name, &table), NULL);
	GElf_Sym entry;
	u16 unit = 0;
	int err = 0;

	for (int i = 0; !err && data && gelf_getsym(data, i, &entry); i++) {
		struct symbol symbol = { entry.st_value, entry.st_value + entry.st_size, NULL,
					 .is_ifunc = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
					 .is_label = !entry.st_size };

		unit += GELF_ST_TYPE(entry.st_info) == STT_FILE;
		if (!names_code(&entry) || !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR))
			continue;
		symbol.name = elf_strptr(elf, table.sh_link, entry.st_name);
		if (!symbol.name || !*symbol.name)
			continue;
		err = symtab__add(symtab, &symbol, home.sh_addr + home.sh_size,
				  GELF_ST_BIND(entry.st_info));
		if (!err)
			symtab->entries.items[symtab->entries.len - 1].unit = unit;
	}
	elf_end(elf);
	return err;
}

/* What a stripped file may have in place of .symtab. */
static int add_substitutes(int fd, struct symtab *symtab)
{
	struct pclntab *go = pclntab__new(fd);
	int mini = mini_debuginfo__open(fd);
	int err = add_table(mini, ".symtab", symtab);

	if (!err && go)
		err = pclntab__add_functions(go, symtab);
	pclntab__free(go);
	io__close(&mini);
	return err;
}

int elffile__add_functions(int fd, int debug_fd, struct symtab *symtab)
{
	int full = elffile__section_type(debug_fd, ".symtab") == SHT_SYMTAB ? debug_fd : fd;
	int err = elffile__section_type(full, ".symtab") == SHT_SYMTAB ?
			  add_table(full, ".symtab", symtab) :
			  add_substitutes(fd, symtab);

	return err ?: add_table(fd, ".dynsym", symtab);
}
