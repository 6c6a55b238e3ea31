// SPDX-License-Identifier: GPL-2.0
#include <sys/procfs.h>
#include <sys/ucontext.h>
#include <unistd.h>
#include "image/core_dump.h"
#include "util/sorted_vec.h"

#define USER_CS		  0x33
#define MAX_HANDLER_STACK BIT(20)

static void read_auxv(struct core_dump *core, const u8 *bytes, size_t size)
{
	Elf64_auxv_t entry;

	for (; size >= sizeof(entry); bytes += sizeof(entry), size -= sizeof(entry)) {
		memcpy(&entry, bytes, sizeof(entry));
		if (entry.a_type == AT_ENTRY)
			core->entry_point = entry.a_un.a_val;
	}
}

/* A thread's other notes follow its NT_PRSTATUS. */
static int read_note(struct core_dump *core, u32 type, const u8 *bytes, size_t size)
{
	struct core_thread *thread = core->threads.len ?
					     &core->threads.items[core->threads.len - 1] :
					     NULL;
	prstatus_t status;

	if (type == NT_PRSTATUS && size == sizeof(status)) {
		thread = vec_push(&core->threads);
		if (!thread)
			return -ENOMEM;
		memcpy(&status, bytes, size);
		thread->tid = status.pr_pid;
		memcpy(&thread->regs, status.pr_reg, sizeof(thread->regs));
	} else if (type == NT_FPREGSET && thread && size == sizeof(thread->fpregs)) {
		memcpy(&thread->fpregs, bytes, size);
		thread->has_fpregs = true;
	} else if (type == NT_AUXV) {
		read_auxv(core, bytes, size);
	}
	return 0;
}

static int read_notes(struct core_dump *core, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (s64)segment->p_offset, segment->p_filesz,
					      ELF_T_NHDR);
	size_t name, contents;
	GElf_Nhdr note;
	int err = 0;

	for (size_t at = 0; !err && data && (at = gelf_getnote(data, at, &note, &name, &contents));)
		err = read_note(core, note.n_type, (const u8 *)data->d_buf + contents,
				note.n_descsz);
	return err;
}

static int read_segments(struct core_dump *core, Elf *elf)
{
	u64 size = lseek(core->fd, 0, SEEK_END);
	bool has_notes = false;
	GElf_Phdr segment;
	size_t count = 0;
	int err = 0;

	elf_getphdrnum(elf, &count);
	for (size_t i = 0; !err && i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_NOTE && !has_notes)
			err = read_notes(core, elf, &segment);
		else if (segment.p_type == PT_LOAD && segment.p_filesz)
			err = vec_add(&core->memory,
				      (struct extent){ segment.p_vaddr, segment.p_offset,
						       segment.p_filesz, false });
		core->truncated |= segment.p_offset + segment.p_filesz > size;
		has_notes |= segment.p_type == PT_NOTE;
	}
	vec_sort(&core->memory, sorted_vec__compare);
	return err;
}

int core_dump__open(struct core_dump *core, const char *path, struct rtit_error *error)
{
	GElf_Ehdr header;
	Elf *elf;
	int err;

	*core = (struct core_dump){ .fd = io__open("%s", path) };
	if (core->fd < 0)
		return error__set(error, -core->fd, "cannot read %s: %s", path,
				  io__strerror(core->fd));
	elf = elffile__begin(core->fd);
	if (!elf || !gelf_getehdr(elf, &header) || header.e_type != ET_CORE)
		err = error__set(
			error, ENOEXEC,
			"%s is not a core dump; unpack a compressed one, as 'coredumpctl dump' does",
			path);
	else if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
		err = error__set(error, ENOEXEC, "%s is not the core dump of a 64-bit x86 process",
				 path);
	else
		err = read_segments(core, elf) ? error__no_memory(error) : 0;
	elf_end(elf);
	if (!err && !core->threads.len)
		err = error__set(error, EBADMSG,
				 "%s has no registers, so it is truncated or damaged", path);
	return err;
}

void core_dump__close(struct core_dump *core)
{
	io__close(&core->fd);
	vec_free(&core->threads);
	vec_free(&core->memory);
}

size_t core_dump__read(const struct core_dump *core, u64 address, void *bytes, size_t size)
{
	const struct extent *extent;
	ssize_t got;

	if (!core->memory.len)
		return 0;
	extent = &core->memory.items[sorted_vec_index(&core->memory, address)];
	address -= extent->address;
	if (address >= extent->size)
		return 0;
	got = pread(core->fd, bytes, MIN(size, extent->size - address),
		    (off_t)(extent->offset + address));
	return MAX(got, 0);
}

static void copy_context(struct user_regs_struct *regs, const greg_t *saved)
{
	unsigned long long *const places[] = {
		[REG_R8] = &regs->r8,
		&regs->r9,
		&regs->r10,
		&regs->r11,
		&regs->r12,
		&regs->r13,
		&regs->r14,
		&regs->r15,
		[REG_RDI] = &regs->rdi,
		&regs->rsi,
		&regs->rbp,
		&regs->rbx,
		&regs->rdx,
		&regs->rax,
		&regs->rcx,
		&regs->rsp,
		[REG_RIP] = &regs->rip,
		&regs->eflags,
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		*places[i] = saved[i];
}

/*
 * The kernel's context is told from a handler's copy of it by its FP state, which lies just above.
 */
bool core_dump__find_interrupted(const struct core_dump *core, const struct core_thread *thread,
				 u64 ip, struct core_thread *interrupted)
{
	u64 start = roundup(thread->regs.rsp, sizeof(u64));
	mcontext_t context;

	for (u64 at = start;
	     at - start < MAX_HANDLER_STACK &&
	     core_dump__read(core, at, &context, sizeof(context)) == sizeof(context);
	     at += sizeof(u64)) {
		u64 fp_state = (uintptr_t)context.fpregs;

		if ((u64)context.gregs[REG_RIP] != ip ||
		    (u16)context.gregs[REG_CSGSFS] != USER_CS || fp_state - at > sizeof(ucontext_t))
			continue;
		*interrupted = *thread;
		copy_context(&interrupted->regs, context.gregs);
		interrupted->has_fpregs = core_dump__read(core, fp_state, &interrupted->fpregs,
							  sizeof(interrupted->fpregs)) ==
					  sizeof(interrupted->fpregs);
		return true;
	}
	return false;
}
