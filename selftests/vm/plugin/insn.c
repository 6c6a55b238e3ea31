// SPDX-License-Identifier: GPL-2.0
/*
 * Instructions that QEMU lacks or implements differently. The callbacks run just before QEMU's own
 * version, and take a pointer to the instruction's offset in its block.
 */
#include "../hypercall.h"
#include "emulator.h"

void insn_set_edx_eax(struct vcpu *v, u64 value)
{
	v->patch.value[RAX] = value;
	v->patch.value[RDX] = value >> 32;
	v->patch.replace |= BIT(RAX) | BIT(RDX);
}

void insn_set(struct vcpu *v, u32 eax, u32 ebx, u32 ecx, u32 edx)
{
	v->patch.value[RBX] = ebx;
	v->patch.value[RCX] = ecx;
	v->patch.replace = BIT(RBX) | BIT(RCX);
	insn_set_edx_eax(v, (u64)edx << 32 | eax);
}

void insn_merge(struct vcpu *v, enum gpr reg, u32 bits)
{
	v->patch.value[reg] = bits;
	v->patch.merge |= BIT(reg);
}

/* Put our results in place of QEMU's, before anything can see them. */
void insn_after(unsigned int cpu, void *unused)
{
	struct vcpu *v = running;

	for (int reg = RAX; reg <= RBX; reg++) {
		if (v->patch.replace & BIT(reg))
			v->state->reg[reg] = v->patch.value[reg];
		else if (v->patch.merge & BIT(reg))
			v->state->reg[reg] |= v->patch.value[reg];
	}
	v->patch.replace = 0;
	v->patch.merge = 0;
}

void insn_cpuid(unsigned int cpu, void *offset)
{
	struct vcpu *v = running;
	u32 leaf = v->state->reg[RAX];

	if (leaf == HYPERCALL_LEAF)
		host_call(v);
	else
		profile_cpuid(v, leaf, v->state->reg[RCX]);
}

void insn_rdtsc(unsigned int cpu, void *offset)
{
	insn_set_edx_eax(running, timing_tsc());
}

/* Reading a missing MSR is not a violation, because that is how software probes for one. */
void insn_rdmsr(unsigned int cpu, void *offset)
{
	struct vcpu *v = running;
	u32 msr = v->state->reg[RCX];
	u64 value;

	if (msr == MSR_PLATFORM_INFO)
		insn_set_edx_eax(v, TSC_RATIO << 8);
	else if (msr == IA32_MISC_ENABLE && profile->has_pebs)
		insn_merge(v, RAX, MISC_ENABLE_NO_BTS);
	else if (msr == IA32_PERF_CAPABILITIES && profile->has_pebs)
		insn_set_edx_eax(v, PERF_CAPABILITIES_PEBS_FORMAT(4) |
					    PERF_CAPABILITIES_PEBS_BASELINE);
	else if (pmu_read(v, msr, &value))
		insn_set_edx_eax(v, value);
	else if (rtit_exists(msr))
		insn_set_edx_eax(v, rtit_read(v, msr));
	else if (rtit_owns(msr))
		qemu_raise_gp(v, __builtin_return_address(0));
}

void insn_wrmsr(unsigned int cpu, void *offset)
{
	struct vcpu *v = running;
	u32 msr = v->state->reg[RCX];
	u64 value = v->state->reg[RDX] << 32 | (u32)v->state->reg[RAX];
	u64 ip = v->block_ip + *(u16 *)offset;
	bool traced = v->flow.traced;

	if (!rtit_owns(msr)) {
		pmu_write(v, msr, value);
		return;
	}
	/* A WRMSR ends its block. One that toggles TraceEn is itself outside the trace. */
	if (msr == IA32_RTIT_CTL && ((value ^ v->rtit.ctl) & CTL_TRACE_EN))
		exec_stop_at(v, ip);
	if (!rtit_write(v, msr, value, ip))
		qemu_raise_gp(v, __builtin_return_address(0));
	if (traced != v->flow.traced)
		truth_branch(v, traced, ip, ip + WRMSR_SIZE);
}

/* QEMU refuses a write of VMXE, but reads back whatever its CR4 holds. */
void insn_read_cr4(unsigned int cpu, void *offset)
{
	u64 *cr4 = &running->state->cr[4];

	*cr4 = (*cr4 & ~CR4_VMXE) | (running->in_vmx ? CR4_VMXE : 0);
}

/* STI and POPF end a block, and are handled there; CLI does not. */
void insn_cli(unsigned int cpu, void *offset)
{
	event_iflag(running, running->block_ip + *(u16 *)offset, false);
}

static u64 register_value(const struct vcpu *v, ZydisRegister reg, u64 next_ip)
{
	if (reg == ZYDIS_REGISTER_NONE)
		return 0;
	if (reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP)
		return next_ip;
	return v->state->reg[ZydisRegisterGetId(reg)];
}

static u64 operand_value(struct vcpu *v, const ZydisDecodedInstruction *in,
			 const ZydisDecodedOperand *op)
{
	u64 address, next_ip = v->state->ip + in->length;

	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return register_value(v, op->reg.value, next_ip);
	address = register_value(v, op->mem.base, next_ip) + op->mem.disp.value +
		  register_value(v, op->mem.index, next_ip) * op->mem.scale;
	address &= BITS(in->address_width - 1, 0);
	address += v->state->segment[ZydisRegisterGetId(op->mem.segment)].base;
	return qemu_load(v, address, op->size / 8);
}

static bool rdpmc(struct vcpu *v)
{
	u64 value;

	if ((v->state->mode & MODE_CPL) && !(v->state->cr[4] & CR4_PCE))
		return false;
	if (!pmu_rdpmc(v, v->state->reg[RCX], &value))
		return false;
	insn_set_edx_eax(v, value);
	insn_after(0, NULL);
	return true;
}

/* QEMU has raised #UD. Run the instruction instead if it is one that the profile has. */
bool insn_emulate(struct vcpu *v)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u8 code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecodedInstruction in;
	u64 ip = v->state->ip;
	size_t size = sizeof(code);

	while (size && !qemu_peek(v, ip, code, size))
		size--;
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(translate_decoder(v), code, size, &in, operands)))
		return false;
	if (in.mnemonic == ZYDIS_MNEMONIC_PTWRITE && (profile->features & CAP_PTWRITE))
		event_ptwrite(v, ip, operand_value(v, &in, operands), operands->size / 8);
	else if (in.mnemonic != ZYDIS_MNEMONIC_RDPMC || !rdpmc(v))
		return false;
	truth_instructions += v->flow.traced;
	v->state->ip += in.length;
	return true;
}
