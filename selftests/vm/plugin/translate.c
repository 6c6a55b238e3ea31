// SPDX-License-Identifier: GPL-2.0
/* Describe each block that QEMU translates, and ask for the callbacks that it needs. */
#include <stdlib.h>
#include <string.h>

#include "emulator.h"
#include "qemu-plugin.h"

static const struct hook {
	u8 size, code[3];
	bool privileged;
	bool patches; /* leaves results for insn_after() */
	qemu_plugin_exec_cb callback;
} hooks[] = {
	{ 2, { 0x0f, 0xa2 }, false, true, insn_cpuid },
	{ 2, { 0x0f, 0x31 }, false, true, insn_rdtsc },
	{ 3, { 0x0f, 0x01, 0xf9 }, false, true, insn_rdtsc },
	{ 2, { 0x0f, 0x32 }, true, true, insn_rdmsr },
	{ 2, { 0x0f, 0x30 }, true, false, insn_wrmsr },
	{ 1, { 0xfa }, true, false, insn_cli },
};

static struct block *newest;

/* A decoder for the mode that the CPU is in. */
const ZydisDecoder *translate_decoder(const struct vcpu *v)
{
	static ZydisDecoder decoder;

	if (v->state->mode & MODE_CS_L)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (v->state->mode & MODE_CS_D)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
	return &decoder;
}

static enum insn_kind classify(const ZydisDecodedInstruction *in)
{
	bool direct = in->raw.imm[0].is_relative;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
		return KIND_IRET;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
		return KIND_INT;
	case ZYDIS_MNEMONIC_STI:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		return KIND_IFLAG;
	case ZYDIS_MNEMONIC_HLT:
		return KIND_HALT;
	case ZYDIS_MNEMONIC_MOV:
		if (in->opcode_map == ZYDIS_OPCODE_MAP_0F && in->opcode == 0x22 &&
		    in->raw.modrm.reg == 3)
			return KIND_MOV_CR3;
		return KIND_PLAIN;
	default:
		break;
	}
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSRET:
		return KIND_SYSTEM;
	case ZYDIS_CATEGORY_COND_BR:
		return KIND_CONDITIONAL;
	default:
		break;
	}
	if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return KIND_FAR;
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? KIND_JUMP : KIND_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return direct ? KIND_CALL : KIND_INDIRECT_CALL;
	case ZYDIS_CATEGORY_RET:
		return KIND_RETURN;
	default:
		return KIND_PLAIN;
	}
}

/*
 * QEMU 7.2 leaves an instruction that crosses into the next page to the next block, but still lists
 * the part of it that it had read. Such a partial instruction is not counted.
 */
static void describe_end(struct block *block, const struct qemu_plugin_tb *tb)
{
	const struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, block->count - 1);
	u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = qemu_code(insn, code);
	ZyanStatus status = ZYDIS_STATUS_NO_MORE_DATA;
	ZydisDecodedInstruction in;

	if (size)
		status = ZydisDecoderDecodeInstruction(translate_decoder(running), NULL, code, size,
						       &in);
	if (status == ZYDIS_STATUS_NO_MORE_DATA && block->count > 1) {
		block->count--;
		block->size -= size;
	} else if (ZYAN_SUCCESS(status)) {
		block->kind = classify(&in);
		if (block->kind != KIND_PLAIN && block->kind <= KIND_LAST_BRANCH)
			block->may_repeat = !in.raw.imm[0].is_relative ||
					    in.raw.imm[0].value.s == -in.length;
	}
	block->last = block->offset[block->count - 1];
}

static const struct hook *find_hook(const struct qemu_plugin_insn *insn)
{
	u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = qemu_code(insn, code);
	static const struct hook read_cr4 = { .callback = insn_read_cr4 };

	/* Into any register, which may need a REX prefix. */
	if ((size == 3 || (size == 4 && code[0] >> 4 == 4)) && code[size - 3] == 0x0f &&
	    code[size - 2] == 0x20 && (code[size - 1] & ~7) == 0xe0)
		return &read_cr4;
	for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
		if (hook->size == size && hook->code[0] == code[0] &&
		    !memcmp(hook->code, code, size))
			return hook->privileged && (running->state->mode & MODE_CPL) ? NULL : hook;
	return NULL;
}

void translate_block(struct qemu_plugin_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	struct block *block = calloc(1, sizeof(*block) + count * sizeof(*block->offset));
	const struct hook *hook = NULL;

	if (!block)
		die("out of memory");
	block->older = newest;
	newest = block;
	for (; block->count < count; block->count++) {
		block->offset[block->count] = block->size;
		block->size += qemu_plugin_insn_size(qemu_plugin_tb_get_insn(tb, block->count));
	}
	describe_end(block, tb);

	qemu_plugin_register_vcpu_tb_exec_cb(tb, exec_block, QEMU_PLUGIN_CB_NO_REGS, block);
	for (size_t i = 0; i < block->count; i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);

		if (hook && hook->patches)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, insn_after,
							       QEMU_PLUGIN_CB_NO_REGS, NULL);
		hook = find_hook(insn);
		if (hook)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, hook->callback,
							       QEMU_PLUGIN_CB_NO_REGS,
							       &block->offset[i]);
		if (i + 1 == block->count)
			qemu_count(insn, &exec_reached_last);
	}
}

/* QEMU has dropped all its translations. No CPU is inside one. */
void translate_forget(void)
{
	while (newest) {
		struct block *block = newest;

		newest = block->older;
		free(block);
	}
}
