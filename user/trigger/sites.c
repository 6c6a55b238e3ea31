// SPDX-License-Identifier: GPL-2.0
/*
 * A call ends at a return of its function, or of one that it reaches by jumps: its own cold part,
 * or the target of a tail call. Where a jump cannot be followed, the call is taken to end there.
 */
#include <string.h>
#include "flow/insn.h"
#include "image/elffile.h"
#include "image/host.h"
#include "trigger/sites.h"

/* Each probe takes the kernel some milliseconds to remove. */
#define MAX_PARTS 16
#define MAX_SITES 256

#define OPCODE_JCC_SHORT 0x70
#define OPCODE_JCC_NEAR	 0x80

struct site_search {
	const struct trigger *trigger;
	const char *path;
	struct probe_sites *sites;
	struct rtit_error *error;
	struct extents segments;
	struct view view;
	enum exec_mode mode;
	bool go;
	u64 entry;
	const struct symbol *parts[MAX_PARTS];
	size_t nr_parts;
};

struct located {
	u64 address;
	struct insn insn;
	u8 bytes[INSN_MAX_SIZE];
};

static int refuse(const struct site_search *search, const char *why)
{
	return error__set(search->error, ENOTSUP,
			  "%s in %s cannot be probed: %s; choose a caller or a callee of it",
			  search->trigger->name, search->path, why);
}

static bool decode(const struct site_search *search, u64 address, struct located *at)
{
	size_t size = insn__fetch(&search->view, address, at->bytes, sizeof(at->bytes));

	at->address = address;
	return insn__decode(search->mode, address, at->bytes, size, &at->insn);
}

/*
 * The kernel refuses LOCK and legacy segment prefixes, and has mistaken VEX and EVEX for branches.
 */
