// SPDX-License-Identifier: GPL-2.0
/* One byte holds all there is to know of most instructions, so each is disassembled only once. */
#include "flow/insn.h"
#include "packet/packet.h"

/* A note is the index of one of these, above the size of the instruction. */
#define SIZE_BITS 4

static const struct form {
	u8 kind;
	u8 sp_write;
	u8 displacement; /* its size, at the end of a direct branch */
} forms[] = {
	{ INSN_OTHER, SP_KEPT, 0 },	    { INSN_OTHER, SP_RESTORED, 0 },
	{ INSN_JCC, SP_KEPT, 1 },	    { INSN_JCC, SP_KEPT, 4 },
	{ INSN_JUMP, SP_KEPT, 1 },	    { INSN_JUMP, SP_KEPT, 4 },
	{ INSN_CALL, SP_KEPT, 4 },	    { INSN_RET, SP_KEPT, 0 },
	{ INSN_JUMP_INDIRECT, SP_KEPT, 0 }, { INSN_CALL_INDIRECT, SP_KEPT, 0 },
};

static struct insn from_note(u8 note, u64 ip, const u8 *bytes)
{
	const struct form *form = &forms[note >> SIZE_BITS];
	u8 size = note % BIT(SIZE_BITS);
	s32 distance = form->displacement == 1 ? (s8)bytes[size - 1] : 0;

	if (form->displacement == sizeof(distance))
		memcpy(&distance, bytes + size - sizeof(distance), sizeof(distance));
	return (struct insn){ ip + size + distance, size, form->kind, form->sp_write };
}

/* 0 if no note gives @insn. */
static u8 note_of(const struct insn *insn, u64 ip, const u8 *bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		u8 note = i << SIZE_BITS | insn->size;

		if (forms[i].kind == insn->kind && forms[i].sp_write == insn->sp_write &&
		    forms[i].displacement < insn->size &&
		    (!forms[i].displacement || from_note(note, ip, bytes).target == insn->target))
			return note;
	}
	return 0;
}

bool insn__decode_code(enum exec_mode mode, u64 ip, const struct code *code, size_t offset,
		       struct insn *insn)
{
	u8 *at = code->notes && mode == MODE_64 ? code->notes + offset : NULL;
	u8 note = at ? __atomic_load_n(at, __ATOMIC_RELAXED) : 0;
	const u8 *bytes = code->bytes + offset;

	if (note && note % BIT(SIZE_BITS) <= code->size - offset) {
		*insn = from_note(note, ip, bytes);
		return true;
	}
	if (!insn__decode(mode, ip, bytes, code->size - offset, insn))
		return false;
	if (at)
		__atomic_store_n(at, note_of(insn, ip, bytes), __ATOMIC_RELAXED);
	return true;
}
