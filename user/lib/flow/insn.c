// SPDX-License-Identifier: GPL-2.0
#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>
#include "flow/encoding.h"

/* Register numbers. */
#define SP 4
#define BP 5

static const struct {
	ZydisMachineMode machine;
	ZydisStackWidth stack;
} modes[] = {
	[MODE_16] = { ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16 },
	[MODE_64] = { ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64 },
	[MODE_32] = { ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32 },
};

static ZydisDecoder decoders[ARRAY_SIZE(modes)];

static void __attribute__((constructor)) init_decoders(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		ZydisDecoderInit(&decoders[i], modes[i].machine, modes[i].stack);
		ZydisDecoderEnableMode(&decoders[i], ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	}
}

size_t insn__fetch(const struct view *view, u64 ip, u8 *bytes, size_t size)
{
	size_t have = 0;

	while (have < size) {
		struct code code;

		view__executed_code(view, ip + have, &code);
		if (!code.bytes || !code.size)
			break;
		code.size = MIN(code.size, size - have);
		memcpy(bytes + have, code.bytes, code.size);
		have += code.size;
	}
	return have;
}

static enum insn_kind kind_of(const ZydisDecodedInstruction *in)
{
	bool relative = in->raw.imm[0].is_relative;
	/* The far forms are 9A, EA, CA, CB, FF /3 and FF /5. */
	bool far = in->opcode == 0xff ? in->raw.modrm.reg & 1 : (in->opcode & 0x0e) == 0x0a;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return relative ? INSN_JUMP : far ? INSN_FAR_JUMP : INSN_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_CALL:
		return relative ? INSN_CALL : far ? INSN_FAR_CALL : INSN_CALL_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return far ? INSN_FAR_RET : INSN_RET;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return INSN_INT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return INSN_IRET;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return INSN_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSN_SYSRET;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return INSN_VMENTRY;
	case ZYDIS_MNEMONIC_PTWRITE:
		return INSN_PTWRITE;
	case ZYDIS_MNEMONIC_MOV:
		return in->opcode_map == ZYDIS_OPCODE_MAP_0F && in->opcode == 0x22 &&
				       in->raw.modrm.reg == 3 ?
			       INSN_MOV_CR3 :
			       INSN_OTHER;
	case ZYDIS_MNEMONIC_XBEGIN:
		/* Its target is reached by an abort, which the trace reports as an event. */
		return INSN_OTHER;
	default:
		return relative ? INSN_JCC : INSN_OTHER;
	}
}

static bool is_based_on_frame(const ZydisDecodedInstruction *in)
{
	unsigned int base = in->raw.modrm.rm == SP ? in->raw.sib.base : in->raw.modrm.rm;

	return !in->raw.rex.B && (base == SP || (base == BP && in->raw.modrm.mod));
}

static enum sp_write sp_write_of(const ZydisDecodedInstruction *in)
{
	bool registers = in->raw.modrm.mod == 3;
	bool reg_is_sp = in->raw.modrm.reg == SP && !in->raw.rex.R;
	bool rm_is_sp = registers && in->raw.modrm.rm == SP && !in->raw.rex.B;

	if (in->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return SP_KEPT;
	switch (in->opcode) {
	case 0x87: /* XCHG */
	case 0x8b: /* MOV to reg */
		if (reg_is_sp)
			return registers || is_based_on_frame(in) ? SP_RESTORED : SP_LOADED;
		return in->opcode == 0x87 && rm_is_sp ? SP_RESTORED : SP_KEPT;
	case 0x89: /* MOV to r/m */
		return rm_is_sp ? SP_RESTORED : SP_KEPT;
	case 0x8d: /* LEA */
		return reg_is_sp ? SP_RESTORED : SP_KEPT;
	case 0x5c: /* POP */
		return in->raw.rex.B ? SP_KEPT : SP_RESTORED;
	case 0xc9: /* LEAVE */
		return SP_RESTORED;
	default:
		return SP_KEPT;
	}
}

static bool decode_known(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size,
			 struct insn *insn)
{
	ZydisDecodedInstruction in;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoders[mode], NULL, bytes, size, &in)))
		return false;
	insn->size = in.length;
	insn->kind = kind_of(&in);
	insn->sp_write = sp_write_of(&in);
	insn->target = ip + in.length + in.raw.imm[0].value.s;
	if (mode != MODE_64)
		insn->target = (u32)insn->target;
	return true;
}

static noinline bool decode_new(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size,
				struct insn *insn)
{
	u8 padded[ENCODING_ROOM] = {}, legacy[ENCODING_ROOM] = {};
	int longer;

	size = MIN(size, INSN_MAX_SIZE);
	memcpy(padded, bytes, size);
	longer = mode == MODE_64 ? encoding__without_rex2(padded, legacy) : -1;
	if (longer < 0 || !decode_known(mode, ip, legacy, sizeof(legacy), insn))
		*insn = (struct insn){ .size = encoding__size(mode, longer < 0 ? padded : legacy) };
	if (insn->size && longer > 0)
		insn->size += longer;
	/* REX2 may have named R20 where the legacy form names the stack pointer. */
	insn->sp_write = SP_KEPT;
	if (insn->size > size)
		*insn = (struct insn){};
	return insn->size;
}

/* FRED's ERETS and ERETU are newer than Zydis 4.0, and are branches. */
static bool is_eret(const u8 *bytes, size_t size)
{
	return size >= 4 && (bytes[0] & 0xfe) == 0xf2 && !memcmp(bytes + 1, "\x0f\x01\xca", 3);
}

bool insn__decode(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size, struct insn *insn)
{
	if (is_eret(bytes, size)) {
		*insn = (struct insn){ .size = 4, .kind = INSN_IRET };
		return true;
	}
	return decode_known(mode, ip, bytes, size, insn) || decode_new(mode, ip, bytes, size, insn);
}

bool insn__disassemble(enum exec_mode mode, u64 ip, const u8 *bytes, size_t size, char *text,
		       size_t text_size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisFormatter formatter;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, modes[mode].machine, modes[mode].stack);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL,
				  ZYAN_TRUE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &in, operands)) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &in, operands,
							    in.operand_count_visible, text,
							    text_size, ip, NULL));
}
