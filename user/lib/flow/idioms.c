// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include "flow/context.h"
#include "flow/idioms.h"

#define MAX_PLT_ENTRY 16
/* With its alignment, a speculation trap is no longer than this. */
#define MAX_TRAP_SIZE 32
/* Code that runs one call on another stack switches back within this many bytes. */
#define MAX_RESTORE_DISTANCE 256

static bool has_suffix(const char *name, const char *suffix)
{
	size_t len = strlen(name), suffix_len = strlen(suffix);

	return len >= suffix_len && !strcmp(name + len - suffix_len, suffix);
}

/*
 * By its code alone, a thunk like "lfence; jmp *%rax" could be a function that makes a tail call.
 */
static bool is_stub(const struct block *block)
{
	const struct symbol *symbol = block->symbol;

	if (!symbol || symbol->is_unnamed || block->insns > 2 || block->kind == INSN_RET)
		return false;
	if (symbol->end - symbol->start <= MAX_PLT_ENTRY && has_suffix(symbol->name, "@plt"))
		return true;
	return block->kind == INSN_JUMP_INDIRECT && block->address == symbol->start &&
	       strstr(symbol->name, "_thunk");
}

/* A call over a speculation trap, which begins with PAUSE, LFENCE or INT3. */
static bool is_thunk(const struct block *block, const struct view *view)
{
	u64 distance = block->target - block__end(block);
	u8 next[3] = {};

	if (block->kind != INSN_CALL || !distance || distance > MAX_TRAP_SIZE ||
	    (block->symbol && block->address + block->size + distance >= block->symbol->end))
		return false;
	insn__fetch(view, block__end(block), next, sizeof(next));
	return next[0] == 0xcc || !memcmp(next, "\xf3\x90", 2) || !memcmp(next, "\x0f\xae\xe8", 3);
}

/* Whether the code after a call ends without going back to the stack that it had before. */
static bool stays_on_new_stack(const struct block *block, const struct view *view)
{
	u8 code[MAX_RESTORE_DISTANCE];
	size_t size = insn__fetch(view, block__end(block), code, sizeof(code));
	struct insn insn;

	for (size_t at = 0; insn__decode(block__mode(block), 0, code + at, size - at, &insn) &&
			    insn.sp_write == SP_KEPT;
	     at += insn.size)
		if (insn.kind == INSN_JUMP || insn.kind == INSN_RET || insn.kind == INSN_INT)
			return true;
	return false;
}

/* In the kernel, a new stack is a new thread or an entry from user mode, which are known anyway. */
static bool switches_stack(const struct block *block, const struct view *view)
{
	if (is_kernel_ip(block->ip))
		return false;
	if (insn_is_call(block->kind))
		return stays_on_new_stack(block, view);
	return block->kind == INSN_JUMP_INDIRECT || block->kind == INSN_RET;
}

void idioms__classify(struct block *block, const struct view *view, bool loads_sp)
{
	block->stub = is_stub(block);
	block->thunk = is_thunk(block, view);
	block->switches_stack = loads_sp && !block->thunk && switches_stack(block, view);
}