static bool can_probe(const struct located *at)
{
	static const u8 harmless[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	static const u8 harmful[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5 };
	const u8 *byte = at->bytes;

	while (byte < at->bytes + at->insn.size - 1 && memchr(harmless, *byte, sizeof(harmless)))
		byte++;
	return !memchr(harmful, *byte, sizeof(harmful)) && !insn_is_far(at->insn.kind);
}

/* Returns -1 for JRCXZ and LOOP, which depend on more than the flags. */
static int condition_of(const struct located *at)
{
	const u8 *end = at->bytes + at->insn.size;

	if (at->insn.kind != INSN_JCC)
		return CONDITION_ALWAYS;
	if (at->insn.size >= 6 && (end[-5] & 0xf0) == OPCODE_JCC_NEAR)
		return end[-5] & 0x0f;
	return (end[-2] & 0xf0) == OPCODE_JCC_SHORT ? end[-2] & 0x0f : -1;
}

static int add_site(struct site_search *search, const struct located *at, enum site_role role)
{
	int condition = condition_of(at);
	struct probe_site *site;

	if (!can_probe(at) || condition < 0)
		return refuse(search, "the kernel's uprobes cannot run one of its instructions");
	if (search->sites->len == MAX_SITES)
		return refuse(search, "it has more than 255 exits");
	site = vec_push(search->sites);
	if (!site)
		return error__no_memory(search->error);
	site->cookie.role = role;
	site->cookie.condition = condition;
	site->cookie.go = search->go;
	vec_for_each(segment, &search->segments)
		if (at->address - segment->address < segment->size)
			site->offset = at->address - segment->address + segment->offset;
	return 0;
}

/* Add the function at @address to the parts if needed. Returns false if it cannot be a part. */
static bool follow(struct site_search *search, u64 address)
{
	const struct symbol *symbol;
	struct code code;

	view__code(&search->view, address, &code);
	symbol = code.bytes ? object__symbol(code.object, code.address, NULL) : NULL;
	if (!symbol || strstr(symbol->name, "@plt"))
		return false;
	for (size_t i = 0; i < search->nr_parts; i++)
		if (search->parts[i] == symbol)
			return true;
	if (search->nr_parts == MAX_PARTS)
		return false;
	search->parts[search->nr_parts++] = symbol;
	return true;
}

static int look_at(struct site_search *search, const struct located *at)
{
	switch (at->insn.kind) {
	case INSN_RET:
		return add_site(search, at, SITE_EXIT);
	case INSN_JUMP_INDIRECT:
		/*
		 * Skip a jump with NOTRACK: that prefix cannot be probed, and marks only a switch.
		 */
		return can_probe(at) ? add_site(search, at, SITE_MAY_EXIT) : 0;
	case INSN_JUMP:
	case INSN_JCC:
		if (at->insn.target == search->entry)
			return add_site(search, at, SITE_LOOPS);
		return follow(search, at->insn.target) ? 0 : add_site(search, at, SITE_EXIT);
	default:
		return 0;
	}
}

/*
 * An INT3 in data or inside an instruction would corrupt the target. So check that the part decodes
 * exactly to its end, and that every jump within it lands on an instruction boundary.
 */
static int check_part(const struct site_search *search, const struct symbol *part)
{
	enum {
		STARTS = 1,
		AIMED_AT = 2
	};
	u64 size = part->end - part->start, offset = 0;
	u8 *marks = calloc(size, 1);
	struct located at;
	bool sound;

	if (!marks)
		return error__no_memory(search->error);
	for (; offset < size && decode(search, part->start + offset, &at); offset += at.insn.size) {
		marks[offset] |= STARTS;
		if ((at.insn.kind == INSN_JUMP || at.insn.kind == INSN_JCC) &&
		    at.insn.target - part->start < size)
			marks[at.insn.target - part->start] |= AIMED_AT;
	}
	sound = offset == size && !memchr(marks, AIMED_AT, size);
	free(marks);
	return sound ? 0 : refuse(search, "its code holds data, so its exits are not certain");
}

static int add_exits(struct site_search *search)
{
	struct located at;
	int err = 0;

	if (!follow(search, search->entry))
		return refuse(search, "its end is unknown");
	for (size_t i = 0; !err && i < search->nr_parts; i++) {
		const struct symbol *part = search->parts[i];

		err = check_part(search, part);
		for (u64 ip = part->start; !err && ip < part->end && decode(search, ip, &at);
		     ip += at.insn.size)
			err = look_at(search, &at);
	}
	if (!err && !search->sites->len)
		return refuse(search, "it never returns");
	return err;
}

static bool is_resolver(Elf *elf, const char *table, u64 address)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elffile__section(elf, table, &header), NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
		if (symbol.st_value == address && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			return true;
	return false;
}

static int read_headers(struct site_search *search, u64 offset)
{
	int fd = io__open("%s", search->path), err = elffile__segments(fd, &search->segments);
	Elf *elf = elffile__begin(fd);
	GElf_Shdr header;

	vec_for_each(segment, &search->segments)
		if (segment->executable && offset - segment->offset < segment->size)
			search->entry = offset - segment->offset + segment->address;
	search->mode = gelf_getclass(elf) == ELFCLASS32 ? MODE_32 : MODE_64;
	search->go = search->mode == MODE_64 && elffile__section(elf, ".go.buildinfo", &header);
	if (err)
		err = refuse(search, "the file cannot be read");
	else if (is_resolver(elf, ".dynsym", search->entry) ||
		 is_resolver(elf, ".symtab", search->entry))
		err = refuse(search, "it is an IFUNC, which only picks the function that runs");
	elf_end(elf);
	io__close(&fd);
	return err;
}

static int add_all(struct site_search *search)
{
	bool timed = search->trigger->kind == TRIGGER_SLOW;
	int err = timed ? add_exits(search) : 0;
	struct located at;

	if (err)
		return err;
	if (!decode(search, search->entry, &at))
		return refuse(search, "its code cannot be read");
	return add_site(search, &at, timed ? SITE_ENTRY : SITE_FIRES);
}

int sites__find(struct probe_sites *sites, const struct trigger *trigger, const char *path,
		struct rtit_error *error)
{
	struct site_search search = {
		.trigger = trigger, .path = path, .sites = sites, .error = error
	};
	struct machine *machine;
	u64 offset, size;
	int err = host__find_symbol(path, trigger->name, trigger->nth, &offset, &size, error);

	if (err)
		return err;
	machine = machine__new(&(struct machine_options){});
	if (!machine)
		return error__no_memory(error);
	err = read_headers(&search, offset) ?: machine__add_elf(machine, path, NULL, error);
	if (!err) {
		machine__user_view(machine, -1, 0, &search.view);
		err = add_all(&search);
	}
	vec_free(&search.segments);
	machine__free(machine);
	return err;
}
