// SPDX-License-Identifier: GPL-2.0
/* Go defines the layout in runtime/symtab.go (pcHeader, moduledata) and runtime2.go (_func). */
#include <string.h>
#include "image/elffile.h"
#include "image/pclntab.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* The magic, two zeroes, the unit of code addresses, and the size of a word. */
#define PREFIX_SIZE 8

/* The words after that. Those from NAMES on are offsets from the start of the table. */
enum header_word {
	HEADER_NR_FUNCTIONS,
	HEADER_NR_FILES,
	HEADER_TEXT, /* 0 since Go 1.26 */
	HEADER_NAMES,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,
	NR_HEADER_WORDS
};

/* The index of moduledata.text, in words. */
#define MODULE_TEXT 22

/* The 32-bit fields of a _func. */
enum function_field {
	FUNCTION_ENTRY = 0,
	FUNCTION_NAME = 1,
	FUNCTION_FILES = 5,
	FUNCTION_LINES = 6,
	FUNCTION_UNIT = 8,
};

struct pclntab {
	Elf *elf;
	const u8 *bytes; /* up to the end of the section */
	u64 size;
	unsigned int word_size;
	u64 header[NR_HEADER_WORDS];
	u64 text; /* what the entries of functions are relative to */
};

/* 0 beyond the end. */
static u64 number_in(const void *bytes, u64 size, u64 offset, unsigned int width)
{
	u64 value = 0;

	if (offset < size && size - offset >= width)
		memcpy(&value, (const u8 *)bytes + offset, width);
	return value;
}

static u32 u32_at(const struct pclntab *table, enum header_word part, u64 offset)
{
	return number_in(table->bytes, table->size, table->header[part] + offset, sizeof(u32));
}

/* A part ends where the next begins, and is_valid() has checked that a NUL comes before that. */
static const char *string_at(const struct pclntab *table, enum header_word part, u32 offset)
{
	u64 at = table->header[part] + offset;

	return at < table->header[part + 1] && table->bytes[at] ? (const char *)table->bytes + at :
								  NULL;
}

/* The list of functions has an entry and an offset for each, and then the end of the last. */
static u32 entry_of(const struct pclntab *table, u64 index)
{
	return u32_at(table, HEADER_FUNCTIONS, 8 * index);
}

static u32 field_of(const struct pclntab *table, u64 index, enum function_field field)
{
	return u32_at(table, HEADER_FUNCTIONS,
		      u32_at(table, HEADER_FUNCTIONS, 8 * index + 4) + sizeof(u32) * field);
}

static bool read_header(struct pclntab *table)
{
	u32 magic = number_in(table->bytes, table->size, 0, sizeof(magic));
	u32 format = number_in(table->bytes, table->size, sizeof(magic), sizeof(format));

	if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) ||
	    format != (1 << 16 | table->word_size << 24))
		return false;
	for (size_t i = 0; i < NR_HEADER_WORDS; i++)
		table->header[i] = number_in(table->bytes, table->size,
					     PREFIX_SIZE + i * table->word_size, table->word_size);
	return true;
}

static bool is_valid(const struct pclntab *table)
{
	const u64 *header = table->header;
	u64 count = header[HEADER_NR_FUNCTIONS];

	for (size_t i = HEADER_NAMES; i < HEADER_FUNCTIONS; i++)
		if (header[i] >= header[i + 1])
			return false;
	if (header[HEADER_FUNCTIONS] >= table->size || !count ||
	    count >= (table->size - header[HEADER_FUNCTIONS]) / 8 ||
	    table->bytes[header[HEADER_NAMES + 1] - 1] ||
	    table->bytes[header[HEADER_FILES + 1] - 1])
		return false;
	for (u64 i = 0; i < count; i++)
		if (entry_of(table, i) > entry_of(table, i + 1) ||
		    entry_of(table, i) != field_of(table, i, FUNCTION_ENTRY))
			return false;
	return true;
}

/* lld leaves a pointer in a position-independent file 0, and its value in a relocation. */
static u64 relocated(Elf *elf, u64 address)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(elf, ".rela.dyn", &header), NULL);
	GElf_Rela rela;

	for (int i = 0; data && gelf_getrela(data, i, &rela); i++)
		if (rela.r_offset == address && GELF_R_TYPE(rela.r_info) == R_X86_64_RELATIVE)
			return rela.r_addend;
	return 0;
}

/* With an external linker, Go's code is not the first in .text. @address is the table's. */
static u64 find_text(const struct pclntab *table, u64 address)
{
	u64 in_module = (u64)MODULE_TEXT * table->word_size;
	GElf_Shdr header;
	Elf_Data *module = elf_rawdata(elffile__section(table->elf, ".go.module", &header), NULL);

	if (module && module->d_buf)
		return number_in(module->d_buf, module->d_size, in_module, table->word_size) ?:
			       relocated(table->elf, header.sh_addr + in_module);
	if (table->header[HEADER_TEXT])
		return table->header[HEADER_TEXT];
	return relocated(table->elf, address + PREFIX_SIZE + (u64)HEADER_TEXT * table->word_size);
}

