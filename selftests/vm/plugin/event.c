// SPDX-License-Identifier: GPL-2.0
/* Packets beside control flow: Event Trace, PTWRITE and power events. */
#include "packet.h"

enum {
	CFE_INTR = 0x01,
	CFE_IRET = 0x02,
	CFE_SWINTR = 0x0e
};

#define CFE_IP	BIT(7)
#define EVD_PFA 0

/* HLT enters C1, which PWRE and PWRX encode as 0, like MWAIT. */
#define PWRE_C1		     0
#define PWRX_C1_BY_INTERRUPT BIT(8)

#define FIRST_EXTERNAL_VECTOR 32
#define VECTORS		      256

/* The payload that MODE.Exec would have now. */
int event_mode(const struct vcpu *v)
{
	const struct cpu_state *state = v->state;
	int mode = state->mode & MODE_CS_L ? EXEC_CS_L : state->mode & MODE_CS_D ? EXEC_CS_D : 0;

	if ((v->rtit.ctl & CTL_EVENT_EN) && (state->flags & RFLAGS_IF))
		mode |= EXEC_IF;
	return mode;
}

/* The vector whose IDT gate points to the current IP. */
static int vector_taken(struct vcpu *v)
{
	struct {
		u16 low, selector, attributes, middle;
		u32 high, reserved;
	} idt[VECTORS];

	if (!qemu_peek(v, v->state->segment[IDT].base, idt, sizeof(idt)))
		return 0;
	for (int i = FIRST_EXTERNAL_VECTOR; i < VECTORS; i++)
		if (((u64)idt[i].high << 32 | (u32)idt[i].middle << 16 | idt[i].low) ==
		    v->state->ip)
			return i;
	return 0;
}

/* An event is reported if it starts or ends in context. */
static bool wanted(const struct vcpu *v, bool enters_context)
{
	return (v->rtit.ctl & CTL_EVENT_EN) && (v->flow.context_en || enters_context);
}

static void put_cfe(struct vcpu *v, unsigned int type, unsigned int vector, bool with_ip, u64 ip)
{
	packet_put(v, PACKET_CFE, type | (with_ip ? CFE_IP : 0) | vector << 8, 2);
	if (with_ip)
		packet_ip(v, PACKET_FUP, ip);
}

/*
 * With PacketEn the interrupt has a FUP anyway, so the CFE uses that FUP and does not announce one
 * of its own.
 */
void event_interrupt(struct vcpu *v, u64 from, int vector, bool enters_context)
{
	if (!wanted(v, enters_context))
		return;
	if (vector == VECTOR_EXTERNAL)
		vector = vector_taken(v);
	else if (vector == VECTOR_PF && !v->software_interrupt)
		packet_evd(v, EVD_PFA, v->state->cr[2]);
	put_cfe(v, v->software_interrupt ? CFE_SWINTR : CFE_INTR, vector,
		v->flow.traced && !v->flow.packet_en, from);
}

void event_iret(struct vcpu *v, u64 from, bool enters_context)
{
	if (wanted(v, enters_context))
		put_cfe(v, CFE_IRET, 0, v->flow.traced, from);
}

/* The instruction at @ip, which is not a branch, leaves RFLAGS.IF as @set. */
void event_iflag(struct vcpu *v, u64 ip, bool set)
{
	int mode;

	if (!(v->rtit.ctl & CTL_EVENT_EN) || !v->flow.traced)
		return;
	mode = (event_mode(v) & (EXEC_CS_L | EXEC_CS_D)) | (set ? EXEC_IF : 0);
	if (mode == v->flow.mode)
		return;
	timing_update(v);
	timing_cyc(v);
	packet_put(v, PACKET_MODE, mode, 1);
	packet_ip(v, PACKET_FUP, ip);
	if (!v->encoder.overflow)
		v->flow.mode = mode;
}

void event_ptwrite(struct vcpu *v, u64 ip, u64 payload, size_t size)
{
	bool fup = v->rtit.ctl & CTL_FUP_ON_PTW;

	if (!(v->rtit.ctl & CTL_PTW_EN) || !v->flow.traced)
		return;
	timing_update(v);
	timing_cyc(v);
	packet_put(v, PACKET_PTW | (size == 8 ? PTW_8_BYTES : 0) | (fup ? PACKET_FUP_FOLLOWS : 0),
		   payload, size);
	if (fup)
		packet_ip(v, PACKET_FUP, ip);
}

void event_halt(struct vcpu *v, u64 ip)
{
	bool fup = v->flow.traced;

	v->flow.halted = true;
	timing_update(v);
	if (!(v->rtit.ctl & CTL_PWR_EVT_EN))
		return;
	packet_put(v, PACKET_PWRE, PWRE_C1, 2);
	timing_cyc(v);
	packet_put(v, PACKET_EXSTOP | (fup ? PACKET_FUP_FOLLOWS : 0), 0, 0);
	if (fup)
		packet_ip(v, PACKET_FUP, ip);
}

void event_wake(struct vcpu *v)
{
	v->flow.halted = false;
	timing_restart(v);
	timing_announce(v);
	if (v->rtit.ctl & CTL_PWR_EVT_EN)
		packet_put(v, PACKET_PWRX, PWRX_C1_BY_INTERRUPT, 5);
}
