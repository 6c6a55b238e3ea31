/* SPDX-License-Identifier: GPL-2.0 */
/* The control-flow properties of one instruction. */
#ifndef RTIT_FLOW_INSN_H
#define RTIT_FLOW_INSN_H

#include "image/machine.h"

#define INSN_MAX_SIZE 15

/* The values are MODE.Exec's CS.L and CS.D. */
enum exec_mode {
	MODE_16,
	MODE_64,
	MODE_32
};

enum insn_kind {
	INSN_OTHER,
	INSN_MOV_CR3,
	INSN_PTWRITE,
	/* Branches whose target is in the code. */
	INSN_JUMP,
	INSN_CALL,
	/* From here on, the trace is needed to find the target. */
	INSN_JCC,
	INSN_RET,
	INSN_JUMP_INDIRECT,
	INSN_CALL_INDIRECT,
	/* From here on, far transfers. */
	INSN_FAR_JUMP,
	INSN_FAR_CALL,
	INSN_FAR_RET,
	INSN_INT,
	INSN_IRET,
	INSN_SYSCALL,
	INSN_SYSRET,
	INSN_VMENTRY,
	NR_INSN_KINDS
};

/* How an instruction replaces the stack pointer, as opposed to moving it by a push, pop or add. */
enum sp_write {
	SP_KEPT,
	SP_RESTORED, /* from a register, or from the stack frame */
	SP_LOADED, /* from other memory, such as a jmp_buf or the context of a coroutine */
};

struct insn {
	u64 target; /* of a direct jump, call or conditional branch */
	u8 size;
	u8 kind;
	u8 sp_write;
};

static inline bool insn_is_branch(enum insn_kind kind)
{
	return kind >= INSN_JUMP;
}

static inline bool insn_needs_trace(enum insn_kind kind)
{
	return kind >= INSN_JCC;
}

static inline bool insn_is_far(enum insn_kind kind)
{
	return kind >= INSN_FAR_JUMP;
}

static inline bool insn_is_call(enum insn_kind kind)
{
	return kind == INSN_CALL || kind == INSN_CALL_INDIRECT;
}

/* Copy up to @size bytes of code, across mappings; returns how many there are. */
size_t insn__fetch(const struct view *view, u64 ip, u8 *bytes, size_t size);

/* False, with a size of 0, if @bytes do not begin with a whole instruction. */
bool insn__decode(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size, struct insn *insn);
/* insn_note.c: the same at @offset in @code, through its notes if it has any. */
bool insn__decode_code(enum exec_mode mode, u64 ip, const struct code *code, size_t offset,
		       struct insn *insn);

/* Its assembly text in AT&T syntax. False for one that is newer than Zydis. */
bool insn__disassemble(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size, char *text,
		       size_t text_size);

#endif
