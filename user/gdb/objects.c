// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include "gdb/objects.h"

#define ST_SIZE		 10UL
#define X87_CONTROL_SIZE 32UL
#define FPREGS_SIZE                                                                             \
	(8 * ST_SIZE + X87_CONTROL_SIZE + sizeof(((struct user_fpregs_struct *)0)->xmm_space) + \
	 sizeof(u32))

/* A name may be any bytes, and gdb prints it as it is. */
static void print_xml_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fprintf(out, *text >= ' ' && *text <= '~' ? "%c" : "\\x%02x", (u8)*text);
	}
}

static void print_threads(FILE *out, const struct gdb_target *target)
{
	fputs("<threads>", out);
	vec_for_each(thread, &target->threads) {
		fprintf(out, "<thread id=\"p%x.%x\"", target->pid, thread->tid);
		if (thread->comm[0]) {
			fputs(" name=\"", out);
			print_xml_text(out, thread->comm);
			fputc('"', out);
		}
		fputs("/>", out);
	}
	fputs("</threads>", out);
}

/* There is no link map, so each library's entry is given a number for an address. */
static void print_libraries(FILE *out, const struct gdb_target *target)
{
	fputs("<library-list-svr4 version=\"1.0\">", out);
	vec_for_each(library, &target->libraries) {
		fputs("<library name=\"", out);
		print_xml_text(out, library->path);
		fprintf(out,
			"\" lmid=\"0\" lm=\"%td\" l_addr=\"0x%" PRIx64 "\" l_ld=\"0x%" PRIx64
			"\"/>",
			library - target->libraries.items + 1, library->bias, library->dynamic);
	}
	fputs("</library-list-svr4>", out);
}

static void print_auxv(FILE *out, const struct gdb_target *target)
{
	const u64 words[] = { AT_ENTRY, target->entry_point, AT_BASE, target->interpreter, AT_NULL,
			      0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		fwrite(&words[i], target->is_64bit ? sizeof(u64) : sizeof(u32), 1, out);
}

static void print_block(FILE *out, u64 first, u64 last)
{
	fprintf(out, "<block begin=\"0x%" PRIx64 "\" end=\"0x%" PRIx64 "\"/>", first, last);
}

/* The newest block comes first, and ends at the PC. One that ends before it begins is a gap. */
static void print_blocks(FILE *out, const struct gdb_thread *thread)
{
	const struct thread_window *window = thread->window;
	u64 number = window->instructions;

	if (!thread->pc_is_traced)
		print_block(out, thread->pc, thread->pc);
	for (size_t i = window->blocks.len; i--;) {
		const struct window_block *block = &window->blocks.items[i];
		u64 last = block->ip + (BLOCK_SPAN - 1 - __builtin_clzll(block->starts));

		if (number == thread->stray)
			print_block(out, last, 0);
		print_block(out, block->ip + __builtin_ctzll(block->starts), last);
		number -= __builtin_popcountll(block->starts);
	}
}

bool gdb_object__print(FILE *out, const struct gdb_target *target, const struct gdb_thread *thread,
		       const char *name, const char *annex)
{
	if (!strcmp(name, "threads")) {
		print_threads(out, target);
	} else if (!strcmp(name, "libraries-svr4")) {
		print_libraries(out, target);
	} else if (!strcmp(name, "auxv")) {
		print_auxv(out, target);
	} else if (!strcmp(name, "btrace-conf")) {
		fputs("<btrace-conf version=\"1.0\"><bts/></btrace-conf>", out);
	} else if (!strcmp(name, "btrace")) {
		fputs("<btrace version=\"1.0\">", out);
		if (thread->window && !strcmp(annex, "all"))
			print_blocks(out, thread);
		fputs("</btrace>", out);
	} else {
		return false;
	}
	return true;
}

void gdb__print_hex(FILE *out, const void *bytes, size_t size)
{
	/* The analyser takes all bytes of an integer but the first for uninitialised. */
	for (size_t i = 0; i < size; i++) /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage) */
		fprintf(out, "%02x", ((const u8 *)bytes)[i]);
}

static void print_unavailable(FILE *out, size_t size)
{
	for (size_t i = 0; i < 2 * size; i++)
		fputc('x', out);
}

/* The x87 tag word and pointers are stored in another form, so they are left unavailable. */
static void print_fpregs(FILE *out, const struct user_fpregs_struct *regs)
{
	const u32 words[] = { regs->cwd, regs->swd };

	for (size_t i = 0; i < ARRAY_SIZE(regs->st_space); i += 4)
		gdb__print_hex(out, &regs->st_space[i], ST_SIZE);
	gdb__print_hex(out, words, sizeof(words));
	print_unavailable(out, X87_CONTROL_SIZE - sizeof(words));
	gdb__print_hex(out, regs->xmm_space, sizeof(regs->xmm_space));
	gdb__print_hex(out, &regs->mxcsr, sizeof(regs->mxcsr));
}

static void print_core_registers(FILE *out, const struct core_thread *thread)
{
	const struct user_regs_struct *r = &thread->regs;
	const u64 general[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				r->rbp, r->rsp, r->r8,	r->r9,	r->r10, r->r11,
				r->r12, r->r13, r->r14, r->r15, r->rip };
	const u32 narrow[] = { r->eflags, r->cs, r->ss, r->ds, r->es, r->fs, r->gs };
	const u64 last[] = { r->orig_rax, r->fs_base, r->gs_base };

	gdb__print_hex(out, general, sizeof(general));
	gdb__print_hex(out, narrow, sizeof(narrow));
	if (thread->has_fpregs)
		print_fpregs(out, &thread->fpregs);
	else
		print_unavailable(out, FPREGS_SIZE);
	gdb__print_hex(out, last, sizeof(last));
}

/* In the order of gdb's default description for Linux. Every thread's reply must have one size. */
void gdb_registers__print(FILE *out, const struct gdb_target *target,
			  const struct gdb_thread *thread)
{
	size_t size = target->is_64bit ? sizeof(u64) : sizeof(u32);

	if (thread->core) {
		print_core_registers(out, thread->core);
		return;
	}
	print_unavailable(out, (target->is_64bit ? 16 : 8) * size);
	gdb__print_hex(out, &thread->pc, size);
	if (target->core)
		print_unavailable(out, 7 * sizeof(u32) + FPREGS_SIZE + 3 * sizeof(u64));
}
