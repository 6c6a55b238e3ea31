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
#define MAX_PARTS 16 /* for each entry */
#define MAX_SITES 256
/* The head that a compiler splits off a function, to inline it, is no longer than this. */
#define MAX_HEAD_SIZE 128

#define OPCODE_JCC_SHORT 0x70
#define OPCODE_JCC_NEAR	 0x80

/* A function, or a piece of one. */
struct part {
	u64 start;
	u64 end;
	bool named;
};

struct site_search {
	const struct trigger *trigger;
	const char *path;
	struct probe_sites *sites;
	struct rtit_error *error;
	struct extents segments;
	struct view view;
	enum exec_mode mode;
	bool go;
	Elf *elf;
	struct addresses entries;
	VEC(struct part) parts;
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
		return refuse(search, "it has more than 256 entries and exits");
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

/* The function that holds @address. Returns false if it is unknown, or is only a PLT stub. */
static bool find_part(const struct site_search *search, u64 address, struct part *part)
{
	const struct symbol *symbol;
	struct code code;

	view__code(&search->view, address, &code);
	symbol = code.bytes ? object__symbol(code.object, code.address, NULL) : NULL;
	if (!symbol)
		return false;
	*part = (struct part){ symbol->start, symbol->end, !symbol->is_unnamed };
	return symbol->is_unnamed || !strstr(symbol->name, "@plt");
}

/* Add the function at @address to the parts if needed. Returns false if it cannot be a part. */
static bool follow(struct site_search *search, u64 address)
{
	struct part part;

	vec_for_each(known, &search->parts)
		if (address >= known->start && address < known->end)
			return true;
	return search->parts.len < MAX_PARTS * search->entries.len &&
	       find_part(search, address, &part) && !vec_add(&search->parts, part);
}

static bool is_entry(const struct site_search *search, u64 address)
{
	vec_for_each(entry, &search->entries)
		if (*entry == address)
			return true;
	return false;
}

/*
 * A compiler may split a function into a head, which tests for an early return and is inlined, and
 * a part that callers then call directly. In a stripped file that part has no name, but the head's
 * own copy jumps to it. Returns its address, or 0.
 */
static u64 find_unnamed_part(const struct site_search *search, u64 entry)
{
	struct part head, rest;
	bool tests = false;
	struct located at;
	u64 found = 0;

	if (!find_part(search, entry, &head) || !head.named ||
	    head.end - head.start > MAX_HEAD_SIZE)
		return 0;
	for (u64 ip = entry; ip < head.end && decode(search, ip, &at); ip += at.insn.size) {
		if (insn_is_call(at.insn.kind))
			return 0;
		tests |= at.insn.kind == INSN_JCC;
		if (at.insn.kind == INSN_JUMP && find_part(search, at.insn.target, &rest) &&
		    !rest.named && rest.start == at.insn.target)
			found = rest.start;
	}
	return tests ? found : 0;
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
		if (is_entry(search, at->insn.target))
			return add_site(search, at, SITE_LOOPS);
		if (follow(search, at->insn.target))
			return 0;
		/* A call that is stuck in a library's function is looked for on the stack. */
		return add_site(search, at,
				search->trigger->kind == TRIGGER_STUCK ? SITE_MAY_EXIT : SITE_EXIT);
	default:
		return 0;
	}
}

/*
 * An INT3 in data or inside an instruction would corrupt the target. So check that the part decodes
 * exactly to its end, and that every jump within it lands on an instruction boundary.
 */
static int check_part(const struct site_search *search, const struct part *part)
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

	vec_for_each(entry, &search->entries)
		if (!follow(search, *entry))
			return refuse(search, "its end is unknown");
	for (size_t i = 0; !err && i < search->parts.len; i++) {
		const struct part part = search->parts.items[i];

		err = check_part(search, &part);
		for (u64 ip = part.start; !err && ip < part.end && decode(search, ip, &at);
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

static int read_headers(struct site_search *search, int fd)
{
	GElf_Shdr header;

	search->mode = gelf_getclass(search->elf) == ELFCLASS32 ? MODE_32 : MODE_64;
	search->go = search->mode == MODE_64 &&
		     elffile__section(search->elf, ".go.buildinfo", &header);
	if (elffile__segments(fd, &search->segments))
		return refuse(search, "the file cannot be read");
	vec_for_each(entry, &search->entries)
		if (is_resolver(search->elf, ".dynsym", *entry) ||
		    is_resolver(search->elf, ".symtab", *entry))
			return refuse(search,
				      "it is an IFUNC, which only picks the function that runs");
	return 0;
}

static int add_unnamed_parts(struct site_search *search)
{
	for (size_t i = search->entries.len; i--;) {
		u64 part = find_unnamed_part(search, search->entries.items[i]);

		if (!part || is_entry(search, part))
			continue;
		search->sites->unnamed_part = true;
		if (vec_add(&search->entries, part))
			return error__no_memory(search->error);
	}
	return 0;
}

static int add_all(struct site_search *search)
{
	bool timed = trigger__times_calls(search->trigger);
	int err = add_unnamed_parts(search) ?: timed ? add_exits(search) : 0;
	struct located at;

	vec_for_each(entry, &search->entries) {
		if (!err && !decode(search, *entry, &at))
			return refuse(search, "its code cannot be read");
		err = err ?: add_site(search, &at, timed ? SITE_ENTRY : SITE_FIRES);
	}
	return err;
}

static int search_file(struct site_search *search)
{
	struct machine *machine = machine__new(&(struct machine_options){});
	int fd = io__open("%s", search->path), err;

	search->elf = elffile__begin(fd);
	err = machine ? read_headers(search, fd) : error__no_memory(search->error);
	err = err ?: machine__add_elf(machine, search->path, NULL, search->error);
	if (!err) {
		machine__user_view(machine, -1, 0, &search->view);
		err = add_all(search);
	}
	elf_end(search->elf);
	io__close(&fd);
	machine__free(machine);
	return err;
}

int sites__find(struct probe_sites *sites, const struct trigger *trigger, const char *path,
		struct rtit_error *error)
{
	struct site_search search = {
		.trigger = trigger, .path = path, .sites = sites, .error = error
	};
	int err = host__find_entries(path, trigger->name, trigger->nth, &search.entries, error) ?:
			  search_file(&search);

	vec_free(&search.entries);
	vec_free(&search.parts);
	vec_free(&search.segments);
	return err;
}