static bool describes_code(const struct pclntab *table)
{
	u64 end = table->text + entry_of(table, table->header[HEADER_NR_FUNCTIONS]);
	GElf_Shdr code;

	return elffile__section(table->elf, ".text", &code) && table->text >= code.sh_addr &&
	       end > table->text && end - code.sh_addr <= code.sh_size;
}

/* Take the first header in the section. Trying further ones would take quadratic time. */
static bool find_in(struct pclntab *table, const char *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elffile__section(table->elf, section, &header), NULL);

	for (u64 at = 0; data && data->d_buf && at < data->d_size; at += table->word_size) {
		table->bytes = (const u8 *)data->d_buf + at;
		table->size = data->d_size - at;
		if (!read_header(table))
			continue;
		table->text = find_text(table, header.sh_addr + at);
		return is_valid(table) && describes_code(table);
	}
	return false;
}

/* In a position-independent file, an external linker merges the table into .data.rel.ro. */
static bool find(struct pclntab *table)
{
	GElf_Shdr header;

	table->word_size = gelf_getclass(table->elf) == ELFCLASS32 ? 4 : 8;
	return find_in(table, ".gopclntab") || find_in(table, ".data.rel.ro.gopclntab") ||
	       (elffile__section(table->elf, ".go.buildinfo", &header) &&
		find_in(table, ".data.rel.ro"));
}

struct pclntab *pclntab__new(int fd)
{
	struct pclntab *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->elf = elffile__begin(fd);
	if (!table->elf || !find(table)) {
		pclntab__free(table);
		return NULL;
	}
	elf_cntl(table->elf, ELF_C_FDDONE);
	return table;
}

void pclntab__free(struct pclntab *table)
{
	if (table)
		elf_end(table->elf);
	free(table);
}

int pclntab__add_functions(const struct pclntab *table, struct symtab *symtab)
{
	int err = 0;

	for (u64 i = 0; !err && i < table->header[HEADER_NR_FUNCTIONS]; i++) {
		const struct symbol symbol = {
			.start = table->text + entry_of(table, i),
			.end = table->text + entry_of(table, i + 1),
			.name = string_at(table, HEADER_NAMES, field_of(table, i, FUNCTION_NAME)),
		};

		if (symbol.name && symbol.start < symbol.end)
			err = symtab__add(symtab, &symbol, symbol.end, STB_GLOBAL);
	}
	return err;
}

/* 0 beyond the end. */
static u32 take_varint(const struct pclntab *table, u64 *at)
{
	u32 value = 0;

	for (unsigned int shift = 0; shift < 32 && *at < table->size; shift += 7) {
		u8 byte = table->bytes[(*at)++];

		value |= (u32)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/*
 * The value for the code @distance bytes into a function, or a negative one. A list has pairs of a
 * zigzag-encoded change of the value, which starts at -1, and the size of the code that it is for.
 * A change of 0 ends the list, unless it is the first.
 */
static s32 value_at(const struct pclntab *table, u32 list, u64 distance)
{
	u64 at = table->header[HEADER_VALUES] + list, covered = 0;
	u32 value = -1;

	while (list) {
		u32 change = take_varint(table, &at), size = take_varint(table, &at);

		if (!size || (!change && covered))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		covered += size;
		if (distance < covered)
			return (s32)value;
	}
	return -1;
}

/* How many functions begin at or before @offset, where the end of the last counts as one. */
static u64 rank_of(const struct pclntab *table, u64 offset)
{
	u64 low = 0, high = table->header[HEADER_NR_FUNCTIONS] + 1;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (entry_of(table, middle) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool pclntab__line(const struct pclntab *table, u64 address, struct source_line *line)
{
	u64 index = rank_of(table, address - table->text) - 1, distance, slot;
	const char *name;
	s32 file, number;

	if (index >= table->header[HEADER_NR_FUNCTIONS])
		return false;
	distance = address - table->text - entry_of(table, index);
	file = value_at(table, field_of(table, index, FUNCTION_FILES), distance);
	number = value_at(table, field_of(table, index, FUNCTION_LINES), distance);
	if (file < 0 || number <= 0)
		return false;
	slot = (u64)field_of(table, index, FUNCTION_UNIT) + file;
	name = string_at(table, HEADER_FILES, u32_at(table, HEADER_UNITS, sizeof(u32) * slot));
	if (name)
		*line = (struct source_line){ name, number };
	return name;
}
