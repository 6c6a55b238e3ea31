// SPDX-License-Identifier: GPL-2.0
/*
 * Tracking what was executed. A block is accounted for at the next event on its CPU, because only
 * then is it known how much of the block ran and where it branched to.
 */
#include "emulator.h"

/* Translated code makes this non-zero as it begins the last instruction of a block. */
u64 exec_reached_last;

/* The current block ended before the instruction at @ip completed. */
void exec_stop_at(struct vcpu *v, u64 ip)
{
	const struct block *block = v->block;

	v->block = NULL;
	if (!block || !v->flow.traced)
		return;
	for (unsigned int i = 0; i < block->count && v->block_ip + block->offset[i] < ip; i++)
		truth_instructions++;
}

/*
 * Execution goes on at @to. QEMU abandons a block that modifies itself or hits a watchpoint, and
 * runs a REP string instruction as a jump to itself: in those cases the instruction at @to has not
 * completed yet.
 */
static inline void finish(struct vcpu *v, u64 to)
{
	const struct block *block = v->block;
	u64 from = v->block_ip + block->last, next = v->block_ip + block->size;
	bool traced = v->flow.traced;

	if (unlikely(!exec_reached_last || (to == from && !block->may_repeat))) {
		exec_stop_at(v, to);
		return;
	}
	if (traced)
		truth_instructions += block->count;
	if (block->kind == KIND_PLAIN)
		return;
	flow_retire(v, block->kind, from, next, to);
	if (to != next || (block->kind != KIND_CONDITIONAL && block->kind <= KIND_LAST_BRANCH))
		truth_branch(v, traced, from, to);
}

void exec_block(unsigned int cpu, void *block)
{
	struct vcpu *v = running;
	u64 ip = v->state->ip;

	if (unlikely(v->patch.replace | v->patch.merge))
		insn_after(cpu, NULL);
	if (v->flow.trigger_en) {
		if (v->block)
			finish(v, ip);
		flow_boundary(v, ip);
	}
	v->block = block;
	v->block_ip = ip;
	exec_reached_last = 0;
	if (unlikely(v->pmu.busy))
		pmu_run(v, v->block->count);
}

/* The CPU is between two blocks. */
void exec_settle(struct vcpu *v)
{
	insn_after(0, NULL);
	if (v->block && v->flow.trigger_en)
		finish(v, v->state->ip);
	v->block = NULL;
}

/* The virtual CPU yields the host thread: it has halted, or another CPU's turn has come. */
void exec_pause(struct vcpu *v)
{
	bool halts = v->block && v->block->kind == KIND_HALT;

	exec_settle(v);
	if (halts)
		pmu_idle(v);
}

/*
 * An exception is about to be delivered. It is raised either by an instruction of the current
 * block, which then has not completed, or after the block: a trap, or a fault in fetching the next.
 * INT n is like a fault, since its packets are those of an interrupt just before it.
 */
void exec_exception(struct vcpu *v, int vector)
{
	const struct block *block = v->block;
	u64 ip = v->state->ip;
	bool at_last = block && ip == v->block_ip + block->last;

	v->software_interrupt = at_last && block->kind == KIND_INT;
	if (block && (!exec_reached_last || (at_last && vector != VECTOR_DB))) {
		v->patch = (struct patch){};
		exec_stop_at(v, ip);
	} else {
		exec_settle(v);
	}
}

/* The CPU has entered the handler of an exception or an interrupt that it took at @from. */
void exec_delivered(struct vcpu *v, u64 from, int vector)
{
	bool traced = v->flow.traced;

	if (v->flow.trigger_en) {
		flow_interrupt(v, from, vector);
		truth_branch(v, traced, from, v->state->ip);
	}
	v->software_interrupt = false;
}
